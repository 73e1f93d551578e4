"""What ``--target`` does not go with."""

from reticent.core.errors import UsageError
from reticent.mining.reading import read_classes
from reticent.tables.generalize.job import Job
from reticent.tables.generalize.treatment import AnyMethod


def check_options(method: AnyMethod, *, loss_options: bool) -> None:
    if method in ("local", "suppress"):
        raise UsageError(
            f"``target`` needs cells that never overlap, and {method}'s do. Leave ``method`` "
            "out, or choose global, mondrian or decompose."
        )
    if loss_options:
        raise UsageError(
            "``metric`` and ``weights`` steer loss, which ``target`` replaces. Drop them."
        )


def check_job(job: Job, *, compared: bool) -> None:
    target = str(job.treatment.target)
    if len([name for name in read_classes(job.table[target])[0] if name]) < 2:
        raise UsageError(f"{target} has fewer than two values, so there is nothing to predict.")
    if job.treatment.method != "decompose":
        return
    if job.source.stack:
        raise UsageError("``method decompose`` splits one table. Join the tables first.")
    if compared:
        raise UsageError("``previous`` cannot compare a decomposed release with an earlier one.")
    for model in job.treatment.models:
        if target in model.columns and (not model.counts_only or model.band_width):
            raise UsageError(
                f"What projections tell about {target} adds up, so only distinct l-diversity of "
                "its classes holds on their join. Use ``l``, or another ``method``."
            )
