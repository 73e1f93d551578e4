"""`reticent audit` beside pycanon and ARX, and its attacks on our own releases.

ARX_JAR names ARX's jar, with its dependencies, or a class path that holds them.
"""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from harness import (
    HERE,
    RETICENT,
    arguments,
    beside,
    peer_python,
    print_table,
    time_call,
    time_process,
)

import reticent
from reticent.io.table import Column
from reticent.io.tables import read_table, write_table

ADULT = "adult/adult.csv.gz"
#: `audit` exits with 1 where it finds a table unsafe.
VERDICTS = (0, 1)
QUASI = "sex,age,race,marital-status,education,native-country,workclass,occupation"
SALARY = {"quasi": QUASI, "sensitive": "salary-class"}

PYCANON = """
import json, sys, time
import pandas
from pycanon import anonymity

path, quasi, sensitive = sys.argv[1], sys.argv[2].split(","), [sys.argv[3]]
data = pandas.read_csv(path, keep_default_na=False, dtype=dict.fromkeys(quasi, str))
started = time.perf_counter()
figures = [
    anonymity.k_anonymity(data, quasi),
    anonymity.l_diversity(data, quasi, sensitive),
    anonymity.t_closeness(data, quasi, sensitive),
]
print(json.dumps([*map(float, figures), time.perf_counter() - started]))
"""


class Bench:
    def __init__(self, data, scratch):
        self.tables, self.scratch = data / "tables", scratch
        self.rng = np.random.default_rng(1)
        self.adult = read_table(self.tables / ADULT)

    def saved(self, table, name):
        write_table(table, self.scratch / name)
        return self.scratch / name

    def release(self, name, source, **options):
        reticent.anonymize(source, seed=1, **options).save(self.scratch / name, force=True)
        return self.scratch / name

    def arx(self, program, *words):
        source = HERE / "peers" / f"{program}.java"
        command = ["java", "-cp", os.environ["ARX_JAR"], source, *map(str, words)]
        return subprocess.check_output(command, text=True)

    def arx_release(self):
        """ARX's own 5-anonymous Adult, with its suppressed rows and labels."""
        path, plain = self.scratch / "arx.csv", self.saved(self.adult, "adult.csv")
        hierarchies = self.tables / "adult/hierarchies"
        settings = f"quasi={QUASI} name=k-anonymity k=5 suppress=0.05 metric=loss".split()
        self.arx(
            "ArxDriver", f"data={plain}", f"hierarchies={hierarchies}", f"output={path}", *settings
        )
        return path


def pycanon(path, quasi, sensitive):
    return [peer_python("audit"), "-c", PYCANON, path, quasi, sensitive]


def models(bench):
    """k, l and t beside pycanon's."""
    plain, rows = bench.saved(bench.adult, "adult.csv"), []
    local = bench.release("local.csv", plain, **SALARY)
    for title, path, quasi, sensitive in [
        ("Adult, text", plain, "sex,race", "occupation"),
        ("Adult, numbers", plain, "sex,race,salary-class", "age"),
        ("Default release", local, QUASI, "salary-class"),
    ]:
        facts = reticent.audit(path, quasi=quasi, sensitive=sensitive).facts
        theirs = json.loads(subprocess.check_output(pycanon(path, quasi, sensitive)))
        sides = [facts[name] for name in "klt"], theirs[:3]
        rows.append([title, *(", ".join(f"{figure:.6g}" for figure in side) for side in sides)])
    print_table(["Table", "k, l, t", "pycanon"], rows)


def risks(bench):
    """The three risks beside ARX's, and population uniqueness beside the truth."""
    rows = []
    for title, path in [
        ("Adult", bench.saved(bench.adult, "a.csv")),
        ("ARX's release", bench.arx_release()),
    ]:
        facts = reticent.audit(path, quasi=QUASI).facts
        ours = [*facts["prosecutor"].values(), facts["journalist"]["highest"], facts["marketer"]]
        theirs = json.loads(bench.arx("ArxRisks", path, QUASI, len(bench.adult)))[:5]
        for tool, figures in [("Reticent", ours), ("ARX", theirs)]:
            rows.append([title, tool, *(f"{figure:.6f}" for figure in figures)])
    header = ["Prosecutor, highest", "average", "at risk", "Journalist", "Marketer"]
    print_table(["Table", "Tool", *header], rows)

    rows = []
    for name, width in [(ADULT, 8), ("fars/fars.csv.gz", 8), ("mach/mach.csv.gz", 6)]:
        whole = read_table(bench.tables / name)
        whole = whole.select(whole.names[:width])
        true = (whole.count(whole.names).rows == 1).sum() / len(whole)
        for share in (0.02, 0.1, 0.5):
            sample = whole.take(bench.rng.permutation(len(whole))[: int(share * len(whole))])
            path, quasi = bench.saved(sample, "sample.csv"), ",".join(whole.names)
            ours = reticent.audit(path, quasi=quasi, population=len(whole)).facts
            theirs = json.loads(bench.arx("ArxRisks", path, quasi, len(whole)))[-1]
            figures = true, ours["population_unique"], theirs
            rows.append([name.split("/")[0], f"{share:.0%}", *(f"{x:.1%}" for x in figures)])
    print_table(["Population", "Sample", "Truly unique", "Reticent", "ARX"], rows)


