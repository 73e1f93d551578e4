"""Codebooks as users give them: a TOML file, the same as a mapping, or a Frictionless schema."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, get_args

from reticent.core.errors import InputError, ReticentError, UsageError
from reticent.core.options import as_list
from reticent.core.stored import StoredFormat, refuse_unknown_keys
from reticent.io.codebook import Codebook, ColumnType, Entry
from reticent.io.settings import Settings, missing_codes
from reticent.io.spelling.cells import usual_text
from reticent.io.tables import read_rows
from reticent.privacy import frictionless
from reticent.privacy.domains import Bounds, Domain, parse_bounds, parse_categories

CODEBOOK = StoredFormat("codebook", 1, "toml")
ROLES = ("identifier", "free text", "sensitive", "quasi-identifier")
#: The options of ``anonymize`` that a column's ``treatment`` stands for.
TREATMENTS = (
    "sensitive",
    "keep",
    "drop",
    "pseudonymize",
    "shift-dates",
    "relative-dates",
    "redact",
)
RECODINGS = ("top_code", "bottom_code", "bands")

_UNITS = ("person", "household", "sampling_weight")
_SPELLINGS = ("decimal", "dates", "years", "days")
#: A policy's words for types.
_TYPE_WORDS = {"integer": "number", "boolean": "category"}


def open_codebook(given: Any) -> Codebook:
    if given is None or isinstance(given, Codebook):
        return given or Codebook()
    if isinstance(given, Mapping):
        content = frictionless.as_codebook(given) if frictionless.is_schema(given) else given
        return _codebook(content, "The codebook", Path())
    try:
        path = Path(given)
    except TypeError:
        raise UsageError("``codebook`` takes a file, or its content as a mapping.") from None
    if path.suffix.lower() == ".json":
        return _codebook(frictionless.read(path), str(path), path.parent)
    with CODEBOOK.open(path) as content:
        return _codebook(content, str(path), path.parent)


def domain_of(name: str, entry: Entry) -> Domain | None:
    if entry.categories is not None:
        return parse_categories(name, entry.categories)
    return None if entry.bounds is None else parse_bounds(name, entry.bounds)


def domain_entries(domains: Mapping[str, Domain]) -> dict[str, Entry]:
    """What public domains say of how their columns are read."""
    return {
        name: Entry(type=domain.kind)
        if isinstance(domain, Bounds)
        else Entry(categories=domain.values)
        for name, domain in domains.items()
    }


def column_type(given: Any) -> Any:
    word = str(given).strip().lower()
    return _one_of(get_args(ColumnType))(_TYPE_WORDS.get(word, word))


def _codebook(content: Mapping[str, Any], where: str, folder: Path) -> Codebook:
    parts = ("links", "read", "columns")
    refuse_unknown_keys(content, ("format", "version", *_UNITS, *parts), where)
    links, read, columns = (_table(content.get(key, {}), f"{where}: '{key}'") for key in parts)
    try:
        Settings.parse({key: read[key] for key in read if key != "encoding"}, None)
    except UsageError as error:
        raise InputError(f"{where}: {error.message}") from None
    entries = {
        str(name): _entry(str(name), keys, f"{where}: column '{name}'", folder)
        for name, keys in columns.items()
    }
    person, household, weight = (_names(content.get(key), f"{where}: '{key}'") for key in _UNITS)
    return Codebook(entries, person, household, weight, {k: str(links[k]) for k in links}, read)


def _table(value: Any, where: str) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise InputError(f"{where} takes keys and values, under a heading in brackets.")
    return dict(value)


def _names(value: Any, where: str) -> str | None:
    if value is None or value is False:
        return value if value is None else "none"
    if not all(isinstance(name, str) and name.strip() for name in as_list(value) or [0]):
        raise InputError(f"{where} takes a column's name in quotes, or a list of them.")
    return ",".join(as_list(value))


def _entry(name: str, given: Any, where: str, folder: Path) -> Entry:
    readers: dict[str, Callable[[Any], Any]] = {
        "type": column_type,
        "label": _text,
        "role": _one_of(ROLES),
        "treatment": _one_of(TREATMENTS),
        "missing": lambda codes: missing_codes(codes if isinstance(codes, str) else _list(codes)),
        "not_missing": _list,
        "unit": _text,
        **{key: _setting(key) for key in _SPELLINGS},
        **dict.fromkeys(RECODINGS, _number_or_none),
        "labels": lambda labels: {str(k): _text(v) for k, v in _table(labels, "it").items()},
        "bounds": lambda ends: parse_bounds(name, ends) and ends,
        "categories": lambda v: (
            parse_categories(name, v if isinstance(v, str) else _list(v)).values
        ),
        "hierarchy": lambda h: read_rows(folder / h) if isinstance(h, str) else list(map(_list, h)),
    }
    keys, found = _table(given, where), {}
    if any(isinstance(value, Mapping) for key, value in keys.items() if key not in readers):
        raise InputError(f'{where}: a name with a dot needs quotes, as in [columns."a.b"].')
    refuse_unknown_keys(keys, readers, where)
    for key, value in keys.items():
        try:
            found[key] = readers[key](value)
        except (ReticentError, TypeError) as error:
            reason = error.message if isinstance(error, ReticentError) else "Check its form."
            raise InputError(f"{where}, '{key}': {reason}") from None
    if "bounds" in found and "categories" in found:
        raise InputError(f"{where} has both 'bounds' and 'categories'. Keep one.")
    if "bounds" in found:
        found.setdefault("type", parse_bounds(name, found["bounds"]).kind)
    return Entry(**found)


def _one_of(choices: tuple[str, ...]) -> Callable[[Any], str]:
    def choose(value: Any) -> str:
        if (word := str(value).strip().lower()) not in choices:
            raise UsageError(f"Write one of {', '.join(choices)}; not '{value}'.")
        return word

    return choose


def _setting(key: str) -> Callable[[Any], Any]:
    return lambda value: getattr(Settings.parse({key: value}, None), key)


def _number_or_none(value: Any) -> float | str:
    if value != "none" and (type(value) not in (int, float) or not math.isfinite(value)):
        raise UsageError('Write a number, or "none".')
    found: float | str = value
    return found


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise UsageError("Write a text in quotes.")
    return usual_text(value)


def _list(values: Any) -> tuple[str, ...]:
    if any(isinstance(value, Mapping | list | tuple) for value in as_list(values)):
        raise UsageError('Write a list of values, such as ["a", "b"].')
    return tuple(
        str(v).lower() if isinstance(v, bool) else usual_text(str(v)) for v in as_list(values)
    )
