"""anonymize --target, decompose and learn --k: accuracy on raw rows that were held out.

python benchmarks/targeted.py --data DATA --only colony methods splits searches lattices speed
"""

import tempfile
import time
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
from harness import HERE, RETICENT, arguments, print_table, time_process

import reticent
from reticent.io.tables import read_table, write_table
from reticent.privacy.models import KAnonymity
from reticent.privacy.schemes import choose_scheme
from reticent.tables.generalize.methods import pose
from reticent.tables.generalize.search import heuristics
from reticent.tables.generalize.search.full_domain import Lattice
from reticent.tables.generalize.targeted.choice import Choice
from reticent.tables.generalize.targeted.grids import Grids
from reticent.tables.generalize.targeted.methods import MOST_PROJECTIONS
from reticent.tables.generalize.targeted.task import Task
from reticent.tables.generalize.treatment import Treatment

KS = [1, *range(10, 100, 10)]
PLOT = HERE.parent / "docs" / "performance" / "targeted.svg"
COLOURS = ["#777777", "#e69f00", "#0072b2", "#009e73"]
#: The file, its target, columns that are left out, and the rows to learn from and to test on.
SETS = {
    "Adult": ("adult/adult-full", "salary-class", ["fnlwgt"], 32_561, 16_281),
    "Adult, occupation": ("adult/adult-full", "occupation", ["fnlwgt"], 32_561, 16_281),
    "Census-KDD": ("census-kdd/census-kdd", None, ["instance_weight"], 50_000, 50_000),
    "FARS": ("fars/fars", "isex", [], 50_000, 50_000),
    "MACH": ("mach/mach", "married", [], 40_000, 30_000),
}


