from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import reticent
from reticent.text import terms
from reticent.text.sanitizing import Secrets
from tests.text.io.word_files import letter, unpacked

SECRETS = ["Jürgen K. Núñez", "whistle-blower", "heart attack", "merger", "AB-1234", "H2O", "山田"]


def sanitized(text, secrets=SECRETS):
    return reticent.text_sanitize(text=text, secrets=secrets).text


@pytest.mark.parametrize(
    "variant",
    [
        *("JURGEN NUNEZ", "Juergen Nunez", "Ju\u0308rgen", "Núñez, Jürgen", "J. K. Núñez", "J.K.N"),
        *("Nunez, J", "Jürgen N", "Nunes", "JKN", "whistleblowers", "Whistle\u00adblower"),
        *("whistle-\nblower", "heart  attacks", "heartattack", "haert attack", "heart atack"),
        *("m e r g e r", "mer\u200bger", "\uff4d\uff45rger", "mergers", "ab 12 34", "H\u2082O"),
    ],
)
def test_every_kind_of_variant_goes(variant):
    assert sanitized(f"so ({variant}) then") == "so ([REDACTED]) then"


def test_a_term_goes_where_no_space_sets_it_off():
    text = "山田さん, merger², merger™, oldMergerPlan_v2"
    assert sanitized(text).replace("[REDACTED]", "#") == "#さん, #², #™, old#Plan_v2"


def test_ordinary_words_stay():
    text = "The heart of an emergency attack, AB-1235, jkn, a verger, a blower."
    assert sanitized(text) == text


@given(st.text("abcé", min_size=1, max_size=5), st.text("abcéÉ -", max_size=30))
def test_no_run_of_words_spells_the_term(term, text):
    words = sanitized(text, [term]).replace("-", " ").lower().replace("é", "e").split()
    runs = {"".join(words[a:b]) for b in range(len(words) + 1) for a in range(b)}
    assert term.replace("é", "e") not in runs


@given(st.text("abc", min_size=7, max_size=8), st.text("abc", min_size=6, max_size=9))
def test_a_typo_is_one_edit(meant, word):
    cuts = [(meant[:n], meant[n:]) for n in range(len(meant) + 1)]
    near = {a + c + b[skip:] for a, b in cuts for c in ("", *"abc") for skip in (0, 1)}
    near |= {a + b[1::-1] + b[2:] for a, b in cuts}
    assert terms._typo(word, meant) == (word in near)
    assert all(terms.Terms([terms.Term(meant)], "").find(typo) for typo in near)


def test_a_stand_in_may_be_given_but_may_not_spell_a_secret():
    assert sanitized("has HIV", ["HIV -> a virus"]) == "has a virus"
    with pytest.raises(reticent.GuaranteeError):
        sanitized("has HIV", ["HIV -> a virus", "viruses"])


def test_a_kept_field_is_checked_too():
    with pytest.raises(reticent.GuaranteeError, match="`keep"):
        reticent.text_sanitize([{"text": "a", "b": "Merger"}], secrets=SECRETS, keep="b")


def test_the_check_catches_a_method_that_misses(monkeypatch):
    monkeypatch.setattr(Secrets, "__call__", lambda _, pieces: [[] for _ in pieces])
    with pytest.raises(reticent.GuaranteeError):
        sanitized("the MÉR-GER")


def test_audit_confirms_only_with_the_terms(cli):
    Path("in.docx").write_bytes(letter())
    Path("terms.txt").write_text("\ufeffQwyrt\r\n\r\n")
    Path("others.txt").write_text("welcome\n")
    cli("text", "sanitize", "in.docx", "--secrets", "terms.txt", "-o", "out.docx")
    assert "Qw" not in unpacked(Path("out.docx").read_bytes())
    assert cli("audit", "out.docx", "--json").json["guarantee_holds"] is None
    assert cli("audit", "out.docx", "--secrets", "terms.txt", "--json").json["guarantee_holds"]
    assert cli("audit", "out.docx", "--secrets", "others.txt").code == 1


@pytest.mark.parametrize("kept", [["a\nHIV"], {"a": {"b\tHIV": 1}}, {"HIV": []}])
def test_a_kept_field_is_checked_at_any_depth(kept):
    with pytest.raises(reticent.GuaranteeError, match="`keep"):
        reticent.text_sanitize([{"text": "a", "b": kept}], secrets=["HIV"], keep="b")


@pytest.mark.parametrize(
    "listed",
    [
        "1. gout\n2) flu",
        "gout, flu",
        "gout;flu;",
        "gout\tflu",
        "gout => x\nflu \u2192 y",
        "- gout\r* flu",
    ],
)
def test_terms_as_people_list_them(listed, tmp_path):
    (tmp_path / "terms.txt").write_text(listed)
    text = sanitized("has gout and flu", tmp_path / "terms.txt")
    assert "gout" not in text and "flu" not in text and " and " in text


def test_a_number_is_not_a_list():
    assert sanitized("1,250,000 or 250", ["1,250,000"]) == "[REDACTED] or 250"
