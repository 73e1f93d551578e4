"""SPU's parties as threads over in-memory links, without TLS.

Usage: with_spu.py ABY3|SEMI2K|CHEETAH PARTIES COUNT, or with_spu.py KKRT|RR22 A.csv B.csv
"""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from spu import libspu, psi


def compare(protocol, parties, count):
    from spu.utils import frontend, simulation

    kind = getattr(libspu.ProtocolKind, protocol)
    simulator = simulation.Simulator.simple(parties, kind, libspu.FieldType.FM64)
    values = [np.random.default_rng(n).integers(0, 2**31, count, np.int32) for n in range(2)]
    secret = [libspu.Visibility.VIS_SECRET] * 2
    program, _ = frontend.compile(
        frontend.Kind.JAX, lambda a, b: a < b, values, {}, ["a", "b"], secret, lambda _: ["less"]
    )
    times = []
    for _ in range(2):
        started = time.perf_counter()
        (found,) = simulator(program, *values)
        times.append(time.perf_counter() - started)
    assert (found == (values[0] < values[1])).all()
    return {"seconds": min(times)}


def intersect(protocol, files):
    links = libspu.link.Desc()
    for rank in range(2):
        links.add_party(f"party{rank}", f"thread{rank}")

    def play(rank):
        config = psi.PsiExecuteConfig(
            protocol_conf=psi.PsiProtocolConfig(getattr(psi.PsiProtocol, f"PROTOCOL_{protocol}")),
            input_params=psi.InputParams(path=files[rank], selected_keys=["id"], keys_unique=True),
            output_params=psi.OutputParams(path=files[rank] + ".spu", disable_alignment=True),
        )
        return psi.psi_execute(config, libspu.link.create_mem(links, rank))

    started = time.perf_counter()
    with ThreadPoolExecutor(2) as pool:
        report, _ = pool.map(play, range(2))
    return {"seconds": time.perf_counter() - started, "count": report.intersection_count}


work, *rest = sys.argv[1:]
is_sets = work in ("KKRT", "RR22")
print(json.dumps(intersect(work, rest) if is_sets else compare(work, *map(int, rest))))
