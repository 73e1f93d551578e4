"""Randomization: accuracy of learners and reconstructions, and speed against peers."""

import json
import subprocess
import tempfile
import time
from itertools import islice
from pathlib import Path

import harness
import numpy as np
import pyarrow as pa
from noise_data import BOUNDS, SHAPES, agrawal
from sklearn.tree import DecisionTreeClassifier

import reticent
from reticent.core.randomness import Randomness
from reticent.io.tables import read_table, write_table
from reticent.mining.randomized.axes import count_cells, number_axis
from reticent.privacy.domains import Bounds
from reticent.privacy.noise.additive import Noise
from reticent.privacy.noise.fields import NoisyNumber, local_field
from reticent.privacy.noise.mechanisms import choose_oracle
from reticent.randomize.distributions import estimate_numbers, frequencies

METHODS = ["joint", "byclass", "local", "global", "weighted"]
ADULT_BOUNDS = {
    "age": (17, 90),
    "education-num": (1, 16),
    "capital-gain": (0, 99_999),
    "capital-loss": (0, 5000),
    "hours-per-week": (1, 99),
}


def stock_tree(release, test, target):
    """scikit-learn's tree on the noisy rows, at whichever depth does best on the test rows."""

    def points(table):
        return np.column_stack(
            [
                table[name].numbers[:, None]
                if test[name].kind == "number"
                else np.array(table[name].texts())[:, None] == test[name].values
                for name in release.names
                if name != target
            ]
        )

    known, tested = points(release), points(test)
    trees = (DecisionTreeClassifier(max_depth=d, min_samples_leaf=50) for d in (5, 8, 11))
    labels, truth = release[target].texts(), test[target].texts()
    return max(tree.fit(known, labels).score(tested, truth) for tree in trees)


def accuracies(train, test, target, bounds, privacy, seed, methods):
    keep = [name for name in train.names if name not in bounds]
    release = reticent.perturb(
        train, columns=list(bounds), keep=keep, bounds=bounds, privacy=privacy, seed=seed
    )
    ways = [{"model": "bayes"} if m == "bayes" else {"method": m} for m in methods]
    ours = [reticent.learn(release, target=target, test=test, **way) for way in ways]
    return [*(model.facts["accuracy"] for model in ours), stock_tree(release.data, test, target)]


def percents(rows):
    return [f"{100 * share:.1f}" for share in np.mean(rows, axis=0)]


def generated(methods, privacies, seeds):
    rows = []
    for privacy in privacies:
        for function in range(1, 6):
            runs = []
            for seed in range(seeds):
                rng = np.random.default_rng([function, seed])
                sizes = (100_000, 20_000)
                train, test = (read_table(pa.table(agrawal(function, n, rng))) for n in sizes)
                runs.append(accuracies(train, test, "group", BOUNDS, privacy, seed, methods))
            rows.append([privacy, f"F{function}", *percents(runs)])
    harness.print_table(["Privacy", "Function", *methods, "Stock tree"], rows)


def default_learner(_data):
    generated(["joint"], ["100%", "200%"], seeds=5)


def all_learners(_data):
    generated([*METHODS, "bayes"], ["100%"], seeds=1)


def adult(data):
    table = read_table(data / "tables" / "adult" / "adult-full.csv.gz")
    table = table.select(name for name in table.names if name not in ("fnlwgt", "education"))
    train, test = table.take(np.arange(32_561)), table.take(np.arange(32_561, len(table)))
    numbers = [*ADULT_BOUNDS, "salary-class"]
    rows = []
    for columns, names in (("all", table.names), ("numbers only", numbers)):
        for privacy in ("25%", "50%", "100%", "200%"):
            runs = [
                accuracies(
                    train.select(names), test, "salary-class", ADULT_BOUNDS, privacy, s, METHODS[:2]
                )
                for s in range(3)
            ]
            rows.append([columns, privacy, *percents(runs)])
    harness.print_table(["Columns", "Privacy", *METHODS[:2], "Stock tree"], rows)


def plain_em(field, noisy):
    """Every step of textbook EM, so that the best can be picked with the truth in hand."""
    axis = number_axis(field, noisy, np.linspace(0, 1, 21), fine=True)
    seen, shares = count_cells([axis]) / len(noisy), np.full(20, 1 / 20)
    while True:
        shares = shares * (axis.channel.T @ (seen / (axis.channel @ shares)))
        yield shares


def losses(shape, privacy, seed, points=20_000):
    field = NoisyNumber("x", Bounds(0, 1), Noise("gaussian", privacy))
    true = SHAPES[shape](np.random.default_rng(seed), points)
    noisy = field.noise.apply(true, Randomness(seed))
    truth, seen = (np.histogram(x.clip(0, 1), 20, (0, 1))[0] / points for x in (true, noisy))
    ours, bayes = (estimate_numbers(field, noisy, 20, method) for method in ("em", "bayes"))
    best = np.abs(list(islice(plain_em(field, noisy), 3000)) - truth).sum(1).min() / 2
    covered = np.mean((ours.lower <= truth + 1e-4) & (truth <= ours.upper + 1e-4))
    found = [np.abs(shares - truth).sum() / 2 for shares in (seen, ours.shares, bayes.shares)]
    return [*found, best, covered]


