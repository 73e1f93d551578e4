"""The options that the command line and the server share."""

from typing import Annotated

from reticent.core.options import Option

MOST_ROWS_PER_PERSON = 100_000

Epsilon = Annotated[
    float | str | None,
    Option("How much of the budget to spend. More gives less noise.", metavar="E"),
]
Delta = Annotated[
    float | None,
    Option(
        "Spent where the keys of GROUP BY are not public. Default: 1e-07, or 1% of your cap.",
        least=1e-30,
        most=1e-3,
    ),
]
RowsPerPerson = Annotated[
    int | None,
    Option(
        "The most rows of one person that count; noise grows with it. Default: the policy's.",
        least=1,
        most=MOST_ROWS_PER_PERSON,
    ),
]
GroupsPerPerson = Annotated[
    int | None,
    Option(
        "The most groups in which one person is counted as a person. Default: the policy's.",
        least=1,
        most=MOST_ROWS_PER_PERSON,
    ),
]
