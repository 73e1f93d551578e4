"""A PostgreSQL table or query as input, and a table as output, on a real server."""

import csv
import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import reticent
from reticent.catalog import COMMANDS
from reticent.core.errors import InputError, UsageError
from reticent.io.databases import postgres as client
from reticent.io.databases.postgres import Address, one_snapshot
from reticent.io.databases.postgres_tables import reading, writing
from reticent.io.tables import read_table
from tests.engine.large_tables import TINY, limits  # noqa: F401
from tests.gateway.gateway_kit import asker, write_policy

PATIENTS = """patient_id text, name text, birth_date date, sex text, zip text, marital_status text,
    occupation text, height_cm numeric, weight_kg numeric, diagnosis text, notes text"""
GLOBAL = ["--method", "global", "--quasi", "birth_date,sex,zip", "--sensitive", "diagnosis"]
TABLES = "SELECT string_agg(relname, ' ' ORDER BY relname) FROM pg_stat_user_tables"


@pytest.fixture
def db(postgres, examples):
    database = postgres.fresh()
    database.load("patients", PATIENTS, examples / "patients.csv")
    return database


def cells(table):
    return {column.name: column.texts() for column in table.columns}


def write(address, columns, **options):
    with writing(Address.parse(address), list(columns), [pa.table(columns)], None, **options):
        pass


def test_every_type_reads_as_its_csv_export_does(db, tmp_path):
    db.sql(
        """
        SET timezone = UTC;
        CREATE TYPE mood AS ENUM ('low', 'high');
        CREATE TABLE "All, ""kinds""\" (i int8, "Ünï code" numeric, f float8, r float4, d date,
            t timestamp, z timestamptz, u uuid, j jsonb, b bool, c char(6), s text, m mood,
            a int[], v interval, n inet, y bytea, w numeric(4, 1), o timestamp);
        INSERT INTO "All, ""kinds""\" VALUES
            (9007199254740993, 12345678901234567890.120, 0.1, 1.1, '1999-12-31',
             '2020-02-29 23:59:59.5', '2020-06-01 01:00+02', gen_random_uuid(), '{"a": [1, "é"]}',
             true, '007', E'two\\nlines', 'low', '{1,2}', '1 day', '10.0.0.1', 'ab', 80,
             '2020-01-01'),
            (-1, 'NaN', 1e-7, NULL, '0099-01-01', NULL, NULL, NULL, 'null', false, NULL, '', NULL,
             NULL, NULL, NULL, NULL, NULL, NULL);
        \\copy "All, ""kinds""\" TO 'EXPORT' CSV HEADER
    """.replace("EXPORT", str(tmp_path / "export.csv"))
    )
    db.sql(f"ALTER DATABASE {db.name} SET datestyle = German")
    db.sql(f"ALTER DATABASE {db.name} SET timezone = 'Asia/Tokyo'")
    found = cells(read_table(db.address('public."All, ""kinds"""')))
    assert found == cells(read_table(tmp_path / "export.csv"))
    assert found["z"] == ["2020-05-31 23:00:00+00", ""]
    assert found["i"] == ["9007199254740993", "-1"]


def test_a_typed_number_is_never_read_as_thousands(db):
    query = "SELECT 1.234 AS typed, x AS words FROM (VALUES ('1,5'), ('2,25')) AS v (x); "
    assert cells(read_table(db.address(query))) == {
        "typed": ["1.234", "1.234"],
        "words": ["1.5", "2.25"],
    }


NEARLY_TYPED = st.from_regex(
    r"-?[01]{1,20}(\.[01]{0,3})?|20[01]\d-[01][0-3]-[0-3][019]|", fullmatch=True
)


@settings(max_examples=25)
@given(st.lists(NEARLY_TYPED | st.text(max_size=3).filter(lambda t: "\0" not in t), max_size=3))
def test_what_is_written_reads_back_unchanged(postgres, texts):
    columns = {"a": ["1", *texts], 'b"; --': ["2000-01-01", *texts], "c": ["-0.0", *texts]}
    write(postgres.address("echo"), columns, force=True)
    with reading(Address.parse(postgres.address("echo"))) as reader:
        assert pa.Table.from_batches(reader.batches()).to_pydict() == columns


