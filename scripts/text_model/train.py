"""Train a CRF that Reticent ships, from generated text and public sets.

    python scripts/text_model/train.py DATA en
    python scripts/text_model/train.py DATA es|de|fr MODELS

DATA/text holds the sets as .jsonl.gz; the models' CREDITS.md gives their sources. MODELS is as in
local_lexicons.py.
"""

import random
import re
import sys
from pathlib import Path

from local_slots import LocalWriter
from slots import Writer

from reticent.privacy.lexicon import FAMILY, GIVEN, is_ordinary
from reticent.text.finders import training
from reticent.text.finders.crf import shipped_path
from reticent.text.finders.labels import Labelled, Span, read_labelled
from reticent.text.finders.language import ENGLISH
from reticent.text.finders.locales import LANGUAGES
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

#: What each model learns from. Their licences allow it; that of the one German set is unknown.
SETS = {"en": ("tab", "asq_phi", "wnut17"), "es": ("meddocan",), "de": (), "fr": ("eds_pseudo",)}
#: The first words of those sets' labels. Numbers, contacts and ages are left to patterns.
LOCAL_KINDS = {
    PERSON: "NOMBRE NOM PRENOM",
    LOCATION: "CALLE TERRITORIO PAIS ADRESSE ZIP VILLE",
    ORGANIZATION: "HOSPITAL INSTITUCION CENTRO HOPITAL",
    DATE: "FECHAS DATE",
}
LOCAL_GENERATED = {"es": 5000, "de": 11000, "fr": 8000}
#: The share of a set's lines without labels that are learned, and how often a small set is.
PLAIN_LINES, SMALL_SET, REPEATS = 0.35, 200, 3
GENERATED = 7000
#: The shares of documents that are learned again in lower case, and in capitals.
LOWER, UPPER = 0.3, 0.06
#: The share of sentences with a pronoun that are learned again with a name in its place.
RENAMED = 0.8
PRONOUN = re.compile(r"\b(?:he|she|him|they|them|me|someone|the (?:applicant|patient))\b", re.I)
#: Patterns tell emails, phones and the like apart, so the model learns them as one kind.
LEARNED = (PERSON, LOCATION, ORGANIZATION, DATE, AMOUNT, DEMOGRAPHIC)


def read_sets(data, code="en"):
    return {name: read_labelled(data / "text" / f"{name}.jsonl.gz") for name in SETS[code]}


def recased(documents, generator, lower=LOWER):
    for document in documents:
        draw = generator.random()
        change = str.lower if draw < lower else str.upper if draw > 1 - UPPER else None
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


def ordinary(words, language=ENGLISH):
    """Less any that could be a name which nobody labelled. Endings are too short to be one."""
    words = sorted(words.difference(PARTICLES.split()))
    traits = language.look_up(words)
    plain = is_ordinary(traits) & (traits["lists"] & (GIVEN | FAMILY) == 0)
    return {word for word, keep in zip(words, plain, strict=True) if keep or word[0] == "-"}


def fit(labelled):
    writer = Writer(seed=0)
    labelled = [*map(simplified, labelled)]
    documents = [*labelled, *(writer.document() for _ in range(GENERATED))]
    allowed = ordinary(training.vocabulary(documents))
    documents += renamed(labelled, writer)
    return training.train([*documents, *recased(documents, random.Random(0))], allowed)


def relabelled(document):
    kinds = {label: kind for kind, labels in LOCAL_KINDS.items() for label in labels.split()}
    pairs = ((span, kinds.get(span.label.split("_")[0])) for span in document.spans)
    return document._replace(spans=[span._replace(kind=kind) for span, kind in pairs if kind])


def thinned(document, generator):
    """Less most of its long lines without a label, which cost much time and teach little."""
    text, spans = "", []
    for line in re.finditer(r"[^\n]+\n*", document.text):
        own = [span for span in document.spans if line.start() <= span.start < line.end()]
        crossed = any(span.start < line.start() < span.end for span in document.spans)
        if own or crossed or len(line[0]) < 100 or generator.random() < PLAIN_LINES:
            by = len(text) - line.start()
            spans += [span._replace(start=span.start + by, end=span.end + by) for span in own]
            text += line[0]
    return Labelled(text, spans)


def fit_local(labelled, language, models):
    writer = LocalWriter(language, models, seed=0)
    labelled = [*map(relabelled, labelled)]
    generated = [writer.document() for _ in range(LOCAL_GENERATED[language.code])]
    allowed = ordinary(training.vocabulary([*labelled, *generated], language), language)
    again = [*recased(generated, writer.random, lower=0.1)]
    if len(labelled) < SMALL_SET:
        labelled *= REPEATS
    else:
        labelled = [thinned(document, writer.random) for document in labelled]
    return training.train([*labelled, *generated, *again], allowed, language)


if __name__ == "__main__":
    language = LANGUAGES[sys.argv[2]]
    labelled = [d for part in read_sets(Path(sys.argv[1]), language.code).values() for d in part]
    model = fit(labelled) if language is ENGLISH else fit_local(labelled, language, sys.argv[3])
    model.write(path := shipped_path(language))
    print(f"{len(model.vocabulary):,} words and endings; {path.stat().st_size:,} bytes")
