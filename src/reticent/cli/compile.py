"""``reticent compile``: fill the kernel cache, by running small jobs on made-up data."""

import argparse
import io
import shlex
import tempfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from random import Random

from reticent.core.errors import UsageError, suggest

_ROWS = 400
_PEOPLE = "people.csv --quasi age,sex,town"
_PARTIES = "north.csv south.csv"
#: For each command, jobs that between them reach its kernels.
JOBS = {
    "anonymize": [
        f"anonymize {_PEOPLE} --sensitive rare",
        f"anonymize {_PEOPLE} --sensitive ill --t 0.3 --suppress 10% --person visit",
        f"anonymize {_PEOPLE} --method global",
        f"anonymize {_PEOPLE} --memory 1KB",
        f"anonymize {_PEOPLE} --method mondrian",
        f"anonymize {_PEOPLE} --method suppress",
        f"anonymize {_PEOPLE} --target ill --keep ill",
        f"anonymize {_PEOPLE} --target ill --keep ill --method global",
    ],
    "mask": [
        "mask people.csv --columns age",
        "mask people.csv --columns age,pay",
        "mask people.csv --columns age,pay --method condense",
        "mask people.csv --columns age,pay --method rank-swap",
        "mask people.csv --columns sex,town,ill --method approximate-swap",
    ],
    "synthesize": ["synthesize people.csv --epsilon 50"],
    "tabulate": ["tabulate people.csv --rows town,sex --cols age --sum pay"],
    "baskets": [
        "baskets mine baskets.txt --support 2% --confidence 50% --k 5",
        "baskets hide baskets.txt --support 2% --secrets secrets.txt",
        "baskets anonymize baskets.txt --k 5 --m 2",
        "baskets randomize baskets.txt --items items.txt --length 4 --epsilon 9 -o noisy.txt",
        "baskets mine noisy.txt --support 10%",
    ],
    "graph": [
        "graph anonymize edges.txt -o groups.csv --report report.html",
        "graph sample groups.csv",
        "graph anonymize edges.txt --method degree --k 20 --report report.html",
    ],
    "joint": [
        f"joint local intersect {_PARTIES} --on id",
        f"joint local regress {_PARTIES} --on id --target pay --columns age",
        f"joint local regress {_PARTIES} --on id --target pay --columns age --dealer",
    ],
}


def compile_kernels(words: list[str], run: Callable[[list[str]], int]) -> int:
    parser = argparse.ArgumentParser(
        prog="reticent compile",
        description="Compile now what commands would compile on first use, as for an image. "
        "NUMBA_CACHE_DIR says where it is kept.",
        allow_abbrev=False,
    )
    about = f"Only for these, of: {', '.join(JOBS)}."
    parser.add_argument("commands", nargs="*", metavar="COMMAND", help=about)
    commands = parser.parse_args(words).commands or list(JOBS)
    for name in commands:
        if name not in JOBS:
            raise UsageError(f"'{name}' has nothing of its own to compile.{suggest(name, JOBS)}")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        _write_inputs()
        for name in commands:
            print(f"Compiling {name}", flush=True)
            for line in JOBS[name]:
                _rehearse(line, run)
    return 0


def _rehearse(line: str, run: Callable[[list[str]], int]) -> None:
    output = [] if " -o " in line else ["-o", "out.csv"]
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        run([*shlex.split(line), *output, "--force"])


def _write_inputs() -> None:
    draws = Random(0)
    people = [
        {
            "id": f"P{n:05}",
            "age": draws.randrange(18, 90),
            "sex": draws.choice("FM"),
            "town": draws.choice("abcdefghijkl"),
            "visit": f"P{n // 2:05}",
            "pay": draws.randrange(1000),
            "ill": draws.choice(["no", "yes"]),
            "rare": "no" if n % 200 else "yes",
        }
        for n in range(_ROWS)
    ]
    for name, columns in [
        ("people", list(people[0])),
        ("north", ["id", "age"]),
        ("south", ["id", "pay"]),
    ]:
        _write(f"{name}.csv", [columns, *([row[c] for c in columns] for row in people)], ",")
    items = [f"item{n}" for n in range(12)]
    _write("items.txt", ([item] for item in items))
    _write("baskets.txt", (draws.sample(items, 4) for _ in range(_ROWS)))
    _write("secrets.txt", [items[:2]])
    pairs = [(n, int(n * draws.random() ** 3)) for n in draws.choices(range(1, 100), k=_ROWS)]
    _write("edges.txt", ([f"n{one}", f"n{other}"] for one, other in pairs))


def _write(name: str, rows: Iterable[Sequence[object]], separator: str = " ") -> None:
    Path(name).write_text("".join(separator.join(map(str, row)) + "\n" for row in rows))
