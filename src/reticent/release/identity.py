"""Which file a report is about, so that a board can tell that it approved this one."""

from datetime import date
from pathlib import Path

from reticent.core.findings import Grid, Section, counted


def identity(name: str, size: str = "", written: date | None = None, sha256: str = "") -> Section:
    rows = {
        "Name": name,
        "Size": size,
        "Written": written.isoformat() if written else "",
        "SHA-256": sha256,
        "Report made": date.today().isoformat(),
    }
    return Section("The release", [Grid([row for row in rows.items() if row[1]], shareable=True)])


def file_identity(path: Path, sha256: str) -> Section:
    files = [file for file in path.rglob("*") if file.is_file()] if path.is_dir() else [path]
    size = counted(sum(file.stat().st_size for file in files), "byte")
    if path.is_dir():
        size += f" in {counted(len(files), 'file')}"
    return identity(path.resolve().name, size, date.fromtimestamp(path.stat().st_mtime), sha256)


def table_identity(address: object, rows: int) -> Section:
    return identity(str(address), counted(rows, "row"), date.today(), "In the table's comment.")


def unsaved_identity() -> Section:
    return identity("Not saved yet. Save it first, to have its name and checksum here.")
