"""``joint init``, ``agree``, ``check``, ``run``, ``answer`` and ``local``."""

import os
import re
import secrets
import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Unpack

import numpy as np

from reticent.core.errors import UsageError
from reticent.core.findings import Findings, Grid, Note, Section, counted
from reticent.core.keywords import TaskOptions
from reticent.core.options import Data, Option, Seed, Settings, split_names, split_settings
from reticent.core.publish import Output, PathLike, publish
from reticent.io.codebook import Codebook
from reticent.io.settings import cell_by_cell, codebook_of
from reticent.io.table import Column, Table
from reticent.io.tables import read_table
from reticent.joint.commands import options as option
from reticent.joint.commands.results import (
    Document,
    JointResult,
    ask_consent,
    check_data,
    joint_result,
    seat_sections,
)
from reticent.joint.drafting import draft_fields, draw_up, seat_members, with_described_columns
from reticent.joint.net.identity import Card, new_identity, read_card
from reticent.joint.net.network import TIMEOUT
from reticent.joint.notice import describe
from reticent.joint.rehearsal import Stage
from reticent.joint.session import WAIT, Seat
from reticent.joint.tasks.ballots import seal
from reticent.joint.tasks.holding import find_column
from reticent.joint.tasks.registry import make_task, task_of
from reticent.joint.tasks.tally import Tally
from reticent.joint.tasks.task import Task
from reticent.joint.terms.agreement import MAX_HOLDERS, MAX_ROWS, find_party, read_agreement
from reticent.joint.terms.log import ledger_path
from reticent.joint.terms.schema import Field, declared_fields, described_fields
from reticent.privacy.codebook import open_codebook
from reticent.privacy.ledger import Ledger
from reticent.release.command import Encoding, Reading, command
from reticent.release.describing import CodebookFile
from reticent.release.results import Result

#: Below the ports that systems hand out for outgoing connections.
_TRIAL_PORTS = range(10_000, 32_000)


@command
def joint_init(
    *,
    name: option.As,
    address: Annotated[
        str | None,
        Option("Where the others reach you. Default: this machine only.", metavar="HOST:PORT"),
    ] = None,
    outward_only: Annotated[bool, Option("Never listen: only connect to the others.")] = False,
    folder: Annotated[PathLike, Option("Where to write the files.", metavar="DIR")] = ".",
) -> Result:
    """Write NAME.key and NAME.ledger, which stay with you, and NAME.card, to send to the others.

    Examples
    --------
    >>> reticent.joint_init(name="north").facts["card"]
    'north.card'
    >>> reticent.joint_init(name="south").facts["card"]
    'south.card'
    """
    if address and outward_only:
        raise UsageError("A party that only connects outward has no ``address``.")
    reached = "" if outward_only else address or f"127.0.0.1:{secrets.choice(_TRIAL_PORTS)}"
    identity = replace(new_identity(name, reached), has_ledger=True)
    key, card = Path(folder) / f"{name}.key", Path(folder) / f"{name}.card"
    if key.exists() or card.exists():
        raise UsageError(f"{key} or its card exists, and a key is never replaced. Move them first.")
    ledger = Ledger.output(ledger_path(key, name))
    if ledger.path.exists():
        raise UsageError(f"{ledger.path} exists, and a ledger is never replaced. Move it first.")
    outputs = [Output(key, identity.write, private=True), Output(card, identity.card.write), ledger]
    publish(outputs, force=False)
    facts = {
        "key": str(key),
        "card": str(card),
        "ledger": str(ledger.path),
        "address": reached,
        "fingerprint": identity.card.fingerprint,
    }
    advice = "Confirm the fingerprint with the others by another route, such as a call."
    section = Section(
        "Party", [Grid([(k.capitalize(), v or "none") for k, v in facts.items()]), Note(advice)]
    )
    verdict = Note(f"Keep {key} secret, and send {card} to the others.", "good")
    return Result(Findings("Party", verdict, [section], facts))


