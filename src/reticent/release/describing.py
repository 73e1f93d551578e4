"""The options that say what a table's columns are, which every command that reads one takes.

They are merged into one codebook, which travels inside the command's ``read`` option.
"""

import inspect
from collections.abc import Mapping, MutableMapping
from dataclasses import replace
from os import PathLike
from typing import Annotated, Any

from reticent.core.errors import UsageError, suggest
from reticent.core.findings import Findings, Note, Section
from reticent.core.options import Option, Settings, as_list, split_names, split_settings
from reticent.io.codebook import Codebook, Entry
from reticent.io.settings import as_mapping, codebook_of, missing_codes
from reticent.privacy.codebook import TREATMENTS, column_type, open_codebook

CodebookFile = Annotated[
    str | PathLike[str] | Mapping[str, Any] | None,
    Option(
        "What each column is: a file that inspect drafts, or a Frictionless Table Schema.",
        takes="file",
        metavar="FILE",
        reads=True,
    ),
]
ColumnTypes = Annotated[
    Settings | None,
    Option(
        "A column's type: number, category, date or text.",
        metavar="COL=TYPE",
        takes="words",
        repeat=True,
    ),
]
MissingCodes = Annotated[
    Settings | None,
    Option(
        "A column's codes for no value, such as -9,99 or 97:99; or none.",
        metavar="COL=A,B",
        takes="words",
        repeat=True,
    ),
]


Person = Annotated[
    str | None, Option("The column that tells whose a row is, or none.", takes="column")
]
Household = Annotated[
    str | None, Option("The column that tells a row's household.", takes="column")
]
Weight = Annotated[str | None, Option("The column of each row's sampling weight.", takes="column")]

#: A command that uses one of these declares it itself.
_UNITS = {"person": Person, "household": Household, "sampling_weight": Weight}
_OPTIONS = {"codebook": CodebookFile, "type": ColumnTypes, "missing": MissingCodes, **_UNITS}


def added_options(signature: inspect.Signature) -> list[str]:
    """A command that declares ``codebook`` itself sees to the rest too."""
    own = signature.parameters
    return [
        name for name in _OPTIONS if name not in own and "read" in own and "codebook" not in own
    ]


def with_added_options(signature: inspect.Signature) -> inspect.Signature:
    added = [
        inspect.Parameter(
            name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=_OPTIONS[name]
        )
        for name in added_options(signature)
    ]
    in_order = sorted([*signature.parameters.values(), *added], key=lambda each: each.kind)
    return signature.replace(parameters=in_order)


class Description:
    """One call's codebook. ``arguments`` become those that the command's own function takes."""

    def __init__(self, arguments: MutableMapping[str, Any], added: list[str]) -> None:
        given = {name: arguments.pop(name) for name in added}
        stored = open_codebook(given.get("codebook"))
        flagged = _flagged(given.get("type"), given.get("missing"))
        units = {name: arguments.get(name, given.get(name)) for name in _UNITS}
        units = {name: getattr(stored, name) if v is None else v for name, v in units.items()}
        #: The columns that options name, with the option, and those that the file alone does.
        self._flagged = dict.fromkeys(flagged, "``missing`` or ``type``")
        self._stored = list(stored.columns)
        self._unused = [name for name in ("household", "sampling_weight") if given.get(name)]
        for name in _UNITS.keys() & given.keys():
            self._flagged |= dict.fromkeys(_columns(given[name]), f"``{name}``")
        options = {name: value for name, value in given.items() if value is not None}
        options = options and {
            "encoding": arguments.get("encoding"),
            "read": arguments["read"],
            **options,
        }
        self.codebook = replace(
            stored, options=options, matched=set(), seen=set(), **units
        ).with_entries(flagged)
        if added:
            self._fill(arguments, bool(options))

    def _fill(self, arguments: MutableMapping[str, Any], is_described: bool) -> None:
        """Options are short forms of the codebook's entries, and go before them."""
        codebook = self.codebook
        arguments.update({name: getattr(codebook, name) for name in _UNITS if name in arguments})
        if "link" in arguments and not arguments["link"]:
            arguments["link"] = [f"{key}={to}" for key, to in codebook.links.items()] or None
        keys = [*_columns(codebook.person), *_columns(codebook.household)]
        keys += [*codebook.links, *codebook.links.values()]
        if "quasi" in arguments and "pseudonymize" in arguments:
            _fill_treatments(arguments, codebook)
            keys += [*as_list(arguments["pseudonymize"]), *split_names(arguments["pseudonymize"])]
        elif not is_described:
            keys = []
        if not (is_described or keys):
            return
        if not is_described:
            # Another command may have handed its own on.
            codebook = codebook_of(arguments["read"])
        self.codebook = codebook.with_keys(keys).with_entries(dict.fromkeys(self._flagged, Entry()))
        read = dict(codebook.read) if is_described else {}
        encoding = read.pop("encoding", None)
        if "encoding" in arguments:
            arguments["encoding"] = arguments["encoding"] or encoding
        arguments["read"] = read | as_mapping(arguments["read"]) | {"codebook": self.codebook}

    def refuse_unknown_columns(self) -> None:
        """Once the tables are read. To ignore a mistyped name would misread its column."""
        for name, mention in self._flagged.items():
            if not self.codebook.seen:
                raise UsageError(f"{mention} describes a table's columns, and none was read.")
            if not self._is_matched(name):
                hint = suggest(name, self.codebook.seen)
                raise UsageError(f"{mention}: there is no column '{name}'.{hint}")

    def _is_matched(self, name: str) -> bool:
        return name.casefold() in map(str.casefold, self.codebook.matched)

    def noted(self, findings: Findings) -> Findings:
        notes = [f"``{name}`` changes nothing in this command." for name in self._unused]
        if absent := [name for name in self._stored if not self._is_matched(name)]:
            notes.append(f"The codebook has columns that the data lacks: {', '.join(absent)}.")
        if not notes:
            return findings
        section = Section("Codebook", [Note(note, "warning") for note in notes])
        return replace(findings, sections=[*findings.sections, section])


def _columns(unit: str | None) -> list[str]:
    return [] if str(unit).lower() == "none" else split_names(unit)


def _flagged(types: Any, missing: Any) -> dict[str, Entry]:
    entries = {}
    for name, word in split_settings(types, "``type``").items():
        try:
            entries[name] = Entry(type=column_type(word))
        except UsageError as error:
            raise UsageError(f"``type {name}=``: {error.message}") from None
    for name, codes in split_settings(missing, "``missing``").items():
        entries[name] = replace(entries.get(name, Entry()), missing=missing_codes(codes))
    return entries


def _fill_treatments(arguments: MutableMapping[str, Any], codebook: Codebook) -> None:
    options = [option for word in TREATMENTS if (option := word.replace("-", "_")) in arguments]
    known = codebook.columns
    named = {
        name.casefold()
        for option in ("quasi", *options)
        for name in split_names(arguments[option], known)
    }
    for name, entry in known.items():
        option = (entry.treatment or "").replace("-", "_")
        if option in options and name.casefold() not in named:
            arguments[option] = [*split_names(arguments[option], known), name]
