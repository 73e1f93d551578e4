"""Tables and forms in text: cells between tabs or bars, and what their labels say of them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from reticent.privacy.lexicon import GIVEN, fold, is_ordinary
from reticent.text.finders.language import Language
from reticent.text.finders.medicine import is_term
from reticent.text.finding import DATE, ID, LOCATION, PERSON, PHONE, SURE, Finding

_CELL = re.compile(r"[^\s|\0](?:[^\t|\n\0]*[^\s|\0])?")
_ROW = re.compile(r"(?<![^\n\0])[^\t|\n\0]*+[\t|][^\n\0]*+")
_RULER = re.compile(r"[-:|+=\s]+")
_WORD = re.compile(r"[^\W\d_]+")
_NUMBER = re.compile(r"[<>]?=? ?\d{1,6}(?:[.,]\d{1,3})?(?: ?[-\u2013/] ?\d{1,6}(?:[.,]\d{1,3})?)?")
_LONGEST_CELL = 60

_READING, _TEST = "reading", "test"
_LABELS = {
    PERSON: r"(?:(?:patient|pt|client|full|first|last|given|family|middle)(?:'s)? ?)?name|surname"
    r"|forename|patient|doctor|physician|consultant|nurse|next of kin|author"
    r"|nombre(?: y apellidos)?|apellidos?|paciente|medico|(?:vor|nach|familien)name|patientin|arzt"
    r"|(?:pre)?nom|patiente|medecin",
    ID: r"mrn|ssn|(?:patient|record|hospital|nhs|member|account) (?:id|no|number)|user ?name"
    r"|nhc|dni|nie|nss|(?:fall|patienten|versicherten)-?(?:nummer|nr)|ipp|nda|nir",
    DATE: r"dob|date of birth|birth ?date|born|date|admitted|discharged"
    r"|fecha(?: de nacimiento)?|(?:geburts)?datum|date de naissance",
    PHONE: r"(?:tele)?phone|tel|mobile|fax|telefono?|movil|portable",
    LOCATION: r"address|street|city|town|post ?code|zip(?: code)?"
    r"|direccion|domicilio|localidad|adresse|anschrift|strasse|(?:wohn)?ort|plz|ville",
    _TEST: r"test|analyte|parameter|investigation|drug|medication|prueba|medicamento?"
    r"|medikament|analyse|examen",
    _READING: r"results?|value|(?:(?:normal|reference|ref\.?) )?(?:range|interval)|reference|dose"
    r"|resultados?|valor|dosis|ergebnis|(?:mess|norm)?wert|referenz(?:bereich)?|resultats?|valeur",
}
_LABEL = re.compile("|".join(f"(?P<{k}>{v})" for k, v in _LABELS.items()), re.IGNORECASE)
_BLANKS = frozenset(["none", "unknown", "n/a", "na", "yes", "no", "total"])


class Cell(NamedTuple):
    start: int
    end: int
    text: str


def within_cells(text: str, found: Iterable[Finding]) -> Iterator[Finding]:
    """The findings, cut wherever one runs over a tab or a bar."""
    for finding in found:
        value = text[finding.start : finding.end]
        if "\t" in value or "|" in value:
            for part in _CELL.finditer(text, finding.start, finding.end):
                yield finding._replace(start=part.start(), end=part.end())
        else:
            yield finding


def with_labels(text: str, found: list[Finding], language: Language) -> list[Finding]:
    """Adds the cells that a label calls identifiers, and drops guesses at results."""
    if "\t" not in text and "|" not in text:
        return found
    added, readings = [], set[int]()
    for cell, kind in (pair for table in _tables(text) for pair in _labelled(table, language)):
        if kind in (_READING, _TEST):
            readings.update(range(cell.start, cell.end))
        elif _could_be(kind, cell.text):
            added.append(Finding(cell.start, cell.end, kind, 0.9, "under a label such as 'Name'"))
    return added + [
        f
        for f in within_cells(text, found)
        if f.score >= SURE or f.kind == PERSON or not readings.issuperset((f.start, f.end - 1))
    ]


def _tables(text: str) -> Iterator[list[list[Cell]]]:
    """Runs of lines that have the same number of cells."""
    rows, table, last_end = [], 0, 0
    for line in _ROW.finditer(text):
        table += line.start() > last_end + 1
        last_end = line.end()
        if not _RULER.fullmatch(line[0]):
            rows.append((table, _cells(line)))
    for _, run in groupby(rows, lambda row: (row[0], len(row[1]))):
        yield [cells for _, cells in run]


def _cells(line: re.Match[str]) -> list[Cell]:
    cells, start = [], line.start()
    for part in re.split(r"[\t|]", line[0]):
        first = start + len(part) - len(part.lstrip())
        cells.append(Cell(first, first + len(part.strip()), part.strip()))
        start += len(part) + 1
    return cells


def _labelled(rows: Sequence[Sequence[Cell]], language: Language) -> Iterator[tuple[Cell, str]]:
    """Each cell that has a label, above it or else to its left, with what the label says."""
    heads = [_label(cell) for cell in rows[0]]
    headed = len(rows) > 1 and all(_is_heading(cell, language) for cell in rows[0])
    for row in rows[1:] if headed else rows:
        labels = [_label(cell) for cell in row]
        for n, cell in enumerate(row):
            kind = heads[n] if headed else labels[n - 1] if n else ""
            # Beside "Test" in a form may stand who ordered it.
            kind = "" if kind == _TEST and not headed else kind
            if not kind or labels[n] or not 0 < len(cell.text) <= _LONGEST_CELL:
                continue
            if kind != _READING or _NUMBER.fullmatch(cell.text):
                yield cell, kind


def _label(cell: Cell) -> str:
    match = _LABEL.fullmatch(fold(cell.text.strip("*:. ")[:_LONGEST_CELL]))
    return (match.lastgroup or "") if match else ""


def _is_heading(cell: Cell, language: Language) -> bool:
    if _label(cell) or not cell.text:
        return True
    traits = language.look_up([fold(word) for word in _WORD.findall(cell.text)])
    acronym = cell.text.isupper() and len(cell.text) <= 4
    plain = is_ordinary(traits) & (traits["lists"] & GIVEN == 0)
    return not any(map(str.isdigit, cell.text)) and (acronym or bool(plain.all()))


def _could_be(kind: str, value: str) -> bool:
    if value.lower() in _BLANKS:
        return False
    if kind not in (PERSON, LOCATION):
        return any(map(str.isdigit, value)) or (kind == ID and " " not in value)
    words = _WORD.findall(value)
    return bool(words) and not all(is_term(fold(word)) for word in words)
