"""The tasks behind the text screen. Offsets count characters, as everywhere in the API."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from reticent.core.errors import InputError
from reticent.core.mentions import spelled
from reticent.io.table import Table
from reticent.io.tables import write_table
from reticent.release.command_line import command_line
from reticent.release.report.html import to_unstyled
from reticent.release.results import Result
from reticent.text.commands.redact import text_redact
from reticent.text.finding import KINDS
from reticent.text.io.corpus import form_of
from reticent.text.terms import Term, Terms
from reticent.web.forms import arguments_for
from reticent.web.job import Job
from reticent.web.labels import on_text_screen
from reticent.web.pages import forget_pages, open_file, paged
from reticent.web.showing import saved_name, warnings_of
from reticent.web.store import Message

#: About 150 pages, which is more than anybody reviews at one sitting.
MOST_CHARACTERS = 500_000
_REVIEW, _NAMES = "review.jsonl", "names.csv"
_RECIPE = "Runs the finders on other texts. It has none of your marks."


def find_identifiers(job: Job, values: Mapping[str, Any]) -> Iterator[Message]:
    forget_pages()
    arguments, upload = arguments_for("text redact", values, job), values["source"]
    found = text_redact(**arguments)
    if found.facts["characters"] > MOST_CHARACTERS:
        raise InputError(
            f"A review is limited to {MOST_CHARACTERS:,} characters. Split the text, or use "
            "Text redact under More methods."
        )
    yield {
        "texts": found.originals,
        "lines": found.spans,
        "marks": [_mark(upload, text) for text in found.originals],
        "foreign": found.facts["documents_in_other_languages"],
        "outlines": [list(file.outline()) if file else [] for file in found.original_files],
        "paged": [
            paged(upload, _name_within(job, upload, line["id"]), file, words=True)
            for line, file in zip(found.spans, found.original_files, strict=True)
        ],
        "folder": form_of(arguments["source"], arguments.get("column")) == "folder",
        "kinds": list(KINDS),
        "left_out": spelled(found.left_out, on_text_screen),
    }


def _name_within(job: Job, folder: str, id_: object) -> str:
    """A document's id is its path within the folder that was read, if there was one."""
    first, *others = job.names_in(folder)
    if others:
        return str(id_)
    return f"{first}/{id_}" if (job.store.folder(folder) / first).is_dir() else first


def _released_pages(job: Job, released_as: object) -> Message | None:
    """From the saved file, so that the page shows what the recipient will see."""
    folder = f"{job.folder}.release"
    name = _name_within(job, folder, released_as)
    is_paged = name.lower().endswith(".pdf")
    return paged(folder, name, open_file(job, folder, name), words=False) if is_paged else None


def _mark(upload: str, text: str) -> str:
    """Tells texts apart, so that a review can be laid over a later reading of its upload."""
    return hashlib.sha256((upload + text).encode(errors="replace")).hexdigest()[:16]


def find_words(_: Job, texts: list[str], words: str) -> Iterator[Message]:
    """Where each text has these words, in any spelling that a list of terms to deny would find."""
    terms = Terms([Term(words)], "marked")
    yield {"places": [[(found.start, found.end) for found in terms.find(text)] for text in texts]}


def export_review(job: Job, values: Mapping[str, Any], lines: list[Any]) -> Iterator[Message]:
    arguments = arguments_for("text redact", values, job)
    review = job.subfolder("review") / _REVIEW
    review.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    release = text_redact(**arguments, reviewed=review)
    findings = release.findings.spelled(on_text_screen)
    output = saved_name(release, Path(arguments["source"]))
    downloads = [
        *(
            {**item, "about": _RECIPE} if item["label"] == "Recipe" else item
            for item in job.save(release, output)
        ),
        job.download("review"),
        *job.save_reports(Result(release.report_findings())),
    ]
    names = [(line["id"], line.get("released_as")) for line in release.spans]
    if renamed := list(dict.fromkeys((str(old), str(new)) for old, new in names if new)):
        write_table(
            Table.from_rows(["yours", "released"], renamed), job.subfolder("names") / _NAMES
        )
        downloads.append(job.download("names"))
    yield {
        "texts": [
            text
            for each in release.texts
            if each is not None
            for text in ([each] if isinstance(each, str) else each.values())
        ],
        "paged": [_released_pages(job, line.get("released_as")) for line in release.spans],
        "notes": warnings_of(findings),
        "names": names,
        "command": command_line("text redact", {**arguments, "reviewed": _REVIEW}, output),
        "summary": to_unstyled(findings),
        "downloads": downloads,
    }
