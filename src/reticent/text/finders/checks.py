"""Checksums and numbering plans. Failing one never clears a number: a mistyped one identifies."""

import re
from functools import lru_cache

from reticent.privacy.lexicon import look_up
from reticent.text.finders.words import UNITS, any_of
from reticent.text.finding import PHONE, Finding

#: Whose national numbers are told from other long numbers. Those with a + are, from anywhere.
_REGIONS = ("US", "GB", "AU", "FR")
_PHONE_SHAPE = re.compile(r"[+(0].*|(?:\d{3}[-. ])?\d{3}[-. ]\d{4}|1[-. ].*")
_MEASURE = re.compile(
    rf"[\d.]+(?:[-/x][\d.]+)*+-?{any_of(UNITS, 's st nd rd th k p h hr hrs am pm')}(?:/\w+)*"
    r"|\d{1,3}[-/]\d{1,3}|\d{2,3}/\d{2,3}-\d{2,3}/\d{2,3}|\d+00[-/]\d+00"
    r"|\d{1,3}(?:-\d{1,3})?(?:-[a-z]{3,})+|[012]?\dh[0-5]\d|\d+/(?:mm3|[µμumdn]?l)"
    r"|\d{1,3}(?:x\d{1,3}){1,2}|1/\d{1,3}0|\d{1,3}-\d{1,3}(?:º|sec)|cd\d+(?:/cd\d+)+"
    r"|(?:[0-4]|1/[24])(?:-(?:[0-4]|1/[24])){2,3}",
    re.IGNORECASE,
)


def luhn(digits: str) -> bool:
    doubled = (sum(divmod(int(d) << n % 2, 10)) for n, d in enumerate(reversed(digits)))
    return sum(doubled) % 10 == 0


def is_nhs_number(digits: str) -> bool:
    return len(digits) == 10 and sum(int(d) * (10 - n) for n, d in enumerate(digits)) % 11 == 0


def iban(found: Finding, value: str) -> Finding | None:
    """Its groups of four run on into the next word, so the checksum says where it ends."""
    groups = value.split(" ")
    for count in range(len(groups), 0, -1):
        code = "".join(groups[:count])
        number = "".join(str(int(c, 36)) for c in code[4:] + code[:4])
        if len(code) >= 15 and int(number) % 97 == 1:
            return found._replace(end=found.start + len(code) + count - 1)
    if sum(map(str.isdigit, value)) < 10:
        return None
    return found._replace(score=0.7, reason="the shape of a bank account")


def code(found: Finding, value: str) -> Finding | None:
    """Letters and digits in one run: an identifier if it has enough digits, and is no measure."""
    digits = sum(map(str.isdigit, value))
    lettered = any(map(str.isalpha, value))
    enough = 3 if lettered and len(value) >= 7 and value.isalnum() else 4 if lettered else 5
    if digits < enough or (len(value) < 40 and _MEASURE.fullmatch(value)):
        return None
    return found if lettered else _classified(found, value)


def grouped(found: Finding, value: str) -> Finding | None:
    """Groups of digits: a list of readings if few, or with decimals, or else an identifier."""
    value = re.split(" ?[a-zA-Z]", value)[0]
    groups = re.findall(r"\d+", value)
    if "." in value and (" " in value or len(groups) == 2) and value[0] not in "+(":
        return None
    if value[0] in "+(0":
        return _classified(found, value) if sum(map(len, groups)) >= 7 else None
    return _classified(found, value) if sum(len(g) for g in groups if len(g) > 1) >= 8 else None


