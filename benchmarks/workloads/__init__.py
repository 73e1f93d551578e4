"""One ordinary job for every command, at any size. Benchmarks time them, and tests abuse them."""

import shlex
from contextlib import chdir, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

from reticent.catalog import GROUPS
from reticent.cli.main import main
from reticent.privacy.ledger import Ledger

from . import generated
from .generated import table
from .shapes import reshape

USUAL = 100_000
HEIGHT = "--columns height --bounds height=140:210"
SPLIT = "north.csv south.csv"
SUMS = "--bounds age=0:100 --max-rows 10000000"
ASK = "policy.toml --as ann --purpose develop"
POLICY = f"""format = "reticent-policy"
version = 1
ledger = "study.ledger"
data = {{ source = "people.csv", person = "id", rows_per_person = 1 }}
budget = {{ epsilon = 100 }}
analysts.ann = {{ recipient = "ours", purposes = ["develop"], epsilon = 100 }}

[columns]
age = {{ bounds = [18, 91], purposes = ["develop"] }}
height = {{ bounds = [140, 210], purposes = ["develop"] }}
sex = {{ categories = ["F", "M"], purposes = ["develop"] }}
insured = {{ categories = ["no", "yes"], purposes = ["develop"] }}
diagnosis = {{ categories = {generated.ILLS}, purposes = ["develop"] }}
"""
GRAPH_POLICY = """format = "reticent-graph-policy"
version = 1
data.source = "edges.txt"
ledger = "study.ledger"
budget = { lookups = 10, epsilon = 100 }
analysts.ann = { lookups = 10, epsilon = 100 }
"""


@dataclass(frozen=True)
class Job:
    title: str
    line: str
    #: The usual number of rows, baskets, notes or edges.
    usual: int = USUAL
    #: Whether the data that it writes may hold one person's value, since it hides something else.
    passes_values: bool = False
    #: A file that it reads by way of a policy.
    behind: str | None = None

    @property
    def command(self):
        return " ".join(self.words[: 2 if self.words[0] in GROUPS else 1])

    @property
    def words(self):
        return shlex.split(self.line)

    @property
    def inputs(self):
        return [word for word in (*self.words, self.behind) if word in FILES]

    def start_ledger(self):
        """In the current folder, with nothing spent and no answer stored."""
        if self.behind:
            Path("study.ledger").unlink(missing_ok=True)
            Ledger.create(Path("study.ledger"))

    def prepare(self, folder, size, shape=None):
        for name in self.inputs:
            provide(name, Path(folder), size, shape)


def provide(name, folder, size, shape=None):
    """Make one of ``FILES``, unless it is there."""
    if (folder / name).exists():
        return
    if callable(maker := FILES[name]):
        maker(folder / name, size)
        if shape:
            reshape(folder / name, shape)
        return
    for line in maker.split(" && "):
        for word in (words := shlex.split(line)):
            if word in FILES and word != name:
                provide(word, folder, size, shape)
        with chdir(folder), redirect_stdout(None):
            assert main(words) == 0, line


def typed(text):
    return lambda path, _size: path.write_text(text)


#: A function that writes the file, or the commands that do.
FILES = {
    "people.csv": table("id name age sex zip job height weight diagnosis insured"),
    "others.csv": table("age sex height", seed=1),
    "north.csv": table("id age sex height insured"),
    "south.csv": table("id age sex height insured", seed=1),
    "release.csv": "anonymize people.csv -o release.csv --sensitive diagnosis",
    "recipe.toml": "anonymize people.csv -o first.csv --method global --save-recipe recipe.toml",
    "noisy.csv": f"perturb people.csv -o noisy.csv {HEIGHT} --keep sex --privacy 50%",
    "model.json": "learn people.csv --target insured --columns age,sex,height -o model.json",
    "baskets.txt": generated.baskets,
    "items.txt": typed("\n".join(generated.ITEMS[:50]) + "\n"),
    "secrets.txt": typed("item1 item4\nitem2 item3 item0\n"),
    "notes.jsonl": generated.notes,
    "mail.mbox": generated.mailbox,
    "letters.csv": table("id name age sex notes"),
    "labelled.jsonl": generated.labelled,
    "terms.txt": typed(f"{generated.MARKER}\nblood tests -> checks\n"),
    "edges.txt": generated.edges,
    "groups.csv": "graph anonymize edges.txt -o groups.csv",
    "graph.toml": typed(GRAPH_POLICY),
    "policy.toml": typed(POLICY),
    "firms.csv": table("id region job income"),
    "north.card": "joint init --as north",
    "south.card": "joint init --as south",
    "terms.toml": "joint agree intersect north.card south.card --on id -o terms.toml",
    "office.request.json": f"joint keygen sum --as office --parties north,south,west {SUMS}",
    "office.paillier.key": lambda path, size: provide("office.request.json", path.parent, size),
    **{
        f"{party}.sealed": f"joint encrypt office.request.json --as {party} --data north.csv "
        f"-o {party}.sealed"
        for party in ("north", "south", "west")
    },
    "total.sealed": "joint add office.request.json north.sealed south.sealed west.sealed "
    "-o total.sealed",
}

