"""Fills the site's reference with every command's options, from the functions' own signatures."""

from html import escape

from reticent.catalog import COMMANDS, load_command
from reticent.cli.parser import help_parser, returned_type

PLACE = "<!-- commands -->"


def entry(name):
    function = load_command(name)
    returned = returned_type(function).__name__
    asked = [[], *([task] for task in getattr(function, "tasks", ()))]
    helps = [help_parser(name, function, words).format_help() for words in asked]
    head = f"### {name}\n\n`reticent.{function.__name__}` returns a `{returned}`.\n\n"
    return head + "".join(f"<pre>{escape(text)}</pre>\n" for text in helps)


def on_page_markdown(markdown, **_):
    if PLACE not in markdown:
        return markdown
    return markdown.replace(PLACE, "\n".join(map(entry, COMMANDS)))
