"""Work out how to read a table that may have no manifest: its roles, its people and its labels."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from reticent.core.errors import InputError, UsageError
from reticent.core.options import Names
from reticent.io.spelling.codes import ask_about_codes
from reticent.io.table import Column, Table, group_codes
from reticent.privacy.cells import ANY
from reticent.privacy.labels import read_label
from reticent.privacy.people import person_columns
from reticent.privacy.roles import Suggestion, suggest_role, suggest_roles
from reticent.tables.audit.case import Case
from reticent.tables.verify import Terms

_NAMING = ("identifier", "free text")


def with_roles(
    case: Case,
    terms: Terms | None,
    quasi: Names | None,
    sensitive: Names | None,
    person: str | None,
    design: Sequence[str] = (),
) -> Case:
    """Roles come from the options, else from the manifest's terms, else from the columns.

    ``design`` holds a survey's household and weight, which get no role.
    """
    release = case.release
    quasi, sensitive = release.find(quasi, "``quasi``"), release.find(sensitive, "``sensitive``")
    if both := [name for name in quasi if name in sensitive]:
        raise UsageError(f"'{both[0]}' cannot be in both ``quasi`` and ``sensitive``. Choose one.")
    for name in () if terms else sensitive:
        ask_about_codes(release[name])
    either = [*release.columns, *(case.original.columns if case.original else ())]
    told = person_columns(Table(either), person)
    roles = {} if terms else _suggest_roles(release, [*quasi, *sensitive, *design], case.original)
    usual = [[n for n in roles if roles[n].role == r] for r in ("quasi-identifier", "sensitive")]
    if terms:
        _require_terms(release, terms)
        usual = [list(terms.quasi), list(terms.sensitive)]
    case = replace(
        case,
        quasi=quasi or [name for name in usual[0] if name not in [*sensitive, *(told or ())]],
        sensitive=sensitive or [name for name in usual[1] if name not in [*quasi, *(told or ())]],
        sensitive_guessed=not (sensitive or terms),
        identifiers={
            n: r.reason for n, r in roles.items() if r.role in _NAMING and n not in (told or ())
        },
        models=terms.models if terms else (),
    )
    _require_quasi(case, terms)
    case = _with_people(case, terms, roles, told)
    return case if terms else case.without_suppressed()


def naming_columns(table: Table) -> dict[str, str]:
    """The columns that look like identifiers or free text, each with the reason."""
    roles = {column.name: suggest_role(column) for column in table.columns}
    return {name: role.reason for name, role in roles.items() if role.role in _NAMING}


def _require_terms(release: Table, terms: Terms) -> None:
    named = [*terms.quasi, *terms.sensitive, terms.person]
    named += [model.protected for model in terms.models]
    if absent := [name for name in named if name and name not in release.names]:
        raise InputError(f"The table lacks the column '{absent[0]}' of its manifest. Get it again.")


def _require_quasi(case: Case, terms: Terms | None) -> None:
    if not (case.quasi or terms):
        raise UsageError("No column looks like a quasi-identifier. Name some with ``quasi``.")
    if case.original and (absent := [n for n in case.quasi if n not in case.original.names]):
        raise InputError(
            f"``original`` has no column '{absent[0]}'. Check that it is the right file."
        )
    if case.outside and not case.shared(case.outside, case.quasi):
        raise UsageError(
            "``outside`` shares no quasi-identifier with the table. Rename its columns."
        )


def _with_people(
    case: Case, terms: Terms | None, roles: Mapping[str, Suggestion], told: list[str] | None
) -> Case:
    release, original = case.release, case.original
    keys = [terms.person] if terms and terms.person else told or []
    keys = keys if set(keys) <= set(release.names) else []
    people, before = None, None
    if keys or told != []:
        people = case.find_people(release, roles, keys or None)
    if original and told and set(told) <= set(original.names):
        before = case.find_people(original, {}, told)
    elif original and told != [] and not (terms and terms.rows_are_people):
        before = case.find_people(original, _suggest_roles(original, case.quasi, None))
    repeats = before is not None or (terms is not None and not terms.rows_are_people)
    overstate = repeats and people is None and not keys
    return replace(case, people=people, original_people=before, rows_overstate=overstate)


def _suggest_roles(
    table: Table, skipped: Sequence[str], raw: Table | None
) -> dict[str, Suggestion]:
    """Each column's role. Generalized cells make a quasi-identifier, however long they are."""
    roles, suggested = {}, suggest_roles(table)
    for column in table.columns:
        if column.name not in skipped:
            role = suggested[column.name]
            if role.role in _NAMING and _generalized(column):
                role = Suggestion("quasi-identifier", "its cells are generalized", "category")
            elif raw and column.name in raw.names and role.role == "quasi-identifier":
                before = suggest_role(raw[column.name])
                role = before if before.role == "sensitive" else role
            roles[column.name] = role
    return roles


