"""Key files: 256 secret bits that only their owner can read."""

import hashlib
import os
from pathlib import Path

from reticent.core.errors import InputError
from reticent.core.manifest import checksum
from reticent.core.publish import Output, PathLike, publish
from reticent.core.stored import StoredFormat

KEY = StoredFormat("key", 1)
KEY_BYTES = 32


def create_key(path: PathLike) -> None:
    """Write a new key. A key is never replaced, since what it protects could not be repeated."""
    secret = os.urandom(KEY_BYTES).hex()
    output = Output(Path(path), lambda draft: KEY.write(draft, {"secret": secret}), private=True)
    publish([output], force=False)


def fingerprint(path: PathLike) -> str:
    """Tells keys apart, and shows nothing of them."""
    try:
        secret = read_key(path) or b""
    except InputError:
        # A secret of another format, such as a rotation's map. Whatever uses it checks it.
        secret = checksum(Path(path)).encode()
    digest = hashlib.sha256(b"reticent key fingerprint" + secret).hexdigest()
    return f"{digest[:4]}-{digest[4:8]}"


def read_key(path: PathLike | None) -> bytes | None:
    """The secret in a key file. A key is created where there is none, as on a first run."""
    if path is None:
        return None
    if not Path(path).exists():
        create_key(path)
    with KEY.open(Path(path)) as content:
        secret = bytes.fromhex(content["secret"])
    if len(secret) != KEY_BYTES:
        raise InputError(f"The key in {path} is cut short. Restore the file from a backup.")
    return secret
