"""The identifiers that have a shape: addresses on the net, numbers, dates, ages and postcodes."""

import re
from functools import cache

from reticent.text.finders import checks, names, words
from reticent.text.finders.rules import Rule, Rules
from reticent.text.finders.tokens import CAPITAL, MARKS
from reticent.text.finders.words import any_of
from reticent.text.finding import (
    AGE,
    AMOUNT,
    DATE,
    EMAIL,
    ID,
    IP,
    LOCATION,
    PERSON,
    PHONE,
    URL,
    Finding,
)

# A space, which may be a line break where text is wrapped; and a space within a line.
_S = r"\s{1,3}"
_SP = r"[ \xa0\u202f]"
DASH = r"[-\u2010-\u2013]"
END = r"(?![^\W_])"
_DIGITS = r"\d+"
# Short numbers yield to any unit. Long ones and dates yield only to those that can be nothing
# else, since an "M" or a "Ms" after a date of birth is no unit.
_DOSE = rf"{_SP}?(?:%|{any_of('mg mcg ml iu unit units meq mmol kg')}\b(?!:))"
_UNIT = rf"{_DOSE}|{_SP}?(?-i:{any_of(words.UNITS, 'U Hz cGy mmHg')})\b(?!:|\.\w)|[.,]\d{{1,3}}\b"
NO_UNIT, NO_DOSE = f"(?!{_UNIT})", f"(?!{_DOSE})"
LETTER = rf"(?:[^\W\d_]|[{MARKS}])"
NAME = rf"{CAPITAL}{LETTER}{{1,40}}+(?:[-'\u2019]{LETTER}{{2,40}}+){{0,3}}"

_LOCAL = rf"[\w{MARKS}.%+'\u2019-]"
_LABEL = rf"[\w{MARKS}-]{{1,63}}+"
_PATH = r"[^\s\0<>\"]*(?<![.,;:!?)\]'\u2019\u201d])"
_DOMAINS = any_of("com org net edu gov mil info biz io co uk de fr nl eu ca au nz ie ch ru cn app")

NETWORK = (
    Rule(
        EMAIL, 1.0, "an email address", "@",
        rf"{_LOCAL}{{1,256}}+@{_LABEL}(?:\.{_LABEL})*+", back=rf"{_LOCAL}*\w",
        check=lambda found, value: found if re.search(r"@.*[^\W\d]", value) else None,
    ),
    Rule(
        EMAIL, 0.9, "an email address, spelled out", r"[(\[]",
        rf"{_LOCAL}{{1,64}}+ ?[(\[]at[)\]] ?{_LABEL}(?:(?:\.| ?[(\[]dot[)\]] ?){_LABEL})++",
        back=rf" ?{_LOCAL}*\w",
    ),
    Rule(ID, 0.8, "a user name", "@", r"(?<![\w@])@[^\W\d]\w++(?:\.\w++)*+"),
    Rule(ID, 0.5, "a user name", r"(?!covid)[a-z]{5,}\d{2,}", r"(?-i:[a-z]+)\d+"),
    Rule(
        ID, 0.8, "a user's folder", "home|users",
        r"(?<=[/\\])[a-z]++[/\\](?P<it>\w[\w.-]*+)(?=[/\\])",
    ),
    Rule(
        ID, 0.9, "a password or a log-in", "password|passcode|passwd|pwd|login|username|userid",
        r"[a-z]++(?: is| was)?(?: ?[:=] {0,3}(?P<it>[^\s\0]{2,80}[^\s\0.,;]))",
    ),
    Rule(
        ID, 0.7, "a password or a log-in", "password|passcode|login|username|userid",
        r"[a-z]++(?: is| was)? (?P<it>[^\s\0]{3,80}[^\s\0.,;])", check=checks.no_word,
    ),
    Rule(URL, 1.0, "a web address", "https?|s?ftp|www", rf"(?:[a-z]{{3,5}}://|www\.)\w{_PATH}"),
    Rule(
        URL, 0.85, "a domain name", _DOMAINS,
        rf"(?:{_LABEL}\.){{1,8}}(?-i:{_DOMAINS}|COM|ORG|NET)\b(?!@)(?:[/?]{_PATH})?",
        back=r"\.[\w.-]*\w",
    ),
    Rule(IP, 0.95, "an IP address", r"\d{1,3}", r"(?:[012]?\d?\d\.){3}[012]?\d?\d(?!\d)"),
    Rule(
        IP, 0.95, "an IP address", ":", r"(?:[\da-f]{0,4}:){2,7}(?:[\da-f]{1,4}(?:\.\d+){0,3})?",
        back=r"[\da-f]{1,4}\b", check=checks.ip_address,
    ),
    Rule(ID, 0.95, "a device address", r"[\da-f]{2}", r"(?:[\da-f]{2}[:-]){5}[\da-f]{2}\b"),
)  # fmt: skip

