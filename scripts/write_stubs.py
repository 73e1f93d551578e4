"""Write what type checkers cannot work out: names imported on first use, and shared keywords.

Run it after adding a public name, an option of ``audit``, or an option of a joint task.
"""

from pathlib import Path

import reticent
import reticent.joint
from reticent.core.options import parameters
from reticent.joint.tasks.registry import TASKS, task_options

PACKAGE = Path(reticent.__file__).parent
NOTICE = "Written by scripts/write_stubs.py."


def public_names(package):
    homes = sorted((home, name) for name, home in package._HOMES.items())
    imports = [f"from {package.__name__}.{home} import {name} as {name}\n" for home, name in homes]
    return f'"""The public names, for type checkers. {NOTICE}"""\n\n{"".join(imports)}'


def hint(parameter):
    option = parameter.option
    if parameter.choices:
        return "str"
    if parameter.type is not object:
        return parameter.type.__name__
    if option.reads:
        return "Data"
    if option.takes == "share":
        return "ShareLike"
    return "Settings" if option.repeat else "str | float | Sequence[str | float]"


def keywords(title, options):
    hints = {}
    for parameter in options:
        hints.setdefault(parameter.name, {}).update(dict.fromkeys(hint(parameter).split(" | ")))
    lines = [f"    {name}: {' | '.join(kinds)} | None\n" for name, kinds in hints.items()]
    return f"\n\nclass {title}(TypedDict, total=False):\n{''.join(lines)}"


def stubs():
    of_audit = [parameter for parameter in parameters(reticent.audit) if not parameter.positional]
    of_tasks = [parameter for task in TASKS for parameter in task_options(task).values()]
    head = (
        f'"""The keywords that pass through ``**options``. {NOTICE}"""\n\n'
        "from collections.abc import Sequence\n"
        "from typing import TypedDict\n\n"
        "from reticent.core.options import Data, Settings\n"
        "from reticent.core.shares import ShareLike\n"
    )
    return {
        PACKAGE / "__init__.pyi": public_names(reticent),
        PACKAGE / "joint" / "__init__.pyi": public_names(reticent.joint),
        PACKAGE / "core" / "keywords.py": (
            head + keywords("AuditOptions", of_audit) + keywords("TaskOptions", of_tasks)
        ),
    }


if __name__ == "__main__":
    for path, text in stubs().items():
        path.write_text(text, "utf-8")
