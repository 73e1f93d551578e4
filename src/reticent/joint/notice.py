"""An agreement in plain words, for a party to read before any data moves."""

from reticent.core.findings import Grid, Note, Section, counted, listed
from reticent.core.options import as_list
from reticent.joint.net.identity import spaced
from reticent.joint.tasks.registry import stored_options
from reticent.joint.tasks.task import Task
from reticent.joint.terms.agreement import Agreement
from reticent.joint.terms.log import RunLog


def describe(agreement: Agreement, task: Task, me: int | None = None) -> list[Section]:
    """For one party, or for all."""
    rows = [("Task", task.purpose()), ("Fingerprint", spaced(agreement.fingerprint))]
    if agreement.runs:
        rows.append(("Runs", f"at most {agreement.runs:,}"))
    if agreement.budget:
        rows.append(("Noise", f"epsilon {task.noise():g} a run, of {agreement.budget:g} in all"))
    for field in agreement.fields:
        rows.append((field.name, field.words))
    rows.append(("Options", _options(task)))
    # An alias decides which of a party's own columns takes part, whatever the task calls it.
    rows += [
        ("Alias", f"{member.name}'s column {own} is used as {agreed}")
        for member in agreement.members
        for agreed, own in member.aliases.items()
    ]
    parties = [
        (m.name, m.role, m.card.address or "connects outward", m.card.fingerprint)
        for m in agreement.members
    ]
    caveats = [*task.caveats(agreement), "No protocol stops a party from lying about its own data."]
    return [
        Section("Agreement", [Grid(rows), Grid(parties, ("Party", "Role", "Address", "Card"))]),
        Section("What is revealed", list(map(Note, _revealed(agreement, task, me)))),
        Section("Whom you trust", list(map(Note, _trust(agreement)))),
        Section("What is not covered", list(map(Note, caveats))),
    ]


def history(agreement: Agreement, log: RunLog) -> Section:
    this, every = log.usage(agreement), log.usage()
    text = f"{log.path} shows {counted(int(this.count), 'earlier run')} under this agreement"
    text += f" and {int(every.count):,} in all."
    if every.epsilon:
        text += f" They spent epsilon {float(this.epsilon):g} and {float(every.epsilon):g}."
    if every.count:
        text += " Results of several runs can be combined to learn more than each one shows."
    return Section("Earlier runs", [Note(text, "warning" if this.count else "plain")])


def _options(task: Task) -> str:
    """All of them, since the task's one sentence cannot name every column and threshold."""
    words = []
    for name, value in stored_options(task).items():
        if value is not False and name != "model":
            given = "" if value is True else " " + ",".join(map(str, as_list(value)))
            words.append(f"``{name}{given}``")
    return " ".join(words) or "none"


def _revealed(agreement: Agreement, task: Task, me: int | None) -> list[str]:
    everyone = [n for n, member in enumerate(agreement.members) if member.role != "dealer"]
    lines = []
    for opening in task.opens(agreement):
        audience = everyone if opening.to == "everyone" else agreement.learners
        names = [agreement.names[n] for n in audience if n != me]
        verb = "learns" if len(names) == 1 and me not in audience else "learn"
        if me in audience:
            names.insert(0, "You")
        lines.append(f"{listed(names, len(names))} {verb} {opening.what}.")
    if me is not None and me not in agreement.learners:
        lines.append("You do not learn the result.")
    return [*lines, "Nothing else is opened."]


def _trust(agreement: Agreement) -> list[str]:
    if agreement.security == "malicious":
        lines = [
            "A party that changes a share makes the run stop before anything more is opened, even "
            "if all the others collude. It can still stop a run after it has seen the result."
        ]
    else:
        lines = [
            "Even if the other parties pool what they saw, they learn only what the above implies, "
            "provided that each follows the protocol (the semi-honest model). A party that runs "
            "altered software can learn more, and change the result."
        ]
    if agreement.dealer:
        lines.append(
            f"The dealer, {agreement.dealer}, sees only the sizes of the steps. It must be honest "
            "and collude with nobody: with one party's help it could read all the data."
        )
    return lines
