"""What a key fixes for good, alike in tables and in text: pseudonyms and each person's shift."""

import hmac

DEFAULT_SHIFT = 365
#: What databases write for "none" or "still open". Shifted, it would show its person's shift.
PLACEHOLDER_DATE = r"(?:[03-9]\d{3}|2999|1753-01-01|1899-12-30|1900-01-01).*"
#: 96 bits: among a billion people, two share a pseudonym with a chance below 1 in 10^11.
_PSEUDONYM_BYTES = 12


def keyed(key: bytes, purpose: str, value: str) -> bytes:
    return hmac.digest(key, f"{purpose}\0{value}".encode(errors="replace"), "sha256")


def pseudonym(key: bytes, value: str) -> str:
    # The letter keeps a spreadsheet from reading a pseudonym as a number.
    return "p" + keyed(key, "pseudonym", value)[:_PSEUDONYM_BYTES].hex()


def day_shift(key: bytes, person: str, most: int) -> int:
    """A whole number of days, never 0 and at most ``most`` either way."""
    draw = int.from_bytes(keyed(key, "shift", person)) % (2 * most) - most
    return draw + (draw >= 0)
