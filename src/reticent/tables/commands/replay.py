"""What ``replay`` hands to ``anonymize``: the recipe's choices, and the earlier releases."""

from dataclasses import replace
from typing import Any

from reticent.core.errors import InputError
from reticent.core.shares import ShareLike, parse_share
from reticent.io.tables import read_table
from reticent.release.recipe import Recipe
from reticent.release.subject import open_intact
from reticent.tables.audit.linked import open_stack
from reticent.tables.generalize.series.earlier import Earlier
from reticent.tables.generalize.series.history import History, recall


def read_history(recipe: Recipe, previous: list[Any], withhold: ShareLike | None) -> History:
    return replace(
        recall(recipe),
        previous=[_earlier(release) for release in previous],
        withhold=parse_share(withhold or 0, "``withhold``", counts=True),
    )


def _earlier(release: Any) -> Earlier:
    subject = open_intact(release)
    manifest = subject.manifest
    if manifest is None or manifest.command != "anonymize":
        raise InputError("``previous`` takes a release of anonymize, with its manifest beside it.")
    if manifest.method == "decompose" or "cells" in manifest.parameters:
        raise InputError("``previous`` cannot compare with a decomposed release, or plain values.")
    if person := manifest.parameters.get("person"):
        return Earlier(open_stack([subject.data], person).table, manifest.labels)
    return Earlier(read_table(subject.data), manifest.labels)
