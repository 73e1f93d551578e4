"""Train the CRF that Reticent ships, from generated text and three public sets.

    python scripts/text_model/train.py DATA

DATA/text holds tab, asq_phi and wnut17 as .jsonl.gz; the model's CREDITS.md gives their sources.
"""

import random
import re
import sys
from pathlib import Path

from slots import Writer

from reticent.privacy.lexicon import FAMILY, GIVEN, is_ordinary, look_up
from reticent.text.finders import training
from reticent.text.finders.crf import SHIPPED
from reticent.text.finders.labels import Labelled, Span, read_labelled
from reticent.text.finders.tokens import split_words
from reticent.text.finders.words import PARTICLES, ROLES
from reticent.text.finding import (
    AMOUNT,
    DATE,
    DEMOGRAPHIC,
    ID,
    LOCATION,
    ORGANIZATION,
    OTHER,
    PERSON,
)

SETS = ("tab", "asq_phi", "wnut17")
GENERATED = 7000
#: The shares of documents that are learned again in lower case, and in capitals.
LOWER, UPPER = 0.3, 0.06
#: The share of sentences with a pronoun that are learned again with a name in its place.
RENAMED = 0.8
PRONOUN = re.compile(r"\b(?:he|she|him|they|them|me|someone|the (?:applicant|patient))\b", re.I)
#: Patterns tell emails, phones and the like apart, so the model learns them as one kind.
LEARNED = (PERSON, LOCATION, ORGANIZATION, DATE, AMOUNT, DEMOGRAPHIC)


def read_sets(data):
    return {name: read_labelled(data / "text" / f"{name}.jsonl.gz") for name in SETS}


def recased(documents, generator):
    for document in documents:
        draw = generator.random()
        change = str.lower if draw < LOWER else str.upper if draw > 1 - UPPER else None
        if change:
            # Letter by letter, since a few change their length with their case.
            yield document._replace(text="".join(change(c)[0] for c in document.text))


def renamed(documents, writer):
    """Sentences of real text with a name for a pronoun, to show names among all sorts of words."""
    for document in documents:
        for sentence in re.finditer(r"[^\n]{20,300}?(?:[a-z ][.?!](?= |$)|$)", document.text, re.M):
            pronouns = list(PRONOUN.finditer(document.text, *sentence.span()))
            if not pronouns or writer.random.random() > RENAMED:
                continue
            (first, last), (start, end) = sentence.span(), writer.random.choice(pronouns).span()
            if any(s.start < edge < s.end for s in document.spans for edge in (first, start, last)):
                continue
            name, _ = writer.fill(writer.random.choice(("anyone", "name")))
            spans = [Span(start - first, start - first + len(name), PERSON, PERSON)]
            for span in document.spans:
                if first <= span.start < last and span.start != start:
                    by = (len(name) - end + start) * (span.start > start) - first
                    spans.append(span._replace(start=span.start + by, end=span.end + by))
            yield Labelled(document.text[first:start] + name + document.text[end:last], spans)


def simplified(document):
    def kind(span):
        # One set calls a hospital a place, and the others an organization.
        roles = map(ROLES.get, split_words(document.text[span.start : span.end]))
        if span.kind == LOCATION and "clinic" in roles:
            return ORGANIZATION
        return span.kind if span.kind in LEARNED else ID

    # Spans of no kind of ours are too few and too varied to learn.
    spans = [span._replace(kind=kind(span)) for span in document.spans if span.kind != OTHER]
    return document._replace(spans=spans)


def ordinary(words):
    """Less any that could be a name which nobody labelled. Endings are too short to be one."""
    words = sorted(words.difference(PARTICLES.split()))
    traits = look_up(words)
    plain = is_ordinary(traits) & (traits["lists"] & (GIVEN | FAMILY) == 0)
    return {word for word, keep in zip(words, plain, strict=True) if keep or word[0] == "-"}


def fit(labelled):
    writer = Writer(seed=0)
    labelled = [*map(simplified, labelled)]
    documents = [*labelled, *(writer.document() for _ in range(GENERATED))]
    allowed = ordinary(training.vocabulary(documents))
    documents += renamed(labelled, writer)
    return training.train([*documents, *recased(documents, random.Random(0))], allowed)


if __name__ == "__main__":
    model = fit([document for part in read_sets(Path(sys.argv[1])).values() for document in part])
    model.write(SHIPPED)
    print(f"{len(model.vocabulary):,} words and endings; {SHIPPED.stat().st_size:,} bytes")
