"""diffprivlib's classifiers, run in its own environment. Prints rows for query_mining.py."""

import json
import sys
import time

import numpy as np
from diffprivlib.models import DecisionTreeClassifier, GaussianNB, RandomForestClassifier

path, split, runs, *epsilons = sys.argv[1:]
rows, split, runs = np.load(path), int(split), int(runs)
features, labels = rows[:, :-1], rows[:, -1].astype(int)
bounds, classes = (features.min(0), features.max(0)), np.unique(labels)
models = {
    "tree": lambda epsilon: DecisionTreeClassifier(epsilon=epsilon, bounds=bounds, classes=classes),
    "forest": lambda e: RandomForestClassifier(epsilon=e, bounds=bounds, classes=classes),
    "bayes": lambda epsilon: GaussianNB(epsilon=epsilon, bounds=bounds),
}
results = []
for name, make in models.items():
    scores, seconds = [], []
    for epsilon in np.repeat(list(map(float, epsilons)), runs):
        started = time.perf_counter()
        model = make(epsilon).fit(features[:split], labels[:split])
        seconds.append(time.perf_counter() - started)
        scores.append(model.score(features[split:], labels[split:]))
    results.append(
        [name, "diffprivlib", *np.reshape(scores, (-1, runs)).mean(1), np.median(seconds)]
    )
print(json.dumps(results))