def _classified(found: Finding, value: str) -> Finding:
    if len(value) > 40:
        return found
    digits = re.sub(r"\D", "", value)
    if value[0] != "+" and 13 <= len(digits) <= 19 and luhn(digits):
        return found._replace(score=0.99, reason="a card number with a valid checksum")
    if re.fullmatch(r"\d{3}[- ]\d\d[- ]\d{4}", value):
        return found._replace(score=0.95, reason="the shape of a social security number")
    if re.fullmatch(r"\d{3} \d{3} \d{4}", value) and is_nhs_number(digits):
        return found._replace(score=0.95, reason="an NHS number with a valid checksum")
    if len(digits) < 7 or not _PHONE_SHAPE.fullmatch(value):
        return found
    if _is_phone(value, _REGIONS[1:] if value.lstrip("(")[0] == "0" else _REGIONS[:1]):
        return found._replace(kind=PHONE, score=0.9, reason="a valid phone number")
    if value.isdigit():
        return found
    return found._replace(kind=PHONE, score=0.75, reason="the shape of a phone number")


def national_phone(regions: tuple[str, ...], found: Finding, value: str) -> Finding | None:
    """Without a leading 0 or +, only a valid number of Spain, which has no such prefix."""
    dialled = value.lstrip("( ")[0] in "+0"
    if not 8 <= sum(map(str.isdigit, value)) <= 17 or re.match(r"0[.,-]", value):
        return None
    if not (dialled or (regions[0] == "ES" and sum(map(str.isdigit, value)) == 9)):
        return None
    if _is_phone(value, regions if dialled else regions[:1]):
        return found._replace(score=0.9, reason="a valid phone number")
    return found if dialled else None


def spanish_identity(found: Finding, value: str) -> Finding | None:
    """A DNI or a NIE, whose letter is its number modulo 23."""
    number = re.sub(r"\D", "", value[:-1].upper().translate(str.maketrans("XYZ", "012")))
    if "TRWAGMYFPDXBNJZSQVHLCKE"[int(number) % 23] == value[-1]:
        return found
    return None if value[-1] in "UL" and value[-2] == " " else _mistyped(found)


def french_insurance(found: Finding, value: str) -> Finding | None:
    """A NIR, whose key completes its number to a multiple of 97. Corsica has letters."""
    if "." in value and " " in value:
        return None
    digits = re.sub(r"\W", "", value).upper()
    digits = digits[:5] + {"2A": "19", "2B": "18"}.get(digits[5:7], digits[5:7]) + digits[7:]
    valid = (
        len(digits) == 15 and digits.isdigit() and not (int(digits[:13]) + int(digits[13:])) % 97
    )
    return found if valid else _mistyped(found)


def _mistyped(found: Finding) -> Finding:
    return found._replace(score=0.7, reason="the shape of a national number")


def varied(found: Finding, value: str) -> Finding | None:
    """A row of ones and zeros is a chart's."""
    return found if len(set(filter(str.isdigit, value))) > 2 else None


# Several rules come upon the same number, and each parse is slow.
@lru_cache(1 << 12)
def _is_phone(value: str, regions: tuple[str, ...]) -> bool:
    import phonenumbers

    def is_valid(region: str) -> bool:
        number = phonenumbers.parse(value, region)
        # Two dozen islands share North America's code, and their plans are slow to load.
        main = phonenumbers.region_code_for_country_code(number.country_code or 0)
        owners = ("US", "CA") if main == "US" else (main,)
        return any(phonenumbers.is_valid_number_for_region(number, owner) for owner in owners)

    try:
        return any(map(is_valid, regions[:1] if value[0] == "+" else regions))
    except phonenumbers.NumberParseException:
        return False


def has_digits(found: Finding, value: str) -> Finding | None:
    """What follows a word such as "account" is its number if it has a few digits."""
    digits = sum(map(str.isdigit, value))
    return found if digits >= 3 or (digits and len(value) >= 5) else None


def no_word(found: Finding, value: str) -> Finding | None:
    """What follows "login" is one if it is no word that people use, as "failed" is."""
    word = value.lower().strip("()!?:'\"")
    return None if look_up([word])["frequency"][0] > 2 else found


def ip_address(found: Finding, value: str) -> Finding | None:
    import ipaddress

    try:
        ipaddress.ip_address(value)
    except ValueError:
        return None
    return found if any(map(str.isdigit, value)) else None
