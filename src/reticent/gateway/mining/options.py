"""The options that the mining commands and the server share."""

from typing import Annotated, Literal

from reticent.core.options import Names, Option

MAX_DEPTH = 10

Target = Annotated[str, Option("The column to predict.", takes="column")]
Learner = Annotated[Literal["tree", "bayes"], Option("A decision tree, or naive Bayes.")]
Predictors = Annotated[
    Names | None,
    Option("The predictors: all with bounds or categories.", takes="columns", repeat=True),
]
Depth = Annotated[
    int | None,
    Option("The tree's levels. Default: what the budget can bear.", least=1, most=MAX_DEPTH),
]

Top = Annotated[int, Option("How many to find. More gives more noise.", least=1, most=200)]
Item = Annotated[str | None, Option("The column that names each row's item.", takes="column")]
Basket = Annotated[
    str | None,
    Option("With ``item``: parts a person's rows into baskets. Default: one each.", takes="column"),
]
ItemColumns = Annotated[
    Names | None,
    Option("Or: each row is a basket of column=value items.", takes="columns", repeat=True),
]
MaxLength = Annotated[int | None, Option("The most items in an itemset.", least=1)]

Place = Annotated[str | None, Option("The column that names a listed place.", takes="column")]
Latitude = Annotated[str | None, Option("Or: the grid's first coordinate.", takes="column")]
Longitude = Annotated[str | None, Option("The grid's second coordinate.", takes="column")]
GridSize = Annotated[
    int | None, Option("Cells along each side of the policy's bounds (32).", least=1, most=256)
]
Time = Annotated[
    str | None, Option("Orders each person's rows, so that moves are found too.", takes="column")
]
PlacesPerPerson = Annotated[
    int,
    Option("How many of a person's commonest places, and moves, count.", least=1, most=1000),
]
