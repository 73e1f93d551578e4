"""The Spark engine, in local mode. benchmarks/spark_cluster.py kills the workers of a real one."""

import os
import shutil
from collections import Counter
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

import reticent
from reticent.core.errors import GuaranteeError, InputError, ReticentError, UsageError
from reticent.engine.engine import PART, ROWS
from reticent.engine.memory import Memory
from reticent.engine.spark.engine import SparkEngine
from reticent.engine.spark.frames import from_frame
from reticent.engine.spark.sealing import Seal
from reticent.engine.spark.session import context_for
from tests.engine.large_tables import people

# One process runs them all, so that Java starts once.
pytestmark = pytest.mark.xdist_group("spark")

MASTER = "local[2]"
MEMORY = Memory.parse("1GB")
NUMBERS = pa.schema([("n", pa.int64())])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """All that Spark writes, uncompressed: blocks, shuffles, large tasks and its event log."""
    return tmp_path_factory.mktemp("spark")


@pytest.fixture(scope="module")
def spark(folder):
    if not shutil.which("java"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Java is not installed")
    from pyspark.sql import SparkSession

    settings = {
        "local.dir": folder,
        "sql.warehouse.dir": folder,
        "eventLog.dir": folder,
        "eventLog.enabled": "true",
        "eventLog.compress": "false",
        "shuffle.compress": "false",
        "sql.session.timeZone": "UTC",
        # Java's optimizing compiler costs more than it saves in so short a run.
        "driver.extraJavaOptions": "'-XX:TieredStopAtLevel=1 -XX:+UseSerialGC'",
    }
    words = [f"--conf spark.{name}={value}" for name, value in settings.items()]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYSPARK_SUBMIT_ARGS", " ".join([*words, "pyspark-shell"]))
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.delenv("PYSPARK_PYTHON", raising=False)
        session = SparkSession(context_for(MASTER, MEMORY))
        yield session
        session.stop()


@pytest.fixture
def engine(spark):
    return SparkEngine(MEMORY, spark.sparkContext)


def whole(rows):
    return pa.concat_tables(rows.batches())


def numbers(engine):
    return engine.load([pa.table({"n": np.arange(5) + start}) for start in (0, 5)], NUMBERS)


def test_counts_and_parts_against_plain_python(engine):
    draws = np.random.default_rng(0)
    texts = pa.array(draws.choice(["", "é", "ab", "a"], 600), pa.large_string())
    table = pa.table({"a": texts, PART: draws.integers(0, 7, 600, np.int32), "n": np.arange(600)})
    rows = engine.load([table[:0], *(table[n : n + 100] for n in range(0, 600, 100))], table.schema)
    assert (len(rows), len(engine.load([], table.schema))) == (600, 0)
    counted = whole(rows.count(["a", PART])).to_pylist()
    expected = Counter((row["a"], row[PART]) for row in table.to_pylist())
    assert sorted(((r["a"], r[PART]), r[ROWS]) for r in counted) == sorted(expected.items())
    parts = dict(rows.gather(lambda batch, part: (part, batch["n"].to_pylist()), by_part=True))
    assert parts == {n: np.flatnonzero(np.array(table[PART]) == n).tolist() for n in range(7)}


def test_lost_rows_come_back_the_same_or_not_at_all(engine):
    source = numbers(engine)
    keyed = source.map(lambda batch, number: pa.table({"n": [number]}), NUMBERS).keep()
    redrawn = source.map(lambda *_: pa.table({"n": [int(os.urandom(4).hex(), 16)]}), NUMBERS).keep()
    assert whole(redrawn) == whole(redrawn)
    for rows in (keyed, redrawn):
        rows._rdd.unpersist(blocking=True)
    assert whole(keyed)["n"].to_pylist() == [0, 1]
    with pytest.raises(GuaranteeError, match="came out otherwise"):
        whole(redrawn)


def test_errors_reach_the_user_and_not_the_logs(engine, spark, folder):
    def step(batch, _):
        raise InputError("Zelda".upper())

    with pytest.raises(InputError, match="ZELDA"):
        numbers(engine).map(step, NUMBERS).keep()
    logged = b"".join(path.read_bytes() for path in folder.rglob("events*") if path.is_file())
    assert b"sealed error" in logged
    assert b"ZELDA" not in logged
    with pytest.raises(ReticentError, match="Spark failed") as raised:
        from_frame(spark.range(1).selectExpr("cast(concat('Yorick', id) AS int)"), MEMORY)
    assert "Yorick" not in str(raised.value)
    for master in ("local[1]", "spark://me:hunter2@localhost:7077", "4"):
        with pytest.raises(UsageError, match="master") as raised:
            context_for(master, MEMORY)
        assert "hunter2" not in str(raised.value)


def test_a_frame_comes_back_with_its_names_and_types(spark):
    kinds = "`a.b` int, d date, t timestamp, n timestamp_ntz, x decimal(5,2), s string, b boolean"
    moment = datetime(2020, 2, 29, 1, 2, 3, 4)
    rows = [(1, date(1999, 1, 2), moment, moment, Decimal("1.50"), "é", True), (None,) * 7]
    frame = spark.createDataFrame(rows, kinds)
    back = from_frame(frame, MEMORY).as_frame()
    assert back.schema == frame.schema
    assert [tuple(row) for row in back.collect()] == rows


@pytest.fixture
def opened(monkeypatch):
    """All that this process unseals: the executors' processes are not patched."""
    seen, real = [], Seal.open

    def watched(seal, sealed):
        seen.append(real(seal, sealed))
        return seen[-1]

    monkeypatch.setattr(Seal, "open", watched)
    return seen


def test_anonymize_as_in_memory_with_no_rows_on_the_driver(spark, opened):
    table = people(100_000).select(["age", "sex", "job", "diagnosis"])
    table = table.set_column(0, "age", pa.array(np.array(table["age"]) // 20 * 20))
    options = {"method": "global", "k": 300, "sensitive": "diagnosis"}
    expected = reticent.anonymize(table, **options)
    frame = spark.createDataFrame(table)
    release = reticent.anonymize(frame.coalesce(2), **options)
    for fact in ("levels", "rows_out", "k", "loss"):
        assert release.facts[fact] == expected.facts[fact]
    assert release.facts["rows_out"] < len(table)
    # The rows, however packed, would take at least a byte each.
    assert 0 < sum(map(len, opened)) < len(table) / 4
    first = release.table.toArrow()
    order = [(name, "ascending") for name in table.schema.names]
    assert first.sort_by(order).to_pydict() == expected.table.sort_by(order).to_pydict()
    assert release.table.toArrow() == first
    with pytest.raises(UsageError, match="on the driver"):
        reticent.inspect(frame)


def test_audit_counts_the_groups_of_a_frame(spark, opened, monkeypatch):
    monkeypatch.setattr("reticent.tables.audit.large.SAMPLE_ROWS", 30_000)
    frame = spark.range(100_001, numPartitions=2).selectExpr("id % 7 AS a", "id DIV 50000 AS b")
    audited = reticent.audit(frame, quasi="a,b", k=2, original=frame)
    assert audited.facts["rows_sampled"] > 29_000 and audited.facts["utility"]
    assert (audited.facts["k"], audited.findings.broken) == (1, True)
    assert sum(map(len, opened)) < 25_000


def test_noise_is_drawn_once_and_anew_for_each_batch(spark, opened):
    frame = spark.range(100_000, numPartitions=2).selectExpr("'no' AS ill", "id DIV 50000 AS half")
    options = {"columns": "ill", "categories": "ill=no,yes", "epsilon": 1, "keep": "half"}
    release = reticent.perturb(frame, **options)
    assert sum(map(len, opened)) < 25_000
    first = release.table.toArrow()
    assert release.table.toArrow() == first
    flipped = np.array(first["ill"]) == "yes"
    # Randomized response among three: no, yes and missing.
    assert flipped.mean() == pytest.approx(1 / (2 + np.e), abs=0.01)
    halves = np.array(first["half"])
    assert flipped[halves == 0].sum() != flipped[halves == 1].sum()
    assert halves[:50_000].mean() == pytest.approx(0.5, abs=0.02)
    audited = release.audit()
    assert not audited.findings.broken and audited.facts["rows_sampled"] == 100_000
    assert audited.facts["attacks"] and sum(map(len, opened)) < 25_000


def test_text_is_redacted_on_the_executors(spark, opened):
    notes = "concat('Write to user', id, '@example.org today.') AS note"
    frame = spark.range(40, numPartitions=1).selectExpr(notes, "id AS unnamed")
    release = reticent.text_redact(frame, column="note")
    assert (release.facts["findings"], release.facts["still_found"]) == (40, 0)
    # Only the report's least certain passages, of which these have none.
    assert opened and not [seen for seen in opened if b"Write to" in seen or b"example" in seen]
    released = release.table
    assert Counter(map(tuple, released.collect())) == {("Write to [EMAIL] today.",): 40}


def test_from_postgresql_to_postgresql(cli, spark, postgres):
    db = postgres.fresh()
    db.sql("CREATE TABLE t AS SELECT 20 + n % 40 AS age FROM generate_series(1, 100) AS n")
    words = [db.address("t"), "-o", db.address("safe"), "--method", "global", "--spark", MASTER]
    assert "by Spark" in cli("anonymize", *words).out
    assert int(db.sql("SELECT min(n) FROM (SELECT count(*) AS n FROM safe GROUP BY age) AS g")) >= 5


def test_the_command_line_leaves_no_value_in_sparks_files(cli, spark, folder, opened):
    table = people(1000).select(["age", "sex", "diagnosis", "serial"])
    table = table.append_column("email", pa.array(f"okapi{n}@example.org" for n in range(1000)))
    table = table.set_column(2, "diagnosis", pa.array(f"QUAGGA{d}" for d in table["diagnosis"]))
    pq.write_table(table, "people.parquet", row_group_size=400)
    words = ["people.parquet", "--quasi", "age,sex", "--sensitive", "diagnosis", "--keep", "serial"]
    done = cli("anonymize", *words, "-o", "safe.csv", "--spark", MASTER, "--save-recipe", "r.toml")
    assert done.code == 0, done.err
    assert not [seen for seen in opened if b"okapi" in seen]
    safe = pyarrow.csv.read_csv("safe.csv").to_pylist()
    assert min(Counter((row["age"], row["sex"]) for row in safe).values()) >= 5
    serials = [row["serial"] for row in safe]
    assert sorted(serials) == list(range(1000))
    assert abs(np.corrcoef(serials, range(1000))[0, 1]) < 0.15
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert {"rdd", "shuffle", "events"} <= {path.name.split("_")[0] for path in files}
    assert not [path for path in files if b"QUAGGA" in path.read_bytes()]
