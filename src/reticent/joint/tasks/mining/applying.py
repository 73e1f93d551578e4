"""``predict``: apply a model to people whose columns lie with different parties."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np

from reticent.core.errors import InputError, UsageError
from reticent.core.findings import counted
from reticent.core.options import Option, split_names
from reticent.io.table import Column, Table
from reticent.joint.tasks.figures import refuse_disclosure
from reticent.joint.tasks.holding import Holding, find_column
from reticent.joint.tasks.mining.base import Own, SplitTask
from reticent.joint.tasks.mining.naming import HOLDERS, find_holders
from reticent.joint.tasks.mining.people import People
from reticent.joint.tasks.mining.scoring import FEATURE_REACH, predicted
from reticent.joint.tasks.partitions import ByColumns
from reticent.joint.tasks.run import Opening, Run
from reticent.joint.tasks.task import AcceptDisclosure, Needs, TaskResult
from reticent.joint.terms.agreement import Agreement
from reticent.joint.terms.schema import Field
from reticent.mining.model import MODEL, Model
from reticent.mining.reading import plain_evidence
from reticent.mining.scores import ScoreModel, model_from_json


@dataclass(frozen=True, kw_only=True)
class Predict(SplitTask):
    #: A path when it is given. The agreement holds the file's content, so that all use one model.
    model: Annotated[
        str | None, Option("The model, which every party will see.", metavar="FILE", reads=True)
    ] = None
    accept_disclosure: AcceptDisclosure = False

    def __post_init__(self) -> None:
        if self.model and not self.model.startswith("{"):
            with MODEL.open(Path(self.model)) as content:
                model_from_json(content)
                object.__setattr__(self, "model", json.dumps(content))

    @property
    def loaded(self) -> Model | ScoreModel:
        if not self.model:
            raise UsageError("predict needs a model: give ``model FILE``.")
        try:
            return model_from_json(json.loads(self.model))
        except (KeyError, IndexError, TypeError, ValueError, AttributeError, RecursionError):
            raise InputError("The model in the agreement is damaged. Agree again.") from None

    @property
    def names(self) -> list[str]:
        if isinstance(model := self.loaded, ScoreModel):
            return list(dict.fromkeys(feature.column for feature in model.features))
        return [attribute.name for attribute in model.parts[0].attributes]

    def purpose(self) -> str:
        return f"Predict {self.loaded.target} from {', '.join(self.names) or 'no column'}."

    def needs(self) -> Needs:
        return Needs(free=[*split_names(self.on), *self.names])

    def check(self, agreement: Agreement) -> None:
        super().check(agreement)
        model = self.loaded
        if agreement.options["model"] != self.model:
            raise InputError("The agreement names a model's file, and must hold the model itself.")
        if not self.on:
            raise UsageError("predict needs ``on COLS``. For whole rows, use 'reticent predict'.")
        if not set(agreement.learners) <= set(agreement.holders):
            raise UsageError("Predictions go with keys, which an observer does not have.")
        if isinstance(model, Model) and (len(model.parts) > 1 or model.about.get("mapped")):
            raise UsageError("A model of projections or of rotated rows cannot be applied jointly.")
        if not model.classes:
            refuse_disclosure(agreement, self.accept_disclosure)

    def opens(self, agreement: Agreement) -> list[Opening]:
        return [
            HOLDERS,
            *self.lining_up(),
            Opening("predictions", "each common person's prediction", kind="answer"),
        ]

    def caveats(self, agreement: Agreement) -> list[str]:
        return ["A prediction, beside a party's own columns, narrows down that person's others."]

    def ring_bits(self, agreement: Agreement) -> int:
        return 192 if isinstance(self.loaded, ScoreModel) else 128

    def prepare(self, own: Holding) -> Own:
        member, model = own.agreement.members[own.agreement.number(own.name)], self.loaded
        found = {name: find_column(own.table, member, name) for name in self.names}
        columns = {name: column for name, column in found.items() if column is not None}
        usable = np.ones(len(own.table), bool)
        if isinstance(model, ScoreModel):
            for feature in (f for f in model.features if f.column in columns):
                usable &= np.abs(feature.of(columns[feature.column])) <= FEATURE_REACH
        else:
            for attribute in (a for a in model.parts[0].attributes if a.name in columns):
                plain_evidence(attribute, columns[attribute.name])
        if gaps := int((~usable).sum()):
            own.notes.append(f"Left out {counted(gaps, 'row')} with a missing or wild number.")
        rows = np.flatnonzero(usable)
        keys = self.keys_of(own, rows, distinct=True)
        table = Table([own.column(name) for name in split_names(self.on)], own.table.frame)
        return Own(table, rows, {name: c.take(rows) for name, c in columns.items()}, keys)

    def run(self, run: Run, prepared: Own) -> TaskResult | None:
        holders, model = find_holders(run, self.names, prepared.columns), self.loaded
        split = ByColumns(run, prepared.keys, self.min_overlap)
        fields = {name: Field(name, holder) for name, holder in holders.items()}
        columns = {name: column.take(split.rows) for name, column in prepared.columns.items()}
        people = People(run, fields, columns, prepared.rows[split.rows], split)
        if (found := run.open("predictions", predicted(people, model))) is None:
            return None
        order = np.argsort(people.rows)
        if model.classes:
            column = Column.from_codes(model.target, model.classes, found[order])
        else:
            column = Column.from_numbers(model.target, found[order], 9)
        keys = prepared.table.take(people.rows[order])
        verdict = f"Predicted {model.target} for {counted(len(people), 'person', 'people')}."
        return TaskResult(
            verdict, keys.with_columns([*keys.columns, column]), {"rows": len(people)}
        )
