"""What a party sees before a joint run, and has after it."""

import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from reticent.core.errors import UsageError
from reticent.core.findings import Findings, Grid, Note, Section, counted, percent
from reticent.core.mentions import as_flag
from reticent.core.publish import Output
from reticent.io.tables import check_writable
from reticent.joint.notice import describe, history
from reticent.joint.session import Participation, Seat
from reticent.joint.tasks.holding import Holding
from reticent.joint.tasks.keyed import MatchingTask
from reticent.joint.tasks.registry import task_class
from reticent.joint.terms.agreement import Agreement, read_agreement
from reticent.release.report.terminal import to_text
from reticent.release.results import Product


class Document(Product):
    """An agreement or ballots."""

    output_help = "Where to write it."


class JointResult(Product):
    """``data`` is None at a party that does not learn the result."""

    needs_output = False
    private = True

    @classmethod
    def check_output(cls, path: Path, arguments: Mapping[str, Any]) -> None:
        """Before the run, since a run cannot be repeated alone."""
        task = arguments.get("task") or read_agreement(arguments["agreement"]).task
        if task_class(task.lower()).writes_table:
            check_writable(path)

    @classmethod
    def check_no_output(cls, arguments: Mapping[str, Any]) -> None:
        if "agreement" in arguments:
            agreement = read_agreement(arguments["agreement"])
            if agreement.number(arguments["name"]) in agreement.learners:
                raise UsageError(
                    "You learn the result, and cannot repeat the run alone: pass ``output OUT``."
                )

    def outputs(self, path: Path) -> list[Output]:
        return [] if self.data is None else super().outputs(path)


def seat_sections(seat: Seat) -> list[Section]:
    earlier = [history(seat.agreement, seat.log)] if seat.log else []
    return [*describe(seat.agreement, seat.task, seat.me), *earlier]


def check_data(seat: Seat, data: Any) -> tuple[Section, dict[str, Any]]:
    """Prepare the data as a run would. With similar keys, also try how well they link."""
    if seat.member.role != "holder":
        raise UsageError(f"{seat.member.name} holds no data in this agreement.")
    task, own = seat.task, Holding(seat.agreement, seat.identity, data)
    task.prepare(own)
    notes, facts = ["Your data fits the agreement.", *own.notes], {}
    if isinstance(task, MatchingTask) and task.match == "similar":
        from reticent.joint.sets import trial

        tried = trial.try_linking(task.keys_of(own).texts, len(task.key_names))
        facts = {"missed_links": tried.missed, "false_links": tried.false}
        notes += [
            f"In a trial, {percent(tried.missed)} of {tried.common:,} common people were missed, "
            f"and {percent(tried.false)} of the links were false.",
            f"The trial linked your records to copies in which {trial.TYPOS:.0%} of the cells had "
            f"a typo and {trial.BLANKS:.0%} were blank, with half of the people common. It "
            "cannot foresee changed names or addresses.",
        ]
    return Section("Your data", list(map(Note, notes))), facts


def ask_consent(seat: Seat, yes: bool) -> None:
    """Show the terms. Where someone is at the terminal, wait for their word."""
    verdict = Note(f"You are {seat.member.name}, and your role is: {seat.member.role}.")
    print(
        to_text(Findings("Agreement", verdict, seat_sections(seat)).spelled(as_flag)),
        end="\n\n",
        file=sys.stderr,
    )
    if not yes and _attended():
        print("Take part? [y/N] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise UsageError("You did not agree, so nothing was sent.")


def _attended() -> bool:
    """A job in the background would be stopped by a question."""
    with suppress(OSError, ValueError):
        at_terminal = sys.stdin.isatty() and sys.stderr.isatty()
        return at_terminal and (os.name != "posix" or os.tcgetpgrp(0) == os.getpgrp())
    return False


def joint_result(
    agreement: Agreement, done: Participation, notes: Sequence[str], terms: Sequence[Section] = ()
) -> JointResult:
    outcome, traffic = done.outcome, done.traffic
    sizes = [f"{traffic[way] / 1e6:,.2f} MB" for way in ("bytes_sent", "bytes_received")]
    rows = [
        ("Opened", ", ".join(done.opened) or "nothing"),
        (
            "Traffic",
            f"{sizes[0]} sent, {sizes[1]} received, {counted(int(traffic['rounds']), 'round')}",
        ),
        ("Time", f"{traffic['seconds']:.2f} s after all had connected"),
    ]
    sections = [
        Section("People", [_matched(*done.matched)] if done.matched else []),
        Section("Your data", list(map(Note, notes))),
        Section("This run", [Grid(rows)]),
        *terms,
    ]
    facts = {
        "task": agreement.task,
        "agreement": agreement.fingerprint,
        "opened": done.opened,
        **({"matched": done.matched[0]} if done.matched else {}),
        **traffic,
    }
    title, sections = f"Joint {agreement.task}", [s for s in sections if s.blocks]
    if outcome is None:
        verdict = Note("Done. This party does not learn the result, so nothing is written.", "good")
        return JointResult(Findings(title, verdict, sections, facts), None)
    sections = [*outcome.sections, *sections]
    findings = Findings(title, Note(outcome.verdict, "good"), sections, {**facts, **outcome.facts})
    return JointResult(findings, outcome.data)


def _matched(count: int, keys: Mapping[str, int]) -> Note:
    shares = [f"{count / max(size, 1):.0%} of {name}'s {size:,}" for name, size in keys.items()]
    text = f"{counted(count, 'person', 'people')} matched: {', '.join(shares)}."
    return Note(text if count == max(keys.values()) else f"{text} The rest are not in the result.")
