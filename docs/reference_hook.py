"""Fills the site's reference pages from the package's own signatures and docstrings.

A page asks for a part by a comment on a line of its own:

    <!-- commands -->                      every command's help
    <!-- options -->                       every option, with the commands that take it
    <!-- functions -->                     every command's Python function
    <!-- python: NAME MEMBER... -->        a public name, with the members that are public
    <!-- result of: FUNCTION MEMBER... --> those members of what a function returns
"""

import inspect
import re
from collections import defaultdict
from functools import cached_property
from html import escape
from operator import attrgetter

import reticent
import reticent.joint
from reticent.catalog import COMMANDS, load_command
from reticent.cli.parser import help_parser, returned_type
from reticent.core.options import parameters

_REQUEST = re.compile(r"^<!-- ([a-z ]+?)(?:: (.+))? -->$", re.MULTILINE)
_VARYING_OUTPUT = re.compile(
    r'^```text title="Figures vary"\n(.*?^```\n)', re.MULTILINE | re.DOTALL
)
_PARAMETER = re.compile(r"^(\S+) : (.+(?:\n {8}.+)*)((?:\n {4}.+)+)", re.MULTILINE)
_NEVER_MADE = reticent.Result, reticent.joint.Party, Exception


def commands():
    return "\n".join(map(_command, COMMANDS))


def _command(name):
    function = load_command(name)
    asked = [[], *([task] for task in getattr(function, "tasks", ()))]
    helps = [help_parser(name, function, words).format_help() for words in asked]
    link = f"[`reticent.{function.__name__}`](python.md#{function.__name__})"
    head = f"### {name}\n\nIn Python: {link}.\n\n"
    return head + "".join(f"<pre>{escape(text)}</pre>\n" for text in helps)


def options():
    uses = defaultdict(list)
    for name in COMMANDS:
        for parameter in parameters(load_command(name)):
            if not parameter.positional:
                uses[parameter.flag].append(f"[{name}](#{name.replace(' ', '-')})")
    return _table(["Option", "Commands"], [(f"`{f}`", ", ".join(uses[f])) for f in sorted(uses)])


def functions():
    return "\n".join(map(_function, COMMANDS))


def _function(name):
    function = load_command(name)
    about, _, rest = function.__doc__.partition("Parameters\n----------\n")
    listed, _, example = rest.partition("Examples\n--------\n")
    rows = [(f"`{n}`", _plain(kind), _plain(text)) for n, kind, text in _PARAMETER.findall(listed)]
    returned = returned_type(function)
    base = next(kind for kind in (reticent.Release, reticent.Result) if issubclass(returned, kind))
    return (
        f"### {function.__name__}\n\n{about}"
        f"{_code(f'reticent.{function.__name__}{_signature(function, brief=True)}')}"
        f"Returns a [`{base.__name__}`](#results). On the command line: "
        f"[`reticent {name}`](commands.md#{name.replace(' ', '-')}).\n\n"
        f"{_table(['Parameter', 'Takes', 'Meaning'], rows)}\n{_with_code(example)}"
    )


def python(words):
    name, *members = words.split()
    thing = attrgetter(name)(reticent)
    is_made_by_users = not (inspect.isclass(thing) and issubclass(thing, _NEVER_MADE))
    call = _code(f"reticent.{name}{_signature(thing)}") if is_made_by_users else ""
    return f"### {name}\n\n{call}{_with_code(_described(thing, name))}\n{_members(thing, members)}"


def result_of(words):
    name, *members = words.split()
    kind = returned_type(getattr(reticent, name))
    return f"### What {name} returns\n\n{_members(kind, members)}"


def _members(kind, names):
    rows = []
    for name in names:
        member = inspect.getattr_static(kind, name)
        is_value = isinstance(member, property | cached_property)
        call = "" if is_value else _signature(getattr(kind, name))
        rows.append((f"`.{name}{call}`", _plain(_described(getattr(kind, name), name))))
    return _table(["Member", "Meaning"], rows) if rows else ""


def _described(thing, name):
    text = inspect.getdoc(thing)
    # A dataclass without one gets its signature.
    if not text or text.startswith(f"{name}("):
        raise ValueError(f"{name} is in the reference, so it needs a docstring.")
    return text


def _signature(function, *, brief=False):
    """Without annotations, which hold whole paragraphs. A brief one has only what is required."""
    every = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    shown = [p for p in every if not brief or (p.default is p.empty and p.kind != p.VAR_KEYWORD)]
    text = str(inspect.Signature([p.replace(annotation=p.empty) for p in shown]))
    return text if shown == every else f"{text[:-1]}, ...)".replace("(, ", "(")


def _with_code(text):
    """A docstring's examples as blocks of code."""
    text = text.replace("Examples\n--------\n", "")
    parts = [_code(p) if p.startswith(">>>") else f"{p}\n\n" for p in text.strip().split("\n\n")]
    return "".join(parts)


def _code(text):
    return f"```\n{text}\n```\n\n"


def _plain(text):
    """One line for a table's cell, with nothing outside code that would pass for markup."""
    parts = re.split("(`+[^`]+`+)", " ".join(text.split()))
    parts[::2] = [re.sub(r"([|*_\[\]])", r"\\\1", escape(p, quote=False)) for p in parts[::2]]
    return "".join(parts)


def _table(header, rows):
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])


_PARTS = {
    "commands": commands,
    "options": options,
    "functions": functions,
    "python": python,
    "result of": result_of,
}


def on_page_markdown(markdown, **_):
    markdown = _VARYING_OUTPUT.sub(r"```text\n\1\n*Figures vary from run to run.*\n", markdown)
    return _REQUEST.sub(lambda asked: _PARTS[asked[1]](*filter(None, [asked[2]])), markdown)
