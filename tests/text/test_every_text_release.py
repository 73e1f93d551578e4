"""What every command that releases text must do."""

import json
from pathlib import Path

import pytest

COMMANDS = [
    ["redact"],
    ["redact", "--replace", "mask"],
    ["redact", "--replace", "surrogate"],
    ["generalize", "--k", "2"],
    ["sanitize", "--secrets", "terms.txt"],
]
pytestmark = pytest.mark.parametrize("words", COMMANDS, ids=" ".join)


@pytest.fixture
def release(cli, words):
    Path("terms.txt").write_text("qwyrt\n")
    Path("folder").mkdir()
    texts = [f"note {chr(97 + n)}: write to qwyrt@example.com" for n in range(20)] + [""]
    for n, text in enumerate(texts):
        Path(f"folder/qwyrt{n}.txt").write_text(text)
    records = [{"id": f"qwyrt{n}", "text": text, "by": "qwyrt"} for n, text in enumerate(texts)]
    Path("in.jsonl").write_text("\n".join(map(json.dumps, records)))
    Path("in.csv").write_text("id;Text\n" + "".join(f"{r['id']};{r['text']}\n" for r in records))
    return lambda source, *options: cli("text", words[0], source, *words[1:], *options)


@pytest.mark.parametrize("source", ["in.jsonl", "in.csv", "folder"])
def test_nothing_that_leaves_or_is_printed_holds_a_name(release, cli, source):
    out = Path("out" + Path(source).suffix)
    run = release(source, "-o", out, "--report", "r.html", "--shareable")
    audit = cli("audit", out, "--original", source)
    assert (run.code, audit.code) == (0, 0), run.err + audit.err
    files = [
        *(out.iterdir() if out.is_dir() else [out]),
        Path(f"{out}.release.json"),
        Path("r.html"),
    ]
    shown = [run.out, run.err, audit.out, *(f"{file}{file.read_text()}" for file in files)]
    assert "qwyrt" not in "".join(shown).lower() and "note t" in "".join(shown)
    files[0].write_text("changed")
    assert cli("audit", out).code == 1


def test_a_seed_repeats_a_recipe_replays_and_the_order_is_otherwise_new(release, cli):
    release("in.jsonl", "-o", "a.jsonl", "--seed", 1, "--save-recipe", "r.toml")
    assert cli("replay", "r.toml", "in.jsonl", "-o", "b.jsonl", "--seed", 1).code == 0
    release("in.jsonl", "-o", "c.jsonl")
    a, b, c = (Path(f"{name}.jsonl").read_text() for name in "abc")
    assert a == b and "seeded" in Path("a.jsonl.release.json").read_text()
    assert [part[0] for part in a.split("note ")] != [part[0] for part in c.split("note ")]
