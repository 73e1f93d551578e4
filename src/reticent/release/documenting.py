"""What ``help()`` shows of a command: a short signature, and each option with its help."""

import inspect
import textwrap
from collections.abc import Callable
from typing import Any

from reticent.core.mentions import as_keyword, spelled
from reticent.core.options import Parameter, parameters

_WIDTH = 88
_EXAMPLES = "Examples\n--------\n"


class _ShortSignature(inspect.Signature):
    def __str__(self) -> str:
        """Names and defaults only, since the annotations hold whole paragraphs of help."""
        bare = [each.replace(annotation=each.empty) for each in self.parameters.values()]
        text = str(inspect.Signature(bare, return_annotation=self.return_annotation))
        return textwrap.fill(text, _WIDTH - 20, subsequent_indent="    ")


def document(function: Any) -> None:
    signature = inspect.signature(function, eval_str=True)
    function.__signature__ = _ShortSignature(
        list(signature.parameters.values()), return_annotation=signature.return_annotation
    )
    function.__doc__ = _docstring(function)


def _docstring(function: Callable[..., Any]) -> str:
    """The function's own text, with its parameters before its examples, in NumPy's form."""
    about, heading, examples = (inspect.getdoc(function) or "").partition(_EXAMPLES)
    entries = "\n".join(map(_entry, parameters(function)))
    text = spelled(f"{about.strip()}\n\nParameters\n----------\n{entries}", as_keyword)
    return f"{text}\n\n{heading}{examples}"


def _entry(parameter: Parameter) -> str:
    name = f"*{parameter.name}" if parameter.variadic else parameter.name
    kind = _kind(parameter)
    if not parameter.required:
        kind += ", optional" if parameter.default is None else f", default {parameter.default!r}"
    about = textwrap.fill(spelled(parameter.option.full_help, as_keyword), _WIDTH - 4)
    head = textwrap.fill(
        f"{name} : {kind}", _WIDTH, subsequent_indent=" " * 8, break_on_hyphens=False
    )
    return f"{head}\n{textwrap.indent(about, '    ')}"


def _kind(parameter: Parameter) -> str:
    option = parameter.option
    if parameter.choices:
        return "{" + ", ".join(map(repr, parameter.choices)) + "}"
    if parameter.type is not object:
        return parameter.type.__name__
    if option.takes == "share":
        return 'share, such as "5%" or 0.05'
    if option.takes == "columns":
        return 'column names, as "a,b" or a list'
    if option.takes == "column":
        one = "column name"
    elif option.reads:
        one = "path" if option.is_only_a_path else "path or data"
    else:
        one = f"str, as {parameter.placeholder}"
    return f"{one}; or a list" if option.repeat else one


def summary_of(function: Callable[..., Any]) -> str:
    """Its first paragraph as written, for another front end to spell."""
    return (inspect.getdoc(inspect.unwrap(function)) or "").split("\n\n")[0]
