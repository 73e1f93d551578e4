"""What a review board is shown."""

import hashlib
import html
from datetime import date
from pathlib import Path

import pytest

import reticent
from reticent.core.findings import Attack, Findings, Note, Section, band, with_bands


@pytest.mark.parametrize(
    ("share", "words"),
    [(0, "under 10%"), (0.0999, "under 10%"), (0.3, "30% to 40%"), (1, "90% to 100%")],
)
def test_bands(share, words):
    assert band(share) == words


def test_a_sentence_loses_its_exact_rates():
    assert with_bands("For <0.1%, not 57.5% or >99.9%.") == (
        "For under 10%, not 50% to 60% or 90% to 100%."
    )


def test_a_private_concern_is_shown_without_its_words():
    blocks = [Note("Ann stands out.", "bad"), Attack("Guess", "", "", 0.37, 0.02)]
    shared = Findings("", Note("Ann.", "bad"), [Section("Found", blocks)]).for_sharing()
    concern, attack = shared.sections[0].blocks
    assert (concern.tone, shared.verdict.tone) == ("bad", "bad")
    assert (attack.success, attack.baseline) == (0.3, 0)
    assert "Ann" not in repr(shared)


def test_a_small_table_shows_every_attack_and_concern(cli, examples):
    lines = (examples / "patients.csv").read_text().splitlines(keepends=True)
    Path("small.csv").write_text("".join(lines[:601]))
    words = "--sensitive diagnosis --keep birth_date --report first.html --shareable"
    assert cli("anonymize", "small.csv", "-o", "out.csv", *words.split()).code == 0
    found = reticent.audit("out.csv", original="small.csv")
    found.to_html("second.html", shareable=True)

    def of_kind(findings, title):
        return next(section.blocks for section in findings.sections if section.title == title)

    attacks = [block for block in of_kind(found.findings, "Attacks") if isinstance(block, Attack)]
    concerns = of_kind(found.findings, "Concerns")
    assert len(attacks) >= 8
    assert len(of_kind(found.findings.for_sharing(), "Concerns")) == len(concerns)
    assert not all(concern.shareable for concern in concerns)
    data = Path("out.csv").read_bytes()
    for report in ("first.html", "second.html"):
        page = html.unescape(Path(report).read_text())
        assert all(attack.name in page for attack in attacks)
        assert "birth_date singles out 90% to 100% of the people" in page
        for fact in ("out.csv", f"{len(data):,} bytes", hashlib.sha256(data).hexdigest()):
            assert fact in page
        assert date.today().isoformat() in page
