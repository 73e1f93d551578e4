"""The text finders: speed beside Presidio, accuracy, and time on long or hostile text.

SPACY_MODEL is the folder of spaCy's en_core_web_lg, which Presidio needs. `accuracy` trains a
model for each fold, and `neural` uses those and dslim/distilbert-NER: minutes each.
"""

import gzip
import json
import os
import subprocess
import sys
import time
from functools import cache
from unittest import mock

from harness import HERE, arguments, beside, peer_python, print_table

from reticent.text.finders import Finder, crf
from reticent.text.finders.labels import Tally, read_labelled

SETS = ("tab", "asq_phi", "presidio_synth", "wnut17")
FOLDS = 4
#: wnut17 labels nothing else, so only these are looked for there.
NAMES_AND_PLACES = ("PERSON", "LOCATION")

# A process for each set, so that no word is known from an earlier one.
_OURS = """
import json, sys, time
from reticent.text.finders import Finder
texts, finder = json.load(sys.stdin), Finder()
finder.find("Ann Lee rang 617-555-0100 on 3 May 2020.")
started = time.process_time()
finder.find_all(texts)
print(time.process_time() - started)
"""


@cache
def records(data, name):
    with gzip.open(data / "text" / f"{name}.jsonl.gz", "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def texts(data, name):
    return [record["text"] for record in records(data, name)]


def piped(command, value):
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    return json.loads(
        subprocess.check_output(command, input=json.dumps(value), text=True, env=one_thread)
    )


@cache
def presidio(data):
    """For each set, Presidio's CPU seconds and its spans."""
    if not (model := os.environ.get("SPACY_MODEL")):
        sys.exit("Set SPACY_MODEL to the folder of en_core_web_lg.")
    command = [peer_python("presidio"), HERE / "text_peers.py", model]
    return dict(zip(SETS, piped(command, [texts(data, name) for name in SETS]), strict=True))


def speed(data):
    rows = []
    for name in SETS:
        size, theirs = sum(map(len, texts(data, name))), presidio(data)[name][0]
        ours = sorted(piped([sys.executable, "-c", _OURS], texts(data, name)) for _ in range(3))[1]
        ratio = beside(f"Find identifiers in {name} (CPU)", ours, "Presidio", theirs, 20)
        rows.append([name, f"{size / ours:,.0f}", f"{size / theirs:,.0f}", f"{ratio:.0f}"])
    print_table(["Characters a CPU second", "Reticent", "Presidio", "Ratio"], rows)


@cache
def fold_model(data, fold):
    """The shipped model's recipe, without one fold of each set that it learns from."""
    sys.path.append(str(HERE.parent / "scripts" / "text_model"))
    import train

    sets = train.read_sets(data).values()
    return train.fit([d for part in sets for n, d in enumerate(part) if n % FOLDS != fold])


def cross_validated(data, name, recase=str, model=None):
    finder = Finder(model=model, kinds=NAMES_AND_PLACES if name == "wnut17" else None)
    # Letter by letter, since a few change their length with their case.
    documents = ["".join(recase(c)[0] for c in text) for text in texts(data, name)]
    found = [None] * len(documents)
    for fold in range(FOLDS):
        with mock.patch.object(crf, "shipped", return_value=fold_model(data, fold)):
            found[fold::FOLDS] = finder.find_all(documents[fold::FOLDS])
    return found


def scored(data, name, found, only=None):
    """Recall and precision; or recall alone, of the spans that have the given field and value."""
    chosen = [
        record | {"spans": [s for s in record["spans"] if not only or s[only[0]] == only[1]]}
        for record in records(data, name)
    ]
    tally = Tally().add(read_labelled(chosen), found)
    return f"{tally.recall:.3f}" + f" / {tally.precision:.3f}" * (not only)


def accuracy(data):
    theirs = {name: spans for name, (_, spans) in presidio(data).items()}
    theirs["wnut17"] = [
        [s for s in found if s[2] in NAMES_AND_PLACES] for found in theirs["wnut17"]
    ]
    rows = []
    direct, names = ("identifier_type", "DIRECT"), ("kind", "NAME")
    for name, only in [*((name, None) for name in SETS), ("tab", direct), ("asq_phi", names)]:
        ours = (cross_validated(data, name, recase) for recase in (str, str.lower, str.upper))
        title = name + (f", recall of {only[1]}" if only else "")
        rows.append([title, *(scored(data, name, found, only) for found in (theirs[name], *ours))])
    print_table(["Recall / precision", "Presidio", "Reticent", "Lower case", "Upper case"], rows)


def neural(data):
    found = cross_validated(data, "wnut17", model="dslim/distilbert-NER")
    print_table(["Recall / precision", "With --model"], [["wnut17", scored(data, "wnut17", found)]])


def linear(data):
    units = {
        "Court cases": "\n\n".join(texts(data, "tab")),
        "An email address every 20 characters": "ann.lee@example.org ",
        "Digits": "7",
        "Dots": ".",
        "@": "@",
        "Digits and dots": "1.",
        "Digits and spaces": "12 ",
    }
    finder, rows = Finder(), []
    for name, unit in units.items():
        for size in (5_000_000, 50_000_000) if len(unit) > 100 else (200_000, 2_000_000):
            text = (unit * (size // len(unit) + 1))[:size]
            started = time.process_time()
            found = finder.find(text)
            seconds = time.process_time() - started
            rows.append([name, f"{size:,}", f"{len(found):,}", f"{seconds:.2f}"])
    print_table(["Text", "Characters", "Findings", "CPU s"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, accuracy, neural, linear)}
    options = arguments(__doc__, parts)
    for part in options.only:
        parts[part](options.data)
