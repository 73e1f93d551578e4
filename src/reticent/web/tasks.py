"""What a worker does for the page. A task yields answers, each fuller than the last."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import chdir
from pathlib import Path
from typing import Any

from reticent.core.errors import UsageError, safe_to_show
from reticent.core.mentions import spelled
from reticent.web import codebooks, form_tasks, pages, table_tasks, text_tasks
from reticent.web.forms import FieldError
from reticent.web.job import Job
from reticent.web.labels import as_label, offers, on_table_screen, on_text_screen
from reticent.web.store import SCRATCH, Message, Store

TASKS: Mapping[str, Callable[..., Iterator[Message]]] = {
    "catalog": form_tasks.list_commands,
    "form": form_tasks.show_form,
    "columns": form_tasks.list_columns,
    "run": form_tasks.run_command,
    "patterns": form_tasks.list_patterns,
    "key": form_tasks.describe_key,
    "open": table_tasks.open_table,
    "release": table_tasks.make_release,
    "try": table_tasks.try_release,
    "audit": table_tasks.audit_release,
    "save": table_tasks.save_codebook,
    "load": codebooks.load_codebook,
    "chart": table_tasks.compare_settings,
    "hierarchy": table_tasks.show_hierarchy,
    "edit": table_tasks.edit_hierarchy,
    "find": text_tasks.find_identifiers,
    "mark": text_tasks.find_words,
    "page": pages.show_page,
    "export": text_tasks.export_review,
}
_SPELLINGS = {
    **dict.fromkeys(["open", "release", "try", "audit", "chart"], on_table_screen),
    "find": on_text_screen,
    "export": on_text_screen,
}


def perform(root: Path, task: str, folder: str, request: Mapping[str, Any]) -> Iterator[Message]:
    job = Job(Store(root), folder)
    try:
        if task not in TASKS:
            raise UsageError("The workbench has no such task.")
        with chdir(job.subfolder(SCRATCH)):
            for answer in TASKS[task](job, **request):
                yield {"answer": answer}
    except Exception as failure:
        error = safe_to_show(failure)
        yield {
            "error": spelled(error.message, _SPELLINGS.get(task, as_label)),
            "field": error.field if isinstance(error, FieldError) else None,
            "options": error.options,
            "offers": offers(error),
        }
