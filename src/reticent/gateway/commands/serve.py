"""``query serve``: answer analysts who must not hold the data."""

import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from reticent.core.errors import UsageError, import_extra
from reticent.core.mentions import as_flag, spelled
from reticent.core.options import Option
from reticent.core.publish import PathLike
from reticent.gateway import summary
from reticent.gateway.commands.steward import PolicyFile
from reticent.gateway.fit import misfits
from reticent.gateway.gateway import Gateway
from reticent.release.command import command
from reticent.release.report.terminal import printable
from reticent.release.results import Result


@command
def query_serve(
    policy: PolicyFile,
    *,
    host: Annotated[
        str, Option("Where to listen. Beyond loopback it needs a certificate.", metavar="HOST")
    ] = "127.0.0.1",
    port: Annotated[int, Option("0 takes any free port.", least=0, most=65535)] = 8377,
    certificate: Annotated[
        PathLike | None,
        Option("Serve HTTPS with this PEM certificate.", metavar="FILE", reads=True),
    ] = None,
    certificate_key: Annotated[
        PathLike | None,
        Option("Its private key, if in a file of its own.", metavar="FILE", reads=True),
    ] = None,
    time_limit: Annotated[
        float, Option("The most seconds to wait for an answer.", above=0, most=86400)
    ] = 60,
    rate: Annotated[int, Option("The most requests by an analyst in a minute.", least=1)] = 120,
) -> Result:
    """Answer analysts over HTTP until Ctrl-C. Each needs a token from query token.

    Examples
    --------
    Under the policy that the example of `query_init` saves:

    >>> accounts = reticent.query_serve("policy.toml", port=0)
    Answering at http://127.0.0.1:...
    Ctrl-C stops it.
    """
    for module in ("starlette", "uvicorn"):
        import_extra(module, "web")
    from reticent.gateway.listening import listening
    from reticent.gateway.server import Limits

    if certificate_key and not certificate:
        raise UsageError("``certificate_key`` goes with ``certificate``.")
    gateway = Gateway(policy)
    terms, ledger = gateway.open()
    for note in misfits(terms):
        print("Warning:", printable(spelled(note.text, as_flag)), file=sys.stderr)
    files = [Path(file) if file else None for file in (certificate, certificate_key)]
    server = listening(gateway, host, port, Limits(time_limit, rate), *files)
    with server as address, suppress(KeyboardInterrupt):
        print(f"Answering at {address}\nCtrl-C stops it.", flush=True)
        threading.Event().wait()
    result = Result(summary.accounts(terms, ledger, 0))
    result.inputs = terms.files
    return result