def reconstruction(_data):
    header = ["Noisy histogram", "em", "bayes", "EM at its best step", "Bins inside their band"]
    rows = [[s, *percents([losses(s, 1.0, seed) for seed in range(20)])] for s in SHAPES]
    harness.print_table(["Shape", *header], rows)
    rows = [
        [
            f"{privacy:.1%}",
            *(f"{np.mean([losses(s, privacy, n)[1] for n in range(5)]):.2%}" for s in SHAPES),
        ]
        for privacy in (0.5, 0.25, 0.1, 0.05, 0.02)
    ]
    harness.print_table(["Privacy", *SHAPES], rows)


def peer(name, values, size, epsilon, runs):
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder) / "values.npy", values)
        script = harness.HERE / "noise_peers.py"
        command = [harness.peer_python("noise"), script, name, path, size, epsilon, runs]
        lines = subprocess.check_output(list(map(str, command))).splitlines()
    seconds, estimates = zip(*map(json.loads, lines), strict=True)
    return np.median(seconds), np.array(estimates)


def speed(_data):
    """A million answers at epsilon 1. The peer's hashing is timed on a tenth, and scaled."""
    rng, rows = np.random.default_rng(0), []
    weights = 1 / np.arange(1, 101)
    answers = rng.choice(100, 1_000_000, p=weights / weights.sum())
    for name, part, runs in (("response", 1, 10), ("unary", 1, 3), ("hashing", 10, 2)):
        oracle, values = choose_oracle(100, 1.0, name), answers[: len(answers) // part]

        def estimate(values, oracle=oracle):
            tally = oracle.tally(oracle.draw(values, Randomness()))
            return frequencies(oracle, tally, len(values))[0]

        seconds, _ = harness.time_call(lambda estimate=estimate: estimate(answers), runs=5)
        theirs, estimates = peer(name, values, 100, 1.0, runs)
        both = [estimate(values) for _ in range(10)], estimates
        errors = [np.mean((side - np.bincount(values) / len(values)) ** 2) for side in both]
        rows.append([name, seconds, theirs * part, *(f"{error:.2g}" for error in errors)])

    field, values = local_field("x", Bounds(0, 100), 1.0), 100 * rng.beta(2, 5, 1_000_000)

    def distribution():
        reports = field.mechanism.draw(field.codes(values), Randomness())
        return estimate_numbers(field, field.outputs, 20, tally=field.mechanism.tally(reports))

    seconds, _ = harness.time_call(distribution)
    rows.append(["numbers", seconds, peer("numbers", values, 100, 1.0, 1)[0], "", ""])
    for name, ours, theirs, *_ in rows:
        other, target = ("diffprivlib", 20) if name == "numbers" else ("multi-freq-ldpy", 10)
        harness.beside(f"A million local answers, on arrays: {name}", ours, other, theirs, target)
    rows = [[name, f"{a:.3f}", f"{b:.2f}", f"{b / a:.0f}", *rest] for name, a, b, *rest in rows]
    header = ["Mechanism", "Reticent (s)", "Peer (s)", "Ratio", "Our error", "Peer's error"]
    harness.print_table(header, rows)


def commands(_data):
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        plain, out = Path(folder) / "plain.csv", Path(folder) / "out.csv"
        chosen = ["--columns", "salary,age,loan", "--keep", "group", "-o", out, "--force"]
        bounds = [f"--bounds={n}={BOUNDS[n][0]}:{BOUNDS[n][1]}" for n in ("salary", "age", "loan")]
        jobs = {
            "perturb --method rotate": ["perturb", plain, *chosen, "--method", "rotate"],
            "perturb --epsilon 3": ["perturb", plain, *chosen, *bounds, "--epsilon", 3],
            "perturb --privacy 100%": ["perturb", plain, *chosen, *bounds, "--privacy", "100%"],
            "reconstruct": ["reconstruct", out, "--column", "age"],
            "learn --test": ["learn", out, "--target", "group", "--test", plain],
        }
        for size in (100_000, 1_000_000):
            columns = agrawal(2, size, np.random.default_rng(0))
            columns = {n: columns[n].round(2) for n in ("salary", "age", "loan")} | {
                "group": columns["group"]
            }
            write_table(read_table(pa.table(columns)), plain)
            timed = (harness.time_process([*harness.RETICENT, *job], 1) for job in jobs.values())
            rows.append([f"{seconds:.2f} s, {memory:.0f} MB" for seconds, memory in timed])
        table = read_table(out)
        field = NoisyNumber("age", Bounds(20, 80), Noise("gaussian", 60))
        started = time.perf_counter()
        estimate_numbers(field, table["age"].numbers, 20)
        inside = ["reconstruct, in process", "", f"{time.perf_counter() - started:.2f} s"]
    harness.print_table(
        ["Command", "100,000 rows", "1,000,000 rows"], [*zip(jobs, *rows, strict=True), inside]
    )


PARTS = {
    "default": default_learner,
    "learners": all_learners,
    "adult": adult,
    "reconstruction": reconstruction,
    "speed": speed,
    "commands": commands,
}

if __name__ == "__main__":
    options = harness.arguments(__doc__, PARTS)
    for part in options.only:
        PARTS[part](options.data)
