"""One job on every engine, and on a standalone Spark cluster whose workers get killed.

``engines`` needs PostgreSQL and Java. ``cluster`` takes minutes, and binds only to loopback.
"""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import duckdb
import pyarrow.csv
import pyarrow.parquet as pq
import pyspark
from harness import HERE, RETICENT, arguments, print_table
from scale import registry

import reticent
from reticent.core.manifest import checksum
from reticent.core.progress import on_progress

QUASI = "age,sex,zip,marital_status,occupation"
BLOCKS, BLOCK_ROWS = 4, 250_000
JOB = {"method": "global", "k": 5, "quasi": QUASI, "sensitive": "diagnosis", "seed": 1}
WORDS = [word for name, value in JOB.items() for word in (f"--{name}", value)]
SPARK_CLASS = Path(pyspark.__file__).parent / "bin" / "spark-class"


def write_source(folder):
    path = folder / "registry.parquet"
    with pq.ParquetWriter(path, registry(0, 1).schema) as file:
        for number in range(BLOCKS):
            file.write_table(registry(number, BLOCK_ROWS))
    return path


def anonymize(source, output, *words):
    """Through the command line. Returns its figures and its seconds."""
    command = [*RETICENT, "anonymize", source, "-o", output, *WORDS, *words, "--json", "--force"]
    started = time.perf_counter()
    facts = json.loads(subprocess.check_output(list(map(str, command)), stderr=subprocess.DEVNULL))
    return facts, time.perf_counter() - started


def figures(facts):
    return [" ".join(map(str, facts["levels"].values())), facts["rows_in"] - facts["rows_out"]]


def engines(folder):
    sys.path.append(str(HERE.parent / "tests" / "scale"))
    from postgres_server import running_server

    source, output = write_source(folder), folder / "safe.parquet"
    pyarrow.csv.write_csv(pq.read_table(source), folder / "registry.csv")
    columns = "patient_id bigint, age int, sex text, zip text, marital_status text, "
    with running_server() as db:
        db.load("registry", f"{columns} occupation text, diagnosis text", folder / "registry.csv")
        table, safe = db.address("registry"), db.address("safe")
        runs = {
            "In memory": anonymize(source, output),
            "Out of core": anonymize(source, output, "--memory", "600MB"),
            "From PostgreSQL": anonymize(table, output),
            "From and to PostgreSQL, streamed": anonymize(table, safe, "--memory", "600MB"),
            "Spark, local[2]": anonymize(source, output, "--spark", "local[2]"),
        }
    rows = [[name, *figures(facts), f"{seconds:.1f}"] for name, (facts, seconds) in runs.items()]
    print_table(["Engine", "Levels", "Suppressed", "Seconds"], rows)
    assert all(row[1:3] == rows[0][1:3] for row in rows)


class Cluster:
    """A master, and workers of one core that each have a folder of their own."""

    def __init__(self, folder, cleanup):
        self.folder, self.cleanup, self.workers = folder, cleanup, []
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.address = f"spark://127.0.0.1:{port}"
        self.start("master.Master", "--port", port)

    def start(self, program, *words):
        own = tempfile.mkdtemp(dir=self.folder)
        settings = {"SPARK_LOCAL_DIRS": own, "SPARK_WORKER_DIR": own}
        settings["SPARK_MASTER_OPTS"] = "-Dspark.master.rest.enabled=false"
        command = [SPARK_CLASS, f"org.apache.spark.deploy.{program}", "--host", "127.0.0.1"]
        process = subprocess.Popen(
            list(map(str, [*command, "--webui-port", 0, *words])),
            env=os.environ | settings,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        self.cleanup.callback(kill, process)
        return process

    def fill(self):
        self.workers = [worker for worker in self.workers if worker.poll() is None]
        while len(self.workers) < 2:
            self.workers.append(self.start("worker.Worker", "-c", 1, "-m", "2g", self.address))


def descendants(pid):
    listed = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True).stdout.split()
    return [found for child in map(int, listed) for found in (child, *descendants(child))]


def kill(process):
    """With its executor and their Python processes, as when a machine fails."""
    if process.poll() is None:
        for pid in [process.pid, *descendants(process.pid)]:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        process.wait()


def disturbed(cluster, stage, victims, job, output):
    """Run a job, and kill workers while a stage is under way. Returns how many were at work."""
    busy = []

    def strike():
        for worker in cluster.workers[:victims]:
            busy.append(bool(descendants(worker.pid)))
            kill(worker)
        if victims == 2:
            cluster.fill()

    timer = threading.Timer(0.5, strike)

    def listen(name, _):
        if name == stage and timer.ident is None:
            timer.start()
            if stage == "Writing":
                timer.join()

    with on_progress(listen):
        release = job()
        release.save(output, force=True)
    timer.join()
    cluster.fill()
    return release, sum(busy)


def smallest_group(path):
    """By DuckDB, which shares nothing with the verifier."""
    groups = f"SELECT count(*) AS size FROM '{path}' GROUP BY {QUASI}"
    return duckdb.sql(f"SELECT min(size) FROM ({groups})").fetchall()[0][0]


def cluster(folder):
    source, output = write_source(folder), folder / "safe.parquet"
    with ExitStack() as cleanup:
        spark = Cluster(folder, cleanup)
        spark.fill()
        facts, seconds = anonymize(source, output, "--spark", spark.address, "--memory", "1GB")
        first = checksum(output)
        rows = [["Undisturbed", 0, *figures(facts), smallest_group(output), "", f"{seconds:.0f}"]]

        def job():
            return reticent.anonymize(source, spark=spark.address, memory="1GB", **JOB)

        for stage, victims in [("Shuffling", 1), ("Writing", 1), ("Writing", 2)]:
            started = time.perf_counter()
            release, killed = disturbed(spark, stage, victims, job, output)
            found = [*figures(release.facts), smallest_group(output), checksum(output) == first]
            rows.append([stage, killed, *found, f"{time.perf_counter() - started:.0f}"])
        pyspark.SparkContext.getOrCreate().stop()
    header = [
        "Killed while",
        "Executors lost",
        "Levels",
        "Suppressed",
        "k",
        "Same bytes",
        "Seconds",
    ]
    print_table(header, rows)
    assert all(row[1] and row[4] >= JOB["k"] and row[5] for row in rows[1:])


if __name__ == "__main__":
    parts = {"engines": engines, "cluster": cluster}
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    for name in arguments(__doc__, parts).only if sys.argv[1:] else ["engines"]:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))
