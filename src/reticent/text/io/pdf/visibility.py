"""Which characters a reader sees: those without which the page would look different."""

import ctypes
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reticent.text.io.pdf.characters import Characters
from reticent.text.io.pdf.engine import ShownPage
from reticent.text.io.pdf.page import Pixels, lightness

#: Pixels to the point.
SCALE = 1.5
#: Of 255 shades: the least change that a letter makes, and the lightest dark and black.
_FAINT, _DARK, _BLACK = 20, 140, 45
_SMALLEST = 1.5
_MOST_LAYERS, _MOST_CONTESTED = 12, 3000
_SPOTS = 0.15, 0.5, 0.85

Mask = NDArray[np.bool_]


class Sight(NamedTuple):
    seen: Mask
    #: Not seen for a dark box or an annotation in its place.
    boxed: Mask
    #: The page without its text.
    ground: Pixels
    scale: float


def look(shown: ShownPage, texts: list[Any], found: Characters) -> Sight:
    scale = shown.scale_for(SCALE)
    with shown.without(texts):
        ground = shown.draw(scale)
    if not len(found):
        return Sight(np.zeros(0, bool), np.zeros(0, bool), ground, scale)
    letters = np.char.isalnum(found.codes.view("U1"))
    # Well within each letter, and a little beyond it: PDFium moves small glyphs to whole pixels.
    cells = np.array([_cells(found, letters, shown, ground, inset) for inset in (0.5, -1.2)])
    seen = _seen(shown.draw(scale), ground, cells)
    # Under other text, a hidden letter would take the credit for that text's ink.
    layers, contested = _layers(found, letters & seen, shown)
    seen[contested] = False
    for layer in layers:
        others = [text for text in texts if ctypes.addressof(text.contents) not in layer]
        own = np.isin(found.owners, list(layer))
        with shown.without(others):
            seen[own] = _seen(shown.draw(scale), ground, cells[..., own])

    shades = np.array([255 * lightness(style.colour) for style in found.styles])
    boxed = ~seen & (_share(ground < _DARK, found.ink, shown) > 0.6)
    boxed |= (shades[found.places["style"]] < _BLACK) & (
        _share(ground < _BLACK, found.ink, shown) > 0.6
    )
    if shown.covered is not None:
        boxed |= _share(shown.covered, found.ink, shown) > 0.6
    left, bottom, right, top = found.ink.T
    on_page = (right > 0) & (left < shown.width) & (top > 0) & (bottom < shown.height)
    # A full stop may be too fine to change a pixel: it is as visible as the letter before it.
    before = np.maximum.accumulate(np.where(letters, np.arange(len(found)), 0))
    fine = ~letters & ((right - left < 2) | (top - bottom < 2))
    seen |= fine & seen[before] & (found.owners == found.owners[before])
    seen &= on_page & ~boxed & (found.each("size") >= _SMALLEST)
    return Sight(seen, boxed & on_page, ground, scale)


def _cells(
    found: Characters, letters: Mask, shown: ShownPage, ground: Pixels, inset: float
) -> NDArray[Any]:
    """The pixels that tell. A letter whose tips stick out from under a box is still covered."""
    left, bottom, right, top = found.ink.T
    trim = np.where(letters & (found.each("angle") % 180 == 0), 0.25 * (top - bottom), 0)
    edges = []
    rows = shown.height - top + trim, shown.height - bottom - trim
    for (low, high), length, count, by in (
        (rows, shown.height, ground.shape[0], np.where(trim > 0, max(inset, -0.5), inset)),
        ((left, right), shown.width, ground.shape[1], inset),
    ):
        low, high = low * count / length, high * count / length
        edges += [np.rint(low + by).clip(0, count), np.rint(high - by).clip(0, count)]
    return np.array(edges, np.intp)


def _seen(drawn: Pixels, ground: Pixels, cells: NDArray[Any]) -> Mask:
    """Ink at its very edge may be a neighbour's: beside a hidden letter, that does not count."""
    changed = np.flatnonzero(np.maximum(drawn, ground) - np.minimum(drawn, ground) > _FAINT)
    within, near = (_shows(changed, ground.shape[1], own) for own in cells)
    beside = np.concatenate([[True], near, [True]])
    return np.asarray(within | (near & beside[:-2] & beside[2:]))


def _shows(changed: NDArray[Any], width: int, cells: NDArray[Any]) -> Mask:
    top, bottom, left, right = cells
    shows = np.zeros(len(top), bool)
    waiting, rows = np.flatnonzero(top < bottom), top[top < bottom]
    while len(waiting):
        starts = rows * width
        hit = changed.searchsorted(starts + right[waiting]) > changed.searchsorted(
            starts + left[waiting]
        )
        shows[waiting[hit]] = True
        more = ~hit & (rows + 1 < bottom[waiting])
        waiting, rows = waiting[more], rows[more] + 1
    return shows


def _share(mask: Mask, ink: NDArray[Any], shown: ShownPage) -> NDArray[Any]:
    """How much of each box is masked, judged at nine spots."""
    left, bottom, right, top = ink.T
    height, width = mask.shape
    rows = [(1 - (bottom + s * (top - bottom)) / shown.height) * height for s in _SPOTS]
    columns = [(left + s * (right - left)) / shown.width * width for s in _SPOTS]
    row, column = (
        np.clip(at, 0, n - 1).astype(int) for at, n in ((rows, height), (columns, width))
    )
    shares: NDArray[Any] = mask[row[:, None], column[None]].mean(axis=(0, 1))
    return shares


def _layers(found: Characters, judged: Mask, shown: ShownPage) -> tuple[list[set[int]], Mask]:
    """The text objects whose letters overlap, in groups within which none do; and their letters.

    Those that fit no group count as hidden.
    """
    step = max(1.5, max(shown.width, shown.height) / 1000)
    size = int(shown.width / step) + 2, int(shown.height / step) + 2
    ink = found.ink[judged] / step
    x0, y0, x1, y1 = (np.rint(ink[:, n]).clip(0, size[n % 2] - 1).astype(int) for n in range(4))
    depth = np.zeros(size, np.int32)
    for x, y, change in (x0, y0, 1), (x1, y0, -1), (x0, y1, -1), (x1, y1, 1):
        np.add.at(depth, (x, y), np.int32(change))
    depth = depth.cumsum(axis=0, dtype=np.int32).cumsum(axis=1, dtype=np.int32)
    # Either of two letters may lie with only its upper or lower part under the other.
    spots = ((y0 + (share * (y1 - y0)).astype(int)) for share in _SPOTS)
    overlaid = np.any([depth[(x0 + x1) // 2, y] > 1 for y in spots], axis=0)
    owners = np.unique(found.owners[judged][overlaid])
    layers: list[tuple[set[int], list[Any]]] = []
    for owner in owners[:_MOST_CONTESTED].tolist():
        own = found.ink[found.owners == owner]
        box = np.concatenate([own[:, :2].min(axis=0), own[:, 2:].max(axis=0)])
        free = (layer for layer in layers if not _meets(box, np.array(layer[1])))
        if (layer := next(free, None)) is None:
            if len(layers) == _MOST_LAYERS:
                continue
            layers.append(layer := (set(), []))
        layer[0].add(owner)
        layer[1].append(box)
    return [members for members, _ in layers], np.isin(found.owners, owners)


def _meets(box: NDArray[Any], others: NDArray[Any]) -> bool:
    overlap = np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])
    return bool((overlap > 0.5).all(axis=1).any())
