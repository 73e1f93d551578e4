"""The tasks behind the table screen. A release is made from the files, as its command makes it."""

import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from reticent.core.errors import ReticentError, UsageError
from reticent.core.mentions import spelled
from reticent.core.progress import progress
from reticent.io.formats.excel import sheet_names
from reticent.io.tables import read_rows
from reticent.privacy.codebook import CODEBOOK
from reticent.release.report.html import to_unstyled
from reticent.release.results import Release, Result
from reticent.tables.commands.anonymize import anonymize
from reticent.tables.commands.explore import sample_rows, trade_off
from reticent.tables.commands.inspect import inspect
from reticent.web import forms
from reticent.web.codebooks import CODEBOOK_FILE, keep_hierarchy, kept_hierarchy, write_codebook
from reticent.web.form_tasks import blaming_fields
from reticent.web.held import Held, held_for
from reticent.web.job import Job
from reticent.web.labels import on_table_screen
from reticent.web.showing import shown_command, shown_data, shown_rows, warnings_of
from reticent.web.store import Message, file_name

#: Where a release took longer than this, the next one is previewed on a sample first.
SLOW_SECONDS, PREVIEW_ROWS = 0.7, 5_000
MOST_HIERARCHY_ROWS = 100_000
#: The commands behind the needs, and the argument in which each takes its data.
_INPUTS = {"anonymize": "tables", "synthesize": "tables", "tabulate": "table"}
#: The options that a table in memory has used up.
_ABOUT_FILES = ("tables", "encoding", "read", "codebook")
_FIGURES = (
    *("method", "k", "rows_in", "rows_out", "mean_cell_loss", "exact_share", "column_loss"),
    *("false_findings", "fresh_sample_false_findings", "linkage", "epsilon", "rows"),
    *("cells", "suppressed", "primary", "share_suppressed", "mean_error", "largest_error"),
)

Values = Mapping[str, Any]


def _prepare(
    job: Job, values: Values, edited: Sequence[str] = (), command: str = "anonymize"
) -> tuple[Held, dict[str, Any]]:
    """The tables, and the command's arguments. ``values`` always has the upload as ``tables``."""
    if command not in _INPUTS:
        raise UsageError("The table screen has no such command.")
    given = {(_INPUTS[command] if name == "tables" else name): values[name] for name in values}
    with blaming_fields(command, {}):
        arguments = forms.arguments_for(command, given, job)
    held = held_for(values["tables"], {"tables": forms.inputs_of(command, arguments), **arguments})
    if held.linked:
        arguments |= {"tables": held.files, "person": held.person}
    for folder in edited:
        job.link_upload(folder, "hierarchies", as_folder=True)
        arguments["hierarchies"] = "hierarchies"
    return held, arguments


def _in_memory(arguments: Values) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if name not in _ABOUT_FILES}


def open_table(job: Job, values: Values) -> Iterator[Message]:
    """A workbook's sheets come first, so that the page can offer them if reading fails."""
    first, *others = job.names_in(values.get("tables"))
    if not others and len(sheets := sheet_names(job.store.folder(values["tables"]) / first)) > 1:
        yield {"sheets": sheets}
    held = _prepare(job, values)[0]
    tables = [
        {
            "name": stem,
            **{name: held.facts[stem][name] for name in ("rows", "people")},
            "key": held.key_of(stem),
            "notes": spelled(list(table.notes), on_table_screen),
            "sample": shown_rows(table, stem if held.linked else ""),
        }
        for stem, table in held.tables.items()
    ]
    yield {
        "tables": tables,
        "columns": spelled(held.columns(), on_table_screen),
        "layout": held.layout(),
        "person": held.person,
        "links": held.inspection.codebook.links,
    }


