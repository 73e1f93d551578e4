"""How the text commands grow with their input, as whole processes on generated text."""

import json
import random
import resource
import tempfile
from pathlib import Path

from harness import HERE, RETICENT, arguments, print_table, time_process
from workloads import generated

MEGABYTE = 1_000_000
PROSE = (
    "The cough had eased by the morning, and the dose was lowered to 20 mg twice a day. "
    "There was no fever, and the chest was clear on both sides. "
)


def notes():
    lines = (HERE.parent / "examples" / "notes.jsonl").read_text().splitlines()
    texts, draw = [json.loads(line)["text"] for line in lines], random.Random(1)
    while True:
        yield f"{draw.choice(texts)} {PROSE * 3}\n"


def write_notes(path, size):
    with path.open("w") as file:
        for number, text in enumerate(notes()):
            record = json.dumps({"id": number, "text": text}) + "\n"
            size -= file.write(record if path.suffix == ".jsonl" else text)
            if size <= 0:
                break
    return path


def measure(job, size, command, source, *options):
    def spent():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    out, before = source.with_name("out" + source.suffix), spent()
    words = [*RETICENT, "text", command, source, "-o", out, "--force", *options]
    seconds, megabytes = time_process(words, runs=1)
    return job, size, f"{seconds:.1f}", f"{spent() - before:.1f}", f"{megabytes:.0f}"


def files(folder, sizes=(0.5, 5)):
    for name in ("notes.txt", "notes.jsonl"):
        for size in sizes:
            source = write_notes(folder / name, size * MEGABYTE)
            yield measure(f"redact {name}", f"{size} MB", "redact", source)


def mail(folder):
    source = folder / "mail.mbox"
    for count in (1000, 10_000):
        generated.mailbox(source, count)
        yield measure("redact mail.mbox", f"{count:,} messages", "redact", source)


def findings(folder):
    """One line of addresses with only a space between them, and every offset checked."""
    source, spans = folder / "dense.txt", folder / "spans.jsonl"
    for count in (10_000, 100_000):
        addresses = [f"user{number}@example.com" for number in range(count)]
        source.write_text(text := "é😀 " + " ".join(addresses))
        yield measure(
            "redact, with --spans", f"{count:,} findings", "redact", source, "--spans", spans
        )
        found = json.loads(spans.read_text())["spans"]
        assert [text[span["start"] : span["end"]] for span in found] == addresses


def methods(folder):
    (folder / "terms.txt").write_text("influenza\nboston\nchest pain\n")
    jobs = [
        ["redact", "--replace", "surrogate"],
        ["generalize"],
        ["sanitize", "--secrets", folder / "terms.txt"],
    ]
    for command, *options in jobs:
        for size in (0.5, 5):
            source = write_notes(folder / "notes.jsonl", size * MEGABYTE)
            name = "redact by surrogates" if command == "redact" else command
            yield measure(name, f"{size} MB", command, source, *options)


PARTS = {
    "files": files,
    "findings": findings,
    "mail": mail,
    "methods": methods,
    "large": lambda folder: files(folder, [50]),
}

if __name__ == "__main__":
    chosen = arguments(__doc__, PARTS).only
    with tempfile.TemporaryDirectory() as scratch:
        rows = [row for part in chosen for row in PARTS[part](Path(scratch))]
    print_table(["Job", "Input", "Seconds", "CPU seconds", "Largest process, MB"], rows)
