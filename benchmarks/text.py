"""The text finders: speed beside Presidio, accuracy, and time on long or hostile text.

SPACY_MODELS holds spaCy's models for the four languages, which Presidio and the generated training
text need. `accuracy` and `languages` train a model for each fold, and `neural` uses the English
ones and dslim/distilbert-NER: minutes each.
"""

import gzip
import json
import os
import re
import subprocess
import sys
import time
from functools import cache
from unittest import mock

from harness import HERE, arguments, beside, peer_python, print_table

from reticent.text.finders import Finder, crf
from reticent.text.finders.labels import Tally, read_labelled
from reticent.text.finders.locales import LANGUAGES

sys.path.append(str(HERE.parent / "scripts" / "text_model"))
import local_slots
import train

SETS = ("tab", "asq_phi", "presidio_synth", "wnut17")
OTHER_SETS = {"meddocan": "es", "grascco": "de", "eds_pseudo": "fr"}
LANGUAGE_OF = dict.fromkeys(SETS, "en") | OTHER_SETS
FOLDS = {"en": 4, "es": 2, "de": 1, "fr": 2}
#: Of a large set, only the first documents are timed.
TIMED = {"meddocan": 150}
SHIPPED = crf.shipped
NEGATION = re.compile(
    r"\b(?:den(?:ies|ied|y)|no\b|not\b|non\b|never|without|negative)", re.IGNORECASE
)
#: wnut17 labels nothing else, so only these are looked for there.
NAMES_AND_PLACES = ("PERSON", "LOCATION")

# A process for each set, so that no word is known from an earlier one.
_OURS = """
import json, sys, time
from reticent.text.finders import Finder
texts, finder = json.load(sys.stdin), Finder()
# As for Presidio, loading the models is not timed.
finder.find_all([
    "Ann Lee rang 617-555-0100 on 3 May 2020.",
    "La Sra. Ruiz llamó al 612 345 678 el 3 de mayo de 2020.",
    "Frau Roth rief am 3. Mai 2020 unter 030 1234567 an.",
    "Mme Roux a appelé le 06 12 34 56 78 le 3 mai 2020.",
])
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


def spacy_models():
    if not (folder := os.environ.get("SPACY_MODELS")):
        sys.exit("Set SPACY_MODELS to a folder of the spaCy models that local_slots.py names.")
    return folder


def timed_texts(data, name):
    return texts(data, name)[: TIMED.get(name)]


@cache
def presidio(data, code="en"):
    """For each set of a language, Presidio's CPU seconds and its spans."""
    names = [name for name, own in LANGUAGE_OF.items() if own == code]
    model = local_slots.vocabulary_folder(spacy_models(), LANGUAGES[code]).parent
    command = [peer_python("presidio"), HERE / "text_peers.py", model, code]
    runs = piped(command, [timed_texts(data, name) for name in names])
    return dict(zip(names, runs, strict=True))


def speed(data):
    rows = []
    for name, code in LANGUAGE_OF.items():
        own, theirs = timed_texts(data, name), presidio(data, code)[name][0]
        ours = sorted(piped([sys.executable, "-c", _OURS], own) for _ in range(3))[1]
        ratio = beside(f"Find identifiers in {name} (CPU)", ours, "Presidio", theirs, 20)
        size = sum(map(len, own))
        rows.append([name, f"{size / ours:,.0f}", f"{size / theirs:,.0f}", f"{ratio:.0f}"])
    print_table(["Characters a CPU second", "Reticent", "Presidio", "Ratio"], rows)


@cache
def fold_model(data, code, fold):
    """A shipped model's recipe, without one fold of each set that it learns from."""
    sets = train.read_sets(data, code).values()
    rest = [d for part in sets for n, d in enumerate(part) if n % FOLDS[code] != fold]
    if not rest:
        return SHIPPED(LANGUAGES[code])
    if code == "en":
        return train.fit(rest)
    return train.fit_local(rest, LANGUAGES[code], spacy_models())


def cross_validated(data, name, recase=str, model=None, language="detect"):
    kinds, code = NAMES_AND_PLACES if name == "wnut17" else None, LANGUAGE_OF[name]
    finder, folds = Finder(model=model, kinds=kinds, language=language), FOLDS[code]
    # Letter by letter, since a few change their length with their case.
    documents = ["".join(recase(c)[0] for c in text) for text in texts(data, name)]
    found = [None] * len(documents)
    for fold in range(folds):
        models = {language: SHIPPED(language) for language in LANGUAGES.values()}
        models[LANGUAGES[code]] = fold_model(data, code, fold)
        with mock.patch.object(crf, "shipped", models.get):
            found[fold::folds] = finder.find_all(documents[fold::folds])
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


def languages(data):
    rows = []
    for name, code in OTHER_SETS.items():
        for language in (code, "detect"):
            found = cross_validated(data, name, language=language)
            direct = [
                r | {"spans": [s for s in r["spans"] if s.get("identifier_type") == "DIRECT"]}
                for r in records(data, name)
            ]
            whole = Tally().add(read_labelled(records(data, name)), found)
            own = Tally().add(read_labelled(direct), found)
            shares = own.recall, whole.precision, own.leaking / len(direct)
            rows.append([name, language, *(f"{share:.3f}" for share in shares)])
    header = ["Set", "Language", "Recall of direct", "Precision", "Documents with a direct miss"]
    print_table(header, rows)


def medicine(data):
    """What goes from clinical notes besides their names, dates and ages."""
    notes = [record for record in records(data, "aci_bench") if record["id"].startswith("note-")]
    found = Finder().find_all(note["text"] for note in notes)
    taken = [(note, f) for note, own in zip(notes, found, strict=True) for f in own]
    strays = sum(
        f.kind not in ("DATE", "AGE")
        and not any(s["start"] < f.end and f.start < s["end"] for s in note["spans"])
        for note, f in taken
    )
    negations = sum(len(NEGATION.findall(note["text"], f.start, f.end)) for note, f in taken)
    words = sum(len(note["text"].split()) for note in notes)
    recall = Tally().add(read_labelled(notes), found).recall
    header = ["Notes", "Strays in 1,000 words", "Recall of names", "Negations lost"]
    print_table(header, [[len(notes), f"{1000 * strays / words:.2f}", f"{recall:.3f}", negations]])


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
    parts = {part.__name__: part for part in (speed, accuracy, languages, medicine, neural, linear)}
    options = arguments(__doc__, parts)
    for part in options.only:
        parts[part](options.data)
