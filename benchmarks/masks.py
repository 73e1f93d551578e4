"""Microaggregation and rank swapping beside sdcMicro. Set RSCRIPT to an Rscript that has it."""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from harness import HERE, RETICENT, arguments, beside, print_table, time_call, time_process

from reticent.core.randomness import Randomness
from reticent.io.table import Column, Table
from reticent.io.tables import read_table, write_table
from reticent.tables.commands.mask import mask
from reticent.tables.masks.plan import plan
from reticent.tables.masks.registry import MASKS


def normal_table(rows, columns=10):
    numbers = np.random.default_rng(1).normal(size=(columns, rows))
    return Table([Column.from_numbers(f"x{n}", values, 6) for n, values in enumerate(numbers)])


def loss(original, masked):
    """100 SSE/SST on standardized columns, of tables in the same row order."""
    errors = [
        np.mean((c.numbers - masked[c.name].numbers) ** 2) / c.numbers.var()
        for c in original.columns
    ]
    return 100 * np.mean(errors)


def method_alone(table, method, runs=3, **options):
    """Seconds and loss without the checks, attacks and files, which is how sdcMicro is timed."""
    job = plan(table, method, table.names, None, options, Randomness())
    seconds, columns = time_call(lambda: MASKS[method].apply(job), runs)
    return seconds, loss(table, Table(columns))


def whole_command(table, folder, *options, runs=3):
    write_table(table, folder / "in.csv")
    files = [folder / "in.csv", "-o", folder / "out.csv", "--force"]
    return time_process(
        [*RETICENT, "mask", *files, "--columns", ",".join(table.names), *options], runs
    )


def sdcmicro(table, folder, method, amount):
    write_table(table, folder / "in.csv")
    script = [os.environ.get("RSCRIPT", "Rscript"), HERE / "masks.R"]
    printed = subprocess.check_output(
        [*script, method, folder / "in.csv", folder / "r.csv", str(amount)]
    )
    return float(printed.split()[-1]), loss(table, read_table(folder / "r.csv"))


def casc(data, folder):
    rows = []
    for name in ("census.csv", "tarragona.csv", "eia.csv.gz"):
        table = read_table(data / "tables" / "casc" / name)
        for k in (3, 5, 10):
            runs = [method_alone(table, "microaggregate", 1, k=k) for _ in range(5)]
            seconds, losses = np.transpose(runs)
            their_seconds, theirs = sdcmicro(table, folder, "mdav", k)
            figures = theirs, losses.mean(), losses.max(), their_seconds, np.median(seconds)
            rows.append(
                [name, k, *(f"{x:.3f}" for x in figures), f"{1 - losses.mean() / theirs:.1%}"]
            )
    header = "Data", "k", "sdcMicro loss", "Mean of 5", "Worst of 5", "sdcMicro s", "Reticent s"
    print_table([*header, "Less loss"], rows)


def speed(_data, folder):
    rows = []
    for method, theirs, amount in [("microaggregate", "mdav", 3), ("rank-swap", "rank-swap", 5)]:
        table = normal_table(30_000)
        (seconds, lost), peer = method_alone(table, method), sdcmicro(table, folder, theirs, amount)
        job = f"`mask --method {method}` alone, 30,000 x 10"
        beside(job, seconds, "sdcMicro", peer[0], 10 if theirs == "mdav" else 2)
        rows.append([method, f"{lost:.2f}", f"{peer[1]:.2f}"])
    print_table(["Method", "Loss", "sdcMicro's loss"], rows)


def large(_data, folder):
    rows = []
    for method, size, runs in [
        ("microaggregate", 100_000, 3),
        ("microaggregate", 1_000_000, 1),
        ("rank-swap", 20_000, 3),
        ("rank-swap", 1_000_000, 1),
    ]:
        table = normal_table(size)
        seconds, lost = method_alone(table, method, runs)
        whole, megabytes = whole_command(table, folder, "--method", method, runs=runs)
        rows.append(
            [method, f"{size:,}", f"{lost:.2f}", f"{seconds:.3f}", f"{whole:.2f}", round(megabytes)]
        )
    print_table(["Method", "Rows", "Loss", "Method s", "Command s", "Peak MB"], rows)


def adult(data, _folder):
    table = read_table(data / "tables" / "adult" / "adult-full.csv.gz")
    columns, target = "age,education,occupation,relationship,sex,race,workclass", "salary-class"
    cases = [
        ("microaggregate", {"columns": columns}),
        ("condense", {"columns": columns}),
        ("rank-swap", {"columns": columns}),
        ("approximate-swap", {"columns": columns}),
        ("class-swap", {"columns": target, "keep": columns}),
        ("tree-noise", {"columns": columns, "keep": target, "target": target}),
        ("downgrade", {"columns": columns, "target": target}),
        ("downgrade", {"columns": columns, "target": target, "blank": "columns"}),
        ("downgrade", {"columns": columns, "k": 3}),
    ]
    rows = []
    for method, options in cases:
        seconds, release = time_call(lambda m=method, o=options: mask(table, method=m, **o), 1)
        facts, shown = release.facts, [f"--{name}" for name in options if name != "columns"]
        changed = np.mean([each["changed"] for each in facts["loss_by_column"].values()])
        shares = changed, facts["loss"], facts["record_linkage"], facts["interval_disclosure"]
        rows.append([" ".join([method, *shown]), *(f"{x:.1%}" for x in shares), f"{seconds:.2f}"])
    print_table(
        ["Mask", "Cells changed", "Loss", "Linkage", "Interval disclosure", "Seconds"], rows
    )


if __name__ == "__main__":
    parts = {"casc": casc, "large": large, "speed": speed, "adult": adult}
    given = arguments(__doc__, parts)
    with tempfile.TemporaryDirectory() as scratch:
        for part in given.only:
            parts[part](given.data, Path(scratch))
