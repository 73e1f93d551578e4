"""The tasks behind the forms."""

import inspect
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from reticent.core.errors import ReticentError
from reticent.core.keys import fingerprint
from reticent.core.progress import progress
from reticent.io.tables import read_table
from reticent.release.report.html import to_unstyled
from reticent.release.results import Product, Release, Result
from reticent.tables.commands.explore import first_rows
from reticent.text.io.formats import FORMATS
from reticent.web import forms
from reticent.web.job import Job
from reticent.web.labels import as_label
from reticent.web.showing import saved_name, shown_command, shown_data
from reticent.web.store import Message, file_name

#: A larger file is not read just to offer its columns' names.
_MOST_BYTES_FOR_NAMES = 200 << 20
_SELDOM_TABLES = (".txt", ".md", ".dat", ".mbox", *(end for each in FORMATS for end in each.reads))
MOST_PATTERNS = 1000


def list_commands(_: Job) -> Iterator[Message]:
    yield {"groups": forms.catalog()}


def show_form(_: Job, command: str) -> Iterator[Message]:
    yield forms.describe(command)


def list_columns(job: Job, upload: str) -> Iterator[Message]:
    """Nothing where the upload is not one plain table: the names are then typed."""
    path, *others = map(Path, job.link_upload(upload, "table"))
    with suppress(ReticentError):
        plain = not others and path.suffix.lower() not in _SELDOM_TABLES
        if plain and path.stat().st_size <= _MOST_BYTES_FOR_NAMES:
            yield {"columns": read_table(path).names}


def describe_key(job: Job, upload: str) -> Iterator[Message]:
    yield {"fingerprint": fingerprint(job.link_upload(upload, "key")[0])}


def list_patterns(job: Job, values: Mapping[str, Any]) -> Iterator[Message]:
    """The strongest itemsets or rules of some baskets, as lines of a file of secrets."""
    command = "baskets mine"
    known = forms.offered(forms.function_of(command))
    with blaming_fields(command, {}):
        given = {name: value for name, value in values.items() if name in known}
        table = forms.call(command, forms.arguments_for(command, given, job)).data
    sides = [name for name in table.names if table[name].kind == "text"]
    rows = first_rows(table.select([*sides, "count"]), MOST_PATTERNS)
    yield {"patterns": [(" -> ".join(row[:-1]), row[-1]) for row in rows], "count": len(table)}


def run_command(
    job: Job, command: str, values: Mapping[str, Any], output: str = "", new_key: bool = False
) -> Iterator[Message]:
    """The summary and its downloads, and then the report, which for a release is an audit."""
    arguments: dict[str, Any] = {}
    with blaming_fields(command, arguments):
        arguments |= forms.arguments_for(command, values, job)
    if output:
        with _blaming_output():
            returned = inspect.signature(forms.function_of(command), eval_str=True)
            returned.return_annotation.check_output(Path(output := file_name(output)), arguments)
    # A secret map is its own key, and only the command can draw it.
    draws_key = new_key and command == "perturb" and "method" in arguments
    if draws_key:
        Path(arguments["key"]).unlink()
    with blaming_fields(command, arguments):
        result: Result = forms.call(command, arguments)
    key = job.store.keep_key(Path(arguments["key"])) if draws_key else None
    if key:
        arguments["key"] = key["names"][0]
    downloads = []
    if isinstance(result, Product):
        output = output or saved_name(result, Path(forms.inputs_of(command, arguments)[-1]))
        with _blaming_output():
            downloads = job.save(result, output)
    if any(isinstance(value, Mapping) and "typed" in value for value in values.values()):
        downloads.append(job.download("typed"))
    if not isinstance(result, Release):
        downloads.append(job.save_figures(result))
    answer = {
        "command": shown_command(command, arguments, output),
        "summary": to_unstyled(result.findings.spelled(as_label)),
        **shown_data(result),
        "downloads": downloads,
        "key": key,
    }
    yield answer
    progress("Auditing the release" if isinstance(result, Release) else "Writing the report")
    report = Result(result.report_findings())
    report.identify = result.identify
    audit = (
        None
        if report.findings is result.findings
        else to_unstyled(report.findings.spelled(as_label))
    )
    yield {**answer, "audit": audit, "downloads": downloads + job.save_reports(report)}


@contextmanager
def blaming_fields(command: str, arguments: Mapping[str, Any]) -> Iterator[None]:
    """Tie an error to the field that caused it, so that the page can show it there."""
    try:
        yield
    except forms.FieldError:
        raise
    except ReticentError as error:
        if field := forms.field_at_fault(command, arguments, error):
            raise forms.FieldError(field, error.message) from None
        raise


@contextmanager
def _blaming_output() -> Iterator[None]:
    try:
        yield
    except ReticentError as error:
        raise forms.FieldError("output", error.message) from None
