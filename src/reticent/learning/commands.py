"""``learn`` and ``predict``: classifiers from plain, generalized, weighted or randomized rows."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np

from reticent.core.errors import UsageError
from reticent.core.findings import Findings, Grid, Note, Section, counted, percent
from reticent.core.options import Data, Names, Option
from reticent.io.table import Column, Table
from reticent.io.tables import read_table
from reticent.learning.anonymous import Anonymity
from reticent.mining.fitting import FitPlan, Kind, Settings, classify, plan_fit, score
from reticent.mining.model import Model
from reticent.mining.randomized.learners import Method
from reticent.mining.randomized.training import Training
from reticent.mining.rows import DEPTH, MIN_LEAF
from reticent.mining.scores import ScoreModel, read_model
from reticent.mining.tree import MAX_DEPTH
from reticent.mining.wording import model_rules
from reticent.privacy.people import who_was_counted
from reticent.release.command import Encoding, Reading, TableInput, command
from reticent.release.results import Product
from reticent.release.subject import open_intact
from reticent.tables.projections import is_decomposed, joined_at_random, read_projections

_RULES_SHOWN = 20


class Learned(Product):
    """A classifier, which ``save`` writes as JSON and ``predict`` takes."""

    needs_output = False
    output_help = "Where to write the model, as JSON."


class Predictions(Product):
    """The rows that went in, each with its predicted class."""

    private = True
    to_database = True


@command
def learn(
    table: Annotated[
        Data, Option("A table, or a release.", metavar="TABLE", takes="release", reads=True)
    ],
    *,
    target: Annotated[str, Option("The column to predict.", takes="column")],
    model: Annotated[Kind, Option("A decision tree, or naive Bayes.")] = "tree",
    method: Annotated[
        Method | None, Option("How a tree sees through randomized rows. Default: joint.")
    ] = None,
    test: Annotated[
        Data | None,
        Option(
            "Rows to measure accuracy on, in place of cross-validation.",
            metavar="TABLE",
            reads=True,
        ),
    ] = None,
    columns: Annotated[
        Names | None,
        Option("The predictors: all but identifiers and free text.", takes="columns", repeat=True),
    ] = None,
    sampling_weight: Annotated[
        str | None, Option("The column of each row's weight, or none.", takes="column")
    ] = None,
    depth: Annotated[
        int | None, Option(f"The tree's most levels. Default: {DEPTH}.", least=1, most=MAX_DEPTH)
    ] = None,
    min_leaf: Annotated[
        int, Option("The fewest rows behind a leaf, a range or a named category.", least=1)
    ] = MIN_LEAF,
    k: Annotated[
        int | None, Option("Check that no part of the tree describes fewer people.", least=1)
    ] = None,
    person: Annotated[
        str | None, Option("For ``k``, the column that tells whose a row is.", takes="column")
    ] = None,
    encoding: Encoding = None,
    read: Reading = None,
) -> Learned:
    """Train a classifier, correcting for whatever the file's manifest says was done to it.

    Examples
    --------
    >>> model = reticent.learn("examples/patients.csv", target="sex", columns="height_cm")
    >>> model.save("model.json")
    """
    if model == "bayes" and (method or depth):
        raise UsageError("``method`` and ``depth`` are for ``model tree``.")
    weights = None if str(sampling_weight).lower() == "none" else sampling_weight
    if k and (model == "bayes" or weights):
        raise UsageError(
            "``k`` gives a tree in which each person weighs the same: no bayes, and "
            "``sampling_weight none``."
        )
    subject = open_intact(table)
    if k and subject.manifest:
        raise UsageError("``k`` counts people in plain rows. A release has a guarantee of its own.")
    projections = read_projections(subject, target)[0] if is_decomposed(subject.manifest) else []
    given = (
        joined_at_random(projections) if projections else read_table(subject.data, encoding, read)
    )
    if anonymity := Anonymity.of(given, target, k, person) if k else None:
        given = anonymity.table
    settings = Settings(model, method or "joint", depth or DEPTH, min_leaf)
    plan = plan_fit(given, subject.manifest, target, settings, columns, weights)
    plan = replace(plan, projections=[part.names for part in projections])
    plan = anonymity.applied(plan) if anonymity else plan
    randomized = isinstance(plan.rows, Training)
    if method and not randomized:
        raise UsageError("``method`` is for a release of perturb ``epsilon`` or ``privacy``.")
    learned = plan.fit().as_saved()
    checked = {"k": anonymity.checked(learned)} if anonymity else {}
    if test is None:
        accuracy = plan.cross_validate()
        how = "cross-validated"
        if randomized:
            how += " on the randomized rows, so true rows usually do better"
        if projections:
            how += " on a random join, so true rows usually do worse"
    else:
        tested = open_intact(test)
        accuracy = score(learned, read_table(tested.data, encoding, read), tested.manifest)
        how = "on the test rows"
    complete = [c.name for c in given.columns if c.kind != "text" and np.isfinite(c.numbers).all()]
    rules = model_rules(learned, complete)
    rows = counted(len(plan.rows), "row")
    verdict = f"Learned {counted(len(rules), 'rule')} for {plan.target} from {rows}."
    if accuracy is not None:
        verdict += f" Accuracy is {percent(accuracy)}, {how}."
    facts = {
        "accuracy": accuracy,
        "cross_validated": test is None,
        "model": model,
        "rows": len(plan.rows),
        "rules": [f"{then} {when}" for then, when in rules],
        **checked,
    }
    sections = [
        Section("Rules", [Grid(rules, shareable="guarantee" in plan.about, first=_RULES_SHOWN)]),
        Section("What the model reveals", _notes(plan, given)),
        *([anonymity.section()] if anonymity else []),
    ]
    whose = who_was_counted(anonymity.people) if anonymity else ""
    return Learned(Findings("Model", Note(verdict), sections, facts, counted=whose), learned)


def _notes(plan: FitPlan, table: Table) -> list[Note]:
    if plan.k:
        text = "Conditions and rounded class shares, and no row or count."
    elif guarantee := plan.about.get("guarantee"):
        text = f"Nothing beyond its release, whose guarantee and gaps it shares: {guarantee}"
    else:
        remedy = "; ``k`` gives one" if plan.about["learned_from"] == "plain rows" else ""
        text = (
            f"It has no guarantee{remedy}. It holds no row or count, but names every class, "
            "and each rule tells the class shares of a group that may be as small as "
            f"{counted(plan.settings.min_leaf, 'row')}."
        )
    notes = [Note(text, shareable=True), *map(Note, table.notes)]
    if plan.left_out:
        names = ", ".join(plan.left_out)
        notes.append(Note(f"Left out as identifying, or as having too many values: {names}."))
    return notes


@command
def predict(
    model: Annotated[
        Data, Option("What learn or a joint task wrote.", metavar="MODEL", takes="file", reads=True)
    ],
    table: TableInput,
    *,
    encoding: Encoding = None,
    read: Reading = None,
) -> Predictions:
    """Copy a table, in its own order, with the model's prediction in the target's column.

    Examples
    --------
    With the model that the example of `learn` saves:

    >>> reticent.predict("model.json", "examples/patients.csv").save("predicted.csv")
    """
    classifier = (
        read_model(Path(model))
        if isinstance(model, str | os.PathLike)
        else getattr(model, "data", model)
    )
    if not isinstance(classifier, Model | ScoreModel):
        raise UsageError("predict takes a model's file, or what learn returned.")
    subject = open_intact(table)
    rows = read_table(subject.data, encoding, read)
    if not isinstance(classifier, ScoreModel):
        chosen = classify(classifier, rows, subject.manifest).argmax(1)
        found = Column.from_codes(classifier.target, classifier.classes, chosen)
    elif subject.manifest and subject.manifest.command == "perturb":
        raise UsageError("This model takes true values, and these rows are randomized.")
    else:
        found = classifier.predict(rows)
    name = next(
        (n for n in rows.names if n.casefold() == classifier.target.casefold()), classifier.target
    )
    columns = {column.name: column for column in rows.columns}
    columns[name] = found.renamed(name)
    verdict = Note(
        f"Predicted {name} for {counted(len(rows), 'row')}. The other columns are as they came."
    )
    findings = Findings("Predictions", verdict, facts={"rows": len(rows), "target": name})
    return Predictions(findings, rows.with_columns(list(columns.values())))