@command
@option.with_task_options
def joint_agree(
    task: option.TaskName,
    *cards: Annotated[
        PathLike, Option("Every party's card.", metavar="CARD", takes="file", reads=True)
    ],
    dealer: Annotated[
        str | None,
        Option("The party that deals randomness and has no data.", metavar="NAME", takes="words"),
    ] = None,
    observers: option.Observers = None,
    learners: option.Learners = None,
    security: option.Security = "semi-honest",
    bounds: option.Bounds = None,
    categories: option.Categories = None,
    codebook: CodebookFile = None,
    alias: option.Alias = None,
    address: Annotated[
        Settings | None,
        Option("An address in place of a card's.", metavar="NAME=HOST:PORT", repeat=True),
    ] = None,
    max_rows: option.MaxRows = MAX_ROWS,
    runs: Annotated[int | None, Option("The most runs that each party allows.", least=1)] = None,
    budget: Annotated[
        float | None, Option("The most epsilon in all runs. Default: one run's.", above=0)
    ] = None,
    **options: Unpack[TaskOptions],
) -> Document:
    """Combine the parties' cards and a task into an agreement, of which each party gets a copy.

    Examples
    --------
    With the cards that the example of `joint_init` writes:

    >>> cards = ["north.card", "south.card"]
    >>> reticent.joint_agree("count", *cards, on="patient_id").save("overlap.toml")
    """
    chosen = make_task(task.lower(), option.given(options))
    read = [read_card(Path(card)) for card in cards]
    names = [card.name for card in read]
    for name, reached in split_settings(address, "``address``").items():
        place = find_party(name, names)
        read[place] = Card.from_dict({**vars(read[place]), "address": reached})
    members = seat_members(read, dealer, observers, learners, alias)
    fields = _fields(chosen, bounds, categories, open_codebook(codebook), names)
    chosen = with_described_columns(chosen, fields)
    terms = {"security": security, "max_rows": max_rows, "runs": runs, "budget": budget}
    agreement = draw_up(task.lower(), chosen, members, fields, **terms)
    verdict = Note("Send the agreement to every party. Each should read it with 'joint check'.")
    facts = {"agreement": agreement.fingerprint, "task": agreement.task, "parties": agreement.names}
    return Document(Findings("Agreement", verdict, describe(agreement, chosen), facts), agreement)


@command
def joint_check(
    agreement: option.AgreementFile,
    *,
    name: option.As,
    offline: Annotated[bool, Option("Only show the agreement in plain words.")] = False,
    data: Annotated[
        Data | None,
        Option(
            "Your table, to test against the agreement. None of it is sent.",
            metavar="FILE",
            reads=True,
        ),
    ] = None,
    key: option.PartyKey = None,
    listen: option.Listen = None,
    wait: option.Wait = WAIT,
    timeout: option.Timeout = TIMEOUT,
    encoding: Encoding = None,
    read: Reading = None,
) -> Result:
    """Show the agreement in plain words, and test the connections to the others. No data moves.

    Examples
    --------
    Of the agreement that the example of `joint_agree` saves:

    >>> terms = reticent.joint_check("overlap.toml", name="north", offline=True)
    """
    seat = Seat.find(agreement, name, key, listen=listen, wait=wait, timeout=timeout)
    sections, facts = seat_sections(seat), dict[str, Any](agreement=seat.agreement.fingerprint)
    if data is not None:
        section, found = check_data(seat, seat.task.read(data, encoding, cell_by_cell(read)))
        sections, facts = [section, *sections], {**facts, **found}
    if offline:
        return Result(Findings("Check", Note("The agreement fits your key."), sections, facts))
    with seat.meeting("check") as (network, _):
        started = time.perf_counter()
        for _turn in range(5):
            network.exchange(np.zeros(1, np.uint8), range(len(network.names)))
        delay = round((time.perf_counter() - started) / 5 * 1000, 1)
    text = f"All {len(network.names)} parties connect, and hold the same agreement."
    verdict = Note(f"{text} A round takes {delay:g} ms.", "good")
    return Result(Findings("Check", verdict, sections, {**facts, "round_ms": delay}))


