"""The spans file: where each finding is. Corrected, it goes back in as a review. It is private."""

import json
import math
import os
import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from reticent.core.errors import InputError, UsageError
from reticent.text.draft import Spool, json_line
from reticent.text.finding import OTHER, Finding, merge
from reticent.text.io.corpus import as_cell
from reticent.text.io.document import Document
from reticent.text.io.files import json_lines
from reticent.text.scan import Scanned

VERSION = 1
#: Of lines and spans that are kept for Python from a file, whose size has no limit.
_MOST_UNASKED = 150_000
_KIND = re.compile(r"[A-Za-z][\w -]{0,39}")


class Spans:
    """One line for each text. Unless a file of them was asked for, they never touch the disk."""

    def __init__(self, *, wanted: bool, streamed: bool) -> None:
        self._spool: Spool | None = Spool(spills=wanted)
        self._room = _MOST_UNASKED if streamed and not wanted else math.inf

    def add(self, document: Document, found: Sequence[Sequence[Finding]], released_as: Any) -> None:
        for (column, text), findings in zip(document.texts.items(), found, strict=True):
            self._room -= 1 + len(findings)
            if self._spool is None or self._room < 0:
                self._spool = None
                return
            line = {"id": document.id} | ({"column": column} if len(found) > 1 else {})
            line["spans"] = [
                {
                    "start": start,
                    "end": end,
                    "kind": kind,
                    "text": text[start:end],
                    "score": round(score, 3),
                    "reason": reason,
                }
                for start, end, kind, score, reason in findings
            ]
            line |= {} if released_as is None else {"released_as": released_as}
            self._spool.add(json_line(line | {"version": VERSION}))

    @property
    def spool(self) -> Spool:
        if self._spool is None:
            raise UsageError("There were too many spans to keep in memory. Pass spans=FILE.")
        return self._spool

    def lines(self) -> list[dict[str, Any]]:
        return [json.loads(entry) for entry in self.spool]


def reviewed(
    readable: Callable[[Callable[[Document], bool]], Iterable[Document]], review: Any
) -> Iterator[Scanned]:
    """Each document with exactly the spans that the review gives it.

    ``readable`` gives the documents, of those in another language only the ones that were reviewed.
    """
    lines = _index(review)
    ids = {id_ for id_, _ in lines}
    for number, document in enumerate(readable(lambda document: as_cell(document.id) in ids), 1):
        found = []
        for column, text in document.texts.items():
            key = as_cell(document.id), column if len(document.texts) > 1 else None
            if not lines.get(key):
                raise InputError(
                    f"``reviewed`` has no line for document {number}, so nobody checked it. Give "
                    'every document a line, with "spans": [] if it holds nothing to replace.'
                )
            place, spans = lines[key].popleft()
            found.append(merge(f for span in spans for f in _findings(span, text, place)))
        yield document, found
    if strays := [queue[0][0] for queue in lines.values() if queue]:
        raise InputError(f"``reviewed``, line {min(strays)} fits no document. Check the two files.")


def _index(review: Any) -> dict[tuple[str, str | None], deque[tuple[int, list[Any]]]]:
    from_file = isinstance(review, str | os.PathLike)
    index: dict[tuple[str, str | None], deque[tuple[int, list[Any]]]] = defaultdict(deque)
    for place, line in json_lines(Path(review)) if from_file else enumerate(review, 1):
        if not (isinstance(line, Mapping) and "id" in line and isinstance(line.get("spans"), list)):
            raise InputError(f'``reviewed``, line {place} needs an "id" and a list of "spans".')
        if line.get("version", VERSION) != VERSION:
            raise InputError(
                "``reviewed`` is in a later format than this release's. Upgrade Reticent."
            )
        index[as_cell(line["id"]), as_cell(line.get("column")) or None].append(
            (place, line["spans"])
        )
    return index


def _findings(span: Any, text: str, place: int) -> Iterator[Finding]:
    def fault(what: str) -> InputError:
        return InputError(f"``reviewed``, line {place}: {what}")

    if not isinstance(span, Mapping):
        raise fault('a span is an object, such as {"start": 0, "end": 4, "kind": "PERSON"}.')
    if not isinstance(rejected := span.get("rejected", False), bool):
        raise fault('"rejected" is true or false, with no quotes.')
    if rejected:
        return
    kind, quoted = span.get("kind", OTHER), span.get("text")
    if not (isinstance(kind, str) and _KIND.fullmatch(kind)):
        raise fault("a kind is a short word, such as PERSON.")
    start, end = span.get("start"), span.get("end")
    if start is None and end is None and quoted and isinstance(quoted, str):
        places = [m.span() for m in re.finditer(rf"(?<!\w){re.escape(quoted)}(?!\w)", text, re.I)]
        if not places:
            raise fault('a span\'s "text" is not in the document. Check its spelling.')
    elif type(start) is not int or type(end) is not int or not 0 <= start < end <= len(text):
        raise fault('a span needs a "start" and an "end" within its text, or just a "text".')
    elif quoted not in (None, text[start:end]):
        raise fault(
            'a span\'s "text" is not what stands between its offsets. If the document changed, '
            'find its spans again. If you moved the offsets, delete the "text".'
        )
    else:
        places = [(start, end)]
    for at in places:
        yield Finding(*at, kind.upper(), 1.0, "reviewed")
