"""Patterns for Spanish, German and French: dates, ages, streets, national numbers and names."""

import re
from collections.abc import Iterator
from functools import cache, partial

from reticent.privacy.lexicon import FAMILY, GIVEN, fold
from reticent.text.finders import checks, names, patterns
from reticent.text.finders.language import Language
from reticent.text.finders.patterns import (
    DASH,
    END,
    EXTENSION,
    INITIALS,
    LETTER,
    NAME,
    NO_DOSE,
    NO_UNIT,
    SHORT_RUN,
    YEAR,
)
from reticent.text.finders.rules import Rule, Rules
from reticent.text.finders.tokens import CAPITAL, MARKS
from reticent.text.finders.words import any_of
from reticent.text.finding import (
    AGE,
    DATE,
    DEMOGRAPHIC,
    ID,
    LOCATION,
    ORGANIZATION,
    PERSON,
    PHONE,
    Finding,
)

_ACCENTED = {"a": "áàâä", "c": "ç", "e": "éèêë", "i": "íîï", "n": "ñ", "o": "óôöº°", "u": "úùûü"}
_SPACE = r"[ \xa0\u202f]"
_DAY, _MONTH = r"(?:[12]\d|3[01]|0?[1-9])", r"(?:1[012]|0?[1-9])"
_PARTICLES = r"(?:(?:de|del|la|las|los|le|les|du|des|von|van|der|den|da|dos|el|al) |[dl]['\u2019])"


def anchor(*lists: str) -> str:
    """A pattern for any of the words as a token, which has no case or accents."""
    return any_of(*map(fold, lists))


def spelled(*lists: str) -> str:
    """A pattern for any of the words in the text, with their accents or without."""

    def letter(match: re.Match[str]) -> str:
        return f"[{match[0]}{_ACCENTED[match[0]]}][\u0300-\u0327]?"

    return re.sub(f"[{''.join(_ACCENTED)}]", letter, anchor(*lists)).replace("ss", "(?:ss|ß)")


_WORD = rf"{LETTER}++"


def _is_no_reading(found: Finding, value: str) -> Finding | None:
    """CK-MB, HDL-C and their like have the shape of a German plate."""
    return None if re.match(r"(?:CK|HBS?|HB[EC]|[HL]DL|IG[AGM]|CA|NT|PSA)-", value) else found


_NATIONAL_NUMBERS = (
    Rule(
        ID, 0.95, "a Spanish identity number", r"[xyz]?\d{1,8}[a-z]?|[xyz]",
        rf"(?:[xyz][- ]?\d|\d\d?)\.?\d{{3}}\.?\d{{3}}[- ]?(?-i:[A-Z]){END}",
        check=checks.spanish_identity,
    ),
    Rule(
        ID, 0.95, "a French social security number", r"[12][\dab]*",
        rf"[12](?:[ .]?[\dab]){{12}}(?:[ ./|-]{{0,3}}\d ?\d)?{END}", check=checks.french_insurance,
    ),
    Rule(ID, 0.9, "the shape of a German health insurance number", r"[a-z]\d{9}", r"\w++"),
    Rule(
        ID, 0.95, "the shape of a Swiss insurance number", "756", r"756\.\d{4}\.\d{4}\.\d\d\b",
    ),
    Rule(
        ID, 0.9, "the shape of an identity number", r"\d\d?",
        rf"(?:\d\d\.\d\d\.\d\d-\d{{3}}\.\d\d|\d\d?\.\d{{3}}\.\d{{3}}-[\dk]){END}",
    ),
    Rule(
        ID, 0.8, "a number plate", r"\d{1,4}[eh]?",
        r"(?-i:[A-ZÄÖÜ]{1,3}-[A-Z]{1,2} \d{2,4}[EH]?|[A-Z]{2}-\d{3}-[A-Z]{2}"
        rf"|\d{{4}}[ -](?!MHZ|RPM|PCR|CPK|LDH)[B-DF-HJ-NPR-TV-Z]{{3}}){END}{NO_UNIT}",
        back=r"(?-i: [A-Z]{1,2}-[A-ZÄÖÜ]{1,3}|-[A-Z]{2})\b", check=_is_no_reading,
    ),
    Rule(
        ID, 0.7, "digits in the boxes of a form", r"\d",
        r"(?<![\d.,])\d(?:[ |]\d){6,40}+(?![.,]?\d)", check=checks.varied,
    ),
)  # fmt: skip


