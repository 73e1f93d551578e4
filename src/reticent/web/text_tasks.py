"""The tasks behind the text screen. Offsets count characters, as everywhere in the API."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from reticent.core.errors import InputError
from reticent.core.mentions import spelled
from reticent.release.command_line import command_line
from reticent.release.report.html import to_unstyled
from reticent.release.results import Result
from reticent.text.commands.redact import text_redact
from reticent.text.finding import KINDS
from reticent.text.terms import Term, Terms
from reticent.web.forms import arguments_for
from reticent.web.job import Job
from reticent.web.labels import on_text_screen
from reticent.web.showing import saved_name, warnings_of
from reticent.web.store import Message

#: About 150 pages, which is more than anybody reviews at one sitting.
MOST_CHARACTERS = 500_000
_REVIEW = "review.jsonl"
_RECIPE = "Runs the finders on other texts. It has none of your marks."


def find_identifiers(job: Job, values: Mapping[str, Any]) -> Iterator[Message]:
    found = text_redact(**arguments_for("text redact", values, job))
    if found.facts["characters"] > MOST_CHARACTERS:
        raise InputError(
            f"A review is limited to {MOST_CHARACTERS:,} characters. Split the text, or use "
            "Text redact under More methods."
        )
    yield {
        "texts": found.originals,
        "lines": found.spans,
        "marks": [_mark(values["source"], text) for text in found.originals],
        "foreign": found.facts["documents_in_other_languages"],
        "outlines": [list(file.outline()) if file else [] for file in found.original_files],
        "paged": [None for _ in found.spans],
        "kinds": list(KINDS),
        "left_out": spelled(found.left_out, on_text_screen),
    }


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
    yield {
        "texts": [
            each if isinstance(each, str) else "\n".join(each.values()) for each in release.texts
        ],
        "paged": [None for _ in release.spans],
        "notes": warnings_of(findings),
        "names": [(line["id"], line.get("released_as")) for line in release.spans],
        "command": command_line("text redact", {**arguments, "reviewed": _REVIEW}, output),
        "summary": to_unstyled(findings),
        "downloads": downloads,
    }