def _generalized(column: Column) -> bool:
    texts = column.cells(slice(200)).to_pylist()
    return column.kind == "text" and (
        sum(read_label(text).kind != "value" for text in texts) > len(texts) / 2
    )


def named_like(raw: Table, release: Table) -> Table:
    """An original or outside table, with column names in the release's spelling."""

    def loosely(name: str) -> str:
        return "".join(filter(str.isalnum, name.casefold()))

    free = {loosely(name): name for name in release.names if name not in raw.names}
    return raw.renamed([n if n in release.names else free.pop(loosely(n), n) for n in raw.names])


def listed_labels(listings: Mapping[str, Sequence[Sequence[str]]]) -> dict[str, dict[str, Any]]:
    """The meanings of the labels in hierarchies. A label on two levels means both nodes."""
    labels: dict[str, dict[str, Any]] = {}
    for name, rows in listings.items():
        members: dict[str, dict[str, None]] = {}
        for leaf, *above in rows:
            for label in [leaf, *above]:
                members.setdefault(label.strip(), {})[leaf.strip()] = None
        labels[name] = {
            label: {"values": list(values)}
            for label, values in members.items()
            if label != ANY and list(values) != [label]
        }
    return labels


def with_blanks_as_any(case: Case) -> Case:
    """Where a column has more blanks than the original, a tool has written them for ``*``."""
    assert case.original is not None
    labels = dict(case.labels)
    for name in case.quasi:
        cells, raw = case.release[name], case.original[name]
        if cells.counts[cells.missing].sum() > raw.counts[raw.missing].sum():
            blanks = {cells.values[n]: {"prefix": ""} for n in np.flatnonzero(cells.missing)}
            labels[name] = {**blanks, **labels.get(name, {})}
    return replace(case, labels=labels)


def with_inferred_labels(case: Case, in_order: bool) -> tuple[Case, list[str]]:
    """Give a meaning to labels that fit no original value. Also returns the columns guessed at.

    Where the rows kept their order, each label means the values that it replaced. Otherwise it
    may mean any value.
    """
    assert case.original is not None
    labels, guessed = dict(case.labels), []
    for name in case.quasi:
        cells, raw, cover = case.release[name], case.original[name], case.cover(name, case.original)
        if cells.kind != "text" and raw.kind != "text":
            continue
        meanings: dict[int, list[str]] = {}
        if in_order:
            codes = raw.codes if case.places is None else raw.codes[case.places]
            _, pairs = group_codes([cells.codes, codes], len(codes))
            cell, value = cells.codes[pairs], codes[pairs]
            misread = np.isin(cell, cell[~cover.holds(cell, value)])
            for code, behind in zip(cell[misread].tolist(), value[misread].tolist(), strict=True):
                meanings.setdefault(code, []).append(raw.values[behind])
        elif meanings := dict.fromkeys(np.flatnonzero(cover.width == 0).tolist(), raw.values):
            guessed.append(name)
        found = {cells.values[code]: {"values": values} for code, values in meanings.items()}
        labels[name] = {**labels.get(name, {}), **found}
    return replace(case, labels=labels), guessed
