"""Progress on standard error: a bar on a terminal, and a line for each slow stage elsewhere."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from reticent.core.progress import COMPILING, on_progress
from reticent.release.report.terminal import printable

if TYPE_CHECKING:
    from rich.progress import Progress

#: Seconds before anything shows, so that a quick job neither flickers nor loads Rich.
QUIET_SECONDS = 1.0


class _Display:
    def __init__(self, cleanup: ExitStack) -> None:
        self.cleanup = cleanup
        self.started = time.monotonic()
        self.shown: set[str] = set()
        self.bar: Progress | None = None

    def __call__(self, stage: str, done: float | None) -> None:
        if stage != COMPILING and time.monotonic() - self.started < QUIET_SECONDS:
            return
        if sys.stderr.isatty():
            bar = self.bar = self.bar or self._start_bar()
            bar.tasks[0].total = None if done is None else 1
            bar.update(bar.task_ids[0], description=printable(stage), completed=done or 0)
        elif stage not in self.shown:
            self.shown.add(stage)
            print(printable(stage), file=sys.stderr, flush=True)

    def _start_bar(self) -> "Progress":
        from rich import progress
        from rich.console import Console

        bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
            console=Console(stderr=True),
            transient=True,
        )
        bar.add_task("")
        return self.cleanup.enter_context(bar)


@contextmanager
def show_progress() -> Iterator[None]:
    with ExitStack() as cleanup, on_progress(_Display(cleanup)):
        yield
