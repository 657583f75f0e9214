"""What decides a classification run, and the table of classifiers."""

from dataclasses import dataclass
from math import inf
from typing import Any

from tracker.errors import TrackerError


@dataclass(frozen=True)
class Classifier:
    """A kind of classifier, and the one parameter that is tuned inside each training fold."""

    fit: str  # a `training.Fit`, by name: importing it takes seconds
    parameter: str  # as scikit-learn calls it
    grid: tuple[Any, ...]  # the simplest first, since it wins a tie
    linear: bool = False  # takes all n-grams, sparse; the others get a dense selection
    max_words: float = inf
    max_words_by_classes: float = inf


C_GRID = (0.01, 0.1, 1.0, 10.0)
CLASSIFIERS = {
    "svm": Classifier("tracker.tasks.probing.svm:fit_linear", "C", C_GRID, linear=True),
    "forest": Classifier(
        "tracker.tasks.probing.forest:fit_forest",
        "n_estimators",
        (25, 50, 100),
        max_words_by_classes=2_000_000,  # a node holds a share for each class: 2 GB a forest
    ),
    "mlp": Classifier(
        "tracker.tasks.probing.mlp:fit_mlp", "hidden_layer_sizes", ((128,), (256,), (256, 64))
    ),
    "svm-rbf": Classifier("tracker.tasks.probing.svm:fit_rbf", "C", C_GRID, max_words=30_000),
}
DEFAULT_CLASSIFIERS = ("svm", "forest", "mlp")
FEATURES = ("vectors", "spelling", "both")
FOLDS = 5
VERSION = 1  # of the algorithms: raise it when a change can move a result


@dataclass(frozen=True)
class Settings:
    """How to classify. With `unseen`, a subword model also takes words that it does not list."""

    classifier: str
    features: str = "vectors"
    unseen: bool = False
    seed: int = 0
    keep: bool = True  # also fit a classifier on all the words

    def __post_init__(self) -> None:
        if self.classifier not in CLASSIFIERS:
            raise TrackerError(
                f"There is no classifier {self.classifier!r}: use {', '.join(CLASSIFIERS)}."
            )
        if self.features not in FEATURES:
            raise TrackerError(
                f"There are no features {self.features!r}: use {', '.join(FEATURES)}."
            )
