"""``baskets randomize``: local differential privacy for each whole basket."""

import math
from dataclasses import replace
from typing import Annotated, Literal

from reticent.baskets.commands.common import (
    BasketColumn,
    BasketInput,
    BasketRelease,
    ItemColumn,
    Shopper,
    layout_parameters,
    read_subject,
    reading_notes,
)
from reticent.baskets.randomizing.estimates import REACH, Randomized
from reticent.baskets.randomizing.methods import randomize
from reticent.baskets.randomizing.operator import MOST_LENGTH, Operator
from reticent.baskets.randomizing.verify import implausible_items
from reticent.baskets.shoppers import per_person_epsilon, with_shoppers
from reticent.core.errors import InputError, UsageError
from reticent.core.findings import Findings, Grid, Note, Section, counted, percent
from reticent.core.keys import read_key
from reticent.core.manifest import Guarantee, Manifest
from reticent.core.options import Data, Key, Option, Seed
from reticent.core.shares import ShareLike, parse_share
from reticent.io.baskets.data import Baskets
from reticent.io.baskets.files import BasketSource, read_items
from reticent.io.settings import cell_by_cell
from reticent.release.command import Encoding, Reading, command
from reticent.release.safeguards import bound_randomness, require_verified
from reticent.release.subject import open_intact

#: The belief from which the breach level is stated.
PRIOR = 0.01
WEAK_EPSILON = 10


@command
def baskets_randomize(
    source: BasketInput,
    *,
    items: Annotated[
        Data,
        Option(
            "The public list of items, one a line. Others are dropped.", metavar="FILE", reads=True
        ),
    ],
    length: Annotated[
        int,
        Option("The public length that baskets are cut or padded to.", least=1, most=MOST_LENGTH),
    ],
    epsilon: Annotated[
        float | None, Option("The privacy loss for a whole basket.", above=0, most=500)
    ] = None,
    flip: Annotated[
        ShareLike | None,
        Option("In place of ε, mask's chance of flipping an item.", takes="share"),
    ] = None,
    method: Annotated[
        Literal["select-a-size", "mask"] | None,
        Option("The operator. Default: select-a-size, or with ``flip`` mask."),
    ] = None,
    person: Shopper = None,
    basket: BasketColumn = None,
    item: ItemColumn = None,
    encoding: Encoding = None,
    read: Reading = None,
    seed: Seed = None,
    key: Key = None,
) -> BasketRelease:
    """Randomize each basket, so that none can be believed and counts can still be estimated.

    Examples
    --------
    >>> items = ["beer", "bread", "diapers", "milk"]
    >>> reticent.baskets_randomize(
    ...     "examples/baskets.txt", items=items, length=3, epsilon=4
    ... ).save("noisy.txt")
    """
    name = method or ("select-a-size" if flip is None else "mask")
    operator = _operator(name, epsilon, flip, length)
    # The public list settles letter case, so that no basket's reading depends on the others.
    layout = BasketSource(basket, item, None, encoding, cell_by_cell(read))
    baskets = read_subject(open_intact(source), layout, as_is=True)
    if baskets.layout.kind == "columns":
        raise UsageError("An ordinary table's cell holds one value. Randomize it with perturb.")
    baskets, whose = with_shoppers(baskets, person)
    if baskets.person is not None:
        whose += f" {per_person_epsilon(baskets, operator.epsilon)}"
    public = read_items(items)
    listed = baskets.over(public)
    if not len(listed.sets.codes):
        raise InputError("No item of the baskets is in ``items``. Spell them alike, one a line.")
    randomness = bound_randomness(seed, read_key(key), listed.sets, public)
    sets = randomize(listed.sets, len(public), operator, randomness)
    release = Randomized(sets, len(public), operator)
    odd = implausible_items(release, listed.sets)
    require_verified(["The output does not look as the operator should make it."] if odd else [])
    released = Baskets(sets, public, baskets.layout, baskets.frame)
    parameters = {
        **layout_parameters(released),
        "baskets": len(sets),
        "items": public,
        "background": operator.background,
        "tilt": list(operator.tilt),
    }
    manifest = Manifest("baskets randomize", name, _guarantee(operator), parameters)
    findings = replace(_findings(baskets, listed, release), counted=whose)
    return BasketRelease(findings, released, manifest, randomness, original=baskets)


def _operator(method: str, epsilon: float | None, flip: ShareLike | None, length: int) -> Operator:
    if flip is not None and epsilon is None and method == "mask":
        chance = float(parse_share(flip, "``flip``").amount)
        if not 1e-6 <= chance < 0.5:
            raise UsageError("``flip`` must be under 50%, and at least 0.0001%.")
        return Operator.flipping(2 * length * math.log(1 / chance - 1), length)
    if epsilon is None or flip is not None:
        raise UsageError("Pass ``epsilon``, or with the method mask ``flip``, and not both.")
    return (Operator.flipping if method == "mask" else Operator.select_a_size)(epsilon, length)


def _guarantee(operator: Operator) -> Guarantee:
    return Guarantee(
        "by construction",
        f"Each basket has local differential privacy with ε = {operator.epsilon:.4g}: a belief of "
        f"{percent(PRIOR)} about it can rise to at most {percent(operator.posterior(PRIOR))}.",
        "Anyone, with any outside knowledge, who even knows which released basket is whose.",
        (
            "A shopper with several baskets, or in several releases: each adds its own ε.",
            "The number of baskets, the list of items and the length, which are public.",
            "Outputs so unlikely that rounding decides them, under 1 in 10^13 a basket.",
        ),
        {"epsilon": operator.epsilon},
    )


def _findings(baskets: Baskets, listed: Baskets, release: Randomized) -> Findings:
    operator, total = release.operator, len(baskets)
    cut = int((listed.sets.sizes > operator.length).sum())
    unlisted = len(baskets.sets.codes) - len(listed.sets.codes)
    notes = reading_notes(baskets)
    if cut:
        text = f"Cut to ``length``: {counted(cut, 'basket')}. Their items will be undercounted."
        notes.append(Note(text, "warning"))
    if unlisted:
        notes.append(
            Note(f"Dropped, as not in ``items``: {counted(unlisted, 'item')} sold.", "warning")
        )
    rows = [
        ("An item that was bought is shown", percent(operator.keep)),
        ("An item that was not is shown", percent(operator.background)),
    ]
    for size, what in list(enumerate(["item", "pair"], 1))[: operator.length]:
        error = math.sqrt(operator.transitions(size)[0] @ operator.scores(size) ** 2 / total)
        bar = f"± {percent(REACH * error)}" if REACH * error < 1 else "too wide to use"
        rows.append((f"95% error bar on a rare {what}'s support", bar))
    weak = operator.epsilon > WEAK_EPSILON
    verdict = f"Randomized {counted(total, 'basket')} with ε = {operator.epsilon:.4g} for each."
    if weak:
        verdict += " So large an ε promises next to nothing."
    facts = {
        "baskets": total,
        "epsilon": operator.epsilon,
        "breach": {"prior": PRIOR, "posterior": operator.posterior(PRIOR)},
        "keep": operator.keep,
        "background": operator.background,
        "baskets_cut": cut,
        "items_unlisted": unlisted,
    }
    sections = [Section("Noise", [Grid(rows, shareable=True)]), Section("Notes", notes)]
    return Findings(
        "Randomized baskets",
        Note(verdict, "warning" if weak else "good", shareable=True),
        sections,
        facts,
    )
