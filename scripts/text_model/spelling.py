"""Learn how medical words are spelled, against names and towns. It needs what lexicon.py needs.

python scripts/text_model/spelling.py
"""

import numpy as np
from lexicon import listed_words
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression

from reticent.privacy.lexicon import FAMILY, GIVEN
from reticent.text.finders.medicine import vocabulary
from reticent.text.finders.spelling import BUCKETS, SHORTEST, WEIGHTS, buckets

#: The share of people's names, of those held out, that may pass for medicine.
MISTAKEN = 0.002
HELD_OUT = 4


def matrix(words):
    rows = [buckets(word) for word in words]
    starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    columns = np.concatenate(rows).astype(np.int32)
    return csr_array((np.ones(starts[-1]), columns, starts), (len(rows), BUCKETS))


if __name__ == "__main__":
    bits = listed_words()
    words = sorted(w for w in {*bits, *vocabulary()} if len(w) >= SHORTEST and w.isascii())
    medical = np.array([word not in bits for word in words])
    person = np.array([bits.get(word, 0) & (GIVEN | FAMILY) > 0 for word in words])
    held, counts = np.arange(len(words)) % HELD_OUT == 0, matrix(words)
    model = LogisticRegression(C=0.3, solver="liblinear").fit(counts[~held], medical[~held])
    weights = np.round(model.coef_[0] * 127 / np.abs(model.coef_).max()).astype(np.int8)
    scores = counts @ weights.astype(float)
    threshold = np.ceil(np.quantile(scores[held & person], 1 - MISTAKEN))
    np.savez_compressed(WEIGHTS, weights=weights, threshold=threshold)
    groups = {"medical words": medical, "names": person, "towns": ~medical & ~person}
    for name, own in groups.items():
        print(f"{np.mean(scores[held & own] > threshold):.2%} of held-out {name} look medical")
