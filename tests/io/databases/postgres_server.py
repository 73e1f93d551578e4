"""The ``postgres`` fixture: a real server in a throwaway folder, reached by its socket alone."""

import itertools
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

# PostgreSQL refuses to run as root.
AS_OWNER = {"user": "nobody"} if os.geteuid() == 0 else {}
ACCESS = "local all tester trust\nlocal all all scram-sha-256\n"
_numbers = itertools.count()


def programs():
    found = [shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))]
    return next((Path(path).resolve().parent for path in found if path), None)


@dataclass(frozen=True)
class Database:
    """The role ``tester`` owns everything. Any other role needs a password."""

    folder: Path
    name: str = "postgres"

    def address(self, target="", user="tester"):
        server = f"postgresql://{user}@/{self.name}?host={self.folder}&port=5432"
        return f"{server}#{target}" if target else server

    def sql(self, script):
        """Run statements in psql, which shares no code with Reticent. Returns what it prints."""
        command = [programs() / "psql", "-XqAt", "-v", "ON_ERROR_STOP=1", self.address()]
        done = subprocess.run(command, input=script, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.removesuffix("\n")

    def load(self, table, columns, path):
        """Make a table, such as ``load("t", "age int, zip text", path)``, from a CSV file."""
        self.sql(f"CREATE TABLE {table} ({columns});\n\\copy {table} FROM '{path}' CSV HEADER")

    def fresh(self):
        """Another database, empty, on the same server."""
        name = f"test{next(_numbers)}"
        self.sql(f"CREATE DATABASE {name}")
        return Database(self.folder, name)


@contextmanager
def running_server():
    # A socket's path must be short, and its owner must reach it, so pytest's folder will not do.
    with tempfile.TemporaryDirectory(prefix="pg-", dir="/tmp") as name:
        folder, data = Path(name), Path(name) / "data"
        if AS_OWNER:
            shutil.chown(folder, **AS_OWNER)

        def run(program, *words):
            command = [programs() / program, "-D", data, *words]
            subprocess.run(command, check=True, capture_output=True, cwd=folder, **AS_OWNER)

        run("initdb", "-U", "tester", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        (data / "pg_hba.conf").write_text(ACCESS)
        settings = f"-p 5432 -k {folder} -c listen_addresses= -c fsync=off -c autovacuum=off"
        run("pg_ctl", "start", "-w", "-l", folder / "log", "-o", settings)
        try:
            yield Database(folder)
        finally:
            run("pg_ctl", "stop", "-w", "-m", "immediate")


@pytest.fixture(scope="session")
def postgres():
    if programs() is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed")
    with running_server() as database:
        yield database
