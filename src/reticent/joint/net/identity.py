"""A party's private key and public card. Parties trust the cards they pinned, and no authority."""

import base64
import datetime
import hashlib
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ed25519, x25519

from reticent.core.errors import UsageError
from reticent.core.stored import StoredFormat

CARD = StoredFormat("party-card", 1)
PARTY_KEY = StoredFormat("party-key", 2)

_NAME = re.compile(r"[^\W_][\w.-]{0,39}")
_ADDRESS = re.compile(r"(?:\[([0-9A-Fa-f:.]+)\]|([A-Za-z0-9._-]+)):(\d{1,5})")


@dataclass(frozen=True)
class Card:
    name: str
    #: Where the others reach this party. Empty if it only connects outward.
    address: str
    #: In base 64: a self-signed TLS certificate, and the X25519 key to which ballots are sealed.
    certificate: str
    sealing_key: str

    @classmethod
    def from_dict(cls, content: Mapping[str, Any]) -> "Card":
        card = cls(*(content[key] for key in ("name", "address", "certificate", "sealing_key")))
        check_name(card.name)
        if card.address:
            split_address(card.address)
        x509.load_der_x509_certificate(card.der)
        x25519.X25519PublicKey.from_public_bytes(base64.b64decode(card.sealing_key))
        return card

    @property
    def der(self) -> bytes:
        return base64.b64decode(self.certificate)

    @property
    def fingerprint(self) -> str:
        return spaced(hashlib.sha256(self.der + base64.b64decode(self.sealing_key)).hexdigest())

    def write(self, path: Path) -> None:
        CARD.write(path, asdict(self))


@dataclass(frozen=True, repr=False)
class Identity:
    card: Card
    signing_secret: bytes
    sealing_secret: bytes
    #: Whether a ledger was started for this key, so that a missing one is a lost one.
    has_ledger: bool = False

    def write(self, path: Path) -> None:
        secrets = {"signing": self.signing_secret.hex(), "sealing": self.sealing_secret.hex()}
        content = {"card": asdict(self.card), "secrets": secrets, "ledger": self.has_ledger}
        PARTY_KEY.write(path, content)

    def pem(self, password: bytes) -> bytes:
        """The certificate and the encrypted key, as TLS loads them."""
        pem = serialization.Encoding.PEM
        key = ed25519.Ed25519PrivateKey.from_private_bytes(self.signing_secret).private_bytes(
            pem, serialization.PrivateFormat.PKCS8, serialization.BestAvailableEncryption(password)
        )
        return x509.load_der_x509_certificate(self.card.der).public_bytes(pem) + key


def new_identity(name: str, address: str) -> Identity:
    signing, sealing = ed25519.Ed25519PrivateKey.generate(), x25519.X25519PrivateKey.generate()
    serial = x509.random_serial_number()
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, f"reticent {serial:x}")])
    # A pinned certificate ends when its agreement does, and not by any party's clock.
    first, last = datetime.datetime(2000, 1, 1), datetime.datetime(9999, 12, 31)
    builder = x509.CertificateBuilder(subject, subject, signing.public_key(), serial, first, last)
    certificate = builder.sign(signing, None).public_bytes(serialization.Encoding.DER)
    public = (certificate, sealing.public_key().public_bytes_raw())
    card = Card(name, address, *(base64.b64encode(part).decode() for part in public))
    secrets = signing.private_bytes_raw(), sealing.private_bytes_raw()
    return Identity(Card.from_dict(asdict(card)), *secrets)


def read_card(path: Path) -> Card:
    with CARD.open(path) as content:
        return Card.from_dict(content)


def read_identity(path: Path) -> Identity:
    with PARTY_KEY.open(path) as content:
        secrets = [bytes.fromhex(content["secrets"][use]) for use in ("signing", "sealing")]
        if any(len(secret) != 32 for secret in secrets):
            raise ValueError
        signing, sealing = secrets
        return Identity(
            Card.from_dict(content["card"]), signing, sealing, content.get("ledger", False)
        )


def check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise UsageError(
            f"A party's name has up to 40 letters, digits, dots and dashes; not '{name}'."
        )


def split_address(address: str) -> tuple[str, int]:
    match = _ADDRESS.fullmatch(address)
    if not match or not 0 < int(match[3]) < 65536:
        raise UsageError(f"An address is HOST:PORT, such as data.example:7400; not '{address}'.")
    return match[1] or match[2], int(match[3])


def spaced(digest: str) -> str:
    """The first 128 bits of a hash, to read out over the telephone."""
    return " ".join(digest[at : at + 4] for at in range(0, 32, 4))
