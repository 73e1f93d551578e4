"""The CRF, ``text train``, ``text evaluate`` and transformers."""

import json
import random
from itertools import pairwise
from pathlib import Path

import numpy as np
import pycrfsuite
import pytest

import reticent
from reticent.core.errors import InputError
from reticent.privacy.lexicon import FAMILY, GIVEN, is_ordinary, look_up
from reticent.text.finders import Finder, crf, training
from reticent.text.finders.labels import read_labelled
from reticent.text.finders.tokens import EDGE, Tokens
from reticent.text.finding import KINDS

SAMPLE = Path(__file__).parent / "samples" / "text-model-1.json"
CODE_WORDS = ["lantern", "pebble", "walnut", "saddle", "thimble", "kettle", "anchor", "ribbon"]


def record(*parts):
    """Texts, and (text, kind) pairs for those that are labelled."""
    text, spans = "", []
    for part in parts:
        if isinstance(part, tuple):
            spans.append({"start": len(text), "end": len(text) + len(part[0]), "kind": part[1]})
        text += part[0] if isinstance(part, tuple) else part
    return {"text": text, "spans": spans}


def informants(count=40):
    """Code names, which the default finders take for the ordinary words that they are."""
    draw = random.Random(0)
    return [
        record("The informant ", (draw.choice(CODE_WORDS), "alias"), " met ", ("Ann Quorv", "PER"))
        for _ in range(count)
    ]


def write(path, records):
    path.write_text("".join(json.dumps(r) + "\n" for r in records), encoding="utf-8")
    return path.name


def test_chances_are_those_of_crfsuite(tmp_path):
    words = ["Ann", "Lee", "met", "in", "Leeds", "on", "3", "May", ".", ",", "the", "clinic"]
    draw = random.Random(1)
    lines = [" ".join(draw.choices(words, k=draw.randint(1, 130))) for _ in range(12)]
    tokens = Tokens(EDGE + EDGE.join(lines) + EDGE)
    items = training.features(tokens, {"met", "clinic"})
    chains = list(pairwise([*tokens.chains.tolist(), len(tokens)]))
    trainer, tagger = pycrfsuite.Trainer(verbose=False), pycrfsuite.Tagger()
    for first, after in chains:
        trainer.append(items[first:after], draw.choices(["O", "PERSON", "DATE"], k=after - first))
    trainer.set_params({"max_iterations": 20})
    trainer.train(str(tmp_path / "model"))
    tagger.open(str(tmp_path / "model"))
    expected = []
    for first, after in chains:
        tagger.set(items[first:after])
        expected += [tagger.marginal("PERSON", n) for n in range(after - first)]
    ours = training.from_tagger(tagger).chances(tokens)[:, KINDS.index("PERSON")]
    assert np.ptp(expected) > 0.5
    # Stored weights have two decimals.
    assert np.abs(ours - expected).max() < 0.03


def test_the_shipped_vocabulary_is_ordinary_words():
    words = [word for word in crf.shipped().vocabulary if word[0] != "-"]
    traits = look_up(words)
    assert len(words) > 500
    assert is_ordinary(traits).all()
    assert not (traits["lists"] & (GIVEN | FAMILY)).any()


@pytest.mark.parametrize("name", ["tab", "asq_phi", "presidio_synth", "wnut17"])
def test_the_shipped_vocabulary_holds_no_name_of_a_public_set(shared_data, name):
    names = training.labelled_names(read_labelled(shared_data / "text" / f"{name}.jsonl.gz"))
    assert len(names) > 50
    assert not names & crf.shipped().vocabulary


def test_the_set_that_was_never_trained_on(shared_data):
    facts = reticent.text_evaluate(shared_data / "text" / "presidio_synth.jsonl.gz").facts
    assert facts["recall"] > 0.85
    assert facts["precision"] > 0.92


