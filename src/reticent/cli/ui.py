"""``reticent ui``: start the workbench."""

import argparse
from pathlib import Path

from reticent.core.errors import InputError, import_extra


def ui(words: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="reticent ui",
        description="Open the workbench: a page in your browser, served to this computer alone.",
        allow_abbrev=False,
    )
    parser.add_argument("file", nargs="?", type=Path, metavar="FILE", help="A table or a text.")
    parser.add_argument("--no-browser", action="store_true", help="Only print the link.")
    given = parser.parse_args(words)
    if given.file and not given.file.is_file():
        raise InputError(f"There is no file {given.file}. Check the path, or leave it out.")
    for module in ("starlette", "uvicorn"):
        import_extra(module, "web")
    from reticent.web.server import serve

    serve(given.file, browser=not given.no_browser)
    return 0
