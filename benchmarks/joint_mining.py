"""Time the joint mining tasks, as whole `joint local` commands over TLS on loopback.

The parts id3 and ridge run MPyC's own demos: set MPYC_DEMOS to the demos folder of its source.
"""

import csv
import gzip
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import HERE, RETICENT, arguments, beside, peer_python, print_table

PEERS = HERE / "joint_mining_peers.py"


def write(folder, header, rows, parties, by_columns):
    paths, rows = [folder / f"party{n}.csv" for n in range(parties)], np.asarray(rows)
    for party, path in enumerate(paths):
        names, own = header, rows[party::parties]
        if by_columns:
            order = np.random.default_rng(party).permutation(len(rows))
            names = ["id", *header[party::parties]]
            own = np.c_[order.astype(str), rows[order, party::parties].astype(str)]
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([names, *own.tolist()])
    return [*paths, *["--on", "id"] * by_columns]


def joint(task, files, options):
    started = time.perf_counter()
    command = [*RETICENT, "joint", "local", task, *map(str, files), *options.split(), "--json"]
    facts = json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL))
    seconds = time.perf_counter() - started
    traffic = f"{facts['bytes_sent'] / 1e6:,.0f} MB, {facts['rounds']:,} rounds"
    return facts, seconds, f"{seconds:.1f} s ({facts['seconds']:.1f} s connected; {traffic})"


def tree(data, folder):
    import reticent

    with gzip.open(data / "tables/adult/adult-full.csv.gz", "rt") as file:
        header, *rows = csv.reader(file)
    model, whole = folder / "model.json", data / "tables/adult/adult-full.csv.gz"
    options = f"--target {header[-1]} --depth 5 -o {model}"
    _, _, took = joint("tree", write(folder, header, rows, 3, False), options)
    right = (
        np.array(reticent.predict(model, whole).data[header[-1]].texts()) == np.array(rows)[:, -1]
    )
    yield f"Depth-5 tree, Adult ({len(rows):,} x 15), 3 by rows", took, f"{right.mean():.1%} right"


def itemsets(_, folder):
    from reticent import baskets_mine

    rng = np.random.default_rng(0)
    tastes = rng.random((12, 100)) ** 6 * 0.6
    flags = rng.random((10_000, 100)) < tastes[rng.integers(0, 12, 10_000)]
    expected = len(baskets_mine([np.flatnonzero(row).tolist() for row in flags], support="1%"))
    for parties in (2, 3):
        files = write(folder, [f"item{n}" for n in range(100)], flags.astype(int), parties, True)
        facts, _, took = joint("itemsets", files, "--support 1%")
        assert facts["itemsets"] == expected
        yield f"Itemsets, 10,000 x 100, {parties} by columns", took, f"{expected:,}, as pooled"


def regression_files(folder, count, width, parties, by_columns):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(count, width)).round(6)
    y = (x @ rng.normal(size=width) + 3 + rng.normal(size=count)).round(6)
    names = [f"x{n}" for n in range(width)]
    expected = np.linalg.lstsq(np.c_[np.ones(count), x], y)[0]

    def error(facts):
        found = [facts["intercept"], *map(facts["coefficients"].get, names)]
        return f"worst relative error {np.abs(found / expected - 1).max():.0e}"

    return write(folder, [*names, "y"], np.c_[x, y], parties, by_columns), error


def regress(_, folder):
    for parties in (2, 3):
        files, error = regression_files(folder, 100_000, 20, parties, True)
        facts, _, took = joint("regress", files, "--target y")
        yield f"Regression, 100,000 x 20, {parties} by columns", took, error(facts)


def rounds(_, folder):
    rng = np.random.default_rng(0)
    x = (rng.normal(size=(500, 4)) + 4 * rng.integers(0, 2, (500, 1))).round(3)
    y = (x[:, 0] - x[:, 1] + rng.logistic(size=500) > 0).astype(int).astype(str)
    files = write(folder, [*"abcd", "y"], np.c_[x.astype(str), y], 2, False)
    tasks = {
        "regress": "--target y --family logistic",
        "svm": "--target y",
        "kmeans": "--columns a,b,c,d --k 2",
        "mixture": "--columns a,b,c,d --k 2",
        "knn": "--target y --holdout 10%",
    }
    for task, options in tasks.items():
        dealt = joint(task, files, options + " --dealer")[1]
        took = joint(task, files, options)[2]
        yield f"`{task} {options}`, 500 x 4, 2 by rows", took, f"{dealt:.1f} s with the dealer"


