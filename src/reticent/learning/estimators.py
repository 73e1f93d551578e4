"""``learn``'s classifiers as scikit-learn estimators."""

import os
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from reticent.core.arrays import Array, Floats
from reticent.core.errors import UsageError
from reticent.io.table import Column, Table
from reticent.io.tables import read_table
from reticent.mining.attributes import Examples
from reticent.mining.fitting import FitPlan, Settings, classify, plan_fit
from reticent.mining.randomized.learners import Method
from reticent.mining.reading import learn_evidence
from reticent.mining.rows import DEPTH, MIN_LEAF
from reticent.mining.wording import model_rules
from reticent.release.results import Release
from reticent.release.subject import open_intact


class _Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """``fit`` takes an array or frame and its classes; or any table and its target's name."""

    def _settings(self) -> Settings:
        raise NotImplementedError

    def fit(self, X: Any, y: Any) -> Self:
        """``y`` is the classes or, where ``X`` is a release or a table, its target's name."""
        settings = self._settings()
        if isinstance(y, str):
            subject = open_intact(X)
            plan = plan_fit(read_table(subject.data), subject.manifest, y, settings)
            self.model_ = plan.fit().as_saved()
            self.classes_ = np.array(self.model_.classes)
            return self
        table = self._table(X, reset=True)
        if y is None:
            raise UsageError("fit requires y to be passed, but the target y is None.")
        y = column_or_1d(y, warn=True)
        check_classification_targets(y)
        check_consistent_length(y, range(len(table)))
        self.classes_, codes = np.unique(y, return_inverse=True)
        evidence = [learn_evidence(column, settings.min_leaf) for column in table.columns]
        examples = Examples(evidence, codes, list(map(str, self.classes_)), np.ones(len(codes)))
        self.model_ = FitPlan(examples, "class", {}, settings, []).fit().as_saved()
        return self

    def _table(self, X: Any, reset: bool) -> Table:
        if hasattr(X, "columns"):
            if hasattr(self, "n_features_in_") or reset:
                validate_data(self, X, reset=reset, skip_check_array=True)
            return read_table(X)
        points = validate_data(self, X, reset=reset, ensure_all_finite="allow-nan")
        names = getattr(self, "feature_names_in_", [f"x{n}" for n in range(points.shape[1])])
        return Table([Column.from_numbers(*pair) for pair in zip(names, points.T, strict=True)])

    def predict_proba(self, X: Any) -> Floats:
        """For each row, the chance of each of ``classes_``."""
        check_is_fitted(self)
        if isinstance(X, Release | str | os.PathLike):
            subject = open_intact(X)
            return classify(self.model_, read_table(subject.data), subject.manifest)
        return classify(self.model_, self._table(X, reset=False), None)

    def predict(self, X: Any) -> Array:
        """Each row's likeliest class."""
        chosen = self.predict_proba(X).argmax(1)
        return np.asarray(self.classes_[chosen])

    def rules(self) -> list[str]:
        """The fitted model in words."""
        check_is_fitted(self)
        return [f"{then} {when}" for then, when in model_rules(self.model_)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class TreeClassifier(_Classifier):
    """A pruned decision tree. ``method`` is how it sees through a randomized release."""

    def __init__(
        self, depth: int = DEPTH, min_leaf: int = MIN_LEAF, method: Method = "joint"
    ) -> None:
        self.depth, self.min_leaf, self.method = depth, min_leaf, method

    def _settings(self) -> Settings:
        return Settings("tree", self.method, self.depth, self.min_leaf)


class BayesClassifier(_Classifier):
    """Naive Bayes over ranges and categories."""

    def __init__(self, min_leaf: int = MIN_LEAF) -> None:
        self.min_leaf = min_leaf

    def _settings(self) -> Settings:
        return Settings("bayes", min_leaf=self.min_leaf)