@command
def joint_run(
    agreement: option.AgreementFile,
    *,
    name: option.As,
    data: Annotated[
        Data | None, Option("Your table; for a tally, the ballots.", metavar="FILE", reads=True)
    ] = None,
    yes: Annotated[bool, Option("Take part without being asked at the terminal.")] = False,
    key: option.PartyKey = None,
    listen: option.Listen = None,
    wait: option.Wait = WAIT,
    timeout: option.Timeout = TIMEOUT,
    encoding: Encoding = None,
    read: Reading = None,
    seed: Annotated[
        int | None, Option("Refused: it would give your data away.", secret=True)
    ] = None,
) -> JointResult:
    """Take part in an agreed task as one party. The dealer and observers give no data.

    Examples
    --------
    Each party makes its own call, at the same time. Here two threads stand in for them,
    under the agreement that the example of `joint_agree` saves:

    >>> from concurrent.futures import ThreadPoolExecutor
    >>> def take_part(name):
    ...     own = "examples/patients.csv"
    ...     return reticent.joint_run("overlap.toml", name=name, data=own, yes=True)
    >>> with ThreadPoolExecutor() as threads:
    ...     north, south = threads.map(take_part, ["north", "south"])
    """
    if seed is not None:
        raise UsageError("joint run refuses ``seed``: whoever guessed it could unmask your data.")
    seat = Seat.find(agreement, name, key, listen=listen, wait=wait, timeout=timeout)
    if (holds := seat.member.role == "holder") != (data is not None):
        need = "needs ``data FILE``" if holds else "gives no ``data``"
        raise UsageError(f"{seat.member.name} has the role {seat.member.role}, and {need}.")
    own = seat.task.read(data, encoding, cell_by_cell(read)) if holds else None
    done = seat.take_part(own, lambda: ask_consent(seat, yes))
    return joint_result(seat.agreement, done, done.notes)


@command
def joint_answer(
    agreement: option.AgreementFile,
    *,
    answer: Annotated[
        Settings | None,
        Option(
            "Your answer to a question.",
            metavar="COL=VALUE",
            takes="words",
            repeat=True,
            secret=True,
        ),
    ] = None,
    data: Annotated[
        Data | None, Option("A table with one respondent a row.", metavar="TABLE", reads=True)
    ] = None,
    encoding: Encoding = None,
    read: Reading = None,
) -> Document:
    """Seal a respondent's answers as a ballot, of which each tallier can read one share.

    Examples
    --------
    With the cards that the example of `joint_init` writes:

    >>> reticent.joint_agree(
    ...     "tally", "north.card", "south.card", columns="vote", categories={"vote": "yes,no"}
    ... ).save("poll.toml")
    >>> reticent.joint_answer("poll.toml", answer={"vote": "yes"}).save("ballot.json")
    """
    terms = read_agreement(agreement)
    if not isinstance(task := task_of(terms), Tally):
        raise UsageError(f"This agreement is for {terms.task}. Only a tally takes ballots.")
    if (answer is None) == (data is None):
        raise UsageError("Give either ``answer COL=VALUE`` for each question, or ``data TABLE``.")
    given = {terms.field(c).name: str(v) for c, v in split_settings(answer, "``answer``").items()}
    typed = Table([Column.from_texts(column, [value]) for column, value in given.items()])
    table = typed if data is None else read_table(data, encoding, cell_by_cell(read))
    anyone = replace(terms.members[0], aliases={})
    ballots = seal(terms, task.answers(terms, lambda column: find_column(table, anyone, column)))
    text = f"Sealed {counted(len(ballots), 'ballot')}. It takes all the talliers to read one."
    facts = {"ballots": len(ballots), "agreement": terms.fingerprint}
    return Document(Findings("Ballots", Note(text, "good"), describe(terms, task), facts), ballots)


