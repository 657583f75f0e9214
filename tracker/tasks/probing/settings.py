"""What decides a classification run, and the table of classifiers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from math import inf
from pkgutil import resolve_name
from typing import Any

from tracker.text.names import validate_choices


@dataclass(frozen=True)
class Classifier:
    """A scikit-learn estimator, and the parameters to tune inside each training fold, if any."""

    make_estimator: Callable[[], Any]
    grid: Mapping[str, Sequence[Any]] = field(default_factory=dict)  # of one parameter, in order
    linear: bool = False  # takes all n-grams, sparse; the others get a dense selection
    compresses: bool = False  # its probabilities are good enough to give a code length
    thread_safe: bool = True  # or else its fits take turns
    max_tuning_words: float = inf
    max_words: float = inf
    max_words_by_classes: float = inf


def _lazy(name: str, **parameters: Any) -> Callable[[], Any]:
    """An estimator's class is imported only to fit it: scikit-learn takes a second to load."""
    return lambda: resolve_name(name)(**parameters)


C_GRID = {"C": (0.01, 0.1, 1.0, 10.0)}
CLASSIFIERS = {
    "svm": Classifier(_lazy("tracker.tasks.probing.svm:NewtonSVC"), C_GRID, linear=True),
    "forest": Classifier(
        _lazy("tracker.tasks.probing.forest:BinnedForestClassifier"),
        max_words_by_classes=2_000_000,  # a node holds a count for each class: 1 GB a forest
    ),
    "mlp": Classifier(_lazy("sklearn.neural_network:MLPClassifier")),
    "logistic": Classifier(
        _lazy("sklearn.linear_model:LogisticRegression", max_iter=1000),
        C_GRID,
        linear=True,
        compresses=True,
    ),
    "svm-rbf": Classifier(
        _lazy("sklearn.svm:SVC", break_ties=True),  # so that the label has the highest score
        C_GRID,
        max_tuning_words=3_000,  # a fit's time grows with the square of the words
        max_words=30_000,
    ),
}
# `svm` on n-grams alone, where liblinear's dual solver is the faster one. It does not converge
# on counts at C = 10, and has one random generator for the whole process.
SPELLING_SVM = Classifier(
    _lazy("sklearn.svm:LinearSVC"), {"C": (0.01, 0.1, 1.0)}, linear=True, thread_safe=False
)
DEFAULT_CLASSIFIERS = ("svm", "forest", "mlp")
FEATURES = ("vectors", "spelling", "both")
VERSION = 4  # of the algorithms: raise it when a change can move a result
GROUPED_FOLDS_VERSION = 4  # the first whose folds keep lemmas and sentences apart
IN_CONTEXT = "in_context"  # the trait of a run on an encoder's vectors for tokens


@dataclass(frozen=True)
class Settings:
    """How to classify. With `unseen`, a subword model also takes words that it does not list."""

    classifier: str
    features: str = "vectors"
    unseen: bool = False
    seed: int = 0
    keep: bool = True  # also fit a classifier on all the words
    control: bool = False  # also run the control task

    def find_classifier(self) -> Classifier:
        validate_choices("classifier", self.classifier, CLASSIFIERS)
        if (self.classifier, self.features) == ("svm", "spelling"):
            return SPELLING_SVM
        return CLASSIFIERS[self.classifier]

    def validate(self) -> None:
        self.find_classifier()
        validate_choices("value of --features", self.features, FEATURES)
