"""``audit`` for tabulations: one or several, from ``tabulate`` or from any other tool."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from reticent.core.errors import InputError, UsageError
from reticent.core.findings import Findings
from reticent.core.options import Names, split_names
from reticent.io.table import Table
from reticent.io.tables import read_table
from reticent.release.subject import AuditRequest, Subject, open_intact
from reticent.tabulation import options
from reticent.tabulation.assessment import audit_tables
from reticent.tabulation.claim import Claim
from reticent.tabulation.io.hierarchies import Hierarchy, open_hierarchies
from reticent.tabulation.io.published import Published
from reticent.tabulation.io.records import Counting, Records, read_records
from reticent.tabulation.release import open_foreign, open_ours

_RULES = "sum", "counts", "largest", "min_count", "p", "dominance", "protection", "sensitive"


def audit_release(subject: Subject, request: AuditRequest) -> Findings:
    """Where some table has a manifest, the first such gives the rules for all."""
    subjects = list(map(open_intact, subject.data)) if isinstance(subject.data, list) else [subject]
    subjects += map(open_intact, request.others)
    ours = [open_ours(each) for each in subjects if each.manifest]
    foreign = [each.data for each in subjects if not each.manifest]
    allowed = ["original", "others", "hierarchies"] if subjects[1:] or foreign else ["original"]
    request.allow(
        *allowed, "memory", "spark", *([] if ours else [*_RULES, "person"]), on="a tabulation"
    )
    original = None
    if request.original is not None:
        original = request.open(request.original)
    known = original.names if original else []
    columns = known or [name for source in foreign for name in read_table(source).names]
    columns = columns or [name for claim, _ in ours for name in claim.variables]
    trees = open_hierarchies(request.hierarchies, columns)

    counting = ours[0][0].counting if ours else _asked_counting(request, original)
    opened = [tables for _, tables in ours]
    opened += [open_foreign(source, counting, trees, known) for source in foreign]
    _check_comparable([claim for claim, _ in ours], len(opened))
    figures = [[table for part in parts for table in part] for parts in zip(*opened, strict=True)]
    shapes = [table.shape for table in figures[0]]
    variables = list(dict.fromkeys(name for shape in shapes for name in shape.columns))
    claim = ours[0][0] if ours else None
    rows = None
    if original is not None:
        rows = _rows(original, variables, counting, claim, request.person, trees)
    if claim is None:
        claim = _asked_claim(request, counting, variables, rows)
    elif len(opened) > 1:
        claim = _together([each for each, _ in ours], variables, foreign=bool(foreign))
    claim = replace(claim, shapes=shapes, variables=variables)
    if rows is None:
        return audit_tables(claim, figures, None)
    findings = audit_tables(claim, figures, _records(rows, claim, figures, trees))
    return replace(findings, counted=rows.counted)


def _check_comparable(claims: Sequence[Claim], count: int) -> None:
    if count > 1 and claims:
        methods = {claim.method for claim in claims}
        exact = methods == {"suppress"} or (methods == {"cell-key"} and len(claims) == count)
        if not (exact and all(c.counting.same_figures(claims[0].counting) for c in claims)):
            raise InputError(
                "Tables are audited together only if they hold the same sums or counts, and all "
                "hide cells or all use cell keys. Audit these one at a time."
            )


def _together(claims: Sequence[Claim], variables: Sequence[str], *, foreign: bool) -> Claim:
    first = claims[0]
    pooled = {n for claim in claims for n in claim.variables if n not in claim.rules.public}
    public = {name for claim in claims for name in claim.rules.public}
    rules = replace(
        first.rules,
        sensitive=[name for claim in claims for name in claim.rules.sensitive],
        zeros_hidden=any(claim.rules.zeros_hidden for claim in claims),
        public=[name for name in variables if foreign or name in public or name not in pooled],
    )
    return replace(first, rules=rules, rounded=foreign or any(claim.rounded for claim in claims))


def _asked_counting(request: AuditRequest, original: Table | None) -> Counting:
    if original is None:
        return Counting(split_names(request.sum), counts=request.counts)
    return options.counting_of(original, request.sum, None, request.counts, request.largest)


def _asked_claim(
    request: AuditRequest, counting: Counting, variables: Sequence[str], rows: options.Rows | None
) -> Claim:
    """Another tool's tables are held to the rules that ``tabulate`` would keep."""
    person = rows.person if rows else []
    kind, least = counting.kind(repeated=bool(person)), request.min_count or options.MIN_COUNT
    rules = options.rules_of(kind, least, request.p, request.dominance, request.protection, [])
    if rows:
        options.check_largest(counting, rules, [])
    guarded = list(variables)
    if request.sensitive is not None:
        named = Table.from_rows(variables, [])
        none = options.says_none(named, request.sensitive)
        guarded = [] if none else named.find(request.sensitive, "``sensitive``")
    rules = replace(rules, sensitive=guarded, public=variables)
    rounded = kind == "sum"
    return Claim("suppress", [], variables, counting, rules, person=person, rounded=rounded)


def _rows(
    original: Table,
    variables: Sequence[str],
    counting: Counting,
    claim: Claim | None,
    person: Names | None,
    trees: Mapping[str, Hierarchy],
) -> options.Rows:
    names = original.find(variables, "``original``")
    original.find(counting.columns, "``original``")
    if claim is not None:
        # A counted table's subtotals are known by the release's own hierarchy.
        axes = (axis for shape in claim.shapes for axis in shape.axes if len(axis.columns) == 1)
        own = {a.columns[0]: {t[-1]: t for t in a.trails[:-1]} for a in axes if a.height > 1}
        trees = {**own, **trees}
        if claim.person and not claim.person_named:
            # What a blank id means was decided along with the column, so both are found again.
            with suppress(UsageError):
                rows = options.choose_rows(original, names, counting, None, trees, [])
                if list(rows.person) == original.find(claim.person, "``original``"):
                    return rows
        person = claim.person or "none"
    return options.choose_rows(original, names, counting, person, trees, [])


def _records(
    rows: options.Rows,
    claim: Claim,
    figures: Sequence[Sequence[Published]],
    trees: Mapping[str, Hierarchy],
) -> Records:
    variables = rows.table.find(claim.variables, "``original``")
    rows = options.gathered(rows, variables, claim.counting, claim.rules)
    # The first edition counted the rows with a blank id as one person.
    holders = replace(rows.holders, unnamed=None) if claim.rules.edition == 1 else rows.holders
    records = read_records(rows.table, claim.shapes, claim.counting, holders, trees, [])
    if claim.method == "round" and records.measures[0].decimals != figures[0][0].decimals:
        raise InputError("``original`` is not what this table was made from: its amounts differ.")
    return records
