"""A release as it is downloaded and sent: a zip of the data and its manifest."""

import atexit
import lzma
import tempfile
import zipfile
import zlib
from contextlib import ExitStack
from pathlib import Path

from reticent.core.errors import InputError
from reticent.core.manifest import manifest_path
from reticent.core.scratch import private_folder
from reticent.io.files import check_size

#: What ``zipfile`` raises for an archive that is damaged or encrypted.
DAMAGED = (
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError),
    *(EOFError, RuntimeError, OSError, UnicodeError),
)
_MOST_FILES = 100_000

#: A result may read its release again, for a report, so the copies last as long as the process.
_copies = ExitStack()
atexit.register(_copies.close)


def unpacked(path: Path) -> Path:
    """The data in a release's zip, with its manifest beside it. Any other path is left as it is."""
    if path.suffix.lower() != ".zip" or not path.is_file() or manifest_path(path).exists():
        return path
    try:
        with zipfile.ZipFile(path) as archive:
            members = [m for m in archive.infolist() if not m.filename.startswith("__MACOSX/")]
            if len(members) > _MOST_FILES:
                raise InputError(f"{path} holds over {_MOST_FILES:,} files. Unpack it first.")
            check_size(path, path.stat().st_size, sum(member.file_size for member in members))
            if not any(member.filename.endswith(".release.json") for member in members):
                return path
            folder = _copies.enter_context(private_folder(Path(tempfile.gettempdir())))
            archive.extractall(folder, members)
    except DAMAGED:
        raise InputError(f"Cannot unpack {path}. Get it again, or unpack it yourself.") from None
    releases = [entry for entry in folder.rglob("*") if manifest_path(entry).is_file()]
    if len(releases) != 1:
        raise InputError(f"{path} does not hold one release. Unpack it, and name the data.")
    return releases[0]
