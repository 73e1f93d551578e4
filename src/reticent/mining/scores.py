"""Models that score a row by a formula: regressions, linear classifiers and clusters."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from reticent.core.arrays import Floats
from reticent.core.errors import InputError
from reticent.io.table import Column, Table
from reticent.mining.arithmetic import Numbers
from reticent.mining.attributes import Attribute
from reticent.mining.model import MODEL, Json, Model, classifier_from_json
from reticent.mining.reading import needed_column, plain_evidence


@dataclass(frozen=True)
class Feature:
    """A number as ``(value - origin) / unit``; or 1 where the column holds ``category``."""

    column: str
    category: str | None = None
    origin: float = 0.0
    unit: float = 1.0

    @property
    def name(self) -> str:
        return self.column if self.category is None else f"{self.column}={self.category or '?'}"

    def of(self, column: Column) -> Floats:
        """NaN where a number is missing."""
        if self.category is not None:
            listed = Attribute(self.column, "text", categories=(self.category,))
            return np.asarray(plain_evidence(listed, column).codes == 0, float)
        if column.kind != "number" and not column.missing.all():
            raise InputError(f"'{column.name}' should hold numbers. Blank the cells that do not.")
        return (column.numbers - self.origin) / self.unit


@dataclass(frozen=True)
class ScoreModel:
    """Predicts the class with the highest score or, with no classes, the one score itself."""

    target: str
    classes: Sequence[str]
    features: Sequence[Feature]
    #: With a first axis for the scores: a + b x + x C x.
    constant: Floats
    linear: Floats
    square: Floats | None = None
    about: Mapping[str, Any] = field(default_factory=dict)

    def scores(self, x: Numbers) -> Numbers:
        """For plain or shared rows of features."""
        scores = x @ self.linear.T + self.constant
        return scores if self.square is None else scores + ((x @ self.square) * x).sum(2).T

    def predict(self, table: Table) -> Column:
        """Blank for a row that lacks a number."""
        x = np.column_stack([f.of(needed_column(table, f.column)) for f in self.features])
        scores = self.scores(x)
        if not self.classes:
            return Column.from_numbers(self.target, scores[:, 0])
        chosen = np.where(np.isnan(x).any(1), len(self.classes), scores.argmax(1))
        return Column.from_codes(self.target, [*self.classes, ""], chosen)

    def write(self, path: Path) -> None:
        scores = {
            "features": [asdict(feature) for feature in self.features],
            "constant": self.constant.tolist(),
            "linear": self.linear.tolist(),
            "square": None if self.square is None else self.square.tolist(),
        }
        head = {"target": self.target, "classes": list(self.classes), "about": dict(self.about)}
        MODEL.write(path, {**head, "scores": scores})


def read_model(path: Path) -> Model | ScoreModel:
    with MODEL.open(path) as content:
        return model_from_json(content)


def model_from_json(content: Json) -> Model | ScoreModel:
    if "scores" not in content:
        return classifier_from_json(content)
    scores, classes = content["scores"], [str(name) for name in content["classes"]]
    features = [
        Feature(
            str(feature["column"]),
            None if feature["category"] is None else str(feature["category"]),
            *_numbers([feature["origin"], feature["unit"]], 2).tolist(),
        )
        for feature in scores["features"]
    ]
    if not features or not all(feature.unit > 0 for feature in features):
        raise ValueError
    count, width = max(len(classes), 1), len(features)
    return ScoreModel(
        str(content["target"]),
        classes,
        features,
        _numbers(scores["constant"], count),
        _numbers(scores["linear"], count, width),
        None if scores["square"] is None else _numbers(scores["square"], count, width, width),
        dict(content["about"]),
    )


def _numbers(values: Any, *shape: int) -> Floats:
    numbers = np.array(values, float)
    if numbers.shape != shape or not np.isfinite(numbers).all():
        raise ValueError
    return numbers
