"""Findings as HTML that needs no network, no script and no other file."""

from collections.abc import Sequence
from functools import cache
from itertools import groupby

from jinja2 import Environment, PackageLoader, StrictUndefined

from reticent.core.findings import Block, Findings, band, percent
from reticent.release.report.charts import draw
from reticent.release.report.terminal import printable


def to_page(findings: Findings) -> str:
    """A whole page, for a browser or a printer."""
    return _templates().get_template("page.html").render(findings=findings)


def to_fragment(findings: Findings) -> str:
    """One element whose styles touch nothing around it, for a notebook."""
    return _templates().get_template("findings.html").render(findings=findings)


def to_unstyled(findings: Findings) -> str:
    """That element without its styles, for a page that links to ``stylesheet()``."""
    return _templates().get_template("findings.html").render(findings=findings, unstyled=True)


def stylesheet() -> str:
    return _templates().get_template("findings.css").render()


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("reticent.release.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(percent=percent, band=band, draw=draw, runs=_runs, text=printable)
    return templates


def _runs(blocks: Sequence[Block]) -> list[tuple[str, list[Block]]]:
    """Neighbouring blocks of one kind, which share a table or a row of charts."""
    return [(kind.__name__, list(run)) for kind, run in groupby(blocks, type)]
