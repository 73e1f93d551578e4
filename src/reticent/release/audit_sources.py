"""How an audit opens its tables, each in memory or by an engine."""

from typing import Any

from reticent.engine.sources import open_source
from reticent.io.table import Table
from reticent.release.subject import AuditRequest


def open_for_audit(source: Any, request: AuditRequest, *, ours: bool = False) -> Table:
    """The reading options are for the user's own files, and not for a release of ``ours``."""
    encoding, read = (None, None) if ours else (request.encoding, request.read)
    return open_source(source, encoding, read, request.memory, request.spark)
