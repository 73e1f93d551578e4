import json

import pytest

import reticent
from reticent.core.errors import InputError
from reticent.text.following import Names, followed
from reticent.text.io.document import Document

NOTES = [
    {"patient": "p1", "text": "Winter rang again. It is winter."},
    {"patient": "p2", "text": "Winter makes it worse."},
    {"patient": "p1", "text": "Mr Colin Winter has gout."},
]


@pytest.mark.parametrize("on_disk", [False, True])
def test_a_name_is_followed_back_through_its_persons_notes_alone(on_disk, tmp_path):
    path = tmp_path / "notes.jsonl"
    path.write_text("".join(json.dumps(note) + "\n" for note in NOTES))
    release = reticent.text_redact(path if on_disk else NOTES, person="patient")
    assert release.texts[:2] == ["[PERSON] rang again. It is winter.", "Winter makes it worse."]


def test_half_a_name_left_in_another_document_is_reported():
    release = reticent.text_redact([note["text"] for note in NOTES[1:]])
    assert release.facts["still_found"] > 0
    assert release.facts["share_with_a_known_identifier"] == 0.5


def test_a_rare_name_is_followed_through_the_corpus():
    texts = ["The file is in the zelvarn folder.", "Mrs Ann Zelvarn has gout."]
    assert "zelvarn" in reticent.text_redact(texts[:1]).text
    assert "zelvarn" not in reticent.text_redact(texts).texts[0]


def test_a_source_that_changes_between_readings_is_refused():
    first, second = (Document(1, {"text": text}) for text in ("a", "b"))
    with pytest.raises(InputError, match="changed"):
        list(followed([(first, [[]])], [second], Names()))


def test_evaluate_gives_the_share_of_documents_with_a_direct_miss():
    labelled = [
        {"text": "The pebble rang.", "spans": [{"start": 4, "end": 10, "kind": kind}]}
        for kind in ("PERSON", "JOB")
    ]
    assert reticent.text_evaluate(labelled).facts["share_with_a_direct_miss"] == 0.5
