"""A Frictionless Table Schema, or a data resource or package that holds some, as a codebook."""

import json
import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from reticent.core.errors import InputError
from reticent.core.options import as_list
from reticent.io.files import read_text

_TYPES = {
    **dict.fromkeys(["number", "integer", "year"], "number"),
    **dict.fromkeys(["date", "datetime"], "date"),
    "boolean": "category",
    "string": "text",
}
_MARKS = {".": "point", ",": "comma"}


def is_schema(content: Any) -> bool:
    return isinstance(content, Mapping) and bool({"fields", "schema", "resources"} & set(content))


def read(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path} is not valid JSON: {error}. Correct it.") from None
    except RecursionError:
        content = None
    if not is_schema(content):
        raise InputError(f"{path} is no Frictionless Table Schema: JSON with a list of 'fields'.")
    return as_codebook(content)


def as_codebook(content: Mapping[str, Any]) -> dict[str, Any]:
    """In the words of a codebook file. What Reticent has no use for is left out."""
    try:
        resources = content.get("resources") or [content]
        stems = {each.get("name"): _stem(each) for each in resources}
        columns: dict[str, Any] = {}
        links: dict[str, str] = {}
        for resource in resources:
            schema = resource.get("schema", resource)
            own = f"{_stem(resource)}." if len(resources) > 1 else ""
            columns |= {own + each["name"]: _column(each, schema) for each in schema["fields"]}
            for key in schema.get("foreignKeys", ()) if own else ():
                target = stems.get(key["reference"].get("resource")) or _stem(resource)
                pairs = zip(
                    as_list(key["fields"]), as_list(key["reference"]["fields"]), strict=True
                )
                links |= {own + child: f"{target}.{parent}" for child, parent in pairs}
    except (AttributeError, KeyError, TypeError, ValueError):
        raise InputError(
            "The Frictionless schema is damaged, or is in another file than its resource. Pass the "
            "JSON file that lists the 'fields', each with its 'name'."
        ) from None
    return {"columns": columns, "links": links}


def _stem(resource: Mapping[str, Any]) -> str:
    path = resource.get("path")
    return PurePosixPath(path).stem if isinstance(path, str) else resource.get("name", "")


def _column(field: Mapping[str, Any], schema: Mapping[str, Any]) -> dict[str, Any]:
    limits, kind = field.get("constraints", {}), _TYPES.get(field.get("type", ""))
    listed = field.get("categories") or limits.get("enum")
    missing = _values(field.get("missingValues", schema.get("missingValues", [])))
    labelled = (each for each in listed or () if isinstance(each, Mapping) and "label" in each)
    labels = {str(each["value"]): each["label"] for each in labelled}
    has_bounds = not listed and kind in ("number", "date") and {"minimum", "maximum"} <= set(limits)
    keys = {
        "type": "category" if listed else kind,
        "label": field.get("title") or field.get("description"),
        "missing": [code for code in missing if code != ""] or None,
        "decimal": _MARKS.get(field.get("decimalChar", ".")) if kind == "number" else None,
        "dates": _order(field.get("format", "")) if kind == "date" else None,
        "labels": labels or None,
        "bounds": [limits["minimum"], limits["maximum"]] if has_bounds else None,
        "categories": [labels.get(str(v), v) for v in _values(listed)] if listed else None,
    }
    return {key: value for key, value in keys.items() if value is not None}


def _values(listed: Any) -> list[Any]:
    """Version 2 of the standard lets each value come with a label."""
    return [each["value"] if isinstance(each, Mapping) else each for each in listed]


def _order(pattern: str) -> str | None:
    first = re.match(r"(?:fmt:)?%-?([dm])", pattern)
    return {"d": "day-first", "m": "month-first"}[first[1]] if first else None
