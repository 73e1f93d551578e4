"""``query ask`` and ``describe``: answer analysts under a policy, here or through a server."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

from reticent.core.errors import UsageError
from reticent.core.options import Option
from reticent.core.publish import PathLike
from reticent.gateway import answers, summary, tasks
from reticent.gateway.gateway import Gateway
from reticent.gateway.options import Delta, DryRun, Epsilon, GroupsPerPerson, Rho, RowsPerPerson
from reticent.io.tables import check_writable, read_text
from reticent.release.command import command
from reticent.release.results import Product, Result

PolicyInput = Annotated[
    PathLike,
    Option(
        "The policy; or a server's address, with your token in RETICENT_TOKEN.",
        metavar="POLICY.toml",
        takes="file",
        reads=True,
    ),
]
Analyst = Annotated[str | None, Option("Who is asking.", metavar="NAME", takes="words")]
Purpose = Annotated[str, Option("What the answer is for.", metavar="P")]


@lru_cache(maxsize=1)
def _gateway(path: Path) -> Gateway:
    """The last one is kept, so that a notebook's next question need not read the data again."""
    return Gateway(path)


def _is_server(policy: Any) -> bool:
    return isinstance(policy, str) and bool(re.match("https?://", policy))


def run_task(
    policy: Any, analyst: str | None, task: str, purpose: str, **options: Any
) -> dict[str, Any]:
    if _is_server(policy):
        from reticent.gateway.client import Client

        if analyst is not None:
            raise UsageError("A server knows you by your token. Leave out ``analyst``.")
        return Client(policy).run(task, purpose=purpose, **options)
    if analyst is None:
        raise UsageError("Say who is asking, with ``analyst NAME``.")
    return tasks.run(_gateway(Path(policy)).session(str(analyst), str(purpose)), task, options)


def policy_files(policy: Any) -> tuple[Path, ...]:
    """The files behind a policy, which no output may replace."""
    return () if _is_server(policy) else _gateway(Path(policy)).policy().files


class Answer(Product):
    """``table`` has the rows, with each estimate's interval in two more columns."""

    needs_output = False
    output_help = "Where to write the answer as a table, in the format of the extension."

    @classmethod
    def check_output(cls, path: Path, arguments: Mapping[str, Any]) -> None:
        check_writable(path)


@command
def query_ask(
    policy: PolicyInput,
    sql: Annotated[
        str | Sequence[str] | None,
        Option("One SELECT of aggregates; in Python also a list of them.", metavar="SQL"),
    ] = None,
    *,
    file: Annotated[
        PathLike | None,
        Option(
            "Questions, each ended by a semicolon, to share one charge.",
            metavar="FILE.sql",
            takes="file",
            reads=True,
        ),
    ] = None,
    analyst: Analyst = None,
    purpose: Purpose,
    epsilon: Epsilon = None,
    delta: Delta = None,
    rho: Rho = None,
    rows_per_person: RowsPerPerson = None,
    groups_per_person: GroupsPerPerson = None,
    dry_run: DryRun = False,
) -> Answer:
    """Answer an SQL aggregate under a policy, and charge it to the analyst's budget.

    Examples
    --------
    Under the policy that the example of `query_init` saves:

    >>> sql = "SELECT sex, COUNT(*) FROM patients GROUP BY sex"
    >>> rows = reticent.query_ask("policy.toml", sql, analyst="ann", purpose="research", epsilon=1)
    >>> rows.save("counts.csv")
    """
    if (sql is None) == (file is None):
        raise UsageError("Give one question in quotes, or a ``file`` of them.")
    if file:
        from reticent.gateway.sql.parsing import split_questions

        sql = split_questions(read_text(Path(file), None))
    options = {"epsilon": epsilon, "delta": delta, "rho": rho, "dry_run": dry_run or None}
    options |= {"rows_per_person": rows_per_person, "groups_per_person": groups_per_person}
    given = {name: value for name, value in options.items() if value is not None}
    facts = run_task(policy, analyst, "ask", purpose, sql=sql, **given)
    answer = Answer(answers.findings(facts), answers.table(facts))
    answer.inputs = policy_files(policy)
    return answer


@command
def query_describe(policy: PolicyInput, *, analyst: Analyst = None, purpose: Purpose) -> Result:
    """List the columns that an analyst may use for a purpose, and the budget that is left.

    Examples
    --------
    Under the policy that the example of `query_init` saves:

    >>> reticent.query_describe("policy.toml", analyst="ann", purpose="research").facts["table"]
    'patients'
    """
    result = Result(summary.description(run_task(policy, analyst, "describe", purpose)))
    result.inputs = policy_files(policy)
    return result
