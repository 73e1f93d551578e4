"""How the page names an option in a message: by the label of its field."""

#: What the command line has a flag for, and the page a download.
_DOWNLOADS = {"output": "Save as", "report": "Steward's report", "json": "Steward's report"}


def label_of(name: str) -> str:
    return name.replace("_", " ").capitalize() if len(name) > 1 else name


def as_label(name: str, value: str = "") -> str:
    label = _DOWNLOADS.get(name) or label_of(name)
    return f"“{label}: {value}”" if value else f"“{label}”"