JOBS = [
    Job("inspect", "inspect people.csv"),
    Job("anonymize", "anonymize people.csv -o out.csv --sensitive diagnosis"),
    Job(
        "anonymize --t",
        "anonymize people.csv -o out.csv --sensitive job --t 0.99",
        passes_values=True,
    ),
    Job("anonymize --method global", "anonymize people.csv -o out.csv --method global"),
    Job("anonymize --method mondrian", "anonymize people.csv -o out.csv --method mondrian"),
    Job("anonymize --target", "anonymize people.csv -o out.csv --target insured --keep insured"),
    Job("audit", "audit release.csv"),
    Job("audit --original", "audit release.csv --original people.csv"),
    Job("replay", "replay recipe.toml people.csv -o out.csv"),
    Job("mask", "mask people.csv -o out.csv --columns age,height,weight"),
    Job("synthesize", "synthesize people.csv -o out.csv --epsilon 20"),
    Job("perturb", f"perturb people.csv -o out.csv {HEIGHT} --epsilon 2"),
    Job("reconstruct", "reconstruct noisy.csv --column height"),
    Job("learn", "learn noisy.csv --target sex -o out.json"),
    Job("predict", "predict model.json people.csv -o out.csv"),
    Job("reweight", "reweight people.csv --public others.csv --epsilon 1 -o out.csv"),
    Job("baskets mine", "baskets mine baskets.txt --support 1% -o out.csv"),
    Job("baskets mine --k", "baskets mine baskets.txt --support 0.1% --k 5 -o out.csv"),
    Job(
        "baskets hide",
        "baskets hide baskets.txt --secrets secrets.txt --support 1% -o out.txt",
        passes_values=True,
    ),
    Job(
        "baskets randomize",
        "baskets randomize baskets.txt --items items.txt --length 6 --epsilon 5 -o out.txt",
    ),
    Job("baskets anonymize", "baskets anonymize baskets.txt --k 5 --m 2 -o out.txt"),
    Job("text redact", "text redact notes.jsonl -o out.jsonl", 10_000),
    Job(
        "text redact --column",
        "text redact letters.csv --column notes --replace surrogate -o out.csv",
        10_000,
    ),
    Job("text redact, on mail", "text redact mail.mbox -o out.mbox", 1000),
    Job("text generalize", "text generalize notes.jsonl -o out.jsonl", 10_000),
    Job("text sanitize", "text sanitize notes.jsonl --secrets terms.txt -o out.jsonl", 10_000),
    Job("text train", "text train labelled.jsonl -o out.json", 500),
    Job("text evaluate", "text evaluate labelled.jsonl", 500),
    Job("graph anonymize", "graph anonymize edges.txt -o out.csv"),
    Job("graph anonymize --method degree", "graph anonymize edges.txt --method degree -o out.txt"),
    Job("graph sample", "graph sample groups.csv -o out.txt"),
    Job(
        "graph query",
        "graph query graph.toml --as ann --statistic degrees --epsilon 1",
        behind="edges.txt",
    ),
    Job("query init", "query init people.csv --person id -o out.toml"),
    *(
        Job(" ".join(line.split()[:2]), line, behind="people.csv")
        for line in [
            f"query ask {ASK} --epsilon 1 'SELECT sex, AVG(age) FROM people GROUP BY sex'",
            f"query learn {ASK} --epsilon 1 --target insured -o out.json",
            f"query itemsets {ASK} --epsilon 1 --columns sex,diagnosis,insured --top 10",
            f"query places {ASK} --epsilon 1 --lat age --lon height",
        ]
    ),
    Job("tabulate", "tabulate firms.csv --rows job --cols region --sum income -o out.csv"),
    Job("joint agree", "joint agree intersect north.card south.card --on id -o out.toml"),
    Job("joint check", "joint check terms.toml --as north --offline"),
    Job("joint local intersect", f"joint local intersect {SPLIT} --on id -o out.csv"),
    Job(
        "joint local tree",
        f"joint local tree {SPLIT} --target insured --columns age,sex --dealer -o out.json",
    ),
    Job("joint encrypt", "joint encrypt office.request.json --as north --data north.csv -o out"),
    Job("joint add", "joint add office.request.json north.sealed south.sealed west.sealed -o out"),
    Job("joint decrypt", "joint decrypt total.sealed --key office.paillier.key -o out.csv"),
]
