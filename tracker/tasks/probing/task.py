"""A run of one classifier on one model and label set."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sqlalchemy import Connection, Row, insert, select

from tracker.arrays import Bools
from tracker.compute import ComputeContext
from tracker.errors import TrackerError, Unanswerable
from tracker.storage.bulk import insert_rows
from tracker.storage.database import Database
from tracker.storage.tables import Dataset
from tracker.storage.workspace import Workspace
from tracker.table import Table
from tracker.task import Axis, Computation, Evaluation, Metrics, Record, Shapes, resolved
from tracker.tasks.probing import results, tables
from tracker.tasks.probing.contexts import EncoderLayer
from tracker.tasks.probing.dataset import LabelSets
from tracker.tasks.probing.labels import LabelSet
from tracker.tasks.probing.settings import (
    CLASSIFIERS,
    DEFAULT_CLASSIFIERS,
    IN_CONTEXT,
    VERSION,
    Classifier,
    Settings,
)
from tracker.text.formats import csv_file
from tracker.vectors.model import Vectors

if TYPE_CHECKING:
    import pandas as pd

    from tracker.analysis.comparison import PairedComparison
    from tracker.analysis.failures import FailureReader
    from tracker.analysis.report.blocks import Block
    from tracker.analysis.selection import FinishedRun


@dataclass(frozen=True, kw_only=True)
class Classify(Settings, Evaluation):
    kind = "classify"
    libraries = ("scikit-learn", "skops", "pymorphy3")
    shown = ("strict_accuracy", "weighted_f1", "coverage")
    dataset_kind = LabelSets()
    dataset_axis = Axis("tasks", "dataset", ["animacy", "transitivity"])
    method_axis = Axis(
        "classifiers",
        "classifier",
        DEFAULT_CLASSIFIERS,
        DEFAULT_CLASSIFIERS,
        CLASSIFIERS,
        "tracker.classifiers",
    )

    in_context: bool = resolved(False)  # rows stand in sentences, and the model is an encoder's

    def find_classifier(self) -> Classifier:
        if self.plugin:
            return Classifier(self.plugin.load, thread_safe=False)
        return super().find_classifier()

    @property
    def version(self) -> int:
        return VERSION

    @property
    def configuration(self) -> tuple[str, ...]:
        named = self.model, self.dataset, self.classifier, self.features
        return (*named, "unseen") if self.unseen else named

    @property
    def method_label(self) -> str:
        return "+".join(part for part in self.configuration[2:] if part != "vectors")

    @property
    def traits(self) -> dict[str, bool]:
        traits = {IN_CONTEXT: self.in_context, "no_vectors": self.features == "spelling"}
        return super().traits | {name: True for name, holds in traits.items() if holds}

    def check(self, workspace: Workspace, shapes: Shapes) -> None:
        self.validate()
        if self.plugin and not all(hasattr(self.plugin.load(), m) for m in ("fit", "predict")):
            raise TrackerError(f"{self.classifier} is no classifier: it needs fit and predict.")
        super().check(workspace, shapes)
        if self.unseen and (shape := shapes[self.model]) and not shape.has_subwords:
            raise Unanswerable(
                f"--unseen builds vectors from subwords, which {self.model} lacks: use a fastText "
                "model from a .bin file or a gensim save, or train one with --subwords."
            )

    def resolve(self, workspace: Workspace) -> Self:
        task = super().resolve(workspace)
        sentence = select(tables.StoredSentence.position).join(Dataset).limit(1)
        if workspace.db.rows(sentence.filter_by(name=task.dataset, revision=task.revision)):
            return replace(task, in_context=EncoderLayer.of(workspace, self.model) is not None)
        return task

    def check_answerable(self, workspace: Workspace) -> None:
        from tracker.tasks.probing.problem import build_dataset

        vectors, labels = self.inputs(workspace)
        all_known = np.ones((len(labels.words), 1)) if self.in_context else None
        build_dataset(vectors, labels, self, all_known)

    def prepare(self, workspace: Workspace) -> Computation:
        return self.computation(workspace, *self.inputs(workspace))

    def computation(
        self, workspace: Workspace, vectors: Vectors, labels: LabelSet, among: Bools | None = None
    ) -> Computation:
        """`among` narrows the label set's words, for a comparison."""
        self.find_classifier()  # a plug-in is then sent with the task, as it was hashed
        baselines, encoded = map(workspace.store.cache_dir, ("baselines", "contexts"))
        layer = EncoderLayer.of(workspace, self.model) if self.in_context else None
        if self.in_context and not layer:
            raise TrackerError(f"nothing says any more which encoder's layer {self.model} is")

        def compute(context: ComputeContext) -> results.ProbingResult:
            from tracker.tasks.probing.evaluation import evaluate

            tokens = None
            if layer:
                tokens = layer.vectors(labels, encoded, context.part(0, 0.3))
                context = context.part(0.3, 1)
            return evaluate(vectors, labels, self, context, baselines, tokens, among)

        return compute

    def save(
        self,
        workspace: Workspace,
        connection: Connection,
        run: Row[Any],
        result: results.ProbingResult,
    ) -> Metrics:
        metrics = {
            "strict_accuracy": int(result.confusion.trace()) / result.labelled,
            "weighted_f1": result.scores[0].weighted_f1,
            "macro_f1": result.scores[0].macro_f1,
            **{f"{name}_f1": baseline.weighted_f1 for name, baseline in result.baselines.items()},
            "coverage": result.scored / result.labelled,
            "words": result.scored,
            **result.measures,
        }
        options = {"classifier": self.classifier, "features": self.features, "unseen": self.unseen}
        connection.execute(
            insert(tables.ClassificationRun).values(
                run_id=run.id,
                parameters={"folds": result.parameters},
                rare_classes=", ".join(result.rare_classes) or None,
                training_positions=result.training_indices.astype("<i4").tobytes() or None,
                **options,
                **metrics,
            )
        )
        words = {
            "position": result.indices.tolist(),
            "predicted": result.predicted,
            "score": result.score.tolist(),
            "fold": result.folds.tolist(),
            "frequency_rank": result.frequency_ranks,
            "lemma": result.lemmas,
        }
        labels = [score.label for score in result.classes]
        cells = [
            (labels[i], labels[j], int(n)) for (i, j), n in np.ndenumerate(result.confusion) if n
        ]
        slices = [(i, *score) for i, score in enumerate(result.scores)]
        baselines = [
            (name, position, predicted)
            for name, baseline in result.baselines.items()
            for position, predicted in zip(result.indices.tolist(), baseline.predicted, strict=True)
        ]
        for table, columns, rows in (
            (tables.BaselinePrediction, ["baseline", "position", "predicted"], baselines),
            (tables.ClassifiedWord, words, zip(*words.values(), strict=True)),
            (tables.SliceScore, ["position", "slice", "words", "weighted_f1", "macro_f1"], slices),
            (tables.ClassScore, results.ClassScore._fields, result.classes),
            (tables.Confusion, ["label", "predicted", "words"], cells),
        ):
            insert_rows(connection, table, ["run_id", *columns], ((run.id, *row) for row in rows))
        if result.classifier:
            with workspace.store.scratch() as scratch:
                (file := scratch / "classifier").write_bytes(result.classifier)
                workspace.db.owner.put_classifier(file, run.token)
        return metrics

    def record(self, workspace: Workspace, run: Row[Any]) -> Record:
        from tracker.tasks.probing.report import confusion_png

        db = workspace.db
        classes = db.table(select(tables.ClassScore).filter_by(run_id=run.id).order_by("label"))
        slices = db.table(select(tables.SliceScore).filter_by(run_id=run.id).order_by("position"))
        metrics = {f"f1/{row['label']}": row["f1"] for row in classes.records()}
        metrics |= {
            f"weighted_f1/{row['slice']}": row["weighted_f1"] for row in slices.records()[1:]
        }
        artifacts: dict[str, bytes | Path] = {
            "classes.csv": csv_file(classes),
            "slices.csv": csv_file(slices),
            "confusion.png": confusion_png(db, run.id, run.name),
            "classifier.skops": workspace.store.classifier(run.token),
        }
        return Record(metrics, artifacts)

    @classmethod
    def compare(
        cls, workspace: Workspace, runs: Sequence["FinishedRun"], categories: Sequence[str]
    ) -> "PairedComparison":
        from tracker.tasks.probing.comparison import compare

        return compare(workspace, runs)

    @classmethod
    def report(cls, workspace: Workspace, runs: Sequence["FinishedRun"]) -> list["Block"]:
        from tracker.tasks.probing.report import report

        return report(workspace, runs)

    @classmethod
    def failures(cls) -> "type[FailureReader] | None":
        from tracker.tasks.probing.failures import FailedWords

        return FailedWords

    @classmethod
    def results(cls, db: Database, run_ids: Sequence[int]) -> "pd.DataFrame":
        """One row a run."""
        stored = tables.ClassificationRun
        hidden = "run_id", "parameters", "training_positions"
        columns = [column for column in stored.__table__.c if column.name not in hidden]
        return db.table(cls.select_runs(run_ids).join(stored).add_columns(*columns)).frame()

    @classmethod
    def tables(cls, db: Database, results: "pd.DataFrame") -> list[Table]:
        from tracker.tasks.probing.summary import tables

        return tables(results)
