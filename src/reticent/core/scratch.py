"""Folders for drafts and spills: private, removed afterwards, and by the next run after a kill."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

_PREFIX, _LOCK = ".reticent-", ".lock"


@contextmanager
def private_folder(parent: Path) -> Iterator[Path]:
    sweep(parent)
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
    try:
        with (folder / ".claim").open("wb") as claim:
            # Renamed only once it is locked, so that no other run takes it for abandoned.
            if _lock(claim):
                (folder / ".claim").rename(folder / _LOCK)
            (folder / "work").mkdir()
            yield folder / "work"
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def sweep(parent: Path) -> None:
    """Remove this user's folders whose process has died: the system has freed their locks."""
    for lock in parent.glob(f"{_PREFIX}*/{_LOCK}"):
        with suppress(OSError):
            # A replaced folder that was moved aside may be its only copy.
            if lock.parent.lstat().st_uid == os.getuid() and not any(lock.parent.glob("*/*.old")):
                with lock.open("rb+") as claim:
                    if _lock(claim):
                        shutil.rmtree(lock.parent)


def _lock(file: IO[bytes]) -> bool:
    if sys.platform != "win32":
        import fcntl

        with suppress(OSError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
    return False
