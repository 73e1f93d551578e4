"""Joint computation beside MPyC, SPU and OpenMined PSI. Everything runs on loopback."""

import json
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from harness import HERE, RETICENT, arguments, beside, peer_python, print_table

import reticent
from reticent import joint

PARTS = HERE / "joint_parts"
LIMIT = 900
#: Ratios that we aim for, where that is not 2.
TARGETS = {
    ("Sum, 3 parties", "MPyC"): 30,
    ("Compare, 3, dealer", "MPyC"): 300,
    ("Compare, 3", "MPyC"): 3,
    ("Intersect", "openmined"): 30,
}
HEADER = ["Work", "Tool", "Seconds", "Per second", "Rounds", "MB sent", "Reticent is faster by"]


def together(commands):
    """The JSON on each process's last line, and the seconds until the last one ended."""
    started = time.perf_counter()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
    with ExitStack() as cleanup:
        children = [subprocess.Popen(list(map(str, command)), **pipes) for command in commands]
        for child in children:
            cleanup.callback(child.kill)
        outputs = [child.communicate(timeout=LIMIT) for child in children]
    assert not any(child.returncode for child in children), [err for _, err in outputs]
    seconds = time.perf_counter() - started
    lines = [[line for line in out.splitlines() if line.startswith(b"{")] for out, _ in outputs]
    return [json.loads(own[-1]) for own in lines], seconds


def agree(folder, task, names, **options):
    folder = Path(tempfile.mkdtemp(dir=folder))
    cards = [reticent.joint_init(name=name, folder=folder).facts["card"] for name in names]
    reticent.joint_agree(task, *cards, **options).save(folder / "agreement.toml")
    return folder / "agreement.toml"


def run_command(agreement, name, data=None):
    given = ["--data", data] if data else []
    output = ["-o", agreement.with_name(f"{name}.csv"), "--force", "--json"]
    return [*RETICENT, "joint", "run", agreement, "--as", name, *given, *output]


def ours(folder, work, count, parties, dealer=False, **options):
    names = [f"party{n}" for n in range(parties)]
    options |= {"about": work, "bits": 64, "dealer": "dealer" if dealer else None}
    agreement = agree(folder, "custom", names + ["dealer"] * dealer, **options)
    script = [sys.executable, PARTS / "with_reticent.py", agreement]
    commands = [[*script, name, work, count] for name in names]
    figures = together(commands + [run_command(agreement, "dealer")] * dealer)[0][:parties]
    # What the parties received is all that was sent, the dealer's corrections too.
    sent = sum(own["bytes_received"] for own in figures)
    rounds, seconds = (max(own[key] for own in figures) for key in ("rounds", "seconds"))
    return {"seconds": seconds, "rounds": rounds, "bytes": sent, "size": count}


def our_task(folder, task, files, size, **options):
    """Whole commands: starting, reading the files, connecting, computing and writing."""
    agreement = agree(folder, task, files, **options)
    figures, seconds = together([run_command(agreement, *party) for party in files.items()])
    sent, rounds = sum(own["bytes_sent"] for own in figures), max(own["rounds"] for own in figures)
    inner = max(own["seconds"] for own in figures)
    return {
        **figures[-1],
        "seconds": seconds,
        "inner": inner,
        "rounds": rounds,
        "bytes": sent,
        "size": size,
    }


def mpyc(work, count):
    with ExitStack() as cleanup:
        probes = [cleanup.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(3)]
        addresses = [f"-P127.0.0.1:{probe.getsockname()[1]}" for probe in probes]
    script = [peer_python("mpyc"), PARTS / "with_mpyc.py", work, count, "--no-log", *addresses]
    figures, _ = together([[*script, f"-I{party}"] for party in range(3)])
    seconds, sent = max(own["seconds"] for own in figures), sum(own["bytes"] for own in figures)
    return {"seconds": seconds, "bytes": sent, "size": count}


def peer(name, size, *words):
    (figures,), _ = together([[peer_python(name), PARTS / f"with_{name}.py", *words]])
    return {**figures, "size": size}


def show(work, own, peers=None):
    rows = []
    for tool, found in {"Reticent": own, **(peers or {})}.items():
        speed, sent = found["size"] / found["seconds"], found.get("bytes")
        seconds = f"{found['seconds']:.3g}" + (
            f" ({found['inner']:.3g} connected)" if "inner" in found else ""
        )
        traffic = [found.get("rounds", ""), f"{sent / 1e6:,.1f}" if sent else ""]
        ratio = ""
        if found is not own:
            # A slow peer runs on fewer values, and its time is scaled to ours.
            job, target = f"Joint: {work}, {own['size']:,} values", TARGETS.get((work, tool), 2)
            ratio = f"{beside(job, own['seconds'], tool, own['size'] / speed, target):,.1f}"
        rows.append([work, f"{tool}, {found['size']:,}", seconds, f"{speed:,.0f}", *traffic, ratio])
    return rows


def sums(folder):
    rows = show("Sum, 3 parties", ours(folder, "sum", 10**6, 3), {"MPyC": mpyc("sum", 10**6)})
    return rows + show("Scalar product, 2 parties", ours(folder, "dot", 10**6, 2))


