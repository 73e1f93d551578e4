"""Uvicorn's settings for both of our servers."""

from typing import Any

#: A log would hold tokens, queries and the names of files. A proxy's headers are not trusted.
PRIVATE_SERVER: dict[str, Any] = {
    "log_config": None,
    "log_level": "critical",
    "access_log": False,
    "server_header": False,
    "proxy_headers": False,
    "lifespan": "off",
    "ws": "none",
}
