"""A job for each kind of file that no command's ordinary job reads or writes."""

import sqlite3
import zipfile
from contextlib import chdir, closing, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

from benchmarks.workloads import ASK, FILES, POLICY, Job, generated, provide, typed
from benchmarks.workloads.generated import MARKER, people, table
from reticent.cli.main import main
from reticent.io.tables import read_table, write_table
from tests.text.io.mail_files import message, outlook

NOTE = f"Dr. Ann {MARKER} was seen for a cough, and blood tests are due."
SHOP = POLICY.replace('"people.csv"', '"shop.db", table = "people"') + (
    '"visits.cost" = { bounds = [0, 100], purposes = ["develop"] }\n\n[tables.visits]\n\n'
    '[links]\n"visits.person" = "people.id"\n'
)
REGIONS = "".join(
    f"group{group}\n" + "".join(f"@region{n}\n" for n in range(group, 8, 2)) for group in range(2)
)


@dataclass(frozen=True)
class OtherJob(Job):
    #: The files that it is about, in ``OTHER_FILES``. Its ordinary inputs are abused elsewhere.
    about: tuple[str, ...] = ()

    @property
    def inputs(self):
        return self.about or [word for word in self.words if word in OTHER_FILES]

    def prepare(self, folder, size):
        for name in (*self.words, self.behind, *self.about):
            if name in FILES:
                provide(name, Path(folder), size)
            elif name in OTHER_FILES and not (path := Path(folder, name)).exists():
                path.parent.mkdir(exist_ok=True)
                OTHER_FILES[name](path, size)


def by_command(line):
    def make(path, size):
        OtherJob("", line.replace(path.name, "")).prepare(path.parent, size)
        with chdir(path.parent), redirect_stdout(None):
            assert main(line.split()) == 0, line

    return make


def converted(path, size):
    provide("people.csv", path.parent, size)
    write_table(read_table(path.with_name("people.csv")), path)


def visits(path, size):
    ids = people(size)["id"].to_pylist()
    rows = (f"{ids[n // 2]},{generated.ILLS[n % 5]},{n * 7 % 100}\n" for n in range(2 * size))
    path.write_text("person,reason,cost\n" + "".join(rows))


def shop(path, size):
    rows = people(size).select(["id", "name", "age", "height", "sex", "insured", "diagnosis"])
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(f"CREATE TABLE people ({', '.join(rows.column_names)})")
        db.executemany(
            "INSERT INTO people VALUES (?,?,?,?,?,?,?)",
            zip(*rows.to_pydict().values(), strict=True),
        )
        db.execute("CREATE TABLE visits AS SELECT id AS person, age AS cost FROM people")


def counted(path, _size):
    rows = (f"job{n // 4},region{n % 4},{n * 7 % 23 + 1}\n" for n in range(24))
    path.write_text("job,region,people\n" + "".join(rows))


def zipped(path, size):
    provide("release.csv", path.parent, size)
    with zipfile.ZipFile(path, "w") as archive:
        for name in ("release.csv", "release.csv.release.json"):
            archive.write(path.with_name(name), name)


def printed(path, _size):
    from reportlab.pdfgen.canvas import Canvas

    page = Canvas(str(path), pageCompression=0, invariant=True)
    page.setTitle(MARKER)
    page.drawString(72, 720, NOTE)
    page.save()


def written(make):
    return lambda path, _size: path.write_bytes(make())


OTHER_FILES = {
    "book.toml": by_command("inspect people.csv --save-codebook book.toml"),
    "people.sav": converted,
    "people.dta": converted,
    "population.csv": lambda path, size: generated.write(
        people(size).select(["age", "sex"]).take([*range(size)] * 3), path
    ),
    "matrices/sex.csv": typed("true,F,M\nF,0.9,0.1\nM,0.2,0.8\n"),
    "visits.csv": visits,
    "drawn.json": by_command(
        "synthesize others.csv --epsilon 20 -o drawn.csv --save-model drawn.json"
    ),
    "invented.csv": table("age sex height", seed=2),
    "release.zip": zipped,
    "trees/region.hrc": typed(REGIONS),
    "counted.csv": counted,
    "earlier.csv": by_command("tabulate firms.csv --rows region -o earlier.csv"),
    "shop.db": shop,
    "shop.toml": typed(SHOP),
    "questions.sql": typed("SELECT COUNT(*) FROM people;\nSELECT AVG(age) FROM people;\n"),
    "patterns.txt": typed("\\d+ mg\nBay \\d+ -> LOCATION\n"),
    "note.eml": written(lambda: message(NOTE, f"Ann {MARKER} <a@example.org>").as_bytes()),
    "note.msg": written(lambda: outlook({0x1A: "IPM.Note", 0xC1A: MARKER, 0x1000: NOTE})),
    "note.pdf": printed,
    "note.html": typed(f"<html>\n<p title='{MARKER}'>{NOTE}</p>\n</html>\n"),
    "note.rtf": typed(f"{{\\rtf1\n{{\\info{{\\title {MARKER}}}}}\n{NOTE}}}\n"),
}

_TO_TABLE = "--quasi age,sex --sensitive diagnosis"
OTHER_JOBS = [
    OtherJob("a codebook", f"anonymize people.csv {_TO_TABLE} --codebook book.toml -o out.csv"),
    OtherJob("SPSS to Stata", f"anonymize people.sav {_TO_TABLE} --cells values -o out.dta"),
    OtherJob("Stata to SPSS", f"anonymize people.dta {_TO_TABLE} --method suppress -o out.sav"),
    OtherJob(
        "a population",
        f"anonymize people.csv {_TO_TABLE} --population population.csv --k-map 20 -o out.csv",
    ),
    OtherJob(
        "PRAM's matrices",
        "anonymize people.csv --quasi age --pram-matrices matrices -o out.csv",
        about=("matrices/sex.csv",),
    ),
    OtherJob(
        "linked synthesis",
        "synthesize north.csv visits.csv --person north.id,visits.person --epsilon 20 -o drawn",
    ),
    OtherJob(
        "another tool's synthetic rows", "audit invented.csv --synthetic --original others.csv"
    ),
    OtherJob("a release in a zip", "audit release.zip"),
    OtherJob(
        "an .hrc hierarchy",
        "tabulate firms.csv --rows job --cols region --hierarchies trees -o out.xlsx",
        about=("trees/region.hrc",),
    ),
    OtherJob(
        "a counted table",
        "tabulate counted.csv --rows job --cols region --counts people -o out.csv",
    ),
    OtherJob(
        "an earlier table",
        "tabulate firms.csv --rows job --cols region --previous earlier.csv -o out.csv",
    ),
    OtherJob(
        "a policy of several tables",
        f"query ask {ASK.replace('policy', 'shop')} --epsilon 1 'SELECT SUM(cost) FROM visits'",
        behind="shop.db",
        about=("shop.toml", "shop.db"),
    ),
    OtherJob(
        "a file of questions",
        f"query ask {ASK} --epsilon 1 --file questions.sql",
        behind="people.csv",
    ),
    OtherJob("own patterns", "text redact notes.jsonl --patterns patterns.txt -o out.jsonl"),
    OtherJob("a .msg file", "text redact note.msg -o out.eml"),
    OtherJob("a saved synthesizer", "synthesize drawn.json --rows 50 -o out.csv"),
    *(
        OtherJob(f"a {suffix} file", f"text redact note{suffix} -o out{suffix}")
        for suffix in (".eml", ".html", ".rtf", ".pdf")
    ),
]