def test_same_release_as_from_the_file(cli, db, examples):
    ours = cli("anonymize", db.address("patients"), "-o", db.address("safe"), *GLOBAL, "--json")
    file = cli("anonymize", examples / "patients.csv", "-o", "safe.csv", *GLOBAL, "--json")
    for fact in ("levels", "rows_out", "k", "loss"):
        assert ours.json[fact] == file.json[fact]
    assert ours.json["rows_out"] < ours.json["rows_in"]
    exported = db.sql("COPY safe TO STDOUT CSV HEADER").splitlines()
    assert sorted(csv.reader(exported)) == sorted(
        csv.reader(Path("safe.csv").read_text().splitlines())
    )
    groups = "SELECT count(*) AS size FROM safe GROUP BY birth_date, sex, zip"
    assert int(db.sql(f"SELECT min(size) FROM ({groups}) AS groups")) == ours.json["k"] >= 5


def test_audit_finds_the_manifest_and_sees_a_change(cli, db):
    assert cli("anonymize", db.address("patients"), "-o", db.address("safe"), *GLOBAL).code == 0
    db.sql("CREATE INDEX by_zip ON safe (zip); CLUSTER safe USING by_zip")
    audited = cli("audit", db.address("safe"), "--original", db.address("patients"), "--json")
    assert (audited.code, audited.json["checksum_matches"]) == (0, True)
    db.sql("UPDATE safe SET sex = 'x' WHERE ctid = '(0,1)'")
    audited = cli("audit", db.address("safe"), "--json")
    assert (audited.code, audited.json["checksum_matches"]) == (1, False)
    assert "the table safe" in cli("learn", db.address("safe"), "--target", "diagnosis").err


def test_a_stored_release_still_opens(cli, postgres):
    database = postgres.fresh()
    database.sql((Path(__file__).parent / "stored" / "release.sql").read_text())
    audited = cli("audit", database.address("safe"), "--json")
    assert (audited.code, audited.json["checksum_matches"], audited.json["k"]) == (0, True, 2)


def test_the_rows_lie_in_no_order_of_the_source_and_keep_their_types(db):
    query = """SELECT sex, row_number() OVER () AS line, birth_date, weight_kg,
        '12345'::text AS code FROM patients"""
    release = reticent.anonymize(
        db.address(query), quasi="sex", keep="line,birth_date,weight_kg,code"
    )
    release.save(db.address("safe"))
    lines = np.array(db.sql("SELECT line FROM safe ORDER BY ctid").split(), int)
    assert sorted(lines) == list(range(1, 2001))
    assert abs(np.corrcoef(lines, np.arange(2000))[0, 1]) < 0.1
    assert (np.diff(lines) == 1).sum() < 10
    kinds = "SELECT data_type FROM information_schema.columns WHERE table_name = 'safe'"
    assert db.sql(f"{kinds} ORDER BY ordinal_position").split() == [
        *["text", "bigint", "date", "numeric", "text"]
    ]


def test_other_commands_take_a_table(cli, db):
    source, noisy = db.address("patients"), db.address("noisy")
    assert cli("inspect", source).code == 0
    masked = cli("mask", source, "-o", db.address("masked"), "--method", "microaggregate",
                 "--columns", "height_cm,weight_kg")  # fmt: skip
    assert "Wrote the table masked" in masked.out
    cli("perturb", source, "-o", noisy, "--columns", "sex", "--categories", "sex=F,M",
        "--epsilon", 1)  # fmt: skip
    assert sum(cli("reconstruct", noisy, "--column", "sex", "--json").json["shares"]) > 0.99
    assert cli("audit", db.address("masked"), "--original", source).code == 0
    query = db.address("SELECT sex, height_cm FROM patients")
    assert cli("learn", query, "--target", "sex", "-o", "model.json").code == 0
    assert "one table" in cli("learn", query, "--target", "sex", "-o", db.address("model")).err
    db.sql("ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO PUBLIC")
    assert cli("predict", "model.json", query, "-o", db.address("raw")).code == 0
    assert db.sql("SELECT has_table_privilege('public', 'raw', 'SELECT')") == "f"
    assert "is a path" in cli("anonymize", source, "-o", "x.csv", "--hierarchies", source).err
    assert "does not apply" in cli("inspect", source, "--encoding", "utf-8").err


