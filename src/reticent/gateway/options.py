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
        "The most delta to spend, on keys that are not public or on Gaussian noise.",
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
Rho = Annotated[
    float | None,
    Option(
        "Spend rho in place of epsilon: far less noise, over many questions. It needs a delta.",
        least=1e-9,
        most=1e15,
    ),
]
DryRun = Annotated[
    bool, Option("Show the charge and the error to expect. It is free, and reads no person's row.")
]
