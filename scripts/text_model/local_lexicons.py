"""Build the lexicons of Spanish, German and French, and the words that tell languages apart.

    python scripts/text_model/local_lexicons.py MODELS

It needs what lexicon.py needs. MODELS holds spaCy's es_core_news_md, de_core_news_lg,
fr_core_news_md and en_core_web_lg, of which only the word vectors and their order are read. As in
English, stored models depend on the result.
"""

import gzip
import json
import re
import sys
from collections import defaultdict
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import srsly
from lexicon import (
    CAPITAL_STEPS,
    FREQUENCY_STEPS,
    UNSEEN,
    case_of,
    group,
    learn_senses,
    listed_words,
    read_vectors,
    save,
)
from lexicon import case_counts as english_counts
from local_slots import read_grammar, vocabulary_folder
from slots import read_lists
from spacy.strings import hash_string

from reticent.privacy.lexicon import (
    FAMILY,
    GIVEN,
    MOSTLY_CAPITAL,
    REGION,
    SENSES,
    TOWN,
    TRAITS,
    fold,
    is_ordinary,
)
from reticent.text.finders.detection import TELLING_WORDS
from reticent.text.finders.language import DATA, ENDINGS, ENGLISH, SHORTEST_STEM
from reticent.text.finders.locales import LANGUAGES
from reticent.text.finders.medicine import is_term, vocabulary

ORDINARY, GIVEN_NAME, SURNAME, PLACE, FIRM, MEDICAL = range(1, 7)
#: Endings of examples of a sense, without accents.
MEDICAL_ENDINGS = {
    "es": "itis|ectomia|otomia|oscopia|plastia|opatia|emia|algia|plasia|ografia|micina|azol|cilina",
    "de": "itis|ektomie|otomie|oskopie|opathie|amie|algie|plasie|karzinom|stenose|mycin|azol|lyse",
    "fr": "ectomie|otomie|oscopie|plastie|opathie|emie|algie|plasie|mycine|azole|cilline|penie",
}
FINAL_E = {"es": ("a", "o", ""), "de": ("",), "fr": ()}
#: Past this rank, words grow rare faster than Zipf's law has it.
BEND, STEEPER = 10_000, 0.6
#: An ending speaks for unlisted words if so many listed ones have it, and so many agree.
FEWEST_WITH_ENDING, AGREEMENT = 6, 0.85
#: Words up to this rank tell their language, and those in which they are nearly as common.
TELLING_RANK, NEARLY = 25_000, 2.5


@cache
def ranked_words(folder):
    """The spellings that have a vector. Except in English, the commonest come first."""
    spelled = {hash_string(w): w for w in json.loads((folder / "strings.json").read_text())}
    return [spelled.get(key, "") for key in srsly.read_msgpack(folder / "key2row")]


@cache
def case_counts(folder):
    """Each word's log probability in lower case, with a capital, and in capitals, by its rank."""
    words = ranked_words(folder)
    ranks = np.arange(1, len(words) + 1)
    logs = np.log(0.1 / ranks) - STEEPER * np.log(np.maximum(ranks / BEND, 1))
    counts = defaultdict(lambda: [UNSEEN] * 3)
    for word, log in zip(words, logs.tolist(), strict=True):
        if word.isalpha():
            row, case = counts[fold(word)], case_of(word)
            row[case] = max(row[case], log)
    return dict(counts)


def german_nouns():
    """Words that have a plural or a case that a name would not have."""
    file = "spacy_lookups_data/data/de_lemma_lookup.json.gz"
    with gzip.open(distribution("spacy-lookups-data").locate_file(file)) as stream:
        lemmas = json.load(stream)
    pairs = (p for p in lemmas.items() if p[1].istitle() and p[0].rstrip("s") != p[1].rstrip("s"))
    return {fold(word) for pair in pairs for word in pair}