@pytest.mark.parametrize(
    ("source", "target", "force", "cause"),
    [
        ("patients", "old", [], "--force"),
        ("patients", "PUBLIC.Patients", ["--force"], "is an input"),
        ("recent", "patients", ["--force"], "is an input"),
        ("SELECT * FROM recent", "patients", ["--force"], "is an input"),
        ("SELECT * FROM hidden()", "patients", ["--force"], "is an input"),
        ("patients", "recent", ["--force"], "a view"),
        ("patients", "old", ["--force"], "depends on"),
        ("patients", "nowhere.safe", [], "schema"),
        ("patients", "SELECT 1", [], "not a query"),
        ("patients", "x; DROP TABLE old", [], "table's name"),
        ("patients", "x" * 64, [], "63 bytes"),
        ("patients", "", [], "table's name"),
    ],
)
def test_nothing_is_lost_to_an_output(cli, db, source, target, force, cause):
    db.sql("""CREATE TABLE old AS SELECT 1 AS one; CREATE VIEW of_old AS TABLE old;
        CREATE VIEW recent AS TABLE patients;
        CREATE FUNCTION hidden() RETURNS TABLE (sex text) LANGUAGE plpgsql
            AS 'BEGIN RETURN QUERY SELECT p.sex FROM patients AS p; END'""")
    # The same database under another address.
    output = db.address(target).replace("port=5432", "port=5432&application_name=other")
    done = cli("anonymize", db.address(source), "-o", output, "--quasi", "sex", *force)
    assert done.code == 2
    assert cause in done.err
    assert (
        db.sql(f"{TABLES}; TABLE old; SELECT count(name) FROM patients") == "old patients\n1\n2000"
    )


def test_force_replaces_a_table_and_its_manifest(cli, db):
    for k in (5, 50):
        words = ["-o", db.address("safe"), "--quasi", "zip", "--k", k, "--force"]
        assert cli("anonymize", db.address("patients"), *words, "--method", "global").code == 0
    manifest = json.loads(db.sql("SELECT obj_description('safe'::regclass)"))
    assert manifest["guarantee"]["terms"]["k"] == 50
    assert db.sql(TABLES) == "patients safe"


@pytest.mark.parametrize("fault", ["interrupt", "lost connection", "bad cell"])
def test_a_write_that_fails_midway_leaves_the_old_table(db, fault):
    db.sql("CREATE TABLE safe AS SELECT 'old' AS a")

    def batches():
        yield pa.table({"a": ["new"] * 1000})
        assert db.sql("TABLE safe") == "old"
        if fault == "interrupt":
            raise KeyboardInterrupt
        if fault == "lost connection":
            db.sql("""SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
                WHERE datname = current_database() AND pid <> pg_backend_pid()""")
        yield pa.table({"a": ["Zelda\0"]})

    with (
        pytest.raises((InputError, KeyboardInterrupt)) as raised,
        writing(Address.parse(db.address("safe")), ["a"], batches(), None, force=True),
    ):
        pass
    assert "Zelda" not in str(raised.value)
    assert db.sql(f"{TABLES}; TABLE safe") == "patients safe\nold"


def test_a_report_that_cannot_be_written_leaves_no_table(cli, db):
    words = ["-o", db.address("safe"), "--quasi", "sex", "--save-recipe", "/dev/null/x"]
    assert cli("anonymize", db.address("patients"), *words).code == 2
    assert db.sql(TABLES) == "patients"