def _numbers(language: Language) -> Iterator[Rule]:
    cues = language.cues
    link = rf"(?:[\s:#.=°º-]{{1,4}}+(?:{spelled(cues['link'])}{END})?){{1,5}}"
    compound = "|[a-z]+(?:nummer|nr)" * language.capitalizes_nouns
    digits = r"\+? ?\(?\+?\d(?:(?:[-./ ()]{1,2}| [-/] )?\d){3,18}+"
    another = r"(?: ?(?:o\.?|oder|ou|y|/) ?-?\d{3,5}(?![-./ ]?\d))?"
    yield Rule(
        ID, 0.92, "a number after a word such as 'account'", anchor(cues["id"]) + compound,
        rf"{_WORD}{link}(?P<it>(?=[\w/-]{{0,30}}\d){SHORT_RUN}"
        rf"(?:[ .]\d{{2,10}}(?![\w/]|[.,:-]\d\d?\b)){{0,6}}){NO_DOSE}",
        check=checks.has_digits,
    )  # fmt: skip
    yield Rule(
        ID, 0.7, "a ward's, a room's or a bed's number",
        rf"[a-z]*(?:station|ambulanz)|{anchor(cues['room'])}",
        rf"{_WORD}(?:[.:]{{1,2}} ?| ){{1,2}}(?:n[rº°]\.? ?)?"
        rf"(?P<it>(?-i:[A-Z]{{0,3}}-? ?\d{{1,4}}[A-Za-z]?|[IVX]{{1,4}}))"
        rf"(?![\w/]|\.\d|\. \w+ \d){NO_UNIT}",
    )  # fmt: skip
    yield Rule(
        PHONE, 0.93, "a number after a word such as 'phone'", anchor(cues["phone"]),
        rf"{_WORD}{link}(?P<it>{digits}{EXTENSION}{another}){END}{NO_DOSE}",
    )  # fmt: skip
    yield Rule(
        PHONE, 0.75, "the shape of a phone number", r"\+|\(|0\d*|[6-9]\d{1,8}",
        rf"(?<!\d[-.,/: ])(?![0-3]?\d[-./ ][01]?\d[-./ ](?:{YEAR}|\d\d(?![-./ ]?\d))){digits}"
        rf"{END}{NO_DOSE}",
        check=partial(checks.national_phone, tuple(cues["regions"].split())),
    )  # fmt: skip
    yield Rule(
        ID, 0.9, "a password or a log-in", anchor(cues["password"]),
        rf"{_WORD} ?[:=] {{0,3}}(?P<it>[^\s\0]{{2,80}}[^\s\0.,;])",
    )  # fmt: skip


#: German doctors date an illness as 3/19, and a day as 19.3.
_SHORT_DATES = {
    "de": rf"|{_DAY}\.{_MONTH}\.(?!\d)"
    rf"|{_MONTH}/(?![3-9]0)(?:0\d|1[3-9]|[2-9]\d)(?![\w/]){NO_UNIT}",
    "fr": rf"|[0-3]\d\.0[1-9](?![\w/]){NO_UNIT}",
    "es": "",
}


