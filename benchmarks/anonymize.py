"""`reticent anonymize` beside ARX and anjana, and checked by pycanon.

ARX_JAR names ARX's jar, with its dependencies, or a class path that holds them.
"""

import csv
import gzip
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from functools import cache
from pathlib import Path

from harness import HERE, RETICENT, arguments, beside, peer_python, print_table, time_process

import reticent
from reticent.io.tables import read_table

MILLION = 1_000_000
ADULT_CASE = "adult-k5-s5-loss"

ANJANA = """
import sys
import pandas
from anjana.anonymity import k_anonymity

source, folder, output = sys.argv[1:]
data = pandas.read_csv(source, dtype=str)
hierarchies = {
    name: dict(pandas.read_csv(f"{folder}/{name}.csv", sep=";", header=None, dtype=str))
    for name in data
}
k_anonymity(data, [], list(data), 5, 5, hierarchies).to_csv(output, index=False)
"""

# pycanon gives the entropy l rounded down in floating point, and no c for a given l. So its
# classes are counted here for those two.
PYCANON = """
import json, math, sys
import pandas
from pycanon import anonymity
from pycanon.anonymity.utils.aux_anonymity import get_equiv_class

for path, quasi, sensitive, model in json.load(sys.stdin):
    data = pandas.read_csv(path, dtype=str, keep_default_na=False)
    name, l = model["name"], model.get("l")
    if name == "k-anonymity":
        found = anonymity.k_anonymity(data, quasi)
        holds, shown = found >= model["k"], f"k = {found}"
    elif name == "distinct-l-diversity":
        found = anonymity.l_diversity(data, quasi, [sensitive])
        holds, shown = found >= l, f"l = {found}"
    elif name == "equal-distance-t-closeness":
        found = anonymity.t_closeness(data, quasi, [sensitive])
        holds, shown = found <= model["t"] + 1e-12, f"t = {found:.4f}"
    else:
        classes = get_equiv_class(data, quasi)
        counts = [data[sensitive].iloc[rows].value_counts().tolist() for rows in classes]
        if name == "entropy-l-diversity":
            found = min(math.prod((sum(c) / n) ** (n / sum(c)) for n in c) for c in counts)
            rounded = anonymity.entropy_l_diversity(data, quasi, [sensitive])
            holds, shown = found >= l - 1e-9, f"l = {rounded} ({found:.4f} from its classes)"
        else:
            found = max(c[0] / sum(c[l - 1 :]) if c[l - 1 :] else math.inf for c in counts)
            holds, shown = found < model["c"], f"c > {found:.4f} from its classes"
    print(json.dumps([shown, bool(holds)]), flush=True)
"""


class Bench:
    def __init__(self, data, scratch):
        self.tables, self.scratch = data / "tables", scratch
        reference = json.loads((self.tables / "arx_reference.json").read_text())
        self.cases = {case["id"]: case for case in reference["cases"]}
        self.adult = self.cases[ADULT_CASE]

    def plain(self, name, rows=None):
        """A data set as plain CSV, or so many rows drawn from it."""
        path = self.scratch / f"{rows}-{Path(name).stem}"
        if not path.exists():
            with gzip.open(self.tables / name, "rt") as file:
                header, *lines = file
            drawn = random.Random(1).choices(lines, k=rows) if rows else lines
            path.write_text("".join([header, *drawn]))
        return path

    def millions(self):
        """Drawn rows repeat so often that they are 5-anonymous already. New ages change that."""
        drawn = self.plain(self.adult["data"], MILLION)
        aged = redrawn(drawn, "age", lambda age, rng: min(max(age + rng.randint(-9, 9), 1), 99))
        return {"A million drawn": drawn, "A million with new ages": aged}

    def options(self, case, **changes):
        """A reference case as the options of ``reticent.anonymize``."""
        model = case["model"]
        options = {
            "method": "global",
            "quasi": ",".join(case["quasi_identifiers"]),
            "sensitive": case["sensitive"],
            "hierarchies": self.tables / case["hierarchies"],
            "suppress": f"{case['suppression_limit']:.0%}",
            "metric": case["metric"],
            "k": model.get("k", 1),
        }
        if case["sensitive"]:
            # The reference holds each case to its one model, without the default ones.
            options |= {"l": 1, "t": 1}
        match model["name"]:
            case "distinct-l-diversity":
                options["l"] = model["l"]
            case "entropy-l-diversity":
                options["entropy_l"] = model["l"]
            case "recursive-cl-diversity":
                options["recursive_l"] = f"{model['c']},{model['l']}"
            case "equal-distance-t-closeness":
                options["t"] = model["t"]
        return {name: value for name, value in (options | changes).items() if value is not None}

    def ours(self, source, options=None):
        """The command, which writes ``out.csv`` in the scratch folder."""
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in (options or {}).items()]
        return [*RETICENT, "anonymize", source, "-o", self.scratch / "out.csv", "--force", *flags]

    def arx(self, case, source, **extra):
        settings = {
            "data": source,
            "hierarchies": self.tables / case["hierarchies"],
            "quasi": ",".join(case["quasi_identifiers"]),
            "sensitive": case["sensitive"],
            "suppress": case["suppression_limit"],
            "metric": case["metric"],
        }
        words = [f"{name}={value}" for name, value in (settings | case["model"] | extra).items()]
        return ["java", "-cp", arx_class_path(self.scratch), "ArxDriver", *words]


