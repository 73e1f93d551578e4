"""FROM, joins and subqueries, rebuilt along the policy's keys. What could mix people is refused."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import reduce
from typing import Any

from sqlglot import exp

from reticent.core.errors import UsageError
from reticent.gateway.fields import Field
from reticent.gateway.gateway import Session
from reticent.gateway.schema import Place, Table
from reticent.gateway.sql.clauses import Clauses, check_grouped, check_rows
from reticent.gateway.sql.names import Binding, Key, Names
from reticent.gateway.sql.nodes import Node, check_size
from reticent.gateway.sql.ranges import field_of
from reticent.gateway.sql.rebuild import RULES
from reticent.gateway.sql.relations import Join, Marked, Relation, Scan, Subquery
from reticent.gateway.sql.scope import Scope, alike, only, truth
from reticent.privacy.budget import Refused

#: Tables and subqueries in one query. A WITH counts each time that it is used.
MOST_TABLES = 16
_ALONG_LINKS = "that the policy links, as in ON a.key = b.key. query describe lists them"
#: Each WITH by its name, with those that it may use.
Named = Mapping[str, tuple[Any, "Named"]]


class Query:
    """What all the SELECTs of one query share."""

    def __init__(self, session: Session) -> None:
        self.session, self.schema = session, session.policy.schema
        self.fields: dict[str, Field] = {}
        self._labels: list[str] = []
        self._entered = 0

    def enter(self) -> None:
        self._entered += 1
        if self._entered > MOST_TABLES:
            raise UsageError(f"A query has at most {MOST_TABLES} tables and subqueries.")

    def label(self, name: str) -> str:
        """A name of its own for a use of a table, which does not depend on the query's aliases."""
        self._labels.append(name)
        return name if self._labels.count(name) == 1 else f"{name}({self._labels.count(name)})"

    def bind(self, alias: str, fields: Mapping[str, Field], keys: Mapping[str, Key]) -> Binding:
        self.fields |= {field.name: field for field in fields.values()}
        self.fields |= {key.name: Field(key.name, "text") for key in keys.values()}
        return Binding(alias.casefold(), fields, keys)

    def scan(self, table: Table, alias: str) -> tuple[Relation, Binding]:
        if not (fields := self.session.fields_of(table)):
            raise Refused(
                f"The policy opens no column of {table.name} to you for the purpose "
                f"{self.session.purpose}."
            )
        label = self.label(table.name)
        prefix = "" if label == self.schema.main.name else f"{label}."
        places = {f"key({label}.{place.column})": place for place in self.schema.keys(table)}
        scan = Scan(
            table,
            {prefix + name: name for name in fields},
            {name: place.column for name, place in places.items()},
            frozenset(name for name, place in places.items() if self.schema.is_unique(place)),
        )
        named = {name.casefold(): replace(f, name=prefix + name) for name, f in fields.items()}
        keys = {place.column: self._key(name, place) for name, place in places.items()}
        named |= {n: replace(named[n], is_id=True) for n in named if n in keys and keys[n].private}
        return scan, self.bind(alias, named, keys)

    def _key(self, name: str, place: Place) -> Key:
        schema = self.schema
        return Key(name, schema.family(place)[0], schema.is_private(place), place in schema.people)

    def table(self, tree: Any) -> Table:
        named = ".".join(filter(None, [tree.db, tree.name])).casefold()
        for table in self.schema.tables.values():
            own = table.name.casefold()
            if named in (own, own.rpartition(".")[2], f"main.{own}", f"public.{own}"):
                return table
        raise self.no_table()

    def no_table(self) -> UsageError:
        names = [n if n.replace(".", "_").isidentifier() else f'"{n}"' for n in self.schema.tables]
        return UsageError(f"Name a table of the policy's: FROM {' or '.join(names)}")