def _dates(language: Language) -> Iterator[Rule]:
    cues, whole = language.cues, f"{language.classes['month']} {language.classes['may']}"
    month = rf"(?:{spelled(whole)}|{spelled(cues['short months'])}\.?)(?![^\W\d])"
    months = anchor(whole, cues["short months"])
    year = rf"(?:{YEAR}|['\u2019]?\d\d(?![:h/]|\.\d| (?:h|uhr)\b)){END}{NO_DOSE}"
    if numbers := cues.get("numbers"):
        in_words = rf"{spelled(numbers)}\b(?:(?:[ -](?:y|et))?[ -]{spelled(numbers)}\b){{0,7}}"
        year = rf"(?:{year}|(?=(?:dos |deux[ -])?mil){in_words})"
    then_year = rf"(?:,?\s{{1,3}}(?:del? (?:a[ñn]o )?)?|[,/-]?){year}"
    if numbers:
        yield Rule(
            DATE, 0.9, "a date in words", anchor(numbers),
            rf"{in_words} (?:de )?{spelled(whole)}\b(?:{then_year})?",
        )  # fmt: skip
    yield Rule(
        DATE, 0.97, "a date", r"\d\d?(?:[a-z]{1,9}\d*)?",
        rf"{_DAY}(?:er|[º°])?(?:[.,]?\s{{1,3}}(?:de\s{{1,3}})?|[-/.]?){month}(?:{then_year})?",
    )  # fmt: skip
    yield patterns.date_in_figures(rf"(?:(?=T){patterns.TIME})?")
    yield Rule(DATE, 0.96, "a date", rf"{months}\d*", month + then_year)
    yield Rule(DATE, 0.8, "a month", anchor(language.classes["month"]), _WORD)
    yield Rule(DATE, 0.8, "a day of the week", anchor(language.classes["weekday"]), _WORD)
    yield Rule(
        DATE, 0.9, "a date in figures", r"\d\d?",
        rf"(?<!\d[-/.,]){_DAY}(?: ?[-/.|] ?{_MONTH} ?[-/.|] ?(?:{YEAR}|(?<! )\d\d)"
        rf"| {_MONTH} {YEAR}){END}(?![/.]\d){NO_DOSE}",
    )  # fmt: skip
    yield Rule(
        DATE, 0.8, "a day and a month in figures",
        anchor(cues["dated"], language.classes["weekday"]),
        rf"{_WORD}:? (?P<it>{_DAY} ?/ ?{_MONTH}|\d\d\.[01]\d|{_MONTH}/\d\d)(?![\w/]){NO_UNIT}",
    )  # fmt: skip
    yield Rule(
        DATE, 0.7, "a day and a month in figures", r"\d\d?",
        rf"(?<![\d/.,-])(?:(?:0[1-9] ?/ ?\d\d|[1-3]\d ?/ ?0[1-9])(?![\w/]){NO_UNIT}"
        + _SHORT_DATES[language.code] + ")",
    )  # fmt: skip
    yield Rule(
        DATE, 0.7, "the first day of a period", r"\d\d?",
        rf"(?<![\d/.,-]){_DAY}(?=\.? ?(?:{DASH}|bis(?: zum)?|und|au|et|al|y) ?{_DAY}"
        rf"(?:[./]{_MONTH}[./]|\.? (?:de )?{month}))",
    )  # fmt: skip


#: What follows an age, what may stand before one, and what makes it a length of time instead.
_AGES = {
    "es": (
        r" ?a(?:ñ|n\u0303?)os?\b",
        "edad",
        "hace|durante|desde|tras|[úu]ltimos|cada|en|hac[íi]a",
    ),
    "de": (
        r"[- ]{0,2}(?:j(?:ä|ae?|a\u0308)hr(?:ig|\.)|jahre?n?\b|j\."
        r"|\. (?:lebensjahr|lj|geburtstag))",
        "alter",
        "seit|vor|nach|für|über|letzten|alle|in",
    ),
    "fr": (r" ?ans?\b", "age", "depuis|pendant|y a|dans|les|durant|apr[èe]s|en|sur"),
}
#: Ages of ninety and more, in words.
_OLD = {
    "es": r"(?:noventa(?: y \w++)?|cien|ciento \w++)(?= a[ñn]os)|nonagenari[oa]|centenari[oa]\b",
    "de": r"(?:\w{3,6}und)?neunzig(?=j(?:ä|ae)hrig| jahre)|hundert(?=j(?:ä|ae)hrig)",
    "fr": r"(?:quatre[- ]vingts?[- ](?:dix|onze|douze|treize|quatorze|quinze|seize)|nonante)"
    r"(?:[- ]\w{2,6}){0,2}(?= ans\b)|nonag[ée]naire|centenaire",
}


def _ages(language: Language, least: int) -> Iterator[Rule]:
    def check(found: Finding, value: str) -> Finding | None:
        return found if least <= int(value) < 125 else None

    after, label, lasting = _AGES[language.code]
    yield Rule(
        AGE, 0.95, "an age", r"\d{1,3}(?:[aj][a-z]*)?",
        rf"(?:{lasting}) \d++|(?<!\d[.,])(?P<it>\d++)(?:{after})",
        back=rf" (?:{'|'.join(_backwards(word) for word in lasting.split('|'))})\b", check=check,
    )  # fmt: skip
    yield Rule(
        AGE, 0.9, "an age", label, rf"{_WORD}(?: ?:| de| von)? {{0,3}}(?P<it>\d{{1,3}})\b{NO_UNIT}",
        check=check,
    )  # fmt: skip
    if least < 100:
        starts = r"noventa|cien(?:to)?|nona\w+|centena\w+|quatre|\w*neunzig\w*|hundert\w+"
        yield Rule(AGE, 0.9, "an age", starts, _OLD[language.code])


