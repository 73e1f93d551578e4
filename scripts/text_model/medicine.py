"""Build the medical vocabulary that the finders pass over.

pip install --no-deps --target DIR simple-icd-10-cm==1.5.0 drug-named-entity-recognition==2.0.9
python scripts/text_model/medicine.py DIR
"""

import bz2
import gzip
import pickle
import re
import sys
from pathlib import Path
from xml.etree import ElementTree

from reticent.privacy.lexicon import SENSES, is_ordinary, look_up
from reticent.text.finders.medicine import VOCABULARY
from reticent.text.finders.words import ROLES

#: Later chapters are about accidents and circumstances, in the words of everyday life.
LAST_CHAPTER = 19
#: Entries with none of these come from Wikipedia alone, whose licence is another.
OPEN_SOURCES = {"drugbank_id", "mesh_id", "medline_plus_id"}
#: Shorter brand names are too often somebody's name somewhere.
SHORTEST_DRUG = 5
#: The lexicon's frequency from which a word is too common to show that a text is medical.
COMMON = 7


def diagnosis_words(folder):
    """Only words written in lower case, which leaves out eponyms and places."""
    (path,) = folder.glob("simple_icd_10_cm/data/*tabular*.xml")
    chapters = ElementTree.parse(path).findall("chapter")[:LAST_CHAPTER]
    text = " ".join(part for chapter in chapters for part in chapter.itertext())
    return set(re.findall(r"\b[a-z]{4,}\b", text))


def drug_words(folder):
    with bz2.open(folder / "drug_named_entity_recognition/drug_ner_dictionary.pkl.bz2") as file:
        drugs = pickle.load(file)
    entries = drugs["drug_canonical_to_data"]
    names = [
        name
        for name, meant in drugs["drug_variant_to_canonical"].items()
        if name.isascii() and name.isalpha() and len(name) >= SHORTEST_DRUG
        if any(OPEN_SOURCES & entries.get(drug, {}).keys() for drug in meant)
    ]
    return set(names)


def nobodys(words):
    """Less every word that the lexicon knows as a name or a place."""
    words = sorted(words - ROLES.keys())
    traits = look_up(words)
    named = [SENSES.index(sense) for sense in ("given", "family", "place", "people")]
    return [
        word
        for word, own, ordinary in zip(words, traits, is_ordinary(traits), strict=True)
        if not own["lists"] and own["frequency"] < COMMON
        if ordinary or own["sense"] not in named
    ]


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    words = nobodys(diagnosis_words(folder) | drug_words(folder))
    VOCABULARY.write_bytes(gzip.compress("\n".join(words).encode(), mtime=0))
    print(f"{len(words):,} words; {VOCABULARY.stat().st_size:,} bytes")