def example_senses(language, words, traits, english):
    """The sense of the words whose lists or statistics leave little doubt; 0 for the others."""
    lists, capitals, frequency = traits["lists"], traits["capitals"], traits["frequency"]

    def where(test):
        return np.fromiter(map(bool, map(test, words)), bool)

    senses = np.zeros(len(words), int)
    senses[np.isin(capitals, (1, 2)) & (frequency >= 4) & (lists == 0)] = ORDINARY
    noun = where((german_nouns() if language.capitalizes_nouns else set()).__contains__)
    senses[noun & (lists == 0)] = ORDINARY
    proper = np.isin(capitals, (4, 5, 6)) & ~noun
    if language.capitalizes_nouns:
        # A common word that a list has is more likely a noun, unless English knows it as a name.
        proper &= (frequency < 5) | np.isin(english["sense"], (GIVEN_NAME, SURNAME, PLACE))
    named, placed = lists & (GIVEN | FAMILY) > 0, lists & (TOWN | REGION) > 0
    senses[proper & (lists == FAMILY)] = SURNAME
    senses[proper & (lists & GIVEN > 0) & ~placed] = GIVEN_NAME
    senses[proper & placed & ~named] = PLACE
    medical = where(re.compile(rf".{{3,}}(?:{MEDICAL_ENDINGS[language.code]})").fullmatch)
    medical |= where(is_term) & (english["sense"] == MEDICAL) & (frequency < 6)
    grammar = read_grammar(language)
    ours = {fold(w) for name in ("drug", "brand", "term") for w in grammar[name].values}
    senses[(medical | where(ours.__contains__)) & (lists == 0)] = MEDICAL
    senses[where({*map(fold, read_lists()["firm"])}.__contains__) & proper] = FIRM
    # A few thousand of the commonest sense say as much as all.
    senses[(senses == ORDINARY) & (np.arange(len(words)) % 3 > 0)] = 0
    return senses


def medical_words(language):
    """The English vocabulary's, also as the language spells most drugs."""
    words = vocabulary()
    stems = (word[:-1] for word in words if word.endswith("e") and len(word) > 7)
    return {*words, *(stem + ending for stem in stems for ending in FINAL_E[language.code])}


def build(language, models, bits):
    folder = vocabulary_folder(models, language)
    counts, (vectors, rows) = case_counts(folder), read_vectors(folder.parent)
    borrowed = case_counts(vocabulary_folder(models, ENGLISH))
    drugs = medical_words(language)
    words = sorted({*bits, *counts, *borrowed, *drugs})
    english = ENGLISH.look_up(words)
    lower, title, upper = np.array([counts.get(word, [UNSEEN] * 3) for word in words]).T
    lower_rows, title_rows, upper_rows = np.array([[r.get(w, -1) for w in words] for r in rows])
    traits = np.zeros(len(words), TRAITS)
    traits["lists"] = [bits.get(word, 0) for word in words]
    traits["frequency"] = np.digitize(np.max([lower, title, upper], 0), FREQUENCY_STEPS)
    acronym = upper > np.maximum(lower, title)
    capitals = np.where(acronym, 7, 1 + np.digitize(title - lower, CAPITAL_STEPS))
    traits["capitals"] = capitals * (traits["frequency"] > 0)
    capital_rows = np.where((title_rows < 0) | acronym & (upper_rows >= 0), upper_rows, title_rows)
    any_rows = np.where(capital_rows < 0, lower_rows, capital_rows)
    held = any_rows >= 0
    examples = example_senses(language, words, traits, english)[held]
    senses = learn_senses(vectors[any_rows[held]], examples, traits["frequency"][held])
    traits["sense"][held], traits["sureness"][held] = senses
    traits["lower_group"] = group(vectors, lower_rows, traits["capitals"] < MOSTLY_CAPITAL)
    traits["capital_group"] = group(vectors, capital_rows, traits["capitals"] >= MOSTLY_CAPITAL - 1)
    if language.capitalizes_nouns:
        # A noun is an ordinary word, whatever its capital says.
        noun = np.isin(traits["sense"], (ORDINARY, MEDICAL))
        traits["capitals"][noun & np.isin(traits["capitals"], (4, 5, 6))] = MOSTLY_CAPITAL - 1
    endings = ending_traits(words, traits)
    # Names and drugs cross borders.
    lent = ~held & np.isin(english["sense"], (GIVEN_NAME, SURNAME, PLACE, MEDICAL))
    lent &= (english["sureness"] > 0) & (~is_ordinary(english) | (english["sense"] == MEDICAL))
    traits["sense"][lent], traits["sureness"][lent] = english["sense"][lent], 1
    drug = (
        np.fromiter(map(drugs.__contains__, words), bool) & ~held & ~lent & (traits["lists"] == 0)
    )
    traits["sense"][drug], traits["sureness"][drug] = MEDICAL, 1
    kept = np.flatnonzero(drug | held | lent | (traits["lists"] > 0))
    rows = np.array(list(endings.values()), TRAITS)
    return [*(words[n] for n in kept), *endings], np.concatenate([traits[kept], rows])