def _backwards(pattern: str) -> str:
    """Of a pattern of letters and classes of letters."""
    return "".join(reversed(re.findall(r"\[.*?\]|.", pattern)))


def _streets(language: Language) -> Iterator[Rule]:
    street, reason = language.classes["street"], "a street address"
    short = rf"{CAPITAL}{LETTER}{{0,3}}\."
    named = rf"(?:{_PARTICLES}{{0,2}}(?:{NAME}|{short}){_SPACE}){{0,4}}{_PARTICLES}{{0,2}}{NAME}"
    house = rf"\d{{1,4}}(?: ?[a-h]\b)?(?:[-/]\d{{1,3}}){{0,3}}{END}{NO_UNIT}"
    if language.code == "es":
        plain = rf"(?<=[/.] ){_WORD}\.?(?: {_WORD}){{0,3}}|{_PARTICLES}{{1,2}}{_WORD}"
        floor = r"(?:[,-]? ?\d\d? ?(?:[º°ª] ?-?(?-i:[A-Z]\b)?|(?-i:[A-Z])\b))?"
        yield Rule(
            LOCATION, 0.93, reason, anchor(street, "c"),
            rf"(?:c ?/\.? ?|{_WORD}[./]? )(?:{named}|{plain}),? "
            rf"(?:s/n\b|(?:n[º°o]\.? ?|#)?{house}){floor}",
            check=_is_no_ratio,
        )  # fmt: skip
    elif language.code == "fr":
        yield Rule(
            LOCATION, 0.93, reason, r"\d{1,4}(?:bis|ter|[ab])?",
            rf"\d++(?:-\d{{1,4}})? ?(?:bis|ter|[ab])?,?\s{spelled(street)}\.?\s{named}",
        )  # fmt: skip
    else:
        ends = f"{language.heads['street']} ring steig pfad"
        yield Rule(
            LOCATION, 0.93, reason, rf"[a-z]*{anchor(ends)}\d*",
            rf"(?:{CAPITAL}{LETTER}{{2,30}}er (?={spelled(street)}))?{CAPITAL}[\w{MARKS}-]{{1,60}}?"
            rf"(?<=[egfmrtz])\.? ?{house}",
            back=rf"(?:-{LETTER}{{2,30}}){{1,3}}| re{LETTER}{{2,30}}{CAPITAL}\b",
        )  # fmt: skip
    if not language.capitalizes_nouns:
        yield Rule(
            ORGANIZATION, 0.85, "a hospital's name", "hospital|hopital|hop|chu|clinique|clinica",
            rf"(?!(?-i:cl)){_WORD} {_PARTICLES}{{0,2}}(?P<it>{NAME})(?! ?:)",
            check=partial(_is_no_role, language),
        )  # fmt: skip
    yield Rule(
        LOCATION, 0.9, "an address after a label", anchor(language.cues["address"]),
        rf"{_WORD} ?: {{0,9}}(?P<it>(?=[^\n\0@:]{{0,60}}\d)(?![^\s\0]{{1,64}}@)"
        r"(?:(?!\.? (?:[^\s\0]{1,20} ?:|tel|e-?mail|fax))[^\n\0\t|:@]){3,80})(?<![.,\s])",
    )  # fmt: skip
    yield Rule(
        LOCATION, 0.8, "a postcode and its town", r"\d{5}",
        rf"(?<=\n)\d++ {NAME}(?: {NAME}){{0,2}}(?= *\r?[\n\0])",
    )  # fmt: skip
    yield Rule(
        LOCATION, 0.9, "a postcode and its town", r"\d{4,5}",
        rf"(?:(?-i:[ABDF]|CH){DASH}\d{{4,5}}|(?<![\w.,/-])\d{{5}}){_SPACE}{NAME}(?! ?[:/])",
        back=rf"{DASH}(?-i:[ABDF]|HC)\b", check=partial(_ends_in_town, language),
    )  # fmt: skip


def _is_no_ratio(found: Finding, value: str) -> Finding | None:
    """As "C/D 3" is in an eye test."""
    return None if re.match(r"c ?/ ?\w\b(?!\.? [^\W\d])", value, re.IGNORECASE) else found


def _ends_in_town(language: Language, found: Finding, value: str) -> Finding | None:
    return found if value[0].isalpha() or names.is_town(value.split()[-1], language) else None


