"""Gets a question its tables: reduced by their database where they can be, or else whole."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from reticent.gateway.gateway import Input, Session
from reticent.gateway.rows import key_name
from reticent.gateway.schema import Table
from reticent.gateway.sql.demand import Demand
from reticent.gateway.sql.reduction import reduced
from reticent.gateway.sql.relations import Make


class Reading:
    """The choice rests on the policy and the query alone, never on a table's size."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.inputs: list[Input] = []

    def __call__(
        self, table: Table, columns: Mapping[str, str], keys: Mapping[str, str], demand: Demand
    ) -> Make:
        session, names = self._session, list(columns.values())
        store, policy = session.store, session.policy
        merges = demand.merges_rows and (bool(policy.schema.people) or demand.merges_people)
        if merges and not table.public and table.source.engine != "file":
            session.check_open(table, names)
            fields = {name: table.fields[name] for name in sorted(names)}
            self.inputs.append(Input(fields, partial(store.version, policy)))
            reduce = partial(reduced, demand)
            return partial(store.reduced, policy, session.purpose, table, columns, keys, reduce)
        rows = session.rows(names, table, list(keys.values()))
        self.inputs.append(Input(rows.fields, rows.version))
        sources = {**columns, **{name: key_name(own) for name, own in keys.items()}}
        return lambda: replace(rows, columns={n: rows.columns[own] for n, own in sources.items()})
