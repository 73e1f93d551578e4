"""The private folder. The page knows the folders in it by random names, and never by a path."""

import os
import re
import secrets
import shutil
import zipfile
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from reticent.core.errors import InputError, UsageError
from reticent.core.keys import create_key, fingerprint
from reticent.core.manifest import manifest_path
from reticent.io.files import check_size
from reticent.release.archive import DAMAGED

#: The limits on one upload, which may be several files or an archive.
MOST_BYTES = 2 << 30
MOST_FILES = 10_000
#: What the page, the server and a worker say to each other.
Message = dict[str, Any]

#: The part of a job's folder where it runs, among links to its inputs.
SCRATCH = "scratch"

#: An upload or a job, and after the dot one of a job's downloads.
_FOLDER = re.compile(r"[0-9a-f]{32}(\.[a-z]+)?")
_NOT_IN_NAMES = re.compile(r'[\x00-\x1f\ud800-\udfff/\\:*?"<>|]')


def file_name(name: str) -> str:
    """A name that stays in its folder on every system, and cannot pass for an address."""
    plain = _NOT_IN_NAMES.sub("_", name)
    if not plain.strip(". ") or len(plain.encode()) > 200:
        raise UsageError("A file needs a name, of at most 200 bytes. Rename it.")
    return plain


def contents(folder: Path) -> list[str]:
    """The names in a folder, less the manifests that travel beside them."""
    entries = set(folder.iterdir())
    return sorted(entry.name for entry in entries - set(map(manifest_path, entries)))


class Store:
    def __init__(self, root: Path) -> None:
        self.root = root
        #: The files and bytes that each upload has taken so far.
        self._used: dict[str, tuple[int, int]] = {}

    def folder(self, name: object) -> Path:
        if isinstance(name, str) and _FOLDER.fullmatch(name):
            path = self.root.joinpath(*name.split("."))
            if path.is_dir():
                return path
        raise InputError("The workbench no longer has that file. Choose or make it again.")

    def new_folder(self) -> str:
        name = secrets.token_hex(16)
        (self.root / name).mkdir()
        return name

    def new_upload(self) -> str:
        name = self.new_folder()
        self._used[name] = 0, 0
        return name

    def new_key(self) -> Message:
        create_key(path := self.root / f"{secrets.token_hex(16)}.key")
        return self.keep_key(path)

    def keep_key(self, path: Path) -> Message:
        """Move a key to a folder of its own. Two months' keys must not share a name."""
        folder, name = self.new_folder(), f"reticent-{fingerprint(path)}.key"
        path.rename(self.root / folder / name)
        return {"folder": folder, "names": [name]}

    def adopt(self, file: Path) -> dict[str, object]:
        """Take in the file that the command line named, as if the page had sent it."""
        name = self.new_upload()
        try:
            for path in filter(Path.exists, [file, manifest_path(file)]):
                self._charge(name, 1, path.stat().st_size)
                shutil.copyfile(path, self.root / name / file_name(path.name))
        except OSError as error:
            raise InputError(f"Cannot read {file}: {error.strerror}.") from None
        return {"folder": name, "names": contents(self.root / name)}

    async def receive(self, upload: str, name: str, size: int, parts: AsyncIterator[bytes]) -> Path:
        """``size`` is the request's Content-Length, which the server holds its body to."""
        path = self.folder(upload) / file_name(name)
        self._charge(upload, 1, size)
        try:
            with path.open("xb") as file:
                async for part in parts:
                    file.write(part)
        except OSError as error:
            raise InputError(f"Cannot keep {path.name}: {error.strerror}.") from None
        return path

    def unpack(self, path: Path) -> None:
        """Replace an archive, such as a downloaded release, by what it holds."""
        try:
            with zipfile.ZipFile(path) as archive:
                members = [m for m in archive.infolist() if not m.filename.startswith("__MACOSX/")]
                size = sum(member.file_size for member in members)
                self._charge(path.parent.name, len(members), size)
                check_size(Path(path.name), path.stat().st_size, size)
                for member in members:
                    member.filename = "/".join(map(file_name, Path(member.filename).parts))
                    if member.orig_filename.endswith("/"):
                        continue
                    if (path.parent / member.filename).exists():
                        raise InputError("Two of these files have the same name. Rename one.")
                    archive.extract(member, path.parent)
        except DAMAGED:
            raise InputError(
                f"Cannot unpack {path.name}. Unpack it, and choose its files."
            ) from None
        path.unlink()

    def pack(self, name: str) -> Path:
        """A folder of its own with one file: the folder's only one, or an archive of them all."""
        source, packed = self.folder(name), self.root / self.new_folder()
        files = sorted(path for path in source.rglob("*") if path.is_file())
        if [path.parent for path in files] == [source]:
            os.link(files[0], packed / files[0].name)
            return packed / files[0].name
        with zipfile.ZipFile(packed / "all.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as out:
            for path in files:
                out.write(path, path.relative_to(source))
        return packed / "all.zip"

    def tidy(self, job: str) -> None:
        """After a job, however it ended, keep only its downloads."""
        self.discard(f"{job}.{SCRATCH}")
        with suppress(OSError):
            (self.root / job).rmdir()

    def discard(self, name: str) -> None:
        self._used.pop(name, None)
        # Renamed first, so that a download under way fails instead of lacking some files.
        with suppress(InputError, OSError):
            shutil.rmtree(self.folder(name).rename(self.root / f"{name}-gone"))

    def _charge(self, upload: str, files: int, size: int) -> None:
        if upload not in self._used:
            raise UsageError("Only an upload takes files.")
        files, size = self._used[upload][0] + files, self._used[upload][1] + size
        if size > MOST_BYTES or files > MOST_FILES:
            raise InputError(
                f"An upload is limited to {MOST_BYTES >> 30} GB and {MOST_FILES:,} files. "
                "For more, use the command line."
            )
        self._used[upload] = files, size