def _names(language: Language) -> Iterator[Rule]:
    titles = language.classes["title"] + " m" * (language.code == "fr")
    honours = spelled(language.classes["title"], language.classes.get("degree", ""))
    # In capitals most are a clinical abbreviation, and in lower case some are a word.
    title = r"(?-i:(?!mag|ing|hr|fr|m\b|M[^.a-z]|Mag )[A-Za-z][a-zñ]*+|DRA?|SRA|MME)"
    yield Rule(
        PERSON, 0.95, "a name after a title", anchor(titles),
        rf"{title}(?:\.{_SPACE}?|{_SPACE})(?:{honours}(?:\.-?{_SPACE}?|{_SPACE})){{0,5}}+"
        rf"(?P<it>{INITIALS}{{0,3}}{_PARTICLES}{{0,2}}{NAME}|{CAPITAL}(?=\.))",
        check=partial(_is_no_role, language),
    )  # fmt: skip
    yield Rule(
        PERSON, 0.85, "a name before a date of birth", r"geb|geboren|nee?|nacid[oa]|\*",
        rf"(?P<it>{NAME}),? {NAME},? \(?(?:\*|{_WORD}\.?(?: am| le| el)?) ?\d",
        back=r"\(? ,?[^\s\0,]{2,40} ,?[^\s\0,]{2,40}", check=partial(_is_no_role, language),
    )  # fmt: skip
    roles = language.classes
    compounds = "|[a-z]+(?:arzt|arztin)" * language.capitalizes_nouns
    yield Rule(
        PERSON, 0.8, "a name after a post or a relative",
        anchor(roles["rank"], roles["kin"]) + compounds, rf"{_WORD} (?P<it>{NAME})(?! ?:)",
        check=partial(_is_listed, language),
    )  # fmt: skip
    yield Rule(
        PERSON, 0.8, "a name after words such as 'is called'", anchor(language.cues["called"]),
        rf"{_WORD} (?P<it>{_WORD})", check=partial(_is_listed, language),
    )  # fmt: skip
    yield Rule(
        PERSON, 0.9, "a name after a title", "dres|drs|sres|mmes",
        rf"{_WORD}\.? (?:med\. )?(?:{NAME},? ){{1,4}}(?:und|et|y|&|/) (?P<it>{NAME})",
        check=partial(_is_no_role, language),
    )  # fmt: skip
    if not language.capitalizes_nouns:
        yield Rule(
            PERSON, 0.7, "a name after an initial", "[a-z]",
            rf"(?<![^\s\0(,])(?:{CAPITAL}\.-?){{1,2}}\s?{NAME}",
            check=partial(_is_surname, language),
        )  # fmt: skip
    yield Rule(
        PERSON, 0.9, "a name after a label", anchor(language.cues["name"]),
        rf"{_WORD}(?: du patient| del paciente| de naissance| completo)?\.? ?: {{0,9}}"
        rf"(?P<it>{_PARTICLES}{{0,2}}{NAME}(?:,? {_PARTICLES}{{0,2}}{NAME}(?! ?:)){{0,3}})(?! ?:)",
        check=partial(_is_no_role, language),
    )  # fmt: skip


def _is_listed(language: Language, found: Finding, value: str) -> Finding | None:
    listed = language.look_up([fold(value)])["lists"][0] & (GIVEN | FAMILY)
    return found if listed and language.role(fold(value)) in ("", "may") else None


def _is_surname(language: Language, found: Finding, value: str) -> Finding | None:
    """Not so in "vitamina D. Se pautó" or "S. Aureus"."""
    return found if names.is_only_a_name(re.findall(_WORD, value)[-1], language) else None


def _origins(language: Language) -> Iterator[Rule]:
    # Where adjectives follow their noun, no colon is needed.
    unlabelled = "" if language.code == "de" else "| "
    yield Rule(
        DEMOGRAPHIC, 0.7, "a nationality or an origin", anchor(language.cues["origin"]),
        rf"{_WORD}(?: ?: {{0,3}}{unlabelled})(?P<it>{LETTER}{{4,30}}+)",
        check=partial(_is_no_role, language),
    )  # fmt: skip


def _is_no_role(language: Language, found: Finding, value: str) -> Finding | None:
    """Nobody is named in "Frau Kollegin"."""
    return found if names.may_be_named(re.findall(_WORD, value)[-1], language) else None


@cache
def rules(language: Language, ages_from: int) -> Rules:
    own = _numbers, _dates, partial(_ages, least=ages_from), _streets, _names, _origins
    shared = *patterns.IN_ANY_LANGUAGE, *_NATIONAL_NUMBERS
    return Rules((*shared, *(rule for part in own for rule in part(language))))
