"""Fills the site's reference with every command's options, from the functions' own signatures."""

from html import escape

from reticent.catalog import COMMANDS, load_command
from reticent.cli.parser import build_parser, returned_type

PLACE = "<!-- commands -->"


def entry(name):
    function = load_command(name)
    returned = returned_type(function).__name__
    return (
        f"### {name}\n\n`reticent.{function.__name__}` returns a `{returned}`.\n\n"
        f"<pre>{escape(build_parser(name, function).format_help())}</pre>\n"
    )


def on_page_markdown(markdown, **_):
    if PLACE not in markdown:
        return markdown
    return markdown.replace(PLACE, "\n".join(map(entry, COMMANDS)))
