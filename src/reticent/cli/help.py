"""How ``--help`` groups commands and options, with the common ones first."""

from reticent.catalog import COMMANDS, GROUPS

LINES = {
    "ui": "Open the workbench in a browser",
    **{name: line for name, (_, line) in COMMANDS.items()},
    "compile": "Compile now what commands would on first use, as for an image",
}
_FIRST_COMMANDS = ("ui", "inspect", "anonymize", "audit")

#: A name means the same in every command, and so has one heading. Other options come before these.
HEADINGS = {
    "identifiers and free text": "pseudonymize shift_dates max_shift redact safe_harbor",
    "surveys and linked tables": "household unique_households sampling_weight link relative_dates",
    "stronger guarantees": (
        "l entropy_l recursive_l t distance beta own_k own_level population k_map delta_presence"
    ),
    "how values are generalized": (
        "hierarchies top_code bottom_code bands least_level weights search metric time_limit"
    ),
    "columns outside the groups": "round pram pram_matrices mask",
    "parties": "dealer observers learners security alias runs",
    "reading the input": "codebook type missing encoding read",
    "large data": "memory spark",
    "secrets": "key seed",
}
_HEADING_OF = {name: heading for heading, names in HEADINGS.items() for name in names.split()}
#: A command with no more options than this lists them together.
FEW_OPTIONS = 8


def heading_of(option: str) -> str | None:
    return _HEADING_OF.get(option)


def overview(group: str) -> str:
    """The commands of a group such as ``text``, or without one, all of them."""
    sections = {
        line: [name for name in LINES if name.startswith(f"{prefix} ")]
        for prefix, line in GROUPS.items()
        if group in ("", prefix)
    }
    if not group:
        others = [name for name in COMMANDS if " " not in name and name not in _FIRST_COMMANDS]
        first = {"Start here": list(_FIRST_COMMANDS), "More for tables": others}
        sections = {**first, **sections, "Installing": ["compile"]}
    program = f"reticent {group}".strip()
    lines = [f"usage: {program} COMMAND ..."]
    if not group:
        lines += ["", "Protect data about people, attack it, and then release it."]
    width = max(len(name) for names in sections.values() for name in names)
    for heading, names in sections.items():
        lines += ["", f"{heading}:", *(f"  {name:{width}}  {LINES[name]}" for name in names)]
    return "\n".join([*lines, "", f"Each command's options: {program} COMMAND --help"])
