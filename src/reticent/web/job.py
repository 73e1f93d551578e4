"""Where a job runs: its uploads laid out under their own names, and its results kept for download.

Commands get bare names, so messages, recipes and the equivalent command hold no private path.
"""

import json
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
class Job:
    """The current directory is the job's scratch folder."""

    store: Store
    folder: str

    def names_in(self, upload: object) -> list[str]:
        if names := contents(self.store.folder(upload)):
            return names
        raise InputError("The upload holds no file. Choose it again.")

    def link_upload(self, upload: object, aside: str, *, as_folder: bool = False) -> list[str]:
        """The upload's files; in the folder ``aside`` if asked for, or if a name is taken."""
        source, names = self.store.folder(upload), self.names_in(upload)
        if len(names) == 1 and (source / names[0]).is_dir():
            as_folder = False
        place = Path(aside if as_folder or any(Path(name).exists() for name in names) else "")
        shutil.copytree(source, place, copy_function=os.link, dirs_exist_ok=True)
        return [aside] if as_folder else [str(place / name) for name in names]

    def link_file(self, path: Path) -> str:
        """One of the job's own files, under its name unless an upload has taken that."""
        name = f"typed-{path.name}" if Path(path.name).exists() else path.name
        os.link(path, name)
        return name

    def subfolder(self, name: str) -> Path:
        """The folder of one download."""
        path = self.store.root / self.folder / name
        path.mkdir(exist_ok=True)
        return path

    def download(self, kind: str) -> Download:
        label, about = _DOWNLOADS[kind]
        share = kind in ("release", "board")
        entries = list(self.subfolder(kind).iterdir())
        name = contents(self.subfolder(kind))[0]
        if len(entries) > 1 or entries[0].is_dir():
            name = f"{name.partition('.')[0] or kind}.zip"
        folder = f"{self.folder}.{kind}"
        return {"folder": folder, "name": name, "label": label, "about": about, "share": share}

    def save(self, result: Product, name: str) -> list[Download]:
        """Written at once, so that what is downloaded later is what was verified and shown."""
        progress("Writing")
        released = isinstance(result, Release)
        outputs = [
            Output(self.subfolder(_download_for(output, released)) / output.path.name, output.write)
            for output in result.outputs(Path(name))
        ]
        if isinstance(result, Release):
            outputs.append(result.recipe_output(self.subfolder("recipe") / "recipe.toml"))
        publish(outputs, force=False)
        kinds = dict.fromkeys(output.path.parent.name for output in outputs)
        return [self.download(kind) for kind in kinds]

    def save_figures(self, result: Result) -> Download:
        text = json.dumps(result.facts, default=lambda numbers: numbers.tolist())
        (self.subfolder("figures") / "figures.json").write_text(text, "utf-8")
        return self.download("figures")

    def save_reports(self, report: Result) -> list[Download]:
        report.findings = report.findings.spelled(as_label)
        kinds = ["report", "board"] if report.findings.for_sharing().sections else ["report"]
        for kind, name in zip(kinds, ["report.html", "shareable.html"], strict=False):
            report.to_html(self.subfolder(kind) / name, shareable=kind == "board")
        return [self.download(kind) for kind in kinds]


_DOWNLOADS = {
    "release": ("Release", "The data with its manifest. Keep the two together."),
    "result": ("Result", "Not a checked release, so it may reveal people."),
    "recipe": ("Recipe", "Treats next month's file alike. It may hold raw values."),
    "report": ("Steward's report", "Everything found, with figures from the original."),
    "board": ("Shareable report", "Nothing beyond what the release itself shows."),
    "hierarchies": ("Hierarchies", "Your edits, for the command. They list raw values."),
    "codebook": ("Codebook", "What each column is and gets. Load it for next month's file."),
    "figures": ("Figures", "Every figure, for a program. Some are of the original."),
    "typed": ("What you typed", "As a file, for the command."),
    "names": ("Which is which", "Each file's name, beside its name in the release."),
    "review": ("Review", "Your decisions, for the command. It quotes the text."),
}


def _download_for(output: Output, released: bool) -> str:
    return "release" if released and not output.private else "result"
