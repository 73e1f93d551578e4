"""What fastexcel does not tell of a workbook: its size, merged cells, and formats' zeros."""

import io
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, reduce
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

from reticent.core.errors import InputError
from reticent.io.files import check_size

#: A sheet is held as a full grid from its first cell to its last.
MOST_CELLS = 50_000_000

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c (?=[^>]*?\br="([A-Z]{1,3})(\d{1,12})")([^>]*)(?<!/)>')
_FAR_CELL = re.compile(rb'r="[A-Z](?:[A-Z]|\d{7})')
_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})"')
_STYLE = re.compile(rb'\bs="(\d{1,9})"')
_MASK = re.compile(r"0[0 -]*0|(?:#,##)?0\.0+#*")
#: Stands for every format that shows hours past 24.
DURATION = "[h]"
_ELAPSED = re.compile(r"(?i).*\[(?:h+|m+|s+)\].*")
_BUILT_IN = {"2": "0.00", "4": "#,##0.00", "46": DURATION}


class Workbook:
    """Refuses a workbook that is past the limits. One in the old .xls format has no parts."""

    def __init__(self, data: bytes, path: Path) -> None:
        self.path = path
        self.parts: dict[str, bytes] = {}
        if not data.startswith(b"PK"):
            return
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                check_size(path, len(data), sum(part.file_size for part in archive.infolist()))
                wanted = (name for name in archive.namelist() if "sharedStrings" not in name)
                self.parts = {name: archive.read(name) for name in wanted if ".xml" in name}
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError):
            raise InputError(f"{path} is damaged or cut short. Save it again.") from None
        for part in filter(_FAR_CELL.search, self.parts.values()):
            self._check_extent(part)

    def _check_extent(self, part: bytes) -> None:
        width = height = 0
        for column, row, _ in _cells(part):
            width, height = max(width, column + 1), max(height, row + 1)
        if width * height > MOST_CELLS:
            raise InputError(
                f"A sheet of {self.path} spans more than the limit of {MOST_CELLS:,} cells. "
                "Delete stray cells far from the table, or save it as CSV."
            )

    def digit_masks(self, sheet: str) -> dict[int, dict[str, list[int]]]:
        """For each column, the rows that each format such as 00000 or 0.00 applies to."""
        codes = _BUILT_IN | {
            element.get("numFmtId", ""): re.sub(r'[\\"]', "", element.get("formatCode", ""))
            for element in self._find("xl/styles.xml", "{*}numFmts/{*}numFmt")
        }
        styles = self._find("xl/styles.xml", "{*}cellXfs/{*}xf")
        formats = [codes.get(style.get("numFmtId", ""), "") for style in styles]
        masks = {n: code for n, code in enumerate(formats) if _MASK.fullmatch(code[:40])}
        masks |= {n: DURATION for n, code in enumerate(formats) if _ELAPSED.match(code[:40])}
        found: dict[int, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for column, row, attributes in _cells(self._sheet_part(sheet) if masks else b""):
            if (style := _STYLE.search(attributes)) and int(style[1]) in masks:
                found[column][masks[int(style[1])][:40]].append(row)
        return found

    def merged_rows(self, sheet: str) -> dict[int, list[tuple[int, int]]]:
        """For each column, the first and last row of each cell that is merged downwards."""
        found = defaultdict(list)
        for letters, top, bottom in _MERGED.findall(self._sheet_part(sheet)):
            if int(bottom) > int(top):
                found[_column_number(letters)].append((int(top) - 1, int(bottom) - 1))
        return found

    def _sheet_part(self, name: str) -> bytes:
        links = {
            value
            for sheet in self._find("xl/workbook.xml", "{*}sheets/{*}sheet")
            for key, value in sheet.items()
            if sheet.get("name") == name and key.endswith("}id")
        }
        for link in self._find("xl/_rels/workbook.xml.rels", "{*}Relationship"):
            if link.get("Id") in links:
                target = PurePosixPath("/xl", link.get("Target", ""))
                return self.parts.get(str(target)[1:], b"")
        return b""

    def _find(self, part: str, where: str) -> list[ElementTree.Element]:
        try:
            return ElementTree.fromstring(self.parts.get(part, b"<none/>")).findall(where)
        except ElementTree.ParseError:
            raise InputError(f"{self.path} is damaged. Save it again.") from None


def _cells(part: bytes) -> Iterator[tuple[int, int, bytes]]:
    """Each filled cell's column and row, from 0, and its attributes."""
    for cell in _FILLED_CELL.finditer(part):
        yield _column_number(cell[1]), int(cell[2]) - 1, cell[3]


@cache
def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - ord("@"), letters, 0) - 1
