"""``text train`` and ``text evaluate``: fit a finder to labelled text, and score the finders."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from reticent.core.errors import UsageError
from reticent.core.findings import Block, Findings, Grid, Note, Section, counted, percent
from reticent.core.options import Data, Names, Option, split_names
from reticent.core.progress import progress
from reticent.release.command import Encoding, command
from reticent.release.results import Product, Result
from reticent.text.commands.options import (
    Allowed,
    Denied,
    Language,
    MinScore,
    Model,
    ModelOnly,
    Patterns,
    identifiers,
)
from reticent.text.finders import Finder, training
from reticent.text.finders.crf import Crf
from reticent.text.finders.detection import read_as
from reticent.text.finders.labels import Labelled, Tally, read_labelled
from reticent.text.scan import Identifiers

LabelledInput = Annotated[
    Data,
    Option(
        'JSON Lines with "text" and "spans" (start, end, kind).', metavar="LABELLED", reads=True
    ),
]

#: One document in this many tests a trial model, given enough to make a few tests.
_HELD_OUT, _FEWEST_TO_TEST = 5, 10


class Trained(Product):
    """A finder's model, which ``save`` writes as JSON and ``--model`` takes."""

    private = True
    output_help = "Where to write the model, as JSON."

    @classmethod
    def check_output(cls, path: Path, arguments: Mapping[str, Any]) -> None:
        if path.suffix.lower() != ".json":
            raise UsageError("A model is a JSON file. End its name in .json.")


@command
def text_train(
    labelled: LabelledInput,
    *,
    no_words: Annotated[
        bool, Option("Keep every word of your text out of the model, at some cost in accuracy.")
    ] = False,
    language: Language = "detect",
    encoding: Encoding = None,
) -> Trained:
    """Fit a CRF to your own labels. Given as ``model``, it adds to the shipped one or replaces it.

    Examples
    --------
    >>> name = {"start": 14, "end": 20, "kind": "PERSON"}
    >>> labelled = [{"text": "The informant pebble rang.", "spans": [name]}]
    >>> reticent.text_train(labelled).save("finder.json")
    """
    documents = read_labelled(labelled, encoding)
    training.check_size(documents)
    spoken, _ = Counter(read_as(d.text, language) for d in documents).most_common(1)[0]

    def fit(part: Sequence[Labelled]) -> Crf:
        return training.train(
            part, set() if no_words else training.vocabulary(part, spoken), spoken
        )

    model = fit(documents)
    verdict = f"Trained on {counted(len(documents), 'document')}."
    facts: dict[str, Any] = {"documents": len(documents), "words": len(model.vocabulary)}
    sections = [_kinds_section(documents), _contents_section(len(model.vocabulary))]
    tests = documents[::_HELD_OUT]
    rest = [document for n, document in enumerate(documents) if n % _HELD_OUT]
    if len(documents) >= _FEWEST_TO_TEST and all(any(d.spans for d in p) for p in (tests, rest)):
        trial = partial(Finder, model=fit(rest), language=language)
        finders = Finder(language=language), trial(), trial(model_only=True)
        before, after, alone = (_score(finder, tests) for finder in finders)
        verdict += (
            f" On {counted(len(tests), 'document')} held out of a trial run, recall went from "
            f"{percent(before.recall)} to {percent(after.recall)}, and precision from "
            f"{percent(before.precision)} to {percent(after.precision)}. With ``model_only`` they "
            f"are {percent(alone.recall)} and {percent(alone.precision)}."
        )
        facts |= {"held_out": _figures(after), "held_out_without_model": _figures(before)}
        facts["held_out_model_only"] = _figures(alone)
    else:
        verdict += " That is too few with labels to test on: run text evaluate on others."
    return Trained(Findings("Text model", Note(verdict), sections, facts), model)


def _kinds_section(documents: Sequence[Labelled]) -> Section:
    pairs = sorted({(span.label, span.kind) for document in documents for span in document.spans})
    return Section("Kinds", [Grid(pairs, ("Your label", "Found as"))])


def _contents_section(words: int) -> Section:
    if words:
        text = (
            f"It holds words of your text: {words:,}, counting three-letter endings. Each is in at "
            f"least {training.LEAST_DOCUMENTS} documents and in no labelled name, but a name that "
            "the labels missed could be one. ``no_words`` keeps them all out."
        )
    else:
        text = "It holds no word of your text, only weights on shapes and classes of words."
    caution = "Its weights carry no privacy guarantee. Guard it as you do the text."
    return Section("What the model holds", [Note(text), Note(caution, "warning")])


@command
def text_evaluate(
    labelled: LabelledInput,
    *,
    kinds: Annotated[
        Names | None,
        Option("Find only these, such as PERSON,ID.", metavar="KINDS", takes="words", repeat=True),
    ] = None,
    ages_from: Annotated[
        int, Option("The lowest age to find.", least=0, most=150)
    ] = Identifiers.ages_from,
    allow: Allowed = None,
    deny: Denied = None,
    patterns: Patterns = None,
    min_score: MinScore = 0.0,
    model: Model = None,
    model_only: ModelOnly = False,
    language: Language = "detect",
    encoding: Encoding = None,
) -> Result:
    """Score the finders, word by word, against text that you have labelled.

    Examples
    --------
    >>> address = {"start": 9, "end": 24, "kind": "EMAIL"}
    >>> scores = reticent.text_evaluate([{"text": "Write to ann@example.org.", "spans": [address]}])
    >>> scores.facts["recall"]
    1.0
    """
    search = identifiers(
        allow,
        deny,
        model,
        split_names(kinds),
        ages_from,
        patterns,
        min_score,
        language=language,
        model_only=model_only,
    )
    documents = read_labelled(labelled, encoding)
    tally = _score(Finder(**vars(search)), documents)
    verdict = (
        f"Found {percent(tally.recall)} of {counted(tally.labelled, 'labelled word')} (recall). "
        f"Of the words found, {percent(tally.precision)} are labelled (precision). A labelled word "
        f"is left in {tally.leaking:,} of {counted(tally.documents, 'document')} with labels, "
        f"and a word of a name, number or contact in {percent(_direct_share(tally))} of them."
    )
    rows = [
        (label, f"{count:,}", percent(tally.found_as[label] / count))
        for label, count in tally.labelled_as.most_common()
    ]
    blocks: list[Block] = [Grid(rows, ("Label", "Words", "Found"))]
    if model is not None:
        blocks.append(Note("If the model was trained on these documents, this flatters it."))
    facts = {"documents": len(documents), **_figures(tally)}
    return Result(Findings("Text finders", Note(verdict), [Section("By label", blocks)], facts))


def _score(finder: Finder, documents: Sequence[Labelled]) -> Tally:
    progress("Finding")
    return Tally().add(documents, finder.find_all(document.text for document in documents))


def _figures(tally: Tally) -> dict[str, Any]:
    return {
        "labelled_words": tally.labelled,
        "recall": tally.recall,
        "precision": tally.precision,
        "recall_by_kind": {k: tally.found_as[k] / n for k, n in sorted(tally.labelled_as.items())},
        "documents_with_a_miss": tally.leaking,
        "share_with_a_direct_miss": _direct_share(tally),
    }


def _direct_share(tally: Tally) -> float:
    return tally.leaking_directly / max(tally.documents, 1)
