"""Results as the page draws them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from reticent.core.findings import Findings, Note
from reticent.io.table import Table
from reticent.release.command_line import command_line
from reticent.release.results import Product, Release, Result
from reticent.tables.commands.explore import first_rows, is_table_in_memory, output_name
from reticent.tables.release import TableFolder
from reticent.tabulation.io.sheets import Sheet
from reticent.tabulation.release import TabulationRelease
from reticent.text.io.formats import format_named
from reticent.web.codebooks import CODEBOOK_FILE
from reticent.web.store import Message

_SHOWN_ROWS, _LONGEST_CELL = 8, 200
MOST_GRID_CELLS = 10_000


def shown_rows(table: Table, title: str = "") -> Message:
    rows = [[cell[:_LONGEST_CELL] for cell in row] for row in first_rows(table, _SHOWN_ROWS)]
    return {"title": title, "names": table.names, "rows": rows}


def shown_data(result: Result) -> Message:
    """A tabulation's grids, or else the first rows of each table."""
    if isinstance(result, TabulationRelease):
        return {"sheets": [_shown_sheet(*each) for each in result.printed()], "samples": []}
    data: Any = getattr(result, "data", None)
    if isinstance(data, TableFolder):
        return {"sheets": [], "samples": [shown_rows(t, file) for file, t in data.tables.items()]}
    return {"sheets": [], "samples": [shown_rows(data)] if is_table_in_memory(data) else []}


def _shown_sheet(sheet: Sheet, sensitive: list[list[bool]] | None) -> Message:
    rows = max(1, MOST_GRID_CELLS // len(sheet.header[0]))
    return {
        "title": sheet.title,
        "footnote": sheet.footnote,
        "header": sheet.header,
        "stubs": [[stub._asdict() for stub in stubs] for stubs in sheet.stubs[:rows]],
        "body": sheet.body[:rows],
        "sensitive": sensitive and sensitive[:rows],
        "rows": len(sheet.stubs),
    }


def warnings_of(findings: Findings) -> list[str]:
    notes = [block for part in findings.sections for block in part.blocks if type(block) is Note]
    return [note.text for note in notes if note.tone in ("warning", "bad")]


def saved_name(result: Product, source: Path) -> str:
    """A document may be written in another format than it was read in, as .msg is in .eml."""
    name = Path(output_name(result, source))
    format_ = format_named(name.suffix.lower()) if isinstance(result, Release) else None
    return name.with_suffix(format_.writes).name if format_ else name.name


def shown_command(command: str, arguments: Mapping[str, Any], output: str) -> str:
    """A codebook that was edited on the page goes by the name of its download."""
    if isinstance(arguments.get("codebook"), Mapping):
        arguments = {**arguments, "codebook": CODEBOOK_FILE}
    return command_line(command, arguments, output)