def test_all_reads_of_a_command_see_one_moment(db):
    with one_snapshot():
        before = len(read_table(db.address("patients")))
        db.sql("DELETE FROM patients")
        assert len(read_table(db.address("SELECT sex FROM patients"))) == before == 2000
    assert len(read_table(db.address("patients"))) == 0


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("SELECT name::int FROM patients", "failed on some row"),
        ("SELECT 'Zelda'::int", "does not fit"),
        ("SELECT * FROM patients WHERE name = Zelda", "column that does not exist"),
        ("SELECT Zelda FROM", "not one valid SELECT"),
        ("SELECT 'Zelda') AS a; COMMIT; DELETE FROM patients; SELECT (1", "not one valid SELECT"),
        ("SELECT wipe(), 'Zelda'", "PostgreSQL failed"),
        ("SELECT 'Zelda' AS a, 2 AS a", "same name"),
        ("absent", "no such table"),
    ],
)
def test_a_bad_query_changes_nothing_and_shows_nothing(cli, db, query, cause):
    db.sql("""UPDATE patients SET name = 'Zelda';
        CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM patients; SELECT 1'""")
    done = cli("inspect", db.address(query))
    assert done.code == 2
    assert cause in done.err
    assert "zelda" not in done.err.lower()
    assert db.sql("SELECT count(*) FROM patients") == "2000"


def test_credentials_come_from_the_environment_and_go_nowhere(cli, db, tmp_path, monkeypatch):
    db.sql("""CREATE ROLE steward LOGIN PASSWORD 'hunter2'; GRANT SELECT ON patients TO steward;
        GRANT CREATE ON SCHEMA public TO steward""")
    source = db.address("SELECT sex FROM patients WHERE name <> 'Zelda'", "steward")
    words = ["-o", db.address("safe", "steward"), "--save-recipe", "r.toml", "--report", "r.html"]
    monkeypatch.setenv("PGPASSFILE", str(tmp_path / "passwords"))
    monkeypatch.setenv("PGPASSWORD", "hunter1")
    refused = cli("anonymize", source, *words)
    assert "missing or wrong" in refused.err
    monkeypatch.delenv("PGPASSWORD")
    Path("passwords").write_text("*:*:*:steward:hunter2\n")
    Path("passwords").chmod(0o600)
    done = cli("anonymize", source, *words)
    assert done.code == 0
    shown = [refused.err, done.out, done.err, cli("inspect", source).out]
    shown += [Path("r.toml").read_text(), Path("r.html").read_text()]
    shown += [db.sql("SELECT obj_description('safe'::regclass)")]
    for secret in ("hunter", "steward@", "Zelda", str(db.folder), "postgresql:"):
        assert secret not in "".join(shown)


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://me:hunter2@/db?host=FOLDER#t",
        "postgres://me:hun#ter2@/db?host=FOLDER#t",
        "postgresql://me:hun/ter2@/db?host=FOLDER#t",
        "postgresql+psycopg2://me:hunter2@/db?host=FOLDER",
        "postgresql:///db?host=FOLDER&password=hunter2#t",
        "jdbc:postgresql:///db?host=FOLDER&sslpass%77ord=hunter2#t",
    ],
)
def test_a_password_in_an_address_is_refused(cli, examples, tmp_path, address):
    address = address.replace("FOLDER", str(tmp_path))
    for words in ([address, "-o", "x.csv"], [examples / "patients.csv", "-o", address]):
        done = cli("anonymize", *words)
        assert "PGPASSWORD" in done.err
        assert "ter2" not in done.err


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://me@host:5432/db#SELECT * FROM t WHERE a = 'b@c' AND d = '?password=1'",
        "postgresql://host:5432#SELECT * FROM t WHERE a = 'b@c'",
        "postgresql://me%40site@[::1]:5432/db?sslkey=/a/b#t",
        "postgresql://host:5432/db?user=me@site#t",
    ],
)
def test_what_only_looks_like_a_password_is_taken(address):
    assert Address.parse(address).target == address.partition("#")[2]


