"""Exact answers under the classic controls: query-set size, overlap, and auditing."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from reticent.core.arrays import Ints
from reticent.gateway.policy import Controls
from reticent.gateway.rows import Rows
from reticent.gateway.sql.exact import aggregate
from reticent.gateway.sql.groups import observed_groups, selected
from reticent.gateway.sql.history import Figure, History
from reticent.gateway.sql.nodes import Node
from reticent.gateway.sql.relations import Scan
from reticent.gateway.sql.statement import Statement
from reticent.gateway.values import digest, is_null, to_list
from reticent.privacy.budget import Refused

#: Each is checked against the whole history, while the ledger is locked.
MOST_GROUPS = 500


def check(statement: Statement, controls: Controls) -> None:
    """The refusals that need no row."""
    if type(statement.relation) is not Scan or len(statement.sets) > 1:
        raise Refused("For exact answers, a query has one table, with no subquery or subtotals.")
    for call in statement.aggregates:
        if call.op == "corr" or call.op.startswith("distinct"):
            raise Refused("Exact answers have no CORR, and COUNT(DISTINCT) only of the person.")
        if any(arg.op != "column" for arg in call.args):
            raise Refused("For exact answers, an aggregate takes a plain column. Filter in WHERE.")
        secret = call.columns - set(controls.known)
        if secret and call.op.startswith("quantile"):
            raise Refused("An exact minimum, maximum or quantile is one person's own value.")
        if secret and controls.auditing and call.op.startswith("var"):
            raise Refused(f"Under auditing, '{min(secret)}' takes only COUNT, SUM and AVG.")
    for node in [*statement.keys, *filter(None, [statement.where])]:
        if controls.auditing and (secret := node.columns - set(controls.known)):
            raise Refused(f"Under auditing, '{min(secret)}' cannot stand in WHERE or GROUP BY.")


class Controlled:
    """One statement's exact answer, and then the vetting that decides what leaves of it."""

    def __init__(self, statement: Statement, controls: Controls) -> None:
        self._statement, self._controls = statement, controls
        calls = statement.aggregates
        summed = {name for call in calls if call.op in ("sum", "avg") for name in call.columns}
        self._audited = summed - set(controls.known) if controls.auditing else set()

    def compute(self, rows: Rows) -> dict[str, Any]:
        self._groups = groups = observed_groups(
            self._statement.keys, selected(self._statement.where, rows)
        )
        self._owner, self._size, people = _numbered(rows)
        self._versions = {"": people} | {name: self._digest(rows, name) for name in self._audited}
        calls = self._statement.aggregates
        self._passing = np.ones(len(groups), bool)
        self._figures = [
            self._people_behind(call, rows) for call in {c.args: c for c in calls}.values()
        ]
        return {"keys": groups.keys, "estimates": [[to_list(aggregate(c, groups))] for c in calls]}

    def _digest(self, rows: Rows, name: str) -> str:
        values = np.nan_to_num(np.asarray(rows.columns[name]), nan=np.inf)
        order = np.lexsort((values, self._owner))
        return digest(np.concatenate([self._owner[order], values[order]]))

    def _people_behind(self, call: Node, rows: Rows) -> list[Figure]:
        """Notes the groups that are too small, or leave out too few, on the way."""
        name = call.args[0].value if call.args else None
        present = ~is_null(rows.columns[name]) if name else np.ones(rows.total, bool)
        groups = self._groups.take(present[self._groups.rows.chosen])
        pairs = groups.of_row * self._size + self._owner[groups.rows.chosen]
        pairs, held = np.unique(pairs, return_counts=True)
        of_pair, people = np.divmod(pairs, max(self._size, 1))
        eligible, stored = (
            np.bincount(self._owner[among], minlength=self._size)
            for among in (rows.chosen[present[rows.chosen]], present & (self._owner >= 0))
        )
        inside = np.bincount(of_pair, minlength=len(groups))
        wholly = np.bincount(of_pair[held == eligible[people]], minlength=len(groups))
        outside, least = np.count_nonzero(eligible) - wholly, self._controls.min_people
        self._passing &= (inside >= least) & ((outside == 0) | (outside >= least))
        split = np.bincount(of_pair[held < stored[people]], minlength=len(groups)) > 0
        each = zip(np.split(people, np.cumsum(inside)), split.tolist(), strict=False)
        return [Figure(members, not is_split, name in self._audited) for members, is_split in each]

    def vet(self, answer: dict[str, Any], memos: list[bytes]) -> tuple[dict[str, Any], bytes]:
        history = History(self._controls, self._size, self._versions, memos)
        if history.is_kept and np.count_nonzero(self._passing) > MOST_GROUPS:
            raise Refused(
                f"Overlap control and auditing answer up to {MOST_GROUPS} groups at once."
            )
        kept = list(self._admitted(history))
        estimates = [[[values[group] for group in kept]] for (values,) in answer["estimates"]]
        return {"keys": [answer["keys"][g] for g in kept], "estimates": estimates}, history.memo()

    def _admitted(self, history: History) -> Iterator[int]:
        """A group that fails is left out, and a lone total that fails is refused."""
        for group in range(len(self._groups)):
            try:
                self._admit(group, history)
                yield group
            except Refused:
                if not self._statement.keys:
                    raise

    def _admit(self, group: int, history: History) -> None:
        if not self._passing[group]:
            least = self._controls.min_people
            raise Refused(f"A query must cover {least} people, and leave out none or as many.")
        history.admit([figures[group] for figures in self._figures])


def _numbered(rows: Rows) -> tuple[Ints, int, str]:
    """Each row's person in the order of their ids, how many there are, and a hash of who."""
    if rows.owners is None:
        return np.arange(rows.total), rows.total, str(rows.total)
    owners = rows.owners.in_order()
    return owners.codes, len(owners.texts), digest(owners[:0])
