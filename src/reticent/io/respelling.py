"""From a sheet's cells to a table's: draft what the codebook leaves open, then read by it."""

from dataclasses import replace
from functools import partial
from pathlib import PurePath

import numpy as np

from reticent.core.errors import InputError
from reticent.core.findings import counted
from reticent.io import arrow
from reticent.io.codebook import Entry
from reticent.io.column import Column, Kind
from reticent.io.layout import Sheet
from reticent.io.settings import Settings
from reticent.io.spelling import cells, codes, dates, day_numbers, majority, numerals, words
from reticent.io.spelling.draft_dates import draft_dates
from reticent.io.spelling.draft_numbers import draft_numbers

#: An accented letter's two bytes, each taken for a letter or sign of its own.
_UTF8_MISREAD = r"(?s).*(?:[ÂÃÄÅĂĹ][^\x00-\x7f\p{Lu}]|[ÐÑ][^\x00-\x7f]).*"
#: Reads a cell as it is written.
AS_WRITTEN = Entry(respell="text", keep_zeros=True)


def respell_names(sheet: Sheet) -> None:
    sheet.columns = [column.renamed(cells.usual_text(column.name)) for column in sheet.columns]


def respell(sheet: Sheet, settings: Settings, verbatim: bool = False) -> None:
    """``verbatim`` is for a release, which is spelled canonically already."""
    # Of a file, or of a database's SERVER#SCHEMA.TABLE.
    file, _, relation = sheet.source.partition("#")
    table = relation.rpartition(".")[2] or PurePath(file.removesuffix(".gz")).stem
    declared = [
        c.described(settings.codebook.entry(c.name, table).over(c.entry).over(settings.entry))
        for c in sheet.columns
    ]
    if settings.cells:
        settings.refuse(["decimal", "dates", "years"], "cells=as-is")
    if settings.cells and settings.cell_by_cell:
        # The caller reads each column by an entry of its own.
        sheet.columns = declared
        return
    if verbatim:
        # The codebook's labels were put in before the release was made. The file's own were not.
        pairs = zip(declared, sheet.columns, strict=True)
        declared = [c.described(replace(c.entry, labels=own.entry.labels)) for c, own in pairs]
    if settings.cells or verbatim:
        sheet.columns = [_as_written(column, verbatim) for column in declared]
        return
    if sheet.separator and not settings.text_encoding:
        for column in declared:
            _refuse_garbled_ids(column, sheet)
    alone = [column for column in declared if settings.reads_alone(column.name)]
    read = {column.name: cells.read_cells(column, _fixed(column.entry)) for column in alone}
    if settings.cell_by_cell and settings.cell_by_cell.ask:
        _ask_what_is_open(alone, read, sheet)
    read |= _read_by_draft([column for column in declared if column.name not in read], sheet)
    sheet.columns = [_with_every_id(read[column.name]) for column in declared]
    for column in sheet.columns:
        _note_strays(column, sheet, settings)


def _refuse_garbled_ids(column: Column, sheet: Sheet) -> None:
    """One row in an old encoding makes a whole file pass for that, and changes its other ids."""
    if not column.entry.is_key or arrow.utf8_of(column.stock)[0].max(initial=0) < 128:
        return
    if (garbled := arrow.matches(column.stock, _UTF8_MISREAD)).any():
        raise InputError(
            f"{sheet.place(column, garbled)}: this id looks like UTF-8 read as another encoding. "
            "Save the whole file in one encoding, or name it with ``encoding``."
        )


def _with_every_id(column: Column) -> Column:
    """A17 among numbers is someone's id, and no stray."""
    entry = column.entry
    if entry.is_key and entry.type in ("number", "date") and column.strays.any():
        return column.described(replace(entry, type="text", respell=entry.respell or entry.type))
    return column


def _as_written(column: Column, is_release: bool) -> Column:
    """The codebook describes the source, whose numbers may be ranges by now."""
    entry = AS_WRITTEN.over(column.entry)
    if is_release:
        entry = replace(codes.with_drafted_missing(column), missing=entry.missing)
        entry = AS_WRITTEN.over(entry)
        if entry.type in ("number", "date") and column.read_as(entry.type).strays.any():
            entry = replace(entry, type=None)
    column = cells.without_codes(column.described(entry))
    if is_release and entry.labels and not arrow.is_in(column.stock, [*entry.labels, ""]).all():
        return column
    return cells.respelled(_with_labels_settled(column))