@command
@option.with_task_options
def joint_local(
    task: option.TaskName,
    *tables: Annotated[
        Data,
        Option("Each party's table, which names it.", metavar="TABLE", reads=True),
    ],
    dealer: Annotated[bool, Option("Add a dealer.")] = False,
    observers: option.Observers = None,
    learners: option.Learners = None,
    security: option.Security = "semi-honest",
    bounds: option.Bounds = None,
    categories: option.Categories = None,
    alias: option.Alias = None,
    max_rows: option.MaxRows = MAX_ROWS,
    encoding: Encoding = None,
    read: Reading = None,
    seed: Seed = None,
    **options: Unpack[TaskOptions],
) -> JointResult:
    """Rehearse a task: draft its agreement from the files, and run each party as a process.

    Examples
    --------
    >>> tables = ["examples/patients.csv"] * 3
    >>> reticent.joint_local("stats", *tables, columns="height_cm").save("heights.csv")
    """
    chosen = make_task(task.lower(), option.given(options))
    if seed is not None and chosen.noise():
        raise UsageError("Noise takes no seed, so ``seed`` cannot go with ``epsilon``.")
    if not 2 <= len(tables) <= MAX_HOLDERS or len(split_names(observers)) > MAX_HOLDERS:
        raise UsageError(f"Give 2 to {MAX_HOLDERS} files, one for each party.")
    names = _party_names(tables, [*split_names(observers), *(["dealer"] if dealer else [])])
    with Stage(len(names)) as stage:
        held = {
            n: chosen.read_rehearsed(f, encoding, cell_by_cell(read))
            for n, f in zip(names, tables, strict=False)
        }
        identities = list(map(new_identity, names, stage.addresses()))
        cards = [identity.card for identity in identities]
        members = seat_members(cards, "dealer" if dealer else None, observers, learners, alias)
        chosen = chosen.drafted(held)
        fields = draft_fields(
            chosen.needs(),
            members,
            held,
            _fields(chosen, bounds, categories, codebook_of(read), names),
        )
        agreement = draw_up(
            task.lower(), chosen, members, fields, security=security, max_rows=max_rows
        )
        data = [*chosen.rehearsal_data(agreement, list(held.values()))]
        done = stage.play(agreement, identities, data + [None] * (len(names) - len(data)), seed)
    notes = [f"{name}: {note}" for name, own in zip(names, done, strict=True) for note in own.notes]
    outcome = chosen.rehearsed([own.outcome for own in done if own.outcome])
    shown = replace(done[agreement.learners[0]], outcome=outcome)
    result = joint_result(agreement, shown, notes, describe(agreement, chosen))
    if isinstance(result.data, Table) and isinstance(first := held[names[0]], Table):
        result.data = replace(result.data, frame=first.frame)
    return result


def _party_names(files: tuple[Any, ...], others: list[str]) -> list[str]:
    """After the files, or by number where those do not tell the parties apart."""
    stems = [
        Path(f).name.partition(".")[0] if isinstance(f, str | os.PathLike) else "" for f in files
    ]
    names = [re.sub(r"[^\w-]+", "-", stem).strip("-_")[:40] for stem in stems] + others
    if all(names) and len({name.casefold() for name in names}) == len(names):
        return names
    return [f"party{number}" for number in range(1, len(files) + 1)] + others


def _fields(
    task: Task, bounds: Any, categories: Any, codebook: Codebook, parties: list[str]
) -> list[Field]:
    """Those that options declare, and the codebook's for the task's other columns."""
    fields, needs = declared_fields(bounds, categories, parties), task.needs()
    taken = {field.name.casefold() for field in fields}
    wanted = dict.fromkeys([*needs.numbers, *needs.categories, *needs.either])
    left = [name for name in wanted if name.casefold() not in taken]
    return fields + described_fields(codebook, left, parties)
