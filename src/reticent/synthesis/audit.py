"""``audit`` for synthetic rows: ours, or with ``synthetic`` any other tool's."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from reticent.core.errors import InputError, UsageError
from reticent.core.findings import Attack, Findings, Grid, Note, Section, listed, percent
from reticent.core.options import split_names
from reticent.core.progress import progress
from reticent.io.table import Table
from reticent.io.tables import read_table
from reticent.privacy.conclusions import Conclusions, check_conclusions
from reticent.privacy.roles import suggest_roles
from reticent.release.subject import AuditRequest, Subject
from reticent.synthesis.attacks import Neighbours, copies, stands_out
from reticent.synthesis.utility import accuracies, marginal_errors
from reticent.synthesis.verify import breaches
from reticent.tables.release import TableFolder

_FEWEST_ROWS, _TESTED_ROWS, _MOST_SECRETS = 50, 5000, 3


@dataclass
class _Judgement:
    """Of one synthetic table."""

    sections: list[Section] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)
    #: The attacks that beat their baseline.
    leaks: list[str] = field(default_factory=list)


def audit_release(subject: Subject, request: AuditRequest) -> Findings:
    request.allow("original", "outside", "sensitive", "target", "synthetic", on="synthetic rows")
    terms = subject.manifest.guarantee.terms if subject.manifest else None
    if request.original is None and (not terms or request.besides("synthetic")):
        raise UsageError("Synthetic rows are judged beside the real ones: add ``original``.")
    try:
        files = list(terms["tables"]) if terms else [""]
        tables = _open(subject.data, files, *((None, None) if terms else _reading(request)))
        broken = breaches(tables, terms) if terms else []
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        if isinstance(error, InputError | UsageError):
            raise
        raise InputError("The manifest does not fit its rows. Get the release again.") from None

    judged: dict[str, _Judgement] = {}
    if request.original is not None:
        originals = _open(request.original, files, *_reading(request))
        fresh = {} if request.outside is None else _open(request.outside, files, *_reading(request))
        for file, table in tables.items():
            key = terms["tables"][file]["key"] if terms else None
            own = table.select(name for name in table.names if name != key)
            judged[file] = _judge(
                originals[file],
                own,
                fresh.get(file),
                request,
                linked=len(files) > 1,
                ours=bool(terms),
            )
    sections = [
        Section(f"{file}: {part.title}" if len(files) > 1 else part.title, part.blocks)
        for file, each in judged.items()
        for part in each.sections
    ]
    leaks = [leak for each in judged.values() for leak in each.leaks]
    facts = {
        **next((each.facts for each in judged.values()), {}),
        "tables": {file: each.facts for file, each in judged.items()} if len(files) > 1 else None,
        "guarantee_holds": False if broken else None,
        "breaches": broken,
        "leaks": leaks,
    }
    verdict = _verdict(broken, leaks, bool(terms), bool(judged))
    return Findings("Audit of synthetic rows", verdict, sections, facts, bool(broken or leaks))


def _reading(request: AuditRequest) -> tuple[str | None, Any]:
    return request.encoding, request.read


def _open(source: Any, files: list[str], encoding: str | None, read: Any) -> Mapping[str, Table]:
    if isinstance(source, TableFolder):
        return source.tables
    if isinstance(source, Table):
        source.require_memory("Judging synthetic rows")
    if len(files) == 1:
        return {files[0]: read_table(source, encoding, read)}
    if not isinstance(source, str | Path) or not Path(source).is_dir():
        raise UsageError(f"Linked tables are audited as a folder that holds {listed(files)}.")
    return {file: read_table(Path(source) / Path(file).name, encoding, read) for file in files}


def _verdict(broken: list[str], leaks: list[str], ours: bool, attacked: bool) -> Note:
    if broken:
        return Note(" ".join(["Broken.", *broken]), "bad", shareable=True)
    if leaks:
        text = f"Not safe to release. These rows tell more than real ones would: {listed(leaks)}."
        return Note(text, "bad", shareable=True)
    if not attacked:
        text = (
            "The rules and the stated budget hold. Add ``original`` to attack and measure the rows."
        )
        return Note(text, shareable=True)
    text = "No attack did better than it does on other real rows."
    if ours:
        return Note(f"{text} The guarantee holds by construction.", "good", shareable=True)
    return Note(
        f"{text} That proves nothing: there is no guarantee to check.", "warning", shareable=True
    )


def _judge(
    original: Table,
    synthetic: Table,
    fresh: Table | None,
    request: AuditRequest,
    *,
    linked: bool,
    ours: bool,
) -> _Judgement:
    rng = request.randomness.generator()
    names = original.find(synthetic.names, "``original``")
    kinds = [original[name].kind for name in names]
    columns = zip(synthetic.renamed(names).columns, kinds, strict=True)
    original, synthetic = original.select(names), Table([c.read_as(kind) for c, kind in columns])
    if min(len(original), len(synthetic)) < _FEWEST_ROWS or len(names) < 2:
        raise InputError(
            f"Judging synthetic rows takes two columns and {_FEWEST_ROWS} rows or more."
        )
    if fresh is not None:
        fresh = fresh.select(fresh.find(names, "``outside``")).renamed(names)

    def named(given: Any, option: str) -> list[str]:
        # Among linked tables, a column is in only some.
        known = {name.casefold() for name in names}
        asked = [n for n in split_names(given, names) if not linked or n.casefold() in known]
        return original.find(asked, option)

    roles = suggest_roles(original)
    secrets = named(request.sensitive, "``sensitive``")
    secrets = secrets or [name for name in names if roles[name].role == "sensitive"][:_MOST_SECRETS]
    target = next(iter(named(request.target, "``target``") or secrets or names[-1:]))
    found = _Judgement()
    _attack(found, original, synthetic, secrets or [target], rng, ours=ours)
    _measure(found, original, synthetic, fresh, target, rng)
    return found


def _attack(
    found: _Judgement,
    original: Table,
    synthetic: Table,
    secrets: list[str],
    rng: np.random.Generator,
    *,
    ours: bool,
) -> None:
    progress("Attacking")
    near = Neighbours(original, synthetic, rng)
    tried: list[tuple[Attack, int]] = [copies(original, synthetic, rng, private=ours)]
    tried += [
        (each, len(near.targets)) for each in (near.membership(), *map(near.attribute, secrets))
    ]
    found.leaks = [attack.name for attack, people in tried if stands_out(attack, people)]
    found.facts["attacks"] = [
        {"attack": attack.name, "success": attack.success, "baseline": attack.baseline}
        for attack, _ in tried
    ]
    about = Note("Each baseline is what other real rows give away about a person.", shareable=True)
    found.sections.append(Section("Attacks", [*(attack for attack, _ in tried), about]))


def _measure(
    found: _Judgement,
    original: Table,
    synthetic: Table,
    fresh: Table | None,
    target: str,
    rng: np.random.Generator,
) -> None:
    progress("Measuring what was lost")
    real, other, size_ratio = original, fresh, 1.0
    if other is None:
        real, other = map(original.take, np.array_split(rng.permutation(len(original)), 2))
        # Two halves differ by this much more than two samples of the whole size would.
        size_ratio = 2**0.5
    errors = marginal_errors(original, synthetic, rng)
    chance = [error / size_ratio for error in marginal_errors(real, other, rng)]
    rows = [
        (f"Rows misplaced in tables of {size}", percent(ours), percent(theirs))
        for size, ours, theirs in zip(("one column", "two", "three"), errors, chance, strict=False)
    ]
    findings = [check_conclusions(original, synthetic, {}), check_conclusions(real, other, {})]
    false = [each.false if isinstance(each, Conclusions) else None for each in findings]
    if false[0] is not None and false[1] is not None:
        rows.append(("False findings in regressions", percent(false[0]), percent(false[1])))
    tested = other.take(rng.permutation(len(other))[:_TESTED_ROWS])
    ours, theirs, guess = accuracies(tested, [synthetic, real], target, rng)
    rows.append(
        (f"{target} predicted (guessing: {percent(guess)})", percent(ours), percent(theirs))
    )
    found.facts |= {
        "marginal_errors": {"synthetic": errors, "fresh_sample": chance},
        "false_findings": false[0],
        "fresh_sample_false_findings": false[1],
        "classifier": {"target": target, "release": ours, "original": theirs, "baseline": guess},
    }
    blocks: list[Grid | Note] = [Grid(rows, ("Measure", "These rows", "A fresh real sample"))]
    if fresh is None:
        text = (
            "The fresh sample is half of the original. ``outside`` gives rows that were held out."
        )
        blocks.append(Note(text))
    found.sections.append(Section("What was kept", blocks))
