"""Codebooks on their way to and from the page. None may name a file that was not uploaded."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from reticent.core.errors import InputError
from reticent.core.options import as_list
from reticent.io.codebook import Entry
from reticent.io.tables import read_rows
from reticent.privacy.codebook import CODEBOOK, TREATMENTS, open_codebook
from reticent.tables.commands.explore import write_hierarchy
from reticent.web.held import Held
from reticent.web.job import Download, Job
from reticent.web.store import Message

CODEBOOK_FILE = "codebook.toml"
_UNITS = ("person", "household", "sampling_weight")


def linked_codebook(job: Job, upload: object) -> str:
    """The codebook in an upload, which may also hold the hierarchies that it names."""
    files = [
        str(path)
        for name in map(Path, job.link_upload(upload, "codebook"))
        for path in (name.glob("*") if name.is_dir() else [name])
        if path.suffix.lower() in (".toml", ".json")
    ]
    if len(files) != 1:
        raise InputError(
            "Choose one codebook, a .toml or .json file, with any hierarchies it names."
        )
    confine_codebook(files[0])
    return files[0]


def confine_codebook(given: Any) -> None:
    """``given`` is a file in the job's folder, or a codebook's content."""
    content, folder = given, Path()
    if not isinstance(given, Mapping):
        if Path(given).suffix.lower() == ".json":
            return
        with CODEBOOK.open(Path(given)) as content:
            folder = Path(given).parent
    uploaded = set(Path().rglob("*"))
    entries = content.get("columns")
    for entry in entries.values() if isinstance(entries, Mapping) else ():
        named = entry.get("hierarchy") if isinstance(entry, Mapping) else None
        if isinstance(named, str) and folder / named not in uploaded:
            raise InputError(
                f"The codebook names the hierarchy {named}. Choose that file along with it, or a "
                "zip of both. A whole path works only in a terminal."
            )


def load_codebook(job: Job, upload: str) -> Iterator[Message]:
    """Taken apart, since the page has a control of its own for much of it."""
    book = open_codebook(linked_codebook(job, upload))
    read = dict(book.read)
    answer: Message = {"columns": {}, "picked": {}, "edited": {}}
    for name, entry in book.columns.items():
        keys = {key: value for key, value in vars(entry).items() if value is not None}
        if treatment := keys.pop("treatment", None):
            answer["picked"][name] = treatment.replace("-", "_")
        if rows := keys.pop("hierarchy", None):
            answer["edited"][name] = keep_hierarchy(job, name, rows)
        # TOML has dates, and JSON has none.
        answer["columns"][name] = json.loads(json.dumps(keys, default=str))
    yield {
        **answer,
        **{unit: getattr(book, unit) for unit in _UNITS},
        "links": book.links,
        "encoding": read.pop("encoding", ""),
        "read": [f"{name}={','.join(map(str, as_list(value)))}" for name, value in read.items()],
    }


def keep_hierarchy(job: Job, column: str, rows: list[list[str]]) -> str:
    """A folder that outlasts the job."""
    folder = job.store.new_folder()
    write_hierarchy(job.store.root / folder / "edited", column, rows)
    return f"{folder}.edited"


def kept_hierarchy(job: Job, folder: str) -> list[list[str]]:
    return [list(row) for row in read_rows(job.store.folder(folder) / job.names_in(folder)[0])]


def write_codebook(job: Job, held: Held, decided: Mapping[str, Any]) -> Download:
    """The draft of ``inspect``, with each column's ``actions`` and ``edited`` hierarchy."""
    actions, edited = decided["actions"], decided["edited"]
    entries = {}
    for name, place in held.places.items():
        action = str(actions.get(name)).replace("_", "-")
        entries[place] = Entry(
            role="quasi-identifier" if action == "quasi" else None,
            treatment=action if action in TREATMENTS else None,
            hierarchy=kept_hierarchy(job, edited[name]) if name in edited else None,
        )
    units = {unit: decided.get(unit) or None for unit in _UNITS}
    draft = replace(held.inspection.codebook, units=units, decided=entries)
    draft.write(job.subfolder("codebook") / CODEBOOK_FILE)
    return job.download("codebook")