def speed(bench):
    """k, l and t on a million rows, and whole reports."""
    million = bench.saved(
        bench.adult.take(bench.rng.integers(len(bench.adult), size=10**6)), "m.csv"
    )
    ours = [*RETICENT, "audit", million, "--quasi", QUASI, "--sensitive", "salary-class"]
    frame = read_table(million)
    in_memory, _ = time_call(lambda: reticent.audit(frame, **SALARY))
    whole, _ = time_process(ours, codes=VERDICTS)
    theirs_whole, output = _once(pycanon(million, QUASI, "salary-class"))
    beside("`audit`: k, l and t of a million rows", whole, "pycanon", theirs_whole, 10)
    print_table(
        ["A million rows", "Reticent", "pycanon", "Ratio"],
        [
            [title, f"{a:.2f} s", f"{b:.1f} s", f"{b / a:.0f}"]
            for title, a, b in [
                ("In memory", in_memory, json.loads(output)[-1]),
                ("Whole process", whole, theirs_whole),
            ]
        ],
    )


def _once(command):
    started = os.times().elapsed
    output = subprocess.check_output(command)
    return os.times().elapsed - started, output


def reports(bench):
    """Every attack and measure, and the page, as one command."""
    rows = []
    for name in (ADULT, "adult/adult-full.csv.gz"):
        source = bench.tables / name
        release = bench.release("r.csv", source, sensitive="salary-class")
        report = ["--report", bench.scratch / "r.html", "--force"]
        command = [*RETICENT, "audit", release, "--original", source, *report]
        seconds, memory = time_process(command, codes=VERDICTS)
        rows.append([name, f"{seconds:.1f} s", f"{memory:.0f} MB"])
    print_table(["Report on the default release of", "Time", "Memory"], rows)


def attacks(bench):
    """Each attack's success, and in brackets its baseline."""
    plain = bench.saved(bench.adult, "adult.csv")
    job = {"quasi": QUASI.replace("occupation", "salary-class"), "sensitive": "occupation"}
    wide = bench.tables / "adult/adult-full.csv.gz"
    releases = {
        "Names removed": (plain, None),
        "k = 5 alone": (plain, {"l": 1, "t": 1, **SALARY}),
        "Default": (plain, SALARY),
        "Global": (plain, {"method": "global", **SALARY}),
        "Default, occupation": (plain, job),
        "Default, 15 columns": (wide, {"sensitive": "salary-class"}),
    }
    found = {}
    for title, (source, options) in releases.items():
        path = bench.release("r.csv", source, **options) if options else source
        for attack in reticent.audit(path, original=source, seed=1).facts["attacks"]:
            name, figures = attack["attack"], f"{attack['success']:.1%} ({attack['baseline']:.1%})"
            found.setdefault(name, {})[title] = figures
            if "exposed" in attack:
                found.setdefault(f"{name}: exposed", {})[title] = f"{attack['exposed']:.1%}"
    rows = [[name, *(row.get(title, "") for title in releases)] for name, row in found.items()]
    print_table(["Attack", *releases], rows)


def membership(bench):
    """Whether made-up strangers give the figure that real ones do."""
    numbers = Column.from_numbers("id", np.arange(len(bench.adult)))
    everyone = bench.adult.with_columns([numbers, *bench.adult.columns])
    members, rows = everyone.take(bench.rng.permutation(len(everyone))[:20_000]), []
    for title, release in [
        ("Names removed", members.select(bench.adult.names)),
        ("Default", reticent.anonymize(members, seed=1, **SALARY)),
        ("Global", reticent.anonymize(members, seed=1, method="global", **SALARY)),
    ]:
        audits = (
            reticent.audit(release, original=members, outside=o, seed=1) for o in (everyone, None)
        )
        found = (
            a for audit in audits for a in audit.facts["attacks"] if a["attack"] == "membership"
        )
        rows.append([title, *(f"{a['success']:.1%} ({a['baseline']:.1%})" for a in found)])
    print_table(["Membership", "Real strangers", "Made-up strangers"], rows)


PARTS = {part.__name__: part for part in (models, risks, speed, reports, attacks, membership)}

if __name__ == "__main__":
    given = arguments(__doc__, PARTS)
    with tempfile.TemporaryDirectory() as folder:
        for part in given.only:
            PARTS[part](Bench(given.data, Path(folder)))