@cache
def arx_class_path(scratch):
    jar = os.environ.get("ARX_JAR") or sys.exit("Set ARX_JAR to ARX's jar.")
    driver = HERE / "peers" / "ArxDriver.java"
    subprocess.run(["javac", "-cp", jar, "-d", scratch, driver], check=True)
    return f"{jar}{os.pathsep}{scratch}"


def time_ours(command, runs=3):
    """A first run goes untimed, since it may compile kernels."""
    time_process(command, runs=1)
    return time_process(command, runs)


def search(bench):
    """Both tools warm, from a table in memory to the optimal levels."""
    rows, pairs = [], {"s5": [], "s0": []}
    for name, case in bench.cases.items():
        source = bench.plain(case["data"])
        their_seconds, their_score = map(
            float, subprocess.check_output(bench.arx(case, source)).split()
        )
        table = read_table(source)
        runs = [reticent.anonymize(table, **bench.options(case)).facts for _ in range(4)]
        seconds = statistics.median(facts["search_seconds"] for facts in runs[1:])
        score = runs[-1]["score"]
        verdict = (
            "same"
            if abs(score - their_score) < 1e-8
            else "better"
            if score < their_score
            else "WORSE"
        )
        times = [
            f"{their_seconds * 1000:.0f}",
            f"{seconds * 1000:.1f}",
            f"{their_seconds / seconds:.1f}",
        ]
        pairs["s5" if case["suppression_limit"] else "s0"].append((seconds, their_seconds))
        rows.append([name, *times, f"{their_score:.8g}", f"{score:.8g}", verdict])
    for kind, share, target in [("s5", "5%", 5), ("s0", "none", 2)]:
        ours, theirs = min(pairs[kind], key=lambda pair: pair[1] / pair[0])
        job = f"Optimal search, {share} suppressed, worst of {len(pairs[kind])} cases"
        beside(job, ours, "ARX", theirs, target)
    print_table(
        ["Case", "ARX ms", "Reticent ms", "Ratio", "ARX score", "Reticent score", "Score is"], rows
    )


def command(bench):
    """Whole processes, from a CSV file to a CSV file."""
    rows = []
    for name, source in {"Adult": bench.plain(bench.adult["data"]), **bench.millions()}.items():
        theirs = time_process(bench.arx(bench.adult, source, output=bench.scratch / "arx.csv"))
        ours = time_ours(bench.ours(source, bench.options(bench.adult)))
        target = 2 if name == "Adult" else 3
        ratio = beside(f"`anonymize --method global`: {name}", ours[0], "ARX", theirs[0], target)
        times = [f"{figure:.2f}" for figure in (theirs[0], ours[0], ratio)]
        memory = [f"{theirs[1]:.0f}", f"{ours[1]:.0f}", f"{theirs[1] / ours[1]:.2f}"]
        rows.append([name, *times, *memory])
    print_table(["Rows", "ARX s", "Reticent s", "Ratio", "ARX MB", "Reticent MB", "Ratio"], rows)


def anjana(bench):
    output, folder = bench.scratch / "out.csv", bench.tables / bench.adult["hierarchies"]
    rows = []
    for name, source in bench.millions().items():
        peer = [peer_python("anjana"), "-c", ANJANA, source, folder, output]
        theirs, their_loss = time_process(peer, runs=1)[0], mean_cell_loss(output, folder, MILLION)
        ours = time_ours(bench.ours(source, bench.options(bench.adult)))[0]
        ratio = beside(f"`anonymize --method global`: {name}", ours, "anjana", theirs, 20)
        losses = [f"{loss:.4f}" for loss in (their_loss, mean_cell_loss(output, folder, MILLION))]
        rows.append([name, f"{theirs:.1f}", f"{ours:.2f}", f"{ratio:.1f}", *losses])
    print_table(["Rows", "anjana s", "Reticent s", "Ratio", "anjana loss", "Reticent loss"], rows)


