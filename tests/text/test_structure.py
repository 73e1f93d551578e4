import pytest

import reticent
from reticent.text.finders import Finder

LAB = [("Test", "Result", "Range"), ("Sodium", "131", "135-145"), ("Lactate", "21400", "60-110")]
WARD = [("Bed", "Name", "MRN"), ("4", "Autumn Banks", "812"), ("5", "Rain Hill", "77")]


@pytest.mark.parametrize("gap", ["\t", " | "])
def test_a_header_is_evidence_for_its_column(gap):
    lab, ward = ("\n".join(map(gap.join, rows)) for rows in (LAB, WARD))
    kept, treated = reticent.text_redact([lab, ward]).texts
    assert kept == lab
    assert [line.split(gap)[1:] for line in treated.splitlines()[1:]] == [["[PERSON]", "[ID]"]] * 2


def test_a_label_is_evidence_for_the_cell_beside_it():
    form = reticent.text_redact(text="Name\tAutumn Banks\nDiet\tsoft").text
    assert form == "Name\t[PERSON]\nDiet\tsoft"


def test_a_finding_ends_at_its_cell():
    text = "Seen by Ann Lee\tJohn Okafor\tMaria Gomez today."
    found = [text[f.start : f.end] for f in Finder().find(text)]
    assert found == ["Ann Lee", "John Okafor", "Maria Gomez"]
