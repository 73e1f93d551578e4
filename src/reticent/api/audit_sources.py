"""How an audit opens its tables, each in memory or by an engine."""

from typing import Any

from reticent.api.subject import AuditRequest
from reticent.formats.table import Table
from reticent.scale.sources import open_source


def open_for_audit(source: Any, request: AuditRequest, *, ours: bool = False) -> Table:
    """The reading options are for the user's own files, and not for a release of ``ours``."""
    encoding, read = (None, None) if ours else (request.encoding, request.read)
    return open_source(source, encoding, read, request.memory, request.spark)
