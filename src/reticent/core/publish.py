"""Write outputs whole or not at all, and never over an input."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from reticent.core.errors import UsageError
from reticent.core.manifest import checksum, read_manifest
from reticent.core.scratch import private_folder

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Output:
    """A file or folder to write. ``write`` gets a private path with the same name."""

    path: Path
    write: Callable[[Path], object]
    #: Readable by its owner alone, for keys and for what only the steward may see.
    private: bool = False


def check_targets(paths: Sequence[Path], *, force: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuse paths that would lose something. Cheap, so call it before the work too."""
    sources = [source for source in inputs if source.exists()]
    if len({path.resolve() for path in paths}) < len(paths):
        raise UsageError("Two outputs have the same path. Give each a name of its own.")
    for path in paths:
        if not path.parent.is_dir():
            raise UsageError(f"The folder {path.parent} does not exist. Create it first.")
        if not path.exists():
            continue
        if any(_contains(path, source) or _contains(source, path) for source in sources):
            raise UsageError(f"{path} is an input, which is never replaced. Choose another name.")
        if not (path.is_file() or _is_replaceable_folder(path)):
            raise UsageError(f"{path} is a folder or device that Reticent did not write.")
        if not force:
            raise UsageError(
                f"{path} exists. Pass ``force`` to replace it, or choose another name."
            )


def _contains(outer: Path, inner: Path) -> bool:
    return outer.samefile(inner) or outer.resolve() in inner.resolve().parents


def _is_replaceable_folder(path: Path) -> bool:
    if not path.is_dir():
        return False
    manifest = read_manifest(path)
    return not any(path.iterdir()) or (manifest is not None and manifest.sha256 == checksum(path))


def publish(outputs: Sequence[Output], *, force: bool, inputs: Iterable[Path] = ()) -> None:
    """Write every output aside, in order, and only then rename them into place, the first last.

    So a release's data, given first, appears after its manifest, and an interruption between the
    two shows as a checksum mismatch.
    """
    check_targets([output.path for output in outputs], force=force, inputs=inputs)
    with ExitStack() as cleanup:
        staged = []
        try:
            for output in outputs:
                folder = cleanup.enter_context(private_folder(output.path.parent))
                staged.append(_stage(output, folder / output.path.name))
            for output, draft in reversed(list(zip(outputs, staged, strict=True))):
                if output.path.is_dir():
                    output.path.rename(draft.with_name(draft.name + ".old"))
                draft.replace(output.path)
        except OSError as error:
            reason = os.strerror(error.errno) if error.errno else "the write failed"
            raise UsageError(f"Cannot write {output.path}: {reason}.") from None


def _stage(output: Output, draft: Path) -> Path:
    output.write(draft)
    for file in draft.rglob("*") if draft.is_dir() else [draft]:
        if file.is_file():
            with file.open("rb+") as handle:
                os.fsync(handle.fileno())
    if output.private:
        draft.chmod(0o700 if draft.is_dir() else 0o600)
    return draft