_ID_CUES = any_of(
    "id mrn ssn nhs nino npi dea vin imei sn pin no nr num number ref reference code account acct "
    "policy member passport licence license certificate serial plate registration badge record "
    "chart case claim ticket insurance medicare medicaid identifier username login password"
)
_PHONE_CUES = any_of("phone telephone tel fax mobile cell call pager bleep ext extension ph")
_LINK = rf"(?:[\s:#.=-]{{1,4}}+(?:(?:no|nr|number|id|is|was|on|at|me|us){END})?){{1,4}}"
_RUN = rf"[^\W_]++(?:(?:{DASH}|[/_])[^\W_]++)*+"
SHORT_RUN = rf"[^\W_]++(?:(?:{DASH}|[/_])[^\W_]++){{0,8}}+"
_GAP = rf"(?:{_SP}|{DASH}|\.)"
_AREA = r"\(\d{1,5}\)"
_GROUPS = rf"(?:{_AREA}|\d++)(?:{_GAP}?{_AREA}|(?:{_GAP}|(?<=\)))\d++){{1,9}}"
EXTENSION = r"(?: ?(?:x|ext\.?) ?\d{1,6})?"

NUMBERS = (
    Rule(
        ID, 0.99, "a bank account with a valid checksum", r"[a-z]{2}\d\d\w*",
        r"(?a:[a-z]{2}\d\d(?: ?[a-z\d]{4}){2,7}(?: ?[a-z\d]{1,3})?)\b", check=checks.iban,
    ),
    Rule(
        ID, 0.9, "the shape of a national insurance number", r"\d\d",
        r"[a-z]{2} \d\d \d\d \d\d [a-d]\b", back=r" [a-z]{2}\b",
    ),
    Rule(
        ID, 0.7, "a long number or code", r"\D*+\d.*",
        rf"(?<=\d\.)\d++|\d{{1,6}}(?:[-/]\d{{1,6}})?(?:{_UNIT})|(?P<it>{_RUN})",
        back=rf"(?:(?:{DASH}|[/_])[^\W_]+)+", check=checks.code,
    ),
    Rule(
        ID, 0.65, "a long number in groups", r"\d+|[+(]",
        rf"(?<!\d[.,/:])\+?{_GROUPS}{EXTENSION}(?![/:]\d){NO_DOSE}",
        check=checks.grouped,
    ),
    Rule(PHONE, 0.85, "a phone number", r"\+", r"\+\d{8,15}\b"),
    Rule(
        ID, 0.92, "a number after a word such as 'account'", f"{_ID_CUES}|#",
        rf"(?:#|[a-z]++{_LINK})(?P<it>(?:(?-i:[A-Z]{{1,3}}) )?(?=[\w/-]{{0,30}}\d){SHORT_RUN}"
        rf"(?: (?-i:[A-Z]{{3}})\b(?<=\d\d ...))?){NO_DOSE}",
        check=checks.has_digits,
    ),
    Rule(
        PHONE, 0.93, "a number after a word such as 'phone'", _PHONE_CUES,
        rf"[a-z]++{_LINK}(?P<it>\+?\(?\d(?:[-. ()]{{0,2}}\d){{3,16}}+{EXTENSION}){END}{NO_DOSE}",
    ),
)  # fmt: skip

