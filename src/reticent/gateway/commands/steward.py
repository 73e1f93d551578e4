"""``query init``, ``token`` and ``budget``: draft a policy, and look after its ledger."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from reticent.core.errors import UsageError
from reticent.core.findings import Findings, Note, Section
from reticent.core.options import Data, Names, Option, Settings, split_names, split_settings
from reticent.core.publish import Output, PathLike
from reticent.gateway import fit, summary
from reticent.gateway.draft import Choices, Draft
from reticent.gateway.gateway import Gateway, epsilon_of
from reticent.gateway.policy import read_policy
from reticent.gateway.sources import read_source
from reticent.io.databases.files import engine_of
from reticent.io.databases.postgres import Address
from reticent.io.settings import as_typed, codebook_of
from reticent.privacy.ledger import Ledger
from reticent.privacy.policy import Entries
from reticent.release.command import Encoding, Reading, command
from reticent.release.results import Product, Result

PolicyFile = Annotated[
    PathLike, Option("The policy.", metavar="POLICY.toml", takes="file", reads=True)
]


class DraftedPolicy(Product):
    output_help = "Where to write the policy. Its ledger goes beside it, unless one is there."
    data: Draft

    @classmethod
    def check_output(cls, path: Path, arguments: Mapping[str, Any]) -> None:
        if path.suffix.lower() != ".toml":
            raise UsageError("A policy's name ends in .toml.")

    def outputs(self, path: Path) -> list[Output]:
        self.check_output(path, {})
        policy = Output(path, lambda draft: draft.write_text(self.data.text(path), "utf-8"))
        ledger = path.with_suffix(".ledger")
        # Neither --force nor a new draft may give a spent budget back.
        return [policy] if ledger.exists() or path.exists() else [policy, Ledger.output(ledger)]


@command
def query_init(
    source: Annotated[
        Data,
        Option("A table, DuckDB or SQLite file, or postgresql://...", metavar="SOURCE", reads=True),
    ],
    *,
    table: Annotated[
        str | None,
        Option("The table in a database; the name after FROM.", metavar="NAME", takes="words"),
    ] = None,
    person: Annotated[
        str | None,
        Option("The column that tells whose a row is: COL, or TABLE.COL,...", takes="column"),
    ] = None,
    link: Annotated[
        Settings | None,
        Option(
            "From a foreign key to its key.",
            metavar="TABLE.COL=TABLE.COL",
            takes="words",
            repeat=True,
        ),
    ] = None,
    public: Annotated[
        Names | None,
        Option("Open a table that is about nobody.", metavar="TABLE", takes="words", repeat=True),
    ] = None,
    one_row_each: Annotated[bool, Option("Nobody has two rows.")] = False,
    rows_per_person: Annotated[
        int | None,
        Option(
            "The most rows of one person that count. Default: each answer finds its own bound.",
            least=1,
        ),
    ] = None,
    columns: Annotated[
        Names | None, Option("Columns to open to analysts.", takes="columns", repeat=True)
    ] = None,
    bounds: Annotated[
        Settings | None,
        Option(
            "Open a column, with public bounds.", metavar="COL=LOW:HIGH", takes="words", repeat=True
        ),
    ] = None,
    categories: Annotated[
        Settings | None,
        Option(
            "Open a column, with public categories.", metavar="COL=A,B", takes="words", repeat=True
        ),
    ] = None,
    purpose: Annotated[
        Names | None, Option("What the open columns are for.", metavar="P", repeat=True)
    ] = None,
    analyst: Annotated[
        Names | None,
        Option("Who may ask.", metavar="NAME", takes="words", repeat=True, flag="--analyst"),
    ] = None,
    budget: Annotated[
        float | str, Option("The epsilon that all analysts share, or inf.", metavar="E")
    ] = 1.0,
    encoding: Encoding = None,
    read: Reading = None,
) -> DraftedPolicy:
    """Draft a policy, and start its ledger. No bound or category is taken from the data.

    Examples
    --------
    >>> policy = reticent.query_init(
    ...     "examples/patients.csv",
    ...     person="patient_id",
    ...     categories={"sex": "F,M", "marital_status": "single,married,divorced,widowed"},
    ...     purpose="research",
    ...     analyst="ann",
    ...     budget=5,
    ... )
    >>> policy.save("policy.toml")
    """
    if person == "none":
        person, one_row_each = None, True
    if (person and one_row_each) or (rows_per_person and not person):
        raise UsageError("Pass ``one_row_each``, or else ``person`` with ``rows_per_person``.")
    if not isinstance(source, Address | str | os.PathLike):
        raise UsageError("A policy's source is a file or a database. Save the frame first.")
    place = f"{source.server}#{source.target}" if isinstance(source, Address) else os.fspath(source)
    codebook = codebook_of(read)
    choices = Choices(
        people=[] if one_row_each else split_names(person),
        one_row_each=one_row_each,
        rows_per_person=rows_per_person,
        links={**codebook.links, **split_settings(link, "``link``")},
        public=split_names(public),
        columns=columns,
        bounds=split_settings(bounds, "``bounds``"),
        categories=split_settings(categories, "``categories``"),
        purposes=split_names(purpose),
        analysts=split_names(analyst),
        budget=epsilon_of(budget, "Give the budget as an epsilon, such as ``budget 3``."),
        codebook=codebook,
    )
    tables = (
        []
        if isinstance(source, str | os.PathLike) and not engine_of(Path(source))
        else choices.tables
    )
    if (link or public) and not tables:
        raise UsageError(
            "``link`` and ``public`` name tables of one database, as in TABLE.COL=TABLE.COL."
        )
    given = {
        "source": place,
        "table": table or next(iter(tables), None),
        "encoding": encoding,
        "read": as_typed(read),
    }
    entries = Entries({key: value for key, value in given.items() if value}, "query init", "", None)
    main = read_source(entries, Path())
    others = [main.beside(name) for name in tables if name.casefold() != main.table.casefold()]
    draft = Draft([main, *others], choices)
    return DraftedPolicy(draft.findings(), draft)


@command
def query_token(
    policy: PolicyFile,
    *,
    analyst: Annotated[str, Option("Whose token it is.", metavar="NAME", takes="words")],
    revoke: Annotated[bool, Option("End the token, and issue none.")] = False,
) -> Result:
    """Issue an analyst's token for the server, in place of their last one.

    Examples
    --------
    Under the policy that the example of `query_init` saves:

    >>> token = reticent.query_token("policy.toml", analyst="ann").facts["token"]
    """
    terms, ledger = Gateway(policy).open()
    name = terms.accounts.identify(analyst, ledger)
    if revoke:
        had = ledger.revoke_token(name)
        verdict = Note(f"Revoked the token of {name}." if had else f"{name} has no token.")
        result = Result(Findings("Token", verdict, facts={"analyst": name, "revoked": had}))
    else:
        token = ledger.issue_token(name)
        verdict = Note(f"Give {name} this token. Only its hash is kept, so it is shown once.")
        shown = [Section("Token", [Note(token, command=True)])]
        result = Result(Findings("Token", verdict, shown, {"analyst": name, "token": token}))
    result.inputs = terms.files
    return result


@command
def query_budget(
    policy: PolicyFile,
    *,
    log: Annotated[
        int, Option("How many of the latest requests to show.", least=0, most=10**9)
    ] = 20,
    start: Annotated[bool, Option("Start the ledger of a policy that never had one.")] = False,
) -> Result:
    """Show what is spent and left, and the log of requests.

    Examples
    --------
    Under the policy that the example of `query_init` saves:

    >>> reticent.query_budget("policy.toml").to_html("budget.html")
    """
    gateway, terms = Gateway(policy), read_policy(Path(policy))
    misfits = fit.misfits(terms) if start else []
    ledger = terms.accounts.start() if start else gateway.open()[1]
    result = Result(summary.accounts(terms, ledger, log, misfits))
    result.inputs = terms.files
    return result
