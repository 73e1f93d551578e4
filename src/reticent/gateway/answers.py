"""Answers in words and as a table. They are made from JSON, so a server's read the same."""

from collections.abc import Mapping
from typing import Any

from reticent.core.findings import Block, Findings, Grid, Note, Section, counted
from reticent.gateway.summary import amounts, spending
from reticent.io.table import Column, Table

_MOST_SHOWN = 200
Facts = Mapping[str, Any]


def findings(facts: Facts) -> Findings:
    answers, is_dry = facts.get("answers", [facts]), facts.get("dry_run")
    sections = []
    for number, answer in enumerate(answers, 1):
        blocks = _forecast(answer) if is_dry else _rows(answer)
        blocks += [Note(note, shareable=True) for note in answer["notes"]]
        if "sql" in answer:
            blocks.insert(0, Note(answer["sql"], shareable=True))
        title = f"Question {number}" if "sql" in answer else "Forecast" if is_dry else "Answer"
        sections.append(Section(title, blocks))
    return Findings("Answer", _verdict(facts), [*sections, spending(facts)], facts)


def _verdict(facts: Facts) -> Note:
    cost = amounts({**facts, "count": None})
    if facts.get("rho"):
        cost = f"rho {facts['rho']:g}, which alone is {cost}"
    if facts.get("dry_run"):
        words = f"cost {cost}, with {facts['noise']} noise" if facts["private"] else "be exact"
        return Note(f"This would {words}. Nothing was charged.", shareable=True)
    given = (
        counted(len(facts["answers"]), "answer")
        if "answers" in facts
        else counted(len(facts["rows"]), "row")
    )
    if not facts["private"]:
        return Note(f"{given}, exact: no differential privacy.", "warning", shareable=True)
    return Note(
        f"{given}, differentially private for each person at {cost}. Each range in brackets "
        "holds the value without noise at least 95% of the time.",
        "good",
        shareable=True,
    )


def _rows(answer: Facts) -> list[Block]:
    shown = zip(answer["rows"][:_MOST_SHOWN], answer["intervals"], strict=False)
    cells = [list(map(_cell, row, intervals)) for row, intervals in shown]
    blocks: list[Block] = [Grid(cells, answer["columns"], shareable=True)]
    if len(answer["rows"]) > _MOST_SHOWN:
        blocks.append(
            Note(f"These are the first {_MOST_SHOWN} rows. ``output`` and JSON give all.")
        )
    return blocks


def _forecast(answer: Facts) -> list[Block]:
    rows = [(error["figure"], _margin(error)) for error in answer["errors"]]
    blocks: list[Block] = (
        [Grid(rows, ("Figure", "Noise, 95% of the time"), shareable=True)] if rows else []
    )
    if level := answer["threshold"]:
        words = f"The keys are not public. A group needs about {level:,.0f} people to show."
        blocks.append(Note(words, shareable=True))
    return blocks


def _margin(error: Facts) -> str:
    most = error["margin"] and f"within {_short(float(error['margin']))}"
    if not error["times_bound"]:
        return str(most)
    searched = f"within {error['times_bound']:.3g} times what one of the heaviest people adds"
    return f"{searched}, and {most}" if most else searched


def table(facts: Facts) -> Table:
    """A batch's answers stand one below the other, after the number of their question."""
    answers = [_columns(answer) for answer in facts.get("answers", [facts])]
    sizes = [len(next(iter(own.values()))) for own in answers]
    columns = {
        name: [
            cell
            for own, size in zip(answers, sizes, strict=True)
            for cell in own.get(name, [None] * size)
        ]
        for name in dict.fromkeys(name for own in answers for name in own)
    }
    if "answers" in facts:
        numbers = [number for number, size in enumerate(sizes, 1) for _ in range(size)]
        columns = {_free("question", columns): numbers} | columns
    return Table([Column.from_texts(name, list(map(_text, own))) for name, own in columns.items()])


def _columns(answer: Facts) -> dict[str, list[Any]]:
    if "errors" in answer:
        return {
            key: [error[key] for error in answer["errors"]]
            for key in ("figure", "margin", "times_bound")
        }
    columns: dict[str, list[Any]] = {}
    for n, name in enumerate(answer["columns"]):
        columns[name] = [row[n] for row in answer["rows"]]
        if any(intervals := [row[n] for row in answer["intervals"]]):
            for end, suffix in enumerate(["_low", "_high"]):
                columns[_free(name + suffix, answer["columns"])] = [ends[end] for ends in intervals]
    return columns


def _free(name: str, taken: Any) -> str:
    return _free(f"{name}_", taken) if name in taken else name


def _text(value: Any) -> str:
    return "" if value is None else str(value).lower() if type(value) is bool else str(value)


def _cell(value: Any, interval: Any) -> str:
    if interval is None:
        return "NULL" if value is None else f"{value:.12g}" if type(value) is float else str(value)
    low, high = ("?" if end is None else _short(end) for end in interval)
    return f"{'NULL' if value is None else _short(value)} [{low}, {high}]"


def _short(value: Any) -> str:
    if type(value) is not float:
        return str(value)
    return f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.5g}"