_MONTH_WORDS = any_of(words.MONTHS, words.SHORT_MONTHS)
_MONTH = rf"(?:{any_of(words.MONTHS)}|{any_of(words.SHORT_MONTHS)}\.?)(?![^\W\d])"
_DAY = r"(?:[12]\d|3[01]|0?[1-9])(?:st|nd|rd|th)?"
YEAR = r"(?:1[89]|20)\d\d"
_THEN_YEAR = rf"(?:,?{_S}(?:of )?|[,/-]?)(?:{YEAR}|['\u2019]\d\d){END}{NO_DOSE}"
TIME = r"(?:(?:T|,? )\d\d?:\d\d(?::\d\d(?:\.\d{1,9})?)?(?:Z|[-+]\d\d:?\d\d| ?[ap]m\b)?)?"
_DATE_CUES = "in on since until till by from of last next this early late mid during before after"
_EVENTS = any_of(
    "admitted admission discharged discharge seen started stopped due born died date s"
)
_DAY_AND_MONTH = (
    r"(?:(?:0?[1-9]|1[012])/(?:[12]\d|3[01]|0?[1-9])|(?:[12]\d|3[01])/(?:0?[1-9]|1[012]))"
    rf"(?![\w/]){NO_UNIT}(?! (?:tab|str|pain|of|dose))"
)

DATES = (
    Rule(
        DATE, 0.97, "a date", r"\d\d?(?:st|nd|rd|th)?|\d\d?[a-z]{3}\d+",
        rf"{_DAY}(?:\.?{_S}(?:(?:day )?of{_S})?|[-/]?)(?!(?-i:may) [a-z]){_MONTH}"
        rf"(?:{_THEN_YEAR}|[-/]?\d\d{END})?",
    ),
    Rule(
        DATE, 0.96, "a date", rf"{_MONTH_WORDS}\d*",
        rf"{_MONTH}(?:{_THEN_YEAR}|(?:{_S}(?:the )?|[-/]?){_DAY}{END}{NO_UNIT}(?:{_THEN_YEAR})?)",
    ),
    Rule(
        DATE, 0.8, "a month", _MONTH_WORDS,
        rf"(?:{any_of(_DATE_CUES)}[ -])(?<!this (?=(?-i:ma)))(?P<it>{_MONTH_WORDS})\b"
        rf"(?!,? \d| {CAPITAL}{LETTER})",
        back=r"[ -][a-z]{2,6}\b",
    ),
    Rule(
        DATE, 0.8, "a day and a month in figures", "on|dated|dob|since|until",
        rf"[a-z]++:? (?P<it>[0-3]?\d/[0-3]?\d)(?![\w/]){NO_UNIT}(?! (?:tab|str|pain|of))",
    ),
    Rule(
        DATE, 0.7, "a day and a month in figures", _EVENTS,
        rf"(?:s/p(?: [a-z]{{2,20}}){{1,3}}|[a-z]++:?) (?P<it>{_DAY_AND_MONTH})",
    ),
    Rule(
        DATE, 0.7, "a month and a day in figures", r"0?[1-9]|1[012]",
        # As a score or a dose, a figure is seldom out of one of these.
        rf"(?<![\d/.,-])(?=\d\d?/(?:0\d|1[346-9]|2[1-36-9]|31)){_DAY_AND_MONTH}",
    ),
    Rule(
        DATE, 0.9, "a year of birth or death", "born|dob|yob|birth|died",
        rf"[a-z]++{_LINK}(?:in )?(?P<it>{YEAR}(?:\d{{4}})?)(?![\w/-]|\.\d)",
    ),
    Rule(
        DATE, 0.75, "a day, a word and a year", r"\d\d?",
        rf"{_DAY}\.? (?:de )?(?:{NAME}|(?<=de ){LETTER}{{4,10}}) (?:de )?{YEAR}{END}{NO_UNIT}",
    ),
    Rule(DATE, 0.8, "a day of the week", any_of(words.WEEKDAYS), "[a-z]++"),
    Rule(
        DATE, 0.97, "a day of the week", "mon|tues?|wed|thu|thurs?|fri|sat|sun",
        rf"(?-i:[A-Z])[a-z]++(?=\.?,? (?:{_DAY} {_MONTH}|{_MONTH} {{1,2}}\d"
        r"|\d\d?[-/.]\d\d?[-/.]\d))",
    ),
)  # fmt: skip