def mean_cell_loss(output, folder, rows_in):
    """From the output and the hierarchy files alone. Every cell of a missing row loses 1."""
    with output.open(newline="") as file:
        columns = {name: cells for name, *cells in zip(*csv.reader(file), strict=True)}
    losses = []
    for name in sorted(path.stem for path in folder.glob("*.csv")):
        lines = [line.split(";") for line in (folder / f"{name}.csv").read_text().splitlines()]
        leaves = Counter(label for line in lines for label in set(line))
        lost = rows_in - len(columns[name])
        for cell, count in Counter(columns[name]).items():
            if cell not in leaves:
                sys.exit(f"A cell of '{name}' is no label of its hierarchy.")
            lost += count * (leaves[cell] - 1) / (len(lines) - 1)
        losses.append(lost / rows_in)
    return statistics.fmean(losses)


def local(bench):
    source, folder = bench.plain(bench.adult["data"]), bench.tables / bench.adult["hierarchies"]
    rows = []
    for k in (2, 5, 10):
        options = bench.options(bench.adult, method="local", k=k, suppress=None, metric=None)
        seconds, megabytes = time_ours(bench.ours(source, options))
        loss = mean_cell_loss(bench.scratch / "out.csv", folder, bench.adult["rows"])
        rows.append([k, f"{loss:.4f}", f"{seconds:.2f}", f"{megabytes:.0f}"])
    print_table(["k", "Mean cell loss", "Seconds", "MB"], rows)


def defaults(bench):
    """No options. Drawn rows repeat, so the last pair gives each row a weight of its own."""
    full, census = "adult/adult-full.csv.gz", "census-kdd/census-kdd.csv.gz"
    sources = {"Adult, 15 columns": bench.plain(full), "census-kdd": bench.plain(census)}
    for size in (MILLION // 10, MILLION):
        sources[f"{size:,} rows drawn from Adult"] = bench.plain(bench.adult["data"], size)
    for size in (MILLION // 10, MILLION):
        sources[f"{size:,} distinct rows"] = redrawn(
            bench.plain(full, size), "fnlwgt", lambda old, rng: round(old * rng.uniform(0.8, 1.2))
        )
    time_process(bench.ours(bench.plain(full)), runs=1)
    measured = {name: time_process(bench.ours(source), runs=1) for name, source in sources.items()}
    print_table(
        ["Table", "Seconds", "MB"],
        [[name, f"{s:.2f}", f"{mb:.0f}"] for name, (s, mb) in measured.items()],
    )


def redrawn(source, column, change):
    rng, path = random.Random(2), source.with_name("distinct-" + source.name)
    with source.open(newline="") as file, path.open("w", newline="") as output:
        reader, writer = csv.reader(file), csv.writer(output)
        writer.writerow(header := next(reader))
        at = header.index(column)
        for row in reader:
            row[at] = change(int(row[at]), rng)
            writer.writerow(row)
    return path


def pycanon(bench):
    """Every reference case under ``global``, and each of Adult's models under the other two."""
    jobs = [(case, {}) for case in bench.cases.values()]
    jobs += [
        (case, {"method": method, "suppress": None, "metric": None})
        for method in ("local", "mondrian")
        for name, case in bench.cases.items()
        if name.startswith("adult") and name.endswith("s0-loss")
    ]
    checks = []
    for number, (case, changes) in enumerate(jobs):
        path = bench.scratch / f"release-{number}.csv"
        reticent.anonymize(bench.plain(case["data"]), **bench.options(case, **changes)).save(path)
        checks.append([str(path), case["quasi_identifiers"], case["sensitive"], case["model"]])
    checker = [peer_python("pycanon"), "-c", PYCANON]
    answers = subprocess.check_output(checker, input=json.dumps(checks), text=True).splitlines()
    rows = [
        [case["id"], changes.get("method", "global"), shown, "yes" if holds else "NO"]
        for (case, changes), (shown, holds) in zip(jobs, map(json.loads, answers), strict=True)
    ]
    print_table(["Case", "Method", "pycanon finds", "Holds"], rows)
    if any(row[-1] == "NO" for row in rows):
        sys.exit("pycanon found a guarantee broken.")


PARTS = {part.__name__: part for part in (search, command, anjana, local, defaults, pycanon)}

if __name__ == "__main__":
    asked = arguments(__doc__, PARTS)
    with tempfile.TemporaryDirectory() as scratch:
        for part in asked.only:
            PARTS[part](Bench(asked.data, Path(scratch)))
