import os
import re
import subprocess
import sys

from reticent.text import draft, scan
from reticent.text.finding import PERSON, Finding
from reticent.text.io.document import Document


class Marked:
    """Finds a name only after "Dr"."""

    uses_all_cores = False

    def __call__(self, pieces):
        return [
            [Finding(*m.span(), PERSON, 1, "") for m in re.finditer(r"(?<=Dr )\w+ \w+", text)]
            for text, _ in pieces
        ]


def test_windows_cut_nothing_in_half_and_share_their_names(monkeypatch):
    monkeypatch.setattr(scan, "BATCH", 100)
    monkeypatch.setattr(scan, "OVERLAP", 20)
    text = (
        "Qwyrt will come. Will he? "
        + "é " * 300
        + "".join("x" * (n % 37) + " Dr Will Qwyrt. " for n in range(99))
    )
    documents = [Document(0, {"a": "", "b": text}), Document(1, {"a": "Dr A B"})]
    (_, (none, found)), (_, (last,)) = scan.scan(documents, Marked(), pool=False)
    assert [text[f.start : f.end] for f in found] == ["Qwyrt"] + ["Will Qwyrt"] * 99
    assert not none and last == [Finding(3, 6, PERSON, 1, "")]


def test_only_a_few_batches_are_read_ahead():
    read = []
    documents = (read.append(n) or Document(n, {"a": "x" * 10_000}) for n in range(10**6))
    next(scan.scan(documents, Marked(), pool=False))
    assert len(read) < 100


def test_a_spool_gives_the_same_from_disk(monkeypatch):
    monkeypatch.setattr(draft, "IN_MEMORY_BYTES", 10)
    spool, entries = draft.Spool(), [bytes([n]) * n for n in range(20)]
    for entry in entries:
        spool.add(entry)
    assert list(spool) == entries and spool[7] == entries[7]


def test_workers_serve_a_script_with_no_main_guard_and_small_jobs_start_none(tmp_path):
    (tmp_path / "job.py").write_text("""
import sys, reticent
from reticent.text import scan
print("started")
texts = [f"note {n} on falcons" for n in range(400)]
alone = reticent.text_sanitize(texts, secrets=["falcon"]).texts
print("joblib" in sys.modules)
scan.BATCH = 1000
print(reticent.text_sanitize(texts, secrets=["falcon"]).texts == alone, "joblib" in sys.modules)
""")
    command = [sys.executable, tmp_path / "job.py"]
    environment = os.environ | {"LOKY_MAX_CPU_COUNT": "2"}
    run = subprocess.run(command, capture_output=True, text=True, env=environment, check=True)
    assert (run.stdout.split(), run.stderr) == (["started", "False", "True", "True"], "")


def test_a_name_is_followed_in_lower_case_and_into_other_columns(monkeypatch):
    monkeypatch.setattr(scan, "BATCH", 100)
    texts = {"a": "qwyrt, " + "so " * 400 + "Dr will qwyrt", "b": "ask QWYRT, who will know"}
    ((_, found),) = scan.scan([Document(0, texts)], Marked(), pool=False)
    spelled = [
        [t[f.start : f.end] for f in own] for t, own in zip(texts.values(), found, strict=True)
    ]
    assert spelled == [["qwyrt", "will qwyrt"], ["QWYRT"]]
