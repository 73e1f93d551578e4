"""The tasks behind the table screen. A worker keeps the last table that it read."""

import json
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from reticent.core.errors import InputError, ReticentError
from reticent.core.findings import Note
from reticent.core.mentions import spelled
from reticent.core.progress import progress
from reticent.io.formats.excel import sheet_names
from reticent.io.table import Table
from reticent.io.tables import read_rows, read_table
from reticent.release.command_line import command_line
from reticent.release.describing import Description
from reticent.release.results import Release
from reticent.tables.commands.anonymize import anonymize
from reticent.tables.commands.explore import read_hierarchy, sample_rows, trade_off, write_hierarchy
from reticent.tables.commands.inspect import inspect
from reticent.web.form_tasks import blaming_fields, shown_rows
from reticent.web.forms import arguments_for
from reticent.web.job import Job
from reticent.web.labels import on_table_screen
from reticent.web.store import Message, file_name

#: Where a release took longer than this, the next one is previewed on a sample first.
SLOW_SECONDS, PREVIEW_ROWS = 0.7, 5_000
MOST_HIERARCHY_ROWS = 100_000
#: A guess at the pace, for the first release.
_ROWS_A_SECOND = 100_000
_FIGURES = ("method", "k", "rows_in", "rows_out", "mean_cell_loss", "exact_share", "column_loss")

Values = Mapping[str, Any]


@dataclass
class _Held:
    table: Table
    seconds: float
    _risks: dict[tuple[Any, ...], Message] = field(default_factory=dict)

    def risk(self, quasi: Sequence[str], person: str | None) -> Message:
        if (key := (person, *quasi)) not in self._risks:
            facts = inspect(self.table, quasi=quasi, person=person).facts
            self._risks[key] = {name: facts[name] for name in ("k", "unique_share", "people")}
        return self._risks[key]


@lru_cache(maxsize=1)
def _read(upload: str, name: str, reading: str) -> _Held:
    """``reading`` holds the options as JSON, which can be a cache's key."""
    progress("Reading")
    options = json.loads(reading)
    Description(options, ["type", "missing"])
    table = read_table(name, options["encoding"], options["read"])
    return _Held(table, len(table) / _ROWS_A_SECOND)


def _prepare(job: Job, values: Values) -> tuple[_Held, dict[str, Any], dict[str, Any]]:
    """The table, ``anonymize``'s arguments, and those of them that are not about reading it."""
    with blaming_fields("anonymize", {}):
        arguments = arguments_for("anonymize", values, job)
    options = dict(arguments)
    name, *others = options.pop("tables")
    if others:
        raise InputError("Choose one table. For linked ones, use anonymize under More methods.")
    reading = {
        option: options.pop(option, None) for option in ("encoding", "read", "type", "missing")
    }
    return _read(values["tables"], name, json.dumps(reading)), arguments, options


def open_table(job: Job, values: Values) -> Iterator[Message]:
    """A workbook's sheets come first, so that the page can offer them if reading fails."""
    upload = job.store.folder(values.get("tables"))
    if len(sheets := sheet_names(upload / job.names_in(values["tables"])[0])) > 1:
        yield {"sheets": sheets}
    table = _prepare(job, values)[0].table
    progress("Suggesting roles")
    found = {**inspect(table).findings.facts, "notes": list(table.notes)}
    yield {**spelled(found, on_table_screen), "sample": shown_rows(table)}


def make_release(job: Job, values: Values, edited: list[str], output: str) -> Iterator[Message]:
    held, arguments, options = _prepare(job, values)
    extras = []
    if edited:
        options["hierarchies"] = arguments["hierarchies"] = _gather(job, edited)
        shutil.copytree("hierarchies", job.subfolder("hierarchies") / "hierarchies")
        extras.append(job.download("hierarchies"))
    with blaming_fields("anonymize", arguments):
        answer = {
            "before": held.risk(options.get("quasi", []), options.get("person")),
            "command": command_line("anonymize", arguments, output := file_name(output)),
        }
        if held.seconds > SLOW_SECONDS and len(held.table) > 2 * PREVIEW_ROWS:
            # What a sample cannot meet, the whole table still may.
            with suppress(ReticentError):
                preview = anonymize(sample_rows(held.table, PREVIEW_ROWS), **options)
                yield {**answer, **_outcome(preview), "sampled": PREVIEW_ROWS}
        started = time.monotonic()
        release = anonymize(held.table, **options)
        downloads = job.save(release, output) + extras
    held.seconds = time.monotonic() - started
    yield {
        **answer,
        **_outcome(release),
        "guarantee": asdict(spelled(release.manifest.guarantee, on_table_screen)),
        "downloads": downloads,
    }


def _outcome(release: Release) -> Message:
    findings = release.findings.spelled(on_table_screen)
    notes = [block for part in findings.sections for block in part.blocks if type(block) is Note]
    return {
        "facts": {name: release.facts[name] for name in _FIGURES},
        "verdict": {**asdict(findings.verdict), "counted": findings.counted},
        "warnings": [note.text for note in notes if note.tone in ("warning", "bad")],
        "sample": shown_rows(release.data),
    }


def _gather(job: Job, edited: list[str]) -> str:
    for folder in edited:
        job.link_upload(folder, "hierarchies", as_folder=True)
    return "hierarchies"


def compare_settings(job: Job, values: Values, edited: list[str]) -> Iterator[Message]:
    held, _, options = _prepare(job, values)
    compared = trade_off(
        held.table, hierarchies=_gather(job, edited) if edited else None, **options
    )
    yield {**compared.facts, "about": compared.findings.verdict.text}


def show_hierarchy(
    job: Job, values: Values, column: str, edited: str | None = None, upload: str | None = None
) -> Iterator[Message]:
    """The automatic hierarchy, unless an edited or an uploaded one is named."""
    rows: Sequence[Sequence[str]]
    if upload:
        rows = read_rows(Path(job.link_upload(upload, "upload")[0]))
    elif edited:
        rows = read_hierarchy(_gather(job, [edited]), column)
    else:
        held, _, options = _prepare(job, values)
        rows = inspect(held.table, quasi=[], person=options.get("person")).hierarchy(column)
    yield {"rows": rows[:MOST_HIERARCHY_ROWS], "count": len(rows)}


def edit_hierarchy(
    job: Job, values: Values, column: str, rows: list[list[str]]
) -> Iterator[Message]:
    inspect(_prepare(job, values)[0].table, quasi=[]).check_hierarchy(column, rows)
    write_hierarchy(job.store.root / job.folder / "edited", column, rows)
    yield {"edited": f"{job.folder}.edited"}