def mpyc(script, options, folder):
    demos, python = Path(os.environ["MPYC_DEMOS"]).resolve(), peer_python("joint_mining")
    command = [
        python,
        PEERS,
        "demo",
        demos / script,
        *options.split(),
        "--no-log",
        "-M3",
        "-B",
        "21365",
    ]
    started = time.perf_counter()
    parties = [
        subprocess.Popen([*command, f"-I{n}"], cwd=folder, stdout=subprocess.DEVNULL)
        for n in (2, 1, 0)
    ]
    assert [party.wait() for party in parties] == [0, 0, 0]
    return time.perf_counter() - started


def id3(_, folder):
    """The demo does not split a node of under 5% of the rows, nor can we with 2.5% a side."""
    with (Path(os.environ["MPYC_DEMOS"]) / "data/id3/KRKPA7.csv").open() as file:
        header, *rows = csv.reader(file)
    (folder / "data/id3").mkdir(parents=True)
    for copies, bits in ((6, 87), (24, 101)):
        with (folder / "data/id3/KRKPA7.csv").open("w", newline="") as file:
            csv.writer(file).writerows([header, *rows * copies])
        theirs = mpyc("np_id3gini.py", f"-i 4 -l {bits}", folder)
        options = f"--target {header[-1]} --depth 16 --min-count {80 * copies} --dealer"
        _, ours, took = joint("tree", write(folder, header, rows * copies, 3, False), options)
        work = f"Tree on KRKPA7 {copies} times over, 3 by rows, dealer"
        yield work, took, f"MPyC {theirs:.1f} s: {beside(work, ours, 'MPyC', theirs, 10):.1f}x"


def ridge(_, folder):
    """The demo learns from 70% of its rows."""
    for count, width in ((200_000, 20), (10_000, 90)):
        theirs = mpyc("ridgeregression.py", f"-n {count} -d {width} -a 7", folder)
        files = regression_files(folder, count * 7 // 10, width, 3, False)[0]
        _, ours, took = joint("regress", files, "--target y --ridge 1 --dealer")
        work = f"Ridge, {count * 7 // 10:,} x {width}, 3 by rows, dealer"
        yield work, took, f"MPyC {theirs:.1f} s: {beside(work, ours, 'MPyC', theirs, 10):.1f}x"


def paillier(*_):
    from reticent.joint.paillier.cipher import PrivateKey

    key, vectors = PrivateKey.generate(), np.random.default_rng(0).integers(0, 2**32, (3, 80))
    job = {"p": key.p, "q": key.q, "vectors": vectors.tolist(), "ours": key.public.encrypt(12345)}
    command = [peer_python("joint_mining"), PEERS, "paillier"]
    peer = json.loads(subprocess.check_output(command, input=json.dumps(job).encode()))
    started = time.process_time()
    sealed = [key.public.encrypt_all(vector, 34) for vector in vectors.tolist()]
    sums = key.decrypt_all(list(map(key.public.add, zip(*sealed, strict=True))), 34, 80)
    ours, theirs = time.process_time() - started, peer["seconds"]
    assert sums == peer["sums"] == vectors.sum(0).tolist()
    assert (peer["read"], key.decrypt(peer["theirs"])) == (12345, 54321)
    work = "Paillier sum of 3 x 80 numbers of 32 bits"
    ratio = beside(work, ours, "python-paillier", theirs, 20)
    yield work, f"{ours:.2f} s of CPU", f"python-paillier {theirs:.1f} s: {ratio:.0f}x"


if __name__ == "__main__":
    parts = {f.__name__: f for f in (tree, itemsets, regress, rounds, id3, ridge, paillier)}
    chosen = arguments(__doc__, parts)
    for name in chosen.only:
        with tempfile.TemporaryDirectory() as scratch:
            print_table(["Work", "Time", "Result"], list(parts[name](chosen.data, Path(scratch))))