class Case:
    def __init__(self, data, name, shuffle=None):
        file, target, unused, learning, testing = SETS[name]
        table = read_table(data / "tables" / f"{file}.csv.gz")
        table = table.select(n for n in table.names if n not in unused)
        order = np.arange(len(table))
        if shuffle or not name.startswith("Adult"):
            order = np.random.default_rng(shuffle or 0).permutation(order)
        self.train, self.test = table.take(order[:learning]), table.take(order[-testing:])
        self.target = target or table.names[-1]
        self.quasi = [n for n in table.names if n != self.target]

    def release(self, k, targeted=True, **options):
        options |= {"quasi": self.quasi, "keep": self.target, "k": k, "suppress": "5%"}
        return reticent.anonymize(self.train, target=self.target if targeted else None, **options)

    def accuracy(self, source, model, **options):
        learned = reticent.learn(source, target=self.target, model=model, test=self.test, **options)
        return 100 * learned.facts["accuracy"]

    def measures(self, source):
        """Naive Bayes' accuracy, and its precision and recall as means over the classes."""
        learned = reticent.learn(source, target=self.target, model="bayes", test=self.test)
        said = np.array(reticent.predict(learned, self.test).data[self.target].texts())
        truth = np.array(self.test[self.target].texts())
        right, classes = said == truth, np.unique(truth)
        precision = np.mean([right[said == c].sum() / max((said == c).sum(), 1) for c in classes])
        recall = np.mean([right[truth == c].mean() for c in classes])
        return 100 * np.array([right.mean(), precision, recall])

    def problem(self, k):
        schemes = {name: choose_scheme(self.train[name]) for name in self.quasi}
        treatment = Treatment("global", schemes, [KAnonymity(k)], target=self.target)
        return pose(self.train, treatment, len(self.train) // 20), schemes

    def task(self, k):
        problem, schemes = self.problem(k)
        return Task.of(problem, self.target, schemes)


def colony(data):
    case = Case(data, "Adult")

    def first_phase(k):
        with mock.patch.object(heuristics, "FIRST_PHASE", 1):
            return case.release(k, method="global", search="bees")

    ways = {
        "No target": lambda k: case.release(k, targeted=False, method="global"),
        "Columns": first_phase,
        "Columns and ranges": lambda k: case.release(k, method="global", search="bees"),
        "Regions (default)": case.release,
    }
    found = {name: np.array([case.measures(way(k)) for k in KS]) for name, way in ways.items()}
    rows = [[k, *(_joined(figures[n]) for figures in found.values())] for n, k in enumerate(KS)]
    print_table(["k", *ways], [["Raw rows", _joined(case.measures(case.train)), *[""] * 3], *rows])
    PLOT.write_text(_svg(found))


def _joined(figures, digits=1):
    return " / ".join(f"{figure:.{digits}f}" for figure in figures)


def _svg(found):
    """A panel for each measure, on an axis that spans just the figures."""
    parts = [
        f'<text x="{50 + 170 * n}" y="18" fill="{COLOURS[n]}" font-weight="bold">{name}</text>'
        for n, name in enumerate(found)
    ]
    for panel, measure in enumerate(["Accuracy", "Precision", "Recall"]):
        left, figures = 50 + 270 * panel, np.array(list(found.values()))[:, :, panel]
        low, high = int(figures.min()) // 2 * 2, int(figures.max()) // 2 * 2 + 2
        parts.append(f'<text x="{left}" y="44">{measure} (%) against k</text>')
        for tick in range(low, high + 1, 2):
            y = np.interp(tick, [low, high], [260, 60])
            parts.append(f'<path d="M{left} {y:.0f}h216" stroke="#ddd"/>')
            parts.append(f'<text x="{left - 22}" y="{y + 4:.0f}">{tick}</text>')
        parts += [f'<text x="{left + 2.4 * k - 6:.0f}" y="278">{k}</text>' for k in KS]
        for colour, ys in zip(COLOURS, np.interp(figures, [low, high], [260, 60]), strict=True):
            points = " ".join(f"{left + 2.4 * k:.0f},{y:.1f}" for k, y in zip(KS, ys, strict=True))
            parts.append(f'<polyline points="{points}" fill="none" stroke="{colour}"/>')
    frame = 'xmlns="http://www.w3.org/2000/svg" width="830" height="290" stroke-width="2"'
    start = f'<svg {frame} font-family="sans-serif" font-size="12">'
    return "\n".join([start, '<rect width="100%" height="100%" fill="white"/>', *parts, "</svg>\n"])


def _by_method(case, k):
    sources = {
        "Raw rows": case.train,
        "No target (local)": case.release(k, targeted=False),
        "mondrian (default)": case.release(k),
        "global": case.release(k, method="global"),
        "decompose": case.release(k, method="decompose"),
    }
    found = {n: [case.accuracy(s, m) for m in ("bayes", "tree")] for n, s in sources.items()}
    return found | {"learn --k": [case.accuracy(case.train, "tree", k=k)]}


def methods(data):
    """Naive Bayes / tree."""
    cases = [*((name, 90) for name in SETS), ("Adult", 5)]
    found = [_by_method(Case(data, name), k) for name, k in cases]
    rows = [
        [*case, *(_joined(pair, 2) for pair in row.values())]
        for case, row in zip(cases, found, strict=True)
    ]
    print_table(["Data", "k", *found[0]], rows)


def splits(data):
    """The default on other splits of Adult, and how much better it knows its own rows."""
    rows = []
    for shuffle in range(1, 6):
        case = Case(data, "Adult", shuffle)
        release = case.release(90)
        held = [case.accuracy(s, m) for s in (case.train, release) for m in ("bayes", "tree")]
        case.test = case.train
        rows.append([*held, case.accuracy(release, "tree")])
    header = ["", "Raw, Bayes", "Raw, tree", "Bayes", "Tree", "Tree on its own rows"]
    summaries = {"Mean": np.mean, "Least": np.min, "Most": np.max}
    print_table(header, [[n, *(f"{x:.2f}" for x in f(rows, 0))] for n, f in summaries.items()])


def searches(data):
    """The mean score of three runs with equally many steps; lower is better."""

    def grids(task, decomposed):
        task = replace(task, joinable=decomposed)
        return Grids(task, min(len(task.scales), MOST_PROJECTIONS) if decomposed else 1)

    spaces = {
        "mondrian": Choice,
        "global": lambda task: grids(task, False),
        "decompose": lambda task: grids(task, True),
    }
    tasks, rows = {name: Case(data, name).task(90) for name in ("Adult", "Census-KDD", "MACH")}, []
    for method, make in spaces.items():
        for name, task in tasks.items():
            rows.append([method, name])
            for search in heuristics.SEARCHES.values():
                tries = [make(task) for _ in range(3)]
                for seed, space in enumerate(tries):
                    space.start_greedily()
                    search(space.landscape(seed=seed))
                rows[-1].append(f"{100 * np.mean([space.best_score for space in tries]):.3f}")
    print_table(["Method", "Data", *heuristics.SEARCHES], rows)


def lattices(data):
    """Loss, and CPU seconds, at k = 5 where the lattice is too large for exact search."""
    rows = []
    for name in ("Adult", "Census-KDD"):
        problem, _ = Case(data, name).problem(5)
        rows.append([name, f"{Lattice(problem, 'loss').size:.0e}"])
        for search in [None, *heuristics.SEARCHES]:
            lattice, began = Lattice(problem, "loss"), time.process_time()
            lattice.start_greedily(np.zeros_like(lattice.heights))
            lattice.climb()
            if search:
                lattice.explore(search)
            rows[-1].append(
                f"{np.expm1(lattice.best_score):.4f} ({time.process_time() - began:.1f})"
            )
    print_table(["Data", "Lattice", "Climbing alone", *heuristics.SEARCHES], rows)


def speed(data):
    """Whole commands at k = 90: seconds and peak megabytes."""
    adult, wide, rows = Case(data, "Adult"), Case(data, "Census-KDD"), []
    wide.train = read_table(data / "tables/census-kdd/census-kdd.csv.gz").select(wide.train.names)
    for name, case in {"Adult": adult, "Census-KDD": wide}.items():
        with tempfile.TemporaryDirectory() as folder:
            write_table(case.train, file := Path(folder) / "in.csv")
            command = [*RETICENT, "anonymize", file, "--quasi", ",".join(case.quasi), "--k", 90]
            command += ["--target", case.target, "--keep", case.target, "--suppress", "5%"]
            rows.append([name, f"{len(case.train):,} x {len(case.quasi)}"])
            for method in ("mondrian", "global", "decompose"):
                chosen = ["--method", method, "-o", Path(folder) / f"{method}.csv"]
                rows[-1].append("{:.1f} s, {:.0f} MB".format(*time_process(command + chosen, 1)))
    print_table(["Data", "Size", "mondrian", "global", "decompose"], rows)


PARTS = {part.__name__: part for part in (colony, methods, splits, searches, lattices, speed)}

if __name__ == "__main__":
    chosen = arguments(__doc__, PARTS)
    for part in chosen.only:
        PARTS[part](chosen.data)
