"""Tesseract, which reads the words in a picture."""

import os
import re
import shutil
import subprocess
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from importlib.util import find_spec
from typing import NamedTuple, TypeVar

from reticent.core.errors import InputError
from reticent.text.io.pdf.page import Box, Pixels

#: Pixels to the point: 300 to the inch.
SCALE = 300 / 72
INSTALL = (
    "Install the program Tesseract (apt install tesseract-ocr, or brew install tesseract) and "
    "the 'ocr' extra (in Reticent's folder: pip install '.[ocr]')."
)
_SECONDS = 300
_WORD_LEVEL = "5"

Result = TypeVar("Result")


class Read(NamedTuple):
    text: str
    box: Box
    #: From 0 to 100.
    confidence: float
    #: The same for the words of one line.
    line: tuple[str, ...]


def is_installed() -> bool:
    return bool(shutil.which("tesseract") and find_spec("PIL"))


def words_in(pixels: Pixels, scale: float) -> list[Read]:
    result = _run(pixels, scale, "--psm", "3", "-c", "tessedit_create_tsv=1")
    if result.returncode:
        raise InputError("Tesseract failed. Check that `tesseract --list-langs` lists eng.")
    words = []
    for row in result.stdout.decode(errors="replace").split("\n"):
        cells = row.split("\t")
        if len(cells) == 12 and cells[0] == _WORD_LEVEL and (text := "".join(cells[11].split())):
            left, top, width, height = (int(cell) / scale for cell in cells[6:10])
            top = len(pixels) / scale - top
            box = left, top - height, left + width, top
            words.append(Read(text, box, float(cells[10]), tuple(cells[2:5])))
    return words


def turns_to_upright(pixels: Pixels, scale: float) -> int:
    """Quarter turns against the clock. None, where there is too little text to tell."""
    said = re.search(rb"Rotate: (\d+)", _run(pixels, scale, "--psm", "0", language="osd").stdout)
    return -int(said[1]) // 90 % 4 if said else 0


def _run(
    pixels: Pixels, scale: float, *options: str, language: str = "eng"
) -> subprocess.CompletedProcess[bytes]:
    """The picture goes through a pipe, and never to the disk."""
    picture = b"P5 %d %d 255\n" % pixels.shape[::-1] + pixels.tobytes()
    dpi = str(max(round(72 * scale), 70))
    try:
        return subprocess.run(
            ["tesseract", "stdin", "stdout", "-l", language, "--dpi", dpi, *options],
            input=picture,
            capture_output=True,
            timeout=_SECONDS,
            # Pages side by side are quicker than its own threads.
            env=os.environ | {"OMP_THREAD_LIMIT": "1"},
        )
    except subprocess.TimeoutExpired:
        raise InputError(
            f"OCR took more than {_SECONDS} s on one page. Remove that page."
        ) from None


def side_by_side(jobs: Iterable[Callable[[], Result] | Result]) -> Iterator[Result]:
    """In order. Those that are functions run on all cores, with only a few waiting."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    waiting: deque[Future[Result] | Result] = deque()

    def take() -> Result:
        first = waiting.popleft()
        return first.result() if isinstance(first, Future) else first

    with ThreadPoolExecutor(workers := min(cores or 1, 8)) as pool:
        for job in jobs:
            waiting.append(pool.submit(job) if callable(job) else job)
            if len(waiting) > workers:
                yield take()
        while waiting:
            yield take()
