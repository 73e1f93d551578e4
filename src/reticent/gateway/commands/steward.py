"""``query init``, ``token`` and ``budget``: draft a policy, and look after its ledger."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from reticent.core.errors import UsageError
from reticent.core.findings import Findings, Note, Section
from reticent.core.options import Data, Names, Option, Settings, split_names
from reticent.core.publish import Output, PathLike
from reticent.gateway import summary
from reticent.gateway.draft import Draft, Wishes
from reticent.gateway.gateway import Gateway, epsilon_of
from reticent.gateway.policy import read_policy
from reticent.gateway.sources import read_source
from reticent.io.databases.postgres import Address
from reticent.io.settings import as_typed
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
        str | None, Option("The column that tells whose a row is.", takes="column")
    ] = None,
    one_row_each: Annotated[bool, Option("Nobody has two rows.")] = False,
    rows_per_person: Annotated[
        int | None, Option("The most rows of one person that count. Default: 1.", least=1)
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
    if (person and one_row_each) or (rows_per_person and not person):
        raise UsageError("Pass ``one_row_each``, or else ``person`` with ``rows_per_person``.")
    if not isinstance(source, Address | str | os.PathLike):
        raise UsageError("A policy's source is a file or a database. Save the frame first.")
    place = f"{source.server}#{source.target}" if isinstance(source, Address) else os.fspath(source)
    given = {
        "source": place,
        "table": table,
        "encoding": encoding,
        "read": as_typed(read),
    }
    entries = Entries({key: value for key, value in given.items() if value}, "query init", "", None)
    purposes, analysts = split_names(purpose), split_names(analyst)
    wishes = Wishes(
        person,
        one_row_each,
        rows_per_person,
        columns,
        bounds,
        categories,
        purposes,
        analysts,
        epsilon_of(budget, "Give the budget as an epsilon, such as ``budget 3``."),
    )
    draft = Draft(read_source(entries, Path()), wishes)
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
    misfits = gateway.check_sources(terms) if start else []
    ledger = terms.accounts.start() if start else gateway.open()[1]
    result = Result(summary.accounts(terms, ledger, log, misfits))
    result.inputs = terms.files
    return result
