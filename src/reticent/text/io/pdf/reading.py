"""A page as its reader sees it."""

import re
from dataclasses import dataclass

import numpy as np

from reticent.text.io.pdf.characters import Characters, characters_of
from reticent.text.io.pdf.engine import ShownPage
from reticent.text.io.pdf.fonts import Face
from reticent.text.io.pdf.lines import settled, strokes
from reticent.text.io.pdf.objects import Objects, objects_of, seen_shapes
from reticent.text.io.pdf.order import arrange
from reticent.text.io.pdf.page import COVERED, UNREAD, UNREAD_TAG, Box, Page, patches, window
from reticent.text.io.pdf.visibility import Mask, Sight, look

#: A picture's place is kept to the nearest few points: drawn letters would show by their boxes.
_CELL = 4
#: With more text than this, a page is no scan with a stamp on it.
_LONGEST_STAMP = 300
_PAPER = 170
_FORCED = re.compile(f"{COVERED}+(?: {COVERED}+)*|{UNREAD}{{2,}}(?: {UNREAD}{{2,}})*")


@dataclass
class Survey:
    """What is on a page, seen or not."""

    shown: ShownPage
    objects: Objects
    characters: Characters
    sight: Sight

    @classmethod
    def of(cls, shown: ShownPage, faces: dict[str, Face]) -> "Survey":
        objects = objects_of(shown)
        characters = characters_of(shown, faces)
        return cls(shown, objects, characters, look(shown, objects.texts, characters))

    def needs_ocr(self) -> bool:
        """Whether what it says is in pictures, or in fonts that do not name their letters."""
        seen, ground = int(self.sight.seen.sum()), self.sight.ground
        if (self.characters.unknown & self.sight.seen).sum() > 0.3 * seen:
            return True
        if not seen:
            return bool(self.objects.images or self.objects.drawings) and int(np.ptp(ground)) > 60
        if seen > _LONGEST_STAMP or not self.objects.images:
            return False
        # Unlike a photograph or a backdrop, paper is mostly light and has some ink.
        pictured = self._marked(self.objects.images).mean() > 0.6
        return bool(pictured and 0.002 < (ground < _PAPER).mean() < 0.25)

    def _marked(self, boxes: list[Box]) -> Mask:
        shown = self.shown
        marked = np.zeros((int(shown.height / _CELL) + 1, int(shown.width / _CELL) + 1), bool)
        for box in boxes:
            marked[window(box, shown.height, 1 / _CELL)] = True
        return marked

    def blank_page(self) -> Page:
        shown = self.shown
        page = Page(shown.width, shown.height, losses=+shown.annotations)
        if shown.covered is not None:
            page.covers = patches(shown.covered, shown.height, shown.cover_scale)
        return page

    def page(self) -> Page:
        shown, sight = self.shown, self.sight
        page = self.blank_page()
        page.shapes = seen_shapes(self.objects, sight.ground, shown.height, sight.scale)
        boxes = [box for box in [*self.objects.images, *self.objects.drawings] if self._shows(box)]
        page.pictures = patches(self._marked(boxes), shown.height, 1 / _CELL)
        chosen = self.characters.printed_once(sight.seen | sight.boxed)
        found = self.characters.only(chosen)
        # A lone unknown character is a bullet or a ligature. Several are words that nobody checked.
        paired = found.unknown[1:] & found.unknown[:-1] & ~found.after_space[1:]
        found.codes[1:][paired] = found.codes[:-1][paired] = ord(UNREAD)
        found.codes[sight.boxed[chosen]] = ord(COVERED)
        write_text(page, found)
        page.forced = [
            (*match.span(), "[REDACTED]" if match[0][0] == COVERED else UNREAD_TAG)
            for match in _FORCED.finditer(page.text)
        ]
        page.losses["unread passage"] += sum(tag == UNREAD_TAG for *_, tag in page.forced)
        page.losses["hidden character"] += int((~sight.seen).sum())
        return page

    def _shows(self, box: Box) -> bool:
        pixels = self.sight.ground[window(box, self.shown.height, self.sight.scale)]
        return bool(pixels.size and pixels.min() < 245)


def write_text(page: Page, found: Characters) -> Page:
    page.styles = found.styles
    arrange(page, list(settled(strokes(found, page), page)))
    return page


def text_layer(shown: ShownPage, faces: dict[str, Face]) -> Page:
    """All that can be copied from the page, whether it is seen or not."""
    return write_text(Page(shown.width, shown.height), characters_of(shown, faces))
