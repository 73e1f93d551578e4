"""``graph query``: look-ups and noisy statistics, each charged to an analyst's budget."""

import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from reticent.core.errors import UsageError
from reticent.core.findings import Block, Findings, Grid, Note, Section, counted
from reticent.core.options import Option
from reticent.core.publish import PathLike
from reticent.core.stored import StoredFormat
from reticent.graphs import answers
from reticent.graphs.io.files import read_network
from reticent.graphs.io.network import Network
from reticent.io.settings import cell_by_cell
from reticent.privacy.budget import Budget
from reticent.privacy.ledger import Ledger, Receipt, Request
from reticent.privacy.policy import Entries, PolicyFile
from reticent.release.command import command
from reticent.release.results import Result

POLICY = StoredFormat("graph-policy", 1, "toml")
NEIGHBOURS_SHOWN = 10


def _cap(entries: Entries) -> Budget:
    return Budget(entries.amount("epsilon", 0), 0, entries.whole("lookups", 0, least=0))


@command
def graph_query(
    policy: Annotated[
        PathLike,
        Option("Names the graph and the budgets.", metavar="POLICY.toml", takes="file", reads=True),
    ],
    *,
    analyst: Annotated[str, Option("Who is asking.", metavar="NAME", takes="words")],
    neighbours: Annotated[
        str | None, Option("Show some of this node's true neighbours.", metavar="NODE")
    ] = None,
    degree: Annotated[
        str | None, Option("Count this node's edges, with noise.", metavar="NODE")
    ] = None,
    statistic: Annotated[
        Literal["edges", "degrees"] | None,
        Option("The number of edges, or the degree distribution, with noise."),
    ] = None,
    epsilon: Annotated[float | None, Option("What a noisy answer may spend.", above=0)] = None,
    start: Annotated[bool, Option("Start the ledger of a policy that never had one.")] = False,
    seed: Annotated[
        int | None, Option("Refused: a seed would undo the noise.", secret=True)
    ] = None,
) -> Result:
    """Look up a node's neighbours, or get a statistic with edge-level differential privacy.

    Examples
    --------
    >>> answer = reticent.graph_query(
    ...     "examples/friends.toml", analyst="research", statistic="degrees", epsilon=1, start=True
    ... )
    """
    if seed is not None:
        raise UsageError("graph query takes no ``seed``: whoever knew it could take the noise off.")
    if sum(option is not None for option in (neighbours, degree, statistic)) != 1:
        raise UsageError("Ask one question: ``neighbours NODE``, ``degree NODE`` or ``statistic``.")
    if (epsilon is None) == (neighbours is None):
        raise UsageError(
            "``degree`` and ``statistic`` need ``epsilon``, and ``neighbours`` takes none."
        )
    top = PolicyFile.read(POLICY, Path(policy), ("neighbours_shown", "data"))
    if "budget" not in top:
        top.fail("[budget] is missing. Add the most that all analysts together may spend.")
    accounts = top.accounts(_cap, ("lookups", "epsilon"))
    most = top.whole("neighbours_shown", NEIGHBOURS_SHOWN)
    data = top.table("data", ("source", "encoding", "read", "edition"))
    graph = top.path.parent / data.text("source")
    network = read_network(
        graph, data.text("encoding", None), cell_by_cell(data.get("read", None) or None)
    )
    ledger = accounts.start() if start else Ledger(accounts.ledger, "pass ``start``")

    kind = statistic or ("degree" if neighbours is None else "neighbours")
    node = "" if statistic else str(degree if neighbours is None else neighbours).strip()
    # A statistic's price must not show that an edge has changed. A look-up shows true edges anyway.
    shown = [most, answers.version(network)] if kind == "neighbours" else None
    # A change to what the policy says of the graph ends the stored answers.
    terms = json.dumps(top.get("data"), default=str, sort_keys=True)
    question = json.dumps([kind, node, terms, shown])
    request = Request(accounts.identify(analyst, ledger), f"graph {kind}", question)
    cost = Budget(count=1) if epsilon is None else Budget(epsilon)
    compute = _computation(kind, network, node, epsilon or math.nan, most, ledger)
    receipt = ledger.answer(request, cost, accounts.caps(request.analyst), compute)
    result = Result(_findings(kind, receipt, most))
    result.inputs = graph, accounts.ledger
    return result


def _computation(
    kind: str, network: Network, node: str, epsilon: float, shown: int, ledger: Ledger
) -> Callable[[], dict[str, Any]]:
    return {
        "neighbours": lambda: {
            "neighbours": answers.neighbours(network, node, shown, ledger.digest)
        },
        "degree": lambda: answers.degree(network, node, epsilon),
        "edges": lambda: answers.edge_count(network, epsilon),
        "degrees": lambda: answers.degree_distribution(network, epsilon),
    }[kind]


def _findings(kind: str, receipt: Receipt, shown: int) -> Findings:
    answer, blocks = receipt.answer, list[Block]()
    if kind == "neighbours":
        verdict = f"{counted(len(answer[kind]), 'neighbour')}. At most {shown:,} are ever shown."
        blocks.append(Grid([(name,) for name in answer[kind]]))
    elif kind == "degrees":
        verdict = f"Noise moves each count by up to about {answer['margin']:,}."
        rows = zip(answer["degree_at_least"], answer["nodes"], strict=True)
        blocks.append(Grid([(f"{d:,}", f"{n:,}") for d, n in rows], ("Degree at least", "Nodes")))
    else:
        verdict = f"About {counted(answer['value'], 'edge')}, ± {answer['margin']:,} (95%)."
    budgets = {"charged": receipt.charged.facts(), "left": receipt.left.facts()}
    spending = {
        name: {"lookups": int(b["count"] or 0), "epsilon": b["epsilon"]}
        for name, b in budgets.items()
    }
    words = [
        (
            name.capitalize(),
            f"{counted(int(budget.count), 'look-up')}, epsilon {float(budget.epsilon):g}",
        )
        for name, budget in (("charged", receipt.charged), ("left", receipt.left))
    ]
    if receipt.stored_at:
        blocks.append(Note(f"This is the stored answer, as the graph was at {receipt.stored_at}."))
    sections = [Section("Answer", blocks), Section("Budget", [Grid(words, shareable=True)])]
    facts = {"question": kind, **answer, **spending, "stored_at": receipt.stored_at}
    return Findings("Graph query", Note(verdict), sections, facts)