@pytest.mark.parametrize(
    "typed",
    [
        "postgresql://me:hunter2@/db?host=FOLDER#t",
        "mysql://me:hun/t@er2@FOLDER/db",
        "host=FOLDER password='hun ter2'",
        "Server=FOLDER;Pwd=hunter2",
    ],
)
def test_no_error_repeats_a_password(cli, tmp_path, typed):
    typed = typed.replace("FOLDER", str(tmp_path))
    for command in COMMANDS:
        for words in ([typed], ["--no-such-option", typed], ["a.csv", "-o", f"{typed} /x"]):
            done = cli(*command.split(), *words)
            assert "er2" not in done.err + done.out


def test_a_read_that_row_security_cuts_short_fails_unless_asked_for(cli, db, tmp_path, monkeypatch):
    db.sql("""CREATE ROLE nurse LOGIN PASSWORD 'x';
        CREATE TABLE t AS SELECT g AS id, true AS develop FROM generate_series(1, 9) AS g;
        CREATE TABLE part AS TABLE t; GRANT SELECT ON t, part TO nurse;
        ALTER TABLE part ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON part USING (id < 5)""")
    monkeypatch.setenv("PGPASSWORD", "x")
    part = db.address("part", "nurse")
    for source in (part, db.address("SELECT * FROM part", "nurse")):
        assert "row security may hide" in cli("inspect", source).err
    monkeypatch.setenv("PGOPTIONS", "-c row_security=on")
    assert len(read_table(part)) == 4
    columns = {"id": {"type": "integer"}}
    policy = write_policy(tmp_path, db.address("t", "nurse"), columns, consent={"source": part})
    with pytest.raises(InputError, match="row security may hide"):
        asker(policy)("SELECT COUNT(*) FROM t")


def test_force_shows_no_role_more_than_it_saw(db):
    db.sql("""CREATE TABLE closed (a text); CREATE TABLE guarded (a text);
        ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
        ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO PUBLIC; CREATE TABLE open (a text)""")
    with pytest.raises(UsageError, match="row security"):
        write(db.address("guarded"), {"a": ["x"]}, force=True)
    for table, readable in [("closed", "f"), ("open", "t")]:
        write(db.address(table), {"a": ["x"]}, force=True)
        assert db.sql(f"SELECT has_table_privilege('public', '{table}', 'SELECT')") == readable


def test_force_gives_up_on_a_table_in_use(db, monkeypatch):
    monkeypatch.setattr(client, "_LOCK_TRIES", 2)
    monkeypatch.setattr(client, "_LOCK_PAUSE_SECONDS", 0)
    with one_snapshot():
        read_table(db.address("patients"))
        with pytest.raises(InputError, match="keeps the table locked"):
            write(db.address("patients"), {"a": ["x"]}, force=True)
    assert db.sql(f"{TABLES}; SELECT count(name) FROM patients") == "patients\n2000"


def test_a_server_that_is_not_there(cli, tmp_path):
    done = cli("inspect", f"postgresql:///db?host={tmp_path}#t")
    assert "does not answer" in done.err
    assert str(tmp_path) not in done.err


@pytest.mark.usefixtures("limits")
def test_a_table_past_memory_is_streamed_both_ways(cli, db):
    runs = [
        cli("anonymize", db.address("patients"), "-o", db.address(name), *GLOBAL, *more)
        for name, more in [("small", []), ("large", ["--memory", TINY])]
    ]
    assert ["out of core" in run.out for run in runs] == [False, True]
    assert sorted(db.sql("TABLE small").splitlines()) == sorted(db.sql("TABLE large").splitlines())
    assert cli("audit", db.address("large"), "--json").json["checksum_matches"]


def test_linked_tables_keep_their_names(cli, db):
    db.sql("""CREATE TABLE people AS SELECT patient_id, sex FROM patients;
        CREATE TABLE visits AS SELECT patient_id, zip FROM patients""")
    words = ["anonymize", db.address("people"), db.address("visits"), "--person", "patient_id"]
    assert cli(*words, "-o", "safe", "--key", "site.key").code == 0
    assert sorted(path.name for path in Path("safe").iterdir()) == ["people.csv", "visits.csv"]
    assert "one table" in cli(*words, "-o", db.address("safe"), "--key", "site.key").err