_TENS = {word: 10 * n for n, word in enumerate(words.NUMBERS.split()[19:28], 2)}
_ONES = {word: n for n, word in enumerate(words.NUMBERS.split()[:19], 1)}
_COUNT = rf"\d{{1,3}}|{any_of(*_TENS)}(?:[- ]{any_of(*_ONES)}\b)?|{any_of(*_ONES)}"
_OLD = (
    rf"(?:{DASH}| )?(?:(?:years?|yrs?|y)(?:{DASH}|\.? )?old|years of age|y[/.]?o(?:[mf])?"
    r"|(?:st|nd|rd|th) birthday|(?<=\d\d)(?-i:[MF])(?= with| w/| present|,))\b"
)


def _ages(least: int) -> tuple[Rule, ...]:
    def check(found: Finding, value: str) -> Finding | None:
        parts = re.findall(r"\w+", value.lower())
        years = sum(int(p) if p.isdigit() else (_TENS | _ONES).get(p, 0) for p in parts)
        return found if least <= years < 125 else None

    anchor = rf"\d{{1,3}}[a-z]{{0,5}}|{any_of(*_TENS, *_ONES)}"
    cued = rf"[a-z]++(?: of|:| is)? {{0,3}}(?P<it>{_COUNT})\b{NO_UNIT}(?! ?(?:week|month|day))"
    subject = "(?:s?he|pt|patient|who) (?:is|was)|s?he's|i am|i'm"
    stated = rf"(?:{subject}) (?P<it>{_COUNT})(?=[.,;]?\0|[.,;]\s| and| now)"
    opening = r"(?:(?<=[\0\n])|(?<=\. )|(?=\w+ (?:c/o|s/p|p/w|who)))(?P<it>\d++)(?-i:[MF])\b"
    late = (
        r"(?:died at|in (?:his|her|their|my)(?: early| mid| late)?) (?P<it>\d{2,3})s?\b(?![:.]\d)"
    )
    return (
        Rule(AGE, 0.95, "an age", anchor, rf"(?P<it>{_COUNT}){_OLD}", check=check),
        # A temperature or a sum seldom opens a sentence.
        Rule(AGE, 0.7, "an age", r"\d{2,3}[mf]", opening, check=check),
        Rule(AGE, 0.9, "an age", "aged?|turn(?:ed|s|ing)", cued, check=check),
        Rule(AGE, 0.8, "an age", "died|in", late, check=check),
        Rule(AGE, 0.7, "an age", "s?he|i|who|pt|patient", stated, check=check),
    )


_STREET_WORD = rf"(?:{NAME}|\d{{1,3}}(?:st|nd|rd|th)|(?-i:[NSEW])\.?)"
_STATE = f"(?-i:{any_of(words.STATES.upper())})"
_FLAT = r"(?:apt|apartment|suite|ste|flat)\b\.? ?#?\d{1,5}[a-z]?\b"

PLACES = (
    Rule(
        LOCATION, 0.93, "a street address", r"\d{1,6}[a-z]?",
        rf"\d++[a-z]?,?(?: {_STREET_WORD}){{1,4}} {any_of(words.STREETS)}\b"
        rf"(?!\.? {NAME}'s)(?:\.?,? {_FLAT})?",
    ),
    Rule(LOCATION, 0.9, "a flat's number", "apt|apartment|suite|ste|flat", _FLAT + NO_UNIT),
    Rule(
        LOCATION, 0.8, "where somebody lives or was born",
        "live[sd]|living|resid(?:e[sd]?|ing)|born",
        rf"[a-z]++ (?:in|near) (?!{_MONTH_WORDS}\b)(?P<it>{NAME})",
    ),
    Rule(LOCATION, 0.93, "a post box", "po?", r"p\.? ?o\.? box \d{1,8}"),
    Rule(
        LOCATION, 0.94, "a postcode", r"[a-z]{1,2}\d[a-z\d]{0,4}",
        r"(?:[a-z]{1,2}\d[a-z\d]? ?\d[abd-hjlnp-uw-z]{2}(?<!\d(?:st|nd|rd|th|hr))"
        r"|[a-z]\d[a-z] ?\d[a-z]\d)\b",
    ),
    Rule(
        LOCATION, 0.94, "a postcode", r"\d{5}",
        rf"(?!ID){_STATE},? (?P<it>\d{{5}}(?:-\d{{4}})?)\b{NO_DOSE}", back=r" ,?[a-z]{2}\b",
    ),
    Rule(
        LOCATION, 0.94, "a postcode", "zip|zipcode|postcode|postal",
        rf"[a-z]++(?: code)?{_LINK}(?P<it>\d{{3,6}}(?:-\d{{3,4}})?)\b",
    ),
)  # fmt: skip