def ending_traits(words, traits):
    """For an ending whose rarer words agree, what to take an unlisted word with it for."""
    votes = defaultdict(lambda: [0] * len(SENSES))
    rare = (traits["sense"] > 0) & (traits["frequency"] < 6) & (traits["capitals"] != 7)
    senses = np.where(np.isin(traits["capitals"], (1, 2)), ORDINARY, traits["sense"])
    senses[traits["sense"] == MEDICAL] = MEDICAL
    for n, sense in zip(np.flatnonzero(rare).tolist(), senses[rare].tolist(), strict=True):
        for length in ENDINGS:
            if len(words[n]) >= length + SHORTEST_STEM:
                votes[f"-{words[n][-length:]}"][sense] += 1
    endings = {}
    for ending, counts in votes.items():
        total = sum(counts)
        if total < FEWEST_WITH_ENDING:
            continue
        best = counts.index(max(counts))
        if counts[ORDINARY] + counts[MEDICAL] >= AGREEMENT * total:
            endings[ending] = 0, best, 0, 0, MOSTLY_CAPITAL - 1, 0, 0
        elif counts[GIVEN_NAME] + counts[SURNAME] + counts[PLACE] >= AGREEMENT * total:
            endings[ending] = 0, best, 0, 0, 0, 0, 0
    return endings


def telling_words(models):
    """For each language, its common words that are no names and that not all four share."""
    counts = {
        code: english_counts() if own is ENGLISH else case_counts(vocabulary_folder(models, own))
        for code, own in LANGUAGES.items()
    }
    found = {code: [] for code in LANGUAGES}
    candidates = set()
    for language in LANGUAGES.values():
        own = counts[language.code]
        words = sorted(own, key=lambda word: -max(own[word]))[: 4 * TELLING_RANK]
        traits = language.look_up(words)
        common = (np.arange(len(words)) < TELLING_RANK) | (traits["sense"] == MEDICAL)
        nameless = (traits["lists"] & (GIVEN | FAMILY) == 0) | (traits["frequency"] == 7)
        candidates.update(np.array(words)[common & is_ordinary(traits) & nameless].tolist())
    for word in sorted(word for word in candidates if len(word) > 1):
        logs = {code: max(own.get(word, [UNSEEN])) for code, own in counts.items()}
        codes = {code for code, log in logs.items() if log > max(logs.values()) - NEARLY}
        if is_term(word):
            codes.add(ENGLISH.code)
        for code in codes if len(codes) < len(LANGUAGES) else ():
            found[code].append(word)
    return {code: " ".join(words) for code, words in found.items()}


if __name__ == "__main__":
    models, bits = Path(sys.argv[1]), listed_words()
    for language in LANGUAGES.values():
        if language is not ENGLISH:
            save(*build(language, models, bits), DATA / f"{language.name.lower()}.npz")
    TELLING_WORDS.write_bytes(gzip.compress(json.dumps(telling_words(models)).encode(), mtime=0))
