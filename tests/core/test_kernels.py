import os
import subprocess
import sys

import pytest

CALLEE = "from reticent.core.kernels import lean\n@lean\ndef step(x):\n    return x + {}\n"
CALLER = """
import sys
import numpy as np
from reticent.core import kernels
from reticent.core.progress import on_progress

if "untested" in sys.argv:
    kernels.TESTED_VERSIONS.clear()
from callee import step

@kernels.kernel
def run(values):
    return step(np.empty(3).size) + step(values[0]) + step(0)

stages = []
with on_progress(lambda stage, _: stages.append(stage)):
    result = run(np.zeros(1, np.int32))
internals = "reticent.core.quick_kernels" in sys.modules
twins = internals and len(step.twin.signatures)
print(result, bool(stages), twins, "scipy.linalg" in sys.modules)
"""
EITHER_NUMBA = pytest.mark.parametrize("numba", ["tested", "untested"])


@pytest.fixture
def run(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE.format(1))
    moved = ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME")
    environment = {name: value for name, value in os.environ.items() if name not in moved}
    environment["HOME"] = str(tmp_path / "home")

    def start(numba="tested"):
        command = [sys.executable, "-B", "caller.py", numba]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    return start


def test_a_cached_kernel_loads_without_the_compiler_and_expires_with_its_callee(run, tmp_path):
    assert run()[:3] == ["6", "True", "1"]
    assert run() == ["6", "False", "0", "False"]
    (tmp_path / "callee.py").write_text(CALLEE.format(10))
    assert run()[:2] == ["33", "True"]


def test_a_damaged_cache_is_compiled_again_and_mended(run, tmp_path):
    def hole(content):
        start = content.index(b"\x7fELF") if b"\x7fELF" in content else len(content) // 2
        return content[:start] + bytes(512) + content[start + 512 :]

    run()
    for pattern, damage in [("*.nbc", hole), ("*.nbc", lambda _: b""), ("*.nbi", lambda _: b"x")]:
        (path,) = tmp_path.rglob(pattern)
        path.write_bytes(damage(path.read_bytes()))
        assert run()[:2] == ["6", "True"]
    assert run()[:2] == ["6", "False"]


def test_an_untested_numba_uses_the_public_cache_even_if_it_is_damaged(run, tmp_path):
    result, _, imported_internals, _ = run("untested")
    assert (result, imported_internals) == ("6", "False")
    (path,) = tmp_path.rglob("*.nbc")
    path.write_bytes(b"")
    assert run("untested")[0] == "6"


@EITHER_NUMBA
def test_a_kernel_runs_where_nothing_can_be_written(run, tmp_path, numba):
    # A file in a folder's place stops root too.
    (tmp_path / "__pycache__").touch()
    (tmp_path / "home").touch()
    assert run(numba)[0] == "6"


RECORDS = """
from typing import NamedTuple
import numba
import numpy as np
from reticent.core.kernels import kernel, lean

class Inner(NamedTuple):
    values: np.ndarray
    step: int

class Outer(NamedTuple):
    inner: Inner
    spare: np.ndarray

@lean
def read(outer):
    values, step = outer.inner
    outer.spare[0] += 1
    return values[step] + outer[-1][0]

@kernel
def run(inner, times):
    outer = Outer(inner, np.ones(2))
    return [read(outer) for _ in range(times)], outer.spare

found, spare = run(Inner(np.arange(5) * 10, 3), times=2)
# The caller's own code goes on to use the parts of Numba that were compiled for a kernel.
own = numba.njit(lambda: np.ones(2).sum(), nogil=True, error_model="numpy")
print(*found, *spare, own())
"""


def test_named_tuples_are_read_in_place_and_other_numba_code_still_compiles(run, tmp_path):
    (tmp_path / "caller.py").write_text(RECORDS)
    assert run() == ["32.0", "33.0", "3.0", "1.0", "2.0"]