_FIGURE = r"\d{1,12}+(?:[,.]\d{1,3}+){0,6}+(?: ?(?:million|billion|bn|k|m)\b)?"
# An INR of 2.5 is a clotting time.
_CODES = rf"(?!INR ?\d(?:[.,]\d\d?)?(?![\d,]))(?-i:{any_of(words.CURRENCY_CODES.upper())})"
_SIGNS = "[$€£¥₹]"
INITIALS = rf"(?:{CAPITAL}(?:\.-?{_SP}?|{_SP}(?={NAME})))"
_PARTICLES = rf"(?:{any_of(words.PARTICLES)}[ -]){{0,2}}"


def date_in_figures(time: str) -> Rule:
    return Rule(
        DATE, 0.97, "a date in figures", r"\d{1,4}",
        rf"(?<!\d[-/.])(?:{YEAR}([-/.])[01]?\d\1[0-3]?\d|[0-3]?\d([-/.])[0-3]?\d\2(?:{YEAR}|\d\d)"
        rf"|[01]?\d/{YEAR}){time}(?!\d|[/.]\d){NO_DOSE}",
    )  # fmt: skip


FIGURES = (
    Rule(
        DATE, 0.7, "a date with scanning errors", r"[\dol]{1,2}",
        r"(?-i:[\dOl]{1,2}([/.-])[\dOl]{1,2}\1[12l][\dOl]{3})\b",
    ),
    Rule(
        DATE, 0.75, "a month or a span of years in figures", YEAR,
        rf"{YEAR}{DASH}(?:{YEAR}|0\d|1[012]){END}{NO_UNIT}",
    ),
    Rule(
        LOCATION, 0.9, "coordinates", r"\d{1,2}",
        r"(?!\d+\.\d{3}-)-?\d\d?\.\d{3,12}°? ?[NS]?,? ?-?\d{1,3}\.\d{3,12}(?:°? ?[EW]\b)?",
        back="-",
    ),
    Rule(
        AMOUNT, 0.8, "a sum of money", f"{_SIGNS}|{any_of(words.CURRENCY_CODES)}",
        rf"(?:{_SIGNS}|{_CODES}{_SP}?){_FIGURE}",
    ),
    Rule(
        AMOUNT, 0.8, "a sum of money", _DIGITS,
        rf"{_FIGURE}{_SP}?(?:€|{_CODES}\b|(?:{NAME} |pounds ){{0,2}}{any_of(words.CURRENCIES)}\b)"
        rf"(?: \({_CODES}\))?",
    ),
)  # fmt: skip

TITLED = (
    Rule(
        PERSON, 0.95, "a name after a title", any_of(words.TITLES, "miss professor"),
        rf"(?-i:[A-Z][a-z]++|mrs?|dr|MRS|DR)(?:\.{_SP}?|{_SP})"
        rf"(?:{INITIALS}{{0,3}}{_PARTICLES}(?!{any_of(words.TITLES)}\b){NAME}|{INITIALS}{{1,3}}(?<=\.))",
    ),
)  # fmt: skip

IN_ANY_LANGUAGE = (*NETWORK, *NUMBERS, *FIGURES, *names.IN_ANY_LANGUAGE)


@cache
def rules(ages_from: int) -> Rules:
    return Rules(
        (
            *IN_ANY_LANGUAGE,
            date_in_figures(TIME),
            *DATES,
            *_ages(ages_from),
            *PLACES,
            *TITLED,
            *names.RULES,
        )
    )