def _fixed(entry: Entry) -> Entry:
    """With what follows from the entry itself, and from no row."""
    if isinstance(entry.categories, list | tuple) and codes.lists_countries(entry.categories):
        entry = entry.over(Entry(not_missing=("NA",)))
    if entry.labels and not entry.type and _labels_only_ends(entry):
        return replace(entry, labels=None)
    return entry


def _labels_only_ends(entry: Entry) -> bool:
    """As 1 "never" and 7 "always" do of a scale, or 99 "99 or more" of a count."""
    labelled = Column.from_texts("", list(entry.labels or ()))
    numbers = cells.without_codes(labelled.described(Entry(missing=entry.missing))).numbers
    numbers = numbers[~np.isnan(numbers)]
    return labelled.kind == "number" and (
        len(numbers) < 2 or (len(numbers) == 2 and bool(np.ptp(numbers) > 1))
    )


def _ask_what_is_open(columns: list[Column], read: dict[str, Column], sheet: Sheet) -> None:
    """A draft may stop the run, where it finds many cells misread. It never changes a cell."""
    written = [
        _but_one_open(cells.cleaned(c), read[c.name], sheet) for c in columns if _is_written(c)
    ]
    drafts = _draft(written, replace(sheet, notes=[]))
    for column in written:
        if (entry := drafts.get(column.name)) is None or entry.respell == "text":
            continue
        kind: Kind = "date" if entry.respell == "date" else "number"
        meant = cells.read_cells(column, entry).read_as(kind).numbers
        got = read[column.name].read_as(kind).numbers
        rows = Column(column.name, column.cells(), None, weights=column.weights)
        misread = ~np.isnan(meant) & (meant != got)
        if misread.any() and not majority.is_great_majority(rows, meant == got, misread):
            raise InputError(
                f"{sheet.place(rows, misread)}: only other rows show how to read this cell, and "
                f"here no row may change how another is read. {_how_to_settle(column.entry, entry)}"
            )


def _but_one_open(column: Column, read: Column, sheet: Sheet) -> Column:
    """Without a lone cell that can be read two ways, which is then a stray and stops nothing."""
    if not arrow.holds_any(read.stock, ",-/. "):
        return column
    is_open = dates.may_need_respelling(read.stock) | numerals.has_open_comma(read.stock)
    if read.rows_with(is_open) != 1 or not majority.is_great_majority(read, ~is_open, is_open):
        return column
    if not column.entry.type:
        sheet.notes.append(
            f"{sheet.place(read, is_open)} can be read in two ways, and was left as it is. "
            "``read dates=`` or ``read decimal=`` settles it."
        )
    return column.with_cells(
        arrow.blanked(column.cells(), read.for_rows(is_open)), None, column.weights
    )


def _how_to_settle(declared: Entry, drafted: Entry) -> str:
    if drafted.unit != declared.unit:
        return "Give its unit in a ``codebook``, which inspect drafts."
    setting = (
        f"dates={drafted.dates}" if drafted.respell == "date" else f"decimal={drafted.decimal}"
    )
    return f"Pass ``read {setting}``, or a ``codebook``."


def _is_written(column: Column) -> bool:
    """Whether it may hold numbers or dates in another spelling."""
    is_words = column.entry.type in ("category", "text")
    return not (is_words or cells.is_typed(column) or cells.is_digits(column.stock))


def _draft(columns: list[Column], sheet: Sheet) -> dict[str, Entry]:
    entries = draft_numbers([c for c in columns if c.entry.type != "date"], sheet)
    others = [
        column
        for column in columns
        if entries.get(column.name, AS_WRITTEN).respell == "text"
        and column.entry.type != "number"
        and column.entry.dates != "text"
    ]
    return entries | draft_dates(others, sheet)


