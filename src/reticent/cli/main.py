"""The ``reticent`` command: choose a command, and turn failures into messages and exit codes."""

import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from reticent.catalog import GROUPS
from reticent.cli.help import LINES, overview
from reticent.core.errors import UsageError, safe_to_show, suggest
from reticent.core.mentions import as_flag, spelled
from reticent.release.report.terminal import printable


def script() -> int:
    """``main`` in a process of its own, where collecting garbage only slows the start and exit."""
    gc.set_threshold(100_000)
    # A terminal or pipe that lacks a letter must not fail a job whose files are written.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    code = main()
    gc.freeze()
    return code


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    # As an exception, a request to stop lets half-written files be removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Arrow's own allocator holds on to a third more memory, and is no faster here.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    try:
        return _dispatch(words)
    except KeyboardInterrupt:
        print("Stopped.", file=sys.stderr)
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Exception as error:
        lines = spelled(safe_to_show(error).message, as_flag).split("\n")
        print("Error:", "\n".join(map(printable, lines)), file=sys.stderr)
        return 2


def _dispatch(words: list[str]) -> int:
    if words == ["--version"]:
        from importlib.metadata import version

        print("reticent", version("reticent"))
        return 0
    if words[:1] == ["help"]:
        words = [*words[1:], "--help"]
    group = words.pop(0) + " " if words and words[0] in GROUPS else ""
    if not words or words[0] in ("-h", "--help", "help"):
        print(overview(group.strip()), file=sys.stdout if words else sys.stderr)
        return 0 if words else 2
    name = group + words[0]
    if name not in LINES:
        raise UsageError(f"There is no command '{name}'.{_meant(name)} See: reticent {group}--help")
    if name == "ui":
        from reticent.cli.ui import ui

        return ui(words[1:])
    if name == "compile":
        from reticent.cli.compile import compile_kernels

        return compile_kernels(words[1:], _dispatch)
    from reticent.cli.run import run

    return run(name, words[1:])


def _meant(name: str) -> str:
    if in_groups := [f"'{line}'" for line in LINES if line.endswith(f" {name}")]:
        return f" Did you mean {' or '.join(in_groups)}?"
    if Path(name).is_file():
        return " The command comes before the file: start with inspect."
    return suggest(name, LINES)