class Select:
    """One SELECT's rows. Each subquery in its WHERE adds a column to ``relation``."""

    def __init__(self, query: Query, tree: Any, named: Named) -> None:
        if type(tree) is not exp.Select:
            raise UsageError("A query and each subquery is one SELECT, with no UNION.")
        self.query, self.tree, self._named = query, tree, _with(tree, named)
        self.relation, first = self._item(
            tree.args["from_"].this if tree.args.get("from_") else None
        )
        self.names = Names((first,), query.session.purpose)
        for join in tree.args.get("joins") or ():
            self._join(join)

    @property
    def scope(self) -> Scope:
        return Scope(RULES, self.names, self.query.schema.main.source.engine, self._membership)

    def _item(self, tree: Any) -> tuple[Relation, Binding]:
        self.query.enter()
        if tree and tree.args.get("alias"):
            only(tree.args["alias"], "this")
        if type(tree) is exp.Subquery:
            only(tree, "this", "alias")
            return Select(self.query, tree.this, self._named).subquery(tree.alias)
        if type(tree) is not exp.Table or type(tree.this) is not exp.Identifier:
            raise self.query.no_table()
        only(tree, "this", "db", "alias")
        if not tree.db and tree.name.casefold() in self._named:
            return Select(self.query, *self._named[tree.name.casefold()]).subquery(
                tree.alias_or_name
            )
        return self.query.scan(self.query.table(tree), tree.alias_or_name)

    def _join(self, join: Any) -> None:
        only(join, "this", "on", "using", "side", "kind")
        if join.side not in ("", "LEFT") or join.kind not in ("", "INNER", "OUTER"):
            raise UsageError("The joins here are JOIN and LEFT JOIN.")
        right, binding = self._item(join.this)
        if self.names.has_table(binding.alias):
            raise UsageError(f"Two tables are called '{binding.alias}'. Rename one with AS.")
        before, tests = self.names, list(_conjuncts(join.args.get("on")))
        using = [column.name for column in join.args.get("using") or ()]
        tests += [exp.column(name).eq(exp.column(name, binding.alias)) for name in using]
        binding = replace(binding, merged=frozenset(name.casefold() for name in using))
        binding = binding.optional() if join.side else binding
        self.names = replace(before, bindings=(*before.bindings, binding))
        pairs = [self._pair(test, binding) for test in tests]
        linked = self._link([pair for pair in pairs if pair], right)
        scope = replace(self.scope, membership=None)
        others = [
            truth("=", pair[0].node, pair[1].node) if pair else scope.typed(test, "boolean")
            for test, pair in zip(tests, pairs, strict=True)
            if pair != linked
        ]
        check_rows(others)
        test = reduce(lambda a, b: truth("and", a, b), others) if others else None
        joined = Join(self.relation, right, (linked[0].name, linked[1].name), test, bool(join.side))
        if joined.private and not (self.relation if join.side else joined.many).private:
            raise Refused(
                "A public row would then be there, or not, by anyone's rows. Put the table about "
                "people first."
            )
        self.relation = joined

    def _pair(self, test: Any, right: Binding) -> tuple[Key, Key] | None:
        """The keys, if the test is that one on the left equals one of its family on the right."""
        if type(test) is not exp.EQ:
            return None
        one, other = self.names.key(test.this), self.names.key(test.expression)
        if not (one and other and one.family == other.family):
            return None
        if (one in right.keys.values()) == (other in right.keys.values()):
            return None
        return (other, one) if one in right.keys.values() else (one, other)

    def _link(self, pairs: list[tuple[Key, Key]], right: Relation) -> tuple[Key, Key]:
        left = self.relation
        if left.private and right.private:
            pairs = [pair for pair in pairs if pair[0].private]
        if not pairs:
            mixing = "This could mix two people's rows. " if left.private and right.private else ""
            raise Refused(f"{mixing}Join on keys {_ALONG_LINKS}.")
        for pair in pairs:
            if pair[0].name in left.unique or pair[1].name in right.unique:
                return pair
        raise UsageError(
            "Both sides of this join may repeat its key. Group one side by that key first, in a "
            "subquery, or use IN or EXISTS. If it never repeats in one table, the steward can add "
            "a link to that table under the policy's [links]."
        )

    def _membership(self, tree: Any) -> Node:
        """IN and EXISTS."""
        self.query.enter()
        is_in = type(tree) is exp.In
        inner = tree.args["query"].unnest() if is_in else tree.this
        select = Select(self.query, inner.copy(), self._named)
        key = self.names.key(tree.this) if is_in else select.uncorrelate(self.names)
        among, binding = select.subquery("")
        theirs = next(iter(binding.keys.values()), None)
        if not (
            key and theirs and key.family == theirs.family and len(select.tree.expressions) == 1
        ):
            raise Refused(f"IN and EXISTS with a subquery compare two keys {_ALONG_LINKS}.")
        if among.private and not (key.private and self.relation.private):
            raise Refused("This subquery could make one person's rows depend on another's.")
        name = self.query.label("membership()")
        self.query.fields[name] = Field(name, "boolean", categories=(0.0, 1.0))
        self.relation = Marked(self.relation, among, (key.name, theirs.name), name, is_in)
        return Node("column", "boolean", value=name)

    def uncorrelate(self, outer: Names) -> Key | None:
        """Make the subquery of EXISTS select the key that it compares, and give the outer one."""
        tree = self.tree
        if not tree.args.get("where") or any(item.find(exp.AggFunc) for item in tree.expressions):
            return None
        tests = list(_conjuncts(tree.args["where"].this))
        for test in tests:
            sides = [test.this, test.expression] if type(test) is exp.EQ else []
            for own, other in zip(sides, reversed(sides), strict=True):
                if self.names.key(own) and not self.names.key(other) and (key := outer.key(other)):
                    others = [rest for rest in tests if rest is not test]
                    tree.set("where", exp.Where(this=exp.and_(*others)) if others else None)
                    tree.set("expressions", [own.copy()])
                    return key
        return None

    def subquery(self, alias: str) -> tuple[Relation, Binding]:
        tree, scope = self.tree, self.scope
        only(tree, "with_", "expressions", "distinct", "from_", "joins", "where", "group", "having")
        label = self.query.label("subquery()")
        nodes, keys, results = self._results()
        clauses = Clauses(tree, scope, results, {n: k.node for n, k in keys.items()} | nodes)
        where, having = clauses.test("where"), clauses.test("having")
        grouped_keys, grouped = self._grouping(clauses, keys, having)
        check_rows([where, *(grouped or ())])
        parts = [*nodes.values(), *(key.node for key in keys.values()), *filter(None, [having])]
        check_size(sum(node.size for node in parts))
        if any(node.windows for node in parts):
            raise UsageError("A window function stands only in the outermost SELECT.")
        if grouped is not None:
            # A key that is also open as a value is grouped by as both.
            same = [nodes[n] for n, key in keys.items() if n in nodes and key.node in grouped]
            twins = [key.node for n, key in keys.items() if nodes.get(n) in grouped]
            grouped_keys += [key for key in keys.values() if key.node in twins]
            only_key = grouped_keys[0] if len(grouped) == len(set(grouped_keys)) == 1 else None
            grouped = tuple(dict.fromkeys([*grouped, *same, *twins]))
            check_grouped(parts, grouped)
            if self.relation.private and not any(key.private for key in grouped_keys):
                raise Refused(
                    "This subquery would mix people's rows. Group it by the person, or by a key "
                    "that leads to them."
                )
            unique, is_one_each = {only_key and only_key.name}, only_key and only_key.is_person
        else:
            unique, is_one_each = set(self.relation.unique), False
        fields = {n: field_of(f"{label}.{n}", node, self.query.fields) for n, node in nodes.items()}
        renamed = {n: replace(key, name=f"key({label}.{n})") for n, key in keys.items()}
        outputs = {fields[n].name: node for n, node in nodes.items()}
        outputs |= {renamed[n].name: key.node for n, key in keys.items()}
        relation = Subquery(
            self.relation,
            where,
            grouped,
            having,
            outputs,
            rows_per_person=1 if is_one_each else self.relation.rows_per_person,
            unique=frozenset(renamed[n].name for n, key in keys.items() if key.name in unique),
        )
        return relation, self.query.bind(alias or label, fields, renamed)

    def _results(self) -> tuple[dict[str, Node], dict[str, Key], list[Node]]:
        """A subquery's values and keys by name, and a node for each place in its list."""
        nodes, keys, results = {}, {}, []
        for place, item in enumerate(self._without_stars()):
            inner = item.unalias()
            name = (
                item.alias or (inner.name if type(inner) is exp.Column else f"#{place}")
            ).casefold()
            if name in nodes or name in keys:
                raise UsageError(f"Two results are named '{name}'. Rename one with AS.")
            if key := self.names.key(inner):
                keys[name] = key
            if not key or self.names.is_open(inner):
                nodes[name] = alike(self.scope(inner))[0]
            results.append(key.node if key else nodes[name])
        return nodes, keys, results

    def _without_stars(self) -> Iterator[Any]:
        for item in self.tree.expressions:
            if not (type(item) in (exp.Star, exp.Column) and item.is_star):
                yield item
                continue
            only(item if type(item) is exp.Star else item.this)
            for binding in self.names.bindings:
                if item.text("table").casefold() in ("", binding.alias):
                    names = dict.fromkeys([*binding.fields, *binding.keys])
                    yield from (
                        exp.column(n, binding.alias) for n in names if n not in binding.merged
                    )

    def _grouping(
        self, clauses: Clauses, keys: Mapping[str, Key], having: Node | None
    ) -> tuple[list[Key], tuple[Node, ...] | None]:
        """The keys among a subquery's groups, and all that it groups by, if it does."""

        def resolve(item: Any) -> Node:
            return key.node if (key := self.names.key(item)) else clauses.resolved(item)

        has_totals = having or any(node.aggregates for node in clauses.results)
        if distinct := self.tree.args.get("distinct"):
            only(distinct)
            if has_totals or self.tree.args.get("group"):
                raise UsageError("A subquery takes DISTINCT or aggregates, and not both.")
            sets = [tuple(clauses.results)]
        elif has_totals or self.tree.args.get("group"):
            sets = clauses.sets(resolve)
        else:
            return [], None
        if len(sets) > 1 or not (sets[0] or self.relation.private):
            raise UsageError("A subquery with aggregates takes a plain GROUP BY.")
        known = (key for binding in self.names.bindings for key in binding.keys.values())
        return [key for key in known if key.node in sets[0]], sets[0]


def _with(tree: Any, named: Named) -> Named:
    if clause := tree.args.get("with_"):
        only(clause, "expressions")
        for cte in clause.expressions:
            only(cte, "this", "alias", "materialized")
            only(cte.args["alias"], "this")
            named = {**named, cte.alias.casefold(): (cte.this, named)}
    return named


def _conjuncts(tree: Any) -> Iterator[Any]:
    if type(tree) is exp.Paren:
        yield from _conjuncts(tree.this)
    elif type(tree) is exp.And:
        yield from _conjuncts(tree.this)
        yield from _conjuncts(tree.expression)
    elif tree:
        yield tree