def comparisons(folder):
    slow, million = {"MPyC": mpyc("compare", 5000)}, 10**6
    aby3, semi2k = (peer("spu", million, p, n, million) for p, n in (("ABY3", 3), ("SEMI2K", 2)))
    cheetah = peer("spu", 50_000, "CHEETAH", 2, 50_000)
    malicious = ours(folder, "compare", 20_000, 3, True, security="malicious")
    return [
        *show(
            "Compare, 3, dealer",
            ours(folder, "compare", million, 3, True),
            {**slow, "SPU ABY3": aby3},
        ),
        *show(
            "Compare, 2, dealer", ours(folder, "compare", million, 2, True), {"SPU SEMI2K": semi2k}
        ),
        *show("Compare, 3", ours(folder, "compare", 20_000, 3), slow),
        *show("Compare, 2", ours(folder, "compare", 50_000, 2), {"SPU Cheetah": cheetah}),
        *show("Compare, 3, malicious", malicious, slow),
    ]


def write_people(path, numbers, **columns):
    cells = [[f"P{number:09}" for number in numbers.tolist()], *columns.values()]
    lines = [",".join(["id", *columns]), *map(",".join, zip(*cells, strict=True))]
    path.write_text("\n".join(lines) + "\n")
    return path


def intersection(folder, size, name, *words):
    """Half of each party's keys are common."""
    order = np.random.default_rng(0).permutation(size)
    files = {
        n: write_people(folder / f"{n}.csv", order + size // 2 * at) for at, n in enumerate("ab")
    }
    own = our_task(folder, "intersect", files, size, on="id", learners="b")
    other = peer(name, size, *words, *files.values())
    assert own["count"] == other["count"] == size // 2
    return show("Intersect", own, {" ".join([name, *words]): other})


def police(folder, register):
    """A million people each: the same ones, or 800,000 of the same."""
    size, random = 10**6, np.random.default_rng(0)
    shift = 0 if register else size // 5
    record, depressed = random.random((2, size + shift)) < [[0.08], [0.15]]
    people = np.arange(size), np.arange(size) + shift
    answers = np.where(record, "yes", "no")[people[0]], np.where(depressed, "yes", "no")[people[1]]
    files = {
        "police": write_people(folder / "police.csv", people[0], record=answers[0].tolist()),
        "insurer": write_people(folder / "insurer.csv", people[1], depressed=answers[1].tolist()),
        "scientist": None,
    }
    options = {
        "where": "insurer:depressed=yes",
        "by": "record",
        "categories": "police:record=yes,no",
    }
    own = our_task(
        folder, "count", files, size, on="id", observers="scientist", register=register, **options
    )
    expected = [(depressed & kind)[shift:size].sum() for kind in (record, ~record)]
    assert [row["count"] for row in own["rows"]] == expected
    return show("Police and insurer, " + ("one register" if register else "own lists"), own)


def three_parties(folder):
    rows = []
    for task, size, options in [
        ("stats", 10**6, {"columns": "x", "bounds": "x=0:99999", "quantiles": "50%"}),
        ("pool", 10**5, {"columns": "id,x"}),
        ("union", 10**5, {"on": "id"}),
    ]:
        values = np.random.default_rng(0).integers(0, 10**5, size).astype(str).tolist()
        files = {
            name: write_people(folder / f"{name}.csv", np.arange(size) + size // 4 * n, x=values)
            for n, name in enumerate("abc")
        }
        own = our_task(folder, task, files, size, **options)
        count = own["rows"][0]["value"] if task == "stats" else own["count"]
        assert count == (1.5 if task == "union" else 3) * size
        rows += show(f"{task}, 3 parties", own)
    return rows


def truncation(_folder):
    """Ten million truncations on each back end, of values that fill nearly all of a share."""
    for backend, parties in [("ot", 2), ("ot", 3), ("dealer", 3), ("dealer", 5)]:

        def program(party):
            worst = 0
            for seed in range(10):
                values = np.random.default_rng(seed).integers(-(2**58), 2**58, 10**6)
                own = party.input(values, 0, bounds=(-(2**58), 2**58), shape=values.shape)
                # Masks spread the value over all shares, as after a product.
                mask = party.protocol.randomness.words((1, 10**6))
                masks = party.network.exchange(mask, party.holders)
                spread = own.data + mask - masks[party.index - 1]
                shared = joint.Shared(party.protocol, spread, own.low, own.high, 20)
                errors = party.open(shared.rescaled(0)) - (values >> 20) - values % 2**20 / 2**20
                worst = max(worst, np.abs(errors).max())
            return worst

        worst = joint.simulate(program, parties, backend=backend, bits=64)[0]
        print(f"{backend}, {parties} parties: the worst of 10,000,000 errors is {worst:.2f} steps")
    return []


WORK = {
    "sums": sums,
    "comparisons": comparisons,
    "intersect": lambda folder: intersection(folder, 10**5, "openmined"),
    "million": lambda folder: intersection(folder, 10**6, "spu", "RR22"),
    "register": lambda folder: police(folder, register=True),
    "lists": lambda folder: police(folder, register=False),
    "three": three_parties,
    "truncation": truncation,
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for part in arguments(__doc__, WORK).only:
            if rows := WORK[part](Path(scratch)):
                print_table(HEADER, rows)
