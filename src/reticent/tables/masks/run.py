"""The loop for every mask: protect, verify, attack and measure."""

from collections.abc import Sequence
from dataclasses import dataclass

from reticent.core.errors import GuaranteeError
from reticent.core.findings import Attack
from reticent.core.manifest import Guarantee, Manifest
from reticent.core.progress import progress
from reticent.io.table import Column, Table
from reticent.tables.masks import attacks, utility, verify
from reticent.tables.masks.job import Job
from reticent.tables.masks.registry import MASKS, STORED_AS

#: Options that would undo their mask, and so stay out of the manifest.
SECRET_OPTIONS = {"by"}


@dataclass(frozen=True)
class Masking:
    method: str
    job: Job
    #: The released columns, still in the original's row order. The release shuffles them.
    aligned: Table
    #: The fewest people who share their masked values, where the mask promises a number.
    k: int | None
    checked: str
    linkage: Attack
    interval: Attack
    other_attacks: Sequence[Attack]
    losses: dict[str, utility.ColumnLoss]
    correlation_change: float | None

    @property
    def attacks(self) -> list[Attack]:
        return [self.linkage, *self.other_attacks, self.interval]

    @property
    def loss(self) -> float:
        known = [each.loss for each in self.losses.values() if each.loss is not None]
        return sum(known) / max(len(known), 1)


def run(method: str, job: Job) -> Masking:
    mask = MASKS[method]
    progress("Masking")
    aligned = _with_kept(job, mask.apply(job))
    progress("Checking")
    k = verify.achieved_k(job, aligned) if mask.anonymizes(job.options) else None
    checked = mask.check(job, aligned) if mask.check else ""
    losses = {c.name: utility.column_loss(c, aligned[c.name]) for c in job.columns}
    # Only a mask that tests its own result may find that nothing needs changing.
    if not any(each.changed for each in losses.values()) and not (k or method == "downgrade"):
        raise GuaranteeError(
            f"{method} left every cell as it was. Choose stronger options, or another ``method``."
        )

    progress("Attacking")
    seen, others = aligned, []
    if mask.undoing:
        # An attacker undoes what they can, and only then links.
        seen = _with_kept(job, mask.undoing.apply(job, aligned))
        others.append(attacks.undoing(job, seen, mask.undoing.knows))
    if job.kept:
        others.insert(0, attacks.linkage(job, seen, seen.names, "Linkage with kept columns"))
    if mask.attack and (attack := mask.attack(job, aligned)):
        others.append(attack)
    return Masking(
        method,
        job,
        aligned,
        k,
        checked,
        linkage=attacks.linkage(job, seen, job.masked, "Record linkage"),
        interval=attacks.interval_disclosure(job, seen),
        other_attacks=others,
        losses=losses,
        correlation_change=utility.correlation_change(job, aligned),
    )


def _with_kept(job: Job, masked: Sequence[Column]) -> Table:
    released = {column.name: column for column in (*masked, *job.kept_columns)}
    return job.table.with_columns([released[name] for name in job.table.names if name in released])


def manifest(method: str, job: Job) -> Manifest:
    public = {
        STORED_AS.get(name, name): value
        for name, value in job.options.items()
        if name not in SECRET_OPTIONS
    }
    parameters = {"columns": list(job.masked), "kept": list(job.kept), "options": public}
    return Manifest("mask", method, _guarantee(method, job), parameters)


def _guarantee(method: str, job: Job) -> Guarantee:
    mask, gaps = MASKS[method], []
    if job.kept:
        gaps.append(
            f"The kept columns ({', '.join(job.kept)}) are unchanged. They may single a person "
            "out, and people who look alike may all share a value in them."
        )
    if not mask.anonymizes(job.options):
        statement = f"{method} has no guarantee. The results of attacks are the only evidence."
        attacker = "Tested against one who knows people's true values, and the method."
        return Guarantee("none", statement, attacker, [*mask.weaknesses, *gaps])

    k, groups = job.options["k"], job.column_groups
    sets = "; and, separately, in ".join(", ".join(group) for group in groups)
    statement = f"At least {k} people share each row's values in {sets}. A blank counts as a value."
    attacker = "Knows a person's true values in those columns, and looks for their row."
    if len(groups) > 1:
        attacker = "Knows a person's true values in one of those sets of columns, and no other."
        gaps.insert(0, "Columns of different sets together may single a person out.")
    gaps.append(
        "Someone who knows several rows of one person finds several groups that they are in."
        if job.people
        else "Each row was taken for a different person. If some have several, pass ``person``."
    )
    gaps.append("Whether a person is in the table, and what two releases show together.")
    terms = {"k": k, "groups": groups, "rows_are_people": job.people is None}
    return Guarantee("checked", statement, attacker, [*gaps, *mask.weaknesses], terms)
