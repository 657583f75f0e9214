"""A run of one classifier on one model and label set."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sqlalchemy import Connection, Row, insert, select

from tracker.storage.bulk import insert_rows
from tracker.storage.workspace import Workspace
from tracker.task import EvaluationSpec, Record
from tracker.tasks import steps
from tracker.tasks.probing import tables as t
from tracker.tasks.probing.results import Evaluation
from tracker.tasks.probing.settings import VERSION, Settings
from tracker.tasks.scores import classification_grids, classification_scores
from tracker.text.formats import csv_file
from tracker.text.writing import publish
from tracker.vectors.store import open_model


@dataclass(frozen=True)
class ClassifySpec(EvaluationSpec):
    kind = "classify"
    version = VERSION
    libraries = ("scikit-learn", "skops", "pymorphy3")
    compute = staticmethod(steps.classify)
    scores = staticmethod(classification_scores)
    grids = staticmethod(classification_grids)
    shown = ("weighted_f1", "spelling_f1", "coverage")  # few: MLflow orders them by alphabet

    classifier: str
    features: str
    unseen: bool
    seed: int
    keep: bool

    @property
    def settings(self) -> Settings:
        return Settings(self.classifier, self.features, self.unseen, self.seed, self.keep)

    @property
    def configuration(self) -> tuple[str, ...]:
        named = self.model, self.dataset, self.classifier, self.features
        return (*named, "unseen") if self.unseen else named

    def check(self, workspace: Workspace) -> None:
        from tracker.tasks.probing.problem import build_dataset

        folder, labels = self.subject(workspace)
        build_dataset(open_model(folder), labels, self.settings)

    def gather(self, workspace: Workspace) -> tuple[Any, ...]:
        return *self.subject(workspace), self.settings, workspace.store.cache_dir("baselines")

    def save(
        self,
        workspace: Workspace,
        connection: Connection,
        run: Row[Any],
        result: tuple[Evaluation, Path],
    ) -> None:
        found, scratch = result
        connection.execute(
            insert(t.ClassificationRun).values(
                run_id=run.id,
                classifier=self.classifier,
                features=self.features,
                unseen=self.unseen,
                words=found.scored,
                coverage=found.coverage,
                weighted_f1=found.scores[0].weighted_f1,
                macro_f1=found.scores[0].macro_f1,
                majority_f1=found.majority_f1,
                spelling_f1=found.spelling_f1,
                parameters={"folds": found.parameters},
            )
        )
        words = zip(
            found.indices.tolist(),
            found.predicted,
            found.score.tolist(),
            found.folds.tolist(),
            found.frequency_ranks,
            strict=True,
        )
        labels = [score.label for score in found.classes]
        cells = (
            (labels[i], labels[j], int(n)) for (i, j), n in np.ndenumerate(found.confusion) if n
        )
        slices = ((name, i, *rest) for i, (name, *rest) in enumerate(found.scores))
        insert_rows(connection, t.ClassifiedWord, ((run.id, *word) for word in words))
        insert_rows(connection, t.SliceScore, ((run.id, *score) for score in slices))
        insert_rows(connection, t.ClassScore, ((run.id, *score) for score in found.classes))
        insert_rows(connection, t.Confusion, ((run.id, *cell) for cell in cells))
        if found.classifier:
            (scratch / "classifier").write_bytes(found.classifier)
            publish(scratch / "classifier", workspace.store.classifier(run.token))

    def record(self, workspace: Workspace, run: Row[Any]) -> Record:
        from tracker.analysis.figures.confusion import confusion_picture

        db = workspace.db
        (scores,) = classification_scores(db, [run.id]).records()
        classes = db.table(select(t.ClassScore).filter_by(run_id=run.id).order_by("label"))
        slices = db.table(select(t.SliceScore).filter_by(run_id=run.id).order_by("position"))
        metrics = {name: scores[name] for name in (*self.shown, "macro_f1", "majority_f1", "words")}
        metrics |= {f"f1/{row['label']}": row["f1"] for row in classes.records()}
        metrics |= {
            f"weighted_f1/{row['slice']}": row["weighted_f1"] for row in slices.records()[1:]
        }
        artifacts: dict[str, bytes | Path] = {
            "classes.csv": csv_file(classes),
            "slices.csv": csv_file(slices),
            "confusion.png": confusion_picture(db, run.id, run.name),
            "classifier.skops": workspace.store.classifier(run.token),
        }
        return Record(metrics, artifacts)