def test_a_trained_model_adds_to_the_default(cli, tmp_path):
    labels = write(tmp_path / "labels.jsonl", informants())
    facts = cli("text", "train", labels, "-o", "model.json", "--json").json
    assert facts["held_out_without_model"]["recall_by_kind"]["alias"] == 0
    assert facts["held_out"]["recall"] == 1
    assert cli("text", "evaluate", labels, "--model", "model.json", "--json").json["recall"] == 1

    text = "Write to a@example.org.\n\nThe informant candle met us"
    findings = Finder(model=tmp_path / "model.json").find(text)
    assert any(f.start <= text.index("a@") and f.end >= text.index(".\n") for f in findings)
    assert ("candle", "OTHER") in [(text[f.start : f.end], f.kind) for f in findings]
    stored = (tmp_path / "model.json").read_text().lower()
    assert "informant" in stored
    assert not any(word in stored for word in [*CODE_WORDS, "quorv"])
    assert (tmp_path / "model.json").stat().st_mode & 0o077 == 0


def test_a_model_can_hold_no_words(cli, tmp_path):
    labels = write(tmp_path / "labels.jsonl", informants(5))
    assert "holds words of your text" in cli("text", "train", labels, "-o", "a.json").out
    assert "holds no word" in cli("text", "train", labels, "-o", "b.json", "--no-words").out
    assert "informant" not in (tmp_path / "b.json").read_text()


def test_a_model_of_version_1_still_gives_the_same_chances():
    tokens = Tokens(f"{EDGE}The informant candle met Tom Reyes in Leeds{EDGE}")
    chances = crf.Crf.read(SAMPLE).chances(tokens).sum(1)[2:-2]
    assert chances == pytest.approx(
        [0.079, 0.078, 0.917, 0.163, 0.848, 0.786, 0.592, 0.826], abs=0.002
    )


@pytest.mark.parametrize(
    "damage",
    [
        {"labels": ["O", "NOBODY", "PERSON"]},
        {"transitions": [[0]]},
        {"weights": {"word+0": {"a": "nan 0 0"}}},
        {"weights": {"word+0": {"a": "1"}}},
        {"weights": {"nothing+0": {"a": "1 0 0"}}},
        {"version": 2},
    ],
)
def test_a_damaged_model_is_refused(tmp_path, damage):
    (tmp_path / "m.json").write_text(json.dumps(json.loads(SAMPLE.read_text()) | damage))
    with pytest.raises(InputError, match=r"damaged|Upgrade"):
        Finder(model=tmp_path / "m.json")


def test_evaluate_counts_words():
    records = [
        record("Write to ", ("ann@example.org", "EMAIL"), " about the ", ("blue folder", "CODE")),
        record("See 192.0.2.1 for it"),
    ]
    assert reticent.text_evaluate(records).facts == {
        "documents": 2,
        "labelled_words": 5,
        "recall": 3 / 5,
        "precision": 3 / 7,
        "recall_by_kind": {"CODE": 0, "EMAIL": 1},
        "documents_with_a_miss": 1,
        "share_with_a_direct_miss": 1.0,
    }


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"text": "Secret"', "line 2 is not"),
        ('{"text": "Secret"}', "line 2 is not"),
        ('{"text": "Secret", "spans": [{"start": 0, "end": 7, "kind": "A"}]}', "outside the text"),
        ('{"text": "Secret", "spans": [{"start": "0", "end": 2, "kind": "A"}]}', "whole numbers"),
        ('{"text": "Secret", "spans": []}', "No span"),
        ('{"text": "Secret", "spans": [{"start": 0, "end": 6, "kind": "A"}]}', "unlabelled words"),
    ],
)
def test_bad_labels_are_explained_without_their_text(cli, tmp_path, line, message):
    (tmp_path / "labels.jsonl").write_text("\n" + line)
    result = cli("text", "train", "labels.jsonl", "-o", "model.json")
    assert result.code == 2
    assert message in " ".join(result.err.split())
    assert "Secret" not in result.err
    assert not (tmp_path / "model.json").exists()


@pytest.mark.neural
def test_a_transformer_reads_past_its_window_and_vetoes_no_pattern(tmp_path):
    filler = "The meeting went on for a long time and nothing was decided. " * 50
    ending = "Then Brazil beat Ghana, said ann@example.org and dr. okafor."
    texts = ["", "😀 \ud800", filler + ending]
    *empty, findings = Finder(model="dslim/distilbert-NER").find_all(texts)
    assert empty == [[], []]
    words = [texts[2][f.start : f.end] for f in findings]
    assert words[:3] == ["Brazil", "Ghana", "ann@example.org"]
    assert len(findings) > len(Finder().find(texts[2]))
    with pytest.raises(InputError, match="cannot load"):
        Finder(model=tmp_path)
