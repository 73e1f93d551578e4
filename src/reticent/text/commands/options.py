"""Options that the text commands share."""

import os
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from reticent.core.errors import UsageError
from reticent.core.options import Data, Names, Option
from reticent.text.finders.own import OwnPatterns
from reticent.text.finding import KINDS
from reticent.text.io.files import read_terms
from reticent.text.scan import Identifiers

TextInput = Annotated[
    Data | None,
    Option(
        "Text, Word, PDF, a scan, mail, HTML or RTF; a folder of them; JSON Lines; or a table.",
        takes="documents",
        reads=True,
    ),
]
TextColumns = Annotated[
    Names | None,
    Option("The columns or fields of free text. Default: text.", takes="columns", repeat=True),
]
Kept = Annotated[
    Names | None,
    Option(
        "Fields that leave unchanged; for documents, 'names' of files or 'pictures' of PDFs.",
        takes="columns",
        repeat=True,
    ),
]
Pseudonymized = Annotated[
    Names | None, Option("Fields that leave as keyed hashes.", takes="columns", repeat=True)
]
Person = Annotated[
    str | None,
    Option(
        "The field that tells whose a text is; for documents, 'file' or 'folder'.", takes="column"
    ),
]
SpansFile = Annotated[
    str | os.PathLike[str] | None,
    Option("Also write where each finding is. Keep it private.", writes=".jsonl", secret=True),
]
Allowed = Annotated[
    Data | None, Option("Terms to leave alone, one a line.", metavar="FILE", reads=True)
]
Denied = Annotated[
    Data | None, Option("Terms to replace always, one a line.", metavar="FILE", reads=True)
]
Model = Annotated[
    str | os.PathLike[str] | None,
    Option(
        "A model from text train, or a transformer to add.",
        metavar="MODEL|DIR",
        takes="file or folder",
        reads=True,
    ),
]
Patterns = Annotated[
    Data | None,
    Option(
        "Regular expressions to find too, one a line, as PATTERN or PATTERN -> KIND.",
        metavar="FILE",
        reads=True,
    ),
]
MinScore = Annotated[
    float, Option("Drop findings that score less. More identifiers are missed.", least=0, most=1)
]
Language = Annotated[
    Literal["detect", "en", "es", "de", "fr"],
    Option("The language of all the text. With detect, documents in any other are left out."),
]
ModelOnly = Annotated[
    bool, Option("Your model replaces the shipped one and the lists of names. Patterns still run.")
]


def identifiers(
    allow: Any,
    deny: Any,
    model: Any,
    kinds: Sequence[str] = (),
    ages_from: int | None = None,
    patterns: Any = None,
    min_score: float = 0.0,
    *,
    language: str = Identifiers.language,
    model_only: bool = False,
) -> Identifiers:
    if unknown := [kind for kind in kinds if kind.upper() not in KINDS]:
        raise UsageError(f"``kinds`` takes {', '.join(KINDS)}; not '{unknown[0]}'.")
    expressions = tuple(read_terms(patterns, "``patterns``"))
    # Here a mistake is told before any document is read.
    OwnPatterns(expressions)
    return Identifiers(
        tuple(read_terms(allow, "``allow``")),
        tuple(read_terms(deny, "``deny``")),
        None if model is None else os.fspath(model),
        tuple(kind.upper() for kind in kinds) or None,
        Identifiers.ages_from if ages_from is None else ages_from,
        expressions,
        min_score,
        language,
        model_only,
    )
