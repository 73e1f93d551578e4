"""Where a job runs: its uploads laid out under their own names, and its results shelved.

Commands get bare names, so messages, recipes and the equivalent command hold no private path.
"""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reticent.core.errors import InputError
from reticent.core.progress import progress
from reticent.core.publish import Output, publish
from reticent.release.results import Product, Release, Result
from reticent.web.labels import as_label
from reticent.web.store import Store, contents

Download = dict[str, Any]


@dataclass(frozen=True)
class Desk:
    """The current directory is the job's scratch folder."""

    store: Store
    folder: str

    def names_in(self, upload: object) -> list[str]:
        if names := contents(self.store.folder(upload)):
            return names
        raise InputError("The upload holds no file. Choose it again.")

    def lay_out(self, upload: object, aside: str, *, as_folder: bool = False) -> list[str]:
        """The upload's files; in the folder ``aside`` if asked for, or if a name is taken."""
        source, names = self.store.folder(upload), self.names_in(upload)
        as_folder &= not (len(names) == 1 and (source / names[0]).is_dir())
        place = Path(aside if as_folder or any(Path(name).exists() for name in names) else "")
        shutil.copytree(source, place, copy_function=os.link, dirs_exist_ok=True)
        return [aside] if as_folder else [str(place / name) for name in names]

    def shelf(self, name: str) -> Path:
        """The folder of one download."""
        path = self.store.root / self.folder / name
        path.mkdir(exist_ok=True)
        return path

    def download(self, shelf: str, label: str, about: str, *, share: bool = False) -> Download:
        entries = list(self.shelf(shelf).iterdir())
        name = contents(self.shelf(shelf))[0]
        if len(entries) > 1 or entries[0].is_dir():
            name = f"{name.partition('.')[0] or shelf}.zip"
        folder = f"{self.folder}.{shelf}"
        return {"folder": folder, "name": name, "label": label, "about": about, "share": share}

    def save(self, result: Product, name: str) -> list[Download]:
        """Written at once, so that what is downloaded later is what was verified and shown."""
        progress("Writing")
        released = isinstance(result, Release)
        outputs = [
            Output(self.shelf(_shelf_for(output, released)) / output.path.name, output.write)
            for output in result.outputs(Path(name))
        ]
        if isinstance(result, Release):
            outputs.append(result.recipe_output(self.shelf("recipe") / "recipe.toml"))
        publish(outputs, force=False)
        shelves = dict.fromkeys(output.path.parent.name for output in outputs)
        return [self.download(s, *_SHELVES[s], share=s == "release") for s in shelves]

    def save_reports(self, report: Result) -> list[Download]:
        report = Result(report.findings.spelled(as_label))
        shelves = ["report", "board"] if report.findings.for_sharing().sections else ["report"]
        for shelf, name in zip(shelves, ["report.html", "shareable.html"], strict=False):
            report.to_html(self.shelf(shelf) / name, shareable=shelf == "board")
        return [self.download(s, *_SHELVES[s], share=s == "board") for s in shelves]


_SHELVES = {
    "release": ("Release", "The data with its manifest. Keep the two together."),
    "result": ("Result", "Not a checked release, so it may reveal people."),
    "recipe": ("Recipe", "Treats next month's file alike. It may hold raw values."),
    "report": ("Steward's report", "Everything found, with figures from the original."),
    "board": ("Shareable report", "Nothing beyond what the release itself shows."),
}


def _shelf_for(output: Output, released: bool) -> str:
    return "release" if released and not output.private else "result"