def make_release(
    job: Job, command: str, values: Values, edited: list[str], decided: Values, output: str
) -> Iterator[Message]:
    held, arguments = _prepare(job, values, edited, command)
    extras = [write_codebook(job, held, decided)]
    if "codebook" in arguments:
        # The command names that download, so the release is made with it too.
        with CODEBOOK.open(job.subfolder("codebook") / CODEBOOK_FILE) as content:
            arguments["codebook"] = content
    if edited:
        shutil.copytree("hierarchies", job.subfolder("hierarchies") / "hierarchies")
        extras.append(job.download("hierarchies"))
    with blaming_fields(command, arguments):
        answer: Message = {
            "command": shown_command(command, arguments, output := file_name(output))
        }
        if command == "anonymize" and (held.stack or not held.linked):
            answer["before"] = held.risk(arguments.get("quasi", []), arguments.get("person"))
            if (
                not held.linked
                and held.seconds > SLOW_SECONDS
                and len(held.table) > 2 * PREVIEW_ROWS
            ):
                # What a sample cannot meet, the whole table still may.
                with suppress(ReticentError):
                    sample = sample_rows(held.table, PREVIEW_ROWS)
                    preview = anonymize(sample, **_in_memory(arguments))
                    yield {**answer, **_outcome(preview), "sampled": PREVIEW_ROWS}
        started = time.monotonic()
        release = forms.call(command, arguments)
        downloads = job.save(release, output) + extras
    held.seconds = time.monotonic() - started
    yield {
        **answer,
        **_outcome(release),
        "guarantee": asdict(spelled(release.manifest.guarantee, on_table_screen)),
        "downloads": downloads,
    }


def try_release(job: Job, command: str, values: Values, edited: list[str]) -> Iterator[Message]:
    """The figures of a need that is not chosen. Nothing is saved."""
    release = forms.call(command, _prepare(job, values, edited, command)[1])
    figures = _figures(release)
    # Only an audit sets synthetic rows beside the real ones.
    yield {"facts": figures if command == "anonymize" else _figures(release.audit()) | figures}


def audit_release(job: Job, values: Values) -> Iterator[Message]:
    """The audit reads the saved file, as its recipient would."""
    progress("Auditing the release")
    audited = forms.call("audit", forms.arguments_for("audit", values, job))
    audited.findings = audited.findings.spelled(on_table_screen)
    yield {
        "facts": _figures(audited),
        "verdict": asdict(audited.findings.verdict),
        "summary": to_unstyled(audited.findings),
        "downloads": job.save_reports(audited),
    }


def _figures(result: Result) -> Message:
    facts = result.findings.facts
    return {name: facts[name] for name in _FIGURES if name in facts}


def _outcome(release: Release) -> Message:
    findings = release.findings.spelled(on_table_screen)
    return {
        "facts": _figures(release),
        "verdict": {**asdict(findings.verdict), "counted": findings.counted},
        "warnings": warnings_of(findings),
        "summary": to_unstyled(findings),
        **shown_data(release),
    }


def save_codebook(job: Job, values: Values, decided: Values) -> Iterator[Message]:
    yield write_codebook(job, _prepare(job, values)[0], decided)


def compare_settings(job: Job, values: Values, edited: list[str]) -> Iterator[Message]:
    held, arguments = _prepare(job, values, edited)
    compared = trade_off(held.table, **_in_memory(arguments))
    yield {**compared.facts, "about": compared.findings.verdict.text}


def show_hierarchy(
    job: Job, values: Values, column: str, edited: str | None = None, upload: str | None = None
) -> Iterator[Message]:
    """The automatic hierarchy, unless an edited or an uploaded one is named."""
    rows: Sequence[Sequence[str]]
    if upload:
        rows = read_rows(Path(job.link_upload(upload, "upload")[0]))
    elif edited:
        rows = kept_hierarchy(job, edited)
    else:
        held, arguments = _prepare(job, values)
        stem, own = held.places[column]
        person = held.key_of(stem) if held.linked else arguments.get("person")
        rows = inspect(held.tables[stem], quasi=[], person=person).hierarchy(own)
    yield {"rows": rows[:MOST_HIERARCHY_ROWS], "count": len(rows)}


def edit_hierarchy(
    job: Job, values: Values, column: str, rows: list[list[str]]
) -> Iterator[Message]:
    held = _prepare(job, values)[0]
    stem, own = held.places[column]
    inspect(held.tables[stem], quasi=[]).check_hierarchy(own, rows)
    yield {"edited": keep_hierarchy(job, column, rows)}
