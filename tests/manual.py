"""Runs a page's examples, and compares what they print with what the page shows.

A `text` block right after an example is its output. Its lines must be printed in that order. A line
`...` marks lines that are left out, and `…` characters. Under `title="Figures vary"`, any number
may differ. A command that ends in `# exits N` must do so.
"""

import contextlib
import io
import os
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from reticent.cli.main import main

_EXAMPLE = re.compile(
    r"^```(?P<language>sh|python)\n(?P<code>(?s:.*?))^```\n"
    r"(?:\n```text(?P<title> [^\n]*)?\n(?P<shown>(?s:.*?))^```\n)?",
    re.MULTILINE,
)
#: One of our commands, with nothing that needs a shell outside its quotes.
_OUR_COMMAND = re.compile(
    r"""^reticent ((?:[^\n|&;<>$*`#'"\\]|\\\n|'[^']*'|"[^"$]*")*)(?:# exits (\d))?\n""",
    re.MULTILINE,
)
_NUMBER = r"-?\d(?:[\d,]*\d)?(?:\.\d+)?(?:e-?\d+)?"


@dataclass(frozen=True)
class Example:
    language: str
    code: str
    shown: str
    figures_vary: bool
    #: Where ``shown`` starts in the page.
    offset: int


def examples_in(text):
    return [
        Example(m["language"], m["code"], m["shown"] or "", bool(m["title"]), m.start("shown"))
        for m in _EXAMPLE.finditer(text)
    ]


def printed_by(example, names, *, in_a_shell=False):
    """``names`` are the page's Python variables. Our commands save their start by running here."""
    with contextlib.redirect_stdout(printed := io.StringIO()):
        if example.language == "python":
            exec(compile(example.code, "<example>", "exec"), names)
        elif in_a_shell or re.search(r"^wait$", example.code, re.MULTILINE):
            _run_in_shell(example.code)
        else:
            done = 0
            for command in _OUR_COMMAND.finditer(example.code):
                _run_in_shell(example.code[done : command.start()])
                _run_here(command[1], int(command[2] or 0))
                done = command.end()
            _run_in_shell(example.code[done:])
    return printed.getvalue()


def _run_here(words, expected):
    with contextlib.redirect_stderr(errors := io.StringIO()):
        code = main(shlex.split(words.replace("\\\n", " ")))
    assert code == expected, f"reticent {words} exited {code}: {errors.getvalue()}"
    if code:
        print(errors.getvalue())


def _run_in_shell(script):
    if not script.strip():
        return
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-e", "-c", script],
        env={**os.environ, "PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, f"{script}{done.stderr}"
    print(done.stdout)


def as_printed(shown, printed, *, any_figures):
    """``shown`` with the figures that were printed. Fails at a line that was not printed."""
    # Lines are wrapped and columns padded to fit their figures, so white space does not count.
    rest, lines = " ".join(printed.split()), []
    for line in shown.splitlines():
        if line.strip() not in ("", "..."):
            found = _pattern(line, any_figures=any_figures).search(rest)
            assert found, f"This line was not printed, or not here:\n{line}\n\nPrinted:\n{printed}"
            rest = rest[found.end() :]
            line = _with_figures(line, found.groups())
        lines.append(f"{line}\n")
    return "".join(lines)


def _pattern(line, *, any_figures):
    parts = re.split(f"({_NUMBER})", " ".join(line.split()))
    words = [re.escape(part).replace("…", ".*?") for part in parts]
    words[1::2] = [f"({_NUMBER if any_figures else figure})" for figure in words[1::2]]
    return re.compile(rf"(?<!\S){''.join(words)}(?!\S)")


def _with_figures(line, figures):
    """The columns of a table stay where they were, if there is room."""
    figures = iter(figures)

    def refigured(cell):
        text = re.sub(_NUMBER, lambda _: next(figures), cell[1])
        return f"{text}  ".ljust(len(cell[0])) if cell[2] else text

    return re.sub(r"(\S.*?)(  +|$)", refigured, line)
