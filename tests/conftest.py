import json
import os
import random
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

from reticent.cli.main import main
from reticent.core import randomness

pytest_plugins = ["tests.io.databases.postgres_server"]

ROOT = Path(__file__).parent.parent

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=50,
    database=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("quick")


@dataclass
class Run:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code in (0, 1), self.err
        return json.loads(self.out)


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Run the command line in this process, inside an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RETICENT_DEBUG", "1")

    def run(*words):
        code = main([str(word) for word in words])
        return Run(code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def examples():
    return ROOT / "examples"


@pytest.fixture(scope="session")
def shared_data():
    """Public data sets with reference answers, which are not part of the project."""
    folder = Path(os.environ.get("RETICENT_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the public data sets are absent: set RETICENT_DATA")
    return folder


@pytest.fixture(autouse=True)
def repeatable_system_randomness(request, monkeypatch):
    """Unseeded runs still differ from each other, but a test sees the same ones every time."""
    draws = random.Random(request.node.nodeid + os.environ.get("RETICENT_TEST_SALT", ""))
    monkeypatch.setattr(randomness, "os", SimpleNamespace(urandom=draws.randbytes))