def _read_by_draft(columns: list[Column], sheet: Sheet) -> dict[str, Column]:
    columns = [_with_numbered_dates(_cleaned(column, sheet), sheet) for column in columns]
    drafts, read = _draft(list(filter(_is_written, columns)), sheet), {}
    for column in columns:
        entry = drafts.get(column.name, column.entry).over(AS_WRITTEN)
        column = cells.respelled(column.described(replace(entry, labels=None)))
        column = _with_zeros_settled(column, sheet)
        if entry.labels:
            labelled = column.described(replace(column.entry, labels=entry.labels, respell="text"))
            column = cells.respelled(_with_labels_settled(labelled))
        if not (entry.type or entry.is_key or cells.is_digits(column.stock)):
            column = majority.with_majority_type(column)
        is_words = column.entry.type in (None, "category") and not entry.is_key
        if is_words and not (cells.is_typed(column) or cells.is_digits(column.stock)):
            column = words.with_usual_spellings(column, sheet)
        read[column.name] = column
    return read


def _with_numbered_dates(column: Column, sheet: Sheet) -> Column:
    if (entry := day_numbers.drafted(column, sheet)) is column.entry:
        return column
    return column.described(entry).respelled(partial(day_numbers.respell_each, days=entry.days))


def _cleaned(column: Column, sheet: Sheet) -> Column:
    entry = column.entry
    if entry.type in ("number", "date") and majority.is_generalized(column):
        entry = replace(entry, type=None)
    if not (cells.is_typed(column) or cells.is_digits(column.stock)):
        entry = codes.with_drafted_missing(column.described(entry))
    if entry.not_missing != column.entry.not_missing:
        sheet.notes.append(
            f"Read NA in '{column.name}' as Namibia, among country codes. If it means no value, "
            f"pass ``missing {column.name}=NA``."
        )
    return cells.cleaned(column.described(entry))


def _with_zeros_settled(column: Column, sheet: Sheet) -> Column:
    """7.0 is 7, and a midnight is a day, where the column is like that throughout."""
    entry, stock = column.entry, column.stock
    if entry.type == "text" or not arrow.holds_any(stock, ".:"):
        return column
    sample = majority.sample_of(column)
    if entry.is_key and entry.type:
        drop = True
    elif not (numerals.has_point_zero(sample) | dates.at_midnight(sample)).any():
        drop = False
    else:
        padded = numerals.has_point_zero(stock) | dates.at_midnight(stock)
        others = ~padded & ~column.stock_blank
        if entry.is_key:
            drop = majority.holds_for_key(column, padded, others, sheet)
        else:
            others &= ~arrow.matches(stock, r"\d{4}-\d\d-\d\d", others)
            finer = arrow.matches(stock, r"-?[\d.]+(?:[eE][-+]?\d+)?|[\d-]{10}[ T]\d.*", others)
            drop = not finer.any() and majority.is_great_majority(column, ~others, others)
    if not drop:
        return column
    bare = cells.respelled(column.described(replace(entry, respell="text", keep_zeros=False)))
    return bare.described(replace(entry, keep_zeros=False))


def _with_labels_settled(column: Column) -> Column:
    """Codes give way to their labels if they are categories, and not a scale with named ends."""
    entry = column.entry
    if not entry.labels or entry.type:
        return column
    named = arrow.is_in(column.stock, entry.labels)
    if majority.is_great_majority(column, named, ~named & ~column.stock_blank):
        return column
    is_scale = column.kind == "number"
    return column.described(
        replace(entry, type="number") if is_scale else replace(entry, labels=None)
    )


def _note_strays(column: Column, sheet: Sheet, settings: Settings) -> None:
    if column.entry.type not in ("number", "date"):
        return
    strays = column.stock_missing & ~column.stock_blank
    if not (rows := column.rows_with(strays)):
        return
    place, kind = sheet.place(column, strays), column.kind
    may_stop = not settings.cell_by_cell or settings.cell_by_cell.ask
    if may_stop and rows > max(column.rows_with(~column.stock_missing), 1):
        raise InputError(
            f"{place}: this column should hold {kind}s, and most of its cells do not. Correct its "
            f"type or bounds, or declare the other cells with ``missing {column.name}=A,B``."
        )
    more = f", nor do {counted(rows - 1, 'later cell')}" if rows > 1 else ""
    sheet.notes.append(f"{place} holds no {kind}{more}. The rest are read as {kind}s.")
