"""A fitted classifier: its predictions, and the file that it is kept in."""

import json
import zlib
from dataclasses import asdict, dataclass, fields
from io import BytesIO
from types import SimpleNamespace
from typing import Any, Self
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import numpy as np

from tracker.arrays import Floats, Ints
from tracker.tasks.probing.features import Encoder

# All that a file may hold beyond what skops trusts by itself.
TRUSTED_TYPES = ["sklearn.tree._tree.Tree"]
UNREADABLE = (BadZipFile, zlib.error, KeyError, TypeError, ValueError)


@dataclass(frozen=True)
class Fitted:
    """A scikit-learn estimator, and the encoder that makes its columns."""

    encoder: Encoder
    estimator: Any

    def predict(self, vectors: Floats, counts: Any) -> tuple[Ints, Floats]:
        """Each word's class, and the probability of that class or else its margin."""
        dense, sparse = self.encoder.encode(vectors, counts)
        estimator = self.estimator
        if self.encoder.linear:
            # By halves: joining them would turn the vectors into a sparse matrix.
            on_dense, on_sparse = np.split(estimator.coef_.T, [dense.shape[1]])
            scores = dense @ on_dense + sparse @ on_sparse + estimator.intercept_
        elif hasattr(estimator, "predict_proba"):
            scores = estimator.predict_proba(dense)
        else:
            scores = estimator.decision_function(dense).reshape(len(dense), -1)
        return best_classes(scores)


def best_classes(scores: Floats) -> tuple[Ints, Floats]:
    """The top class of each row and its score. A single column is the margin of class 1 over 0."""
    if scores.shape[1] == 1:
        scores = np.hstack([-scores, scores])
    return scores.argmax(axis=1), scores.max(axis=1)


@dataclass(frozen=True)
class Lookup:
    """How a run found its words' vectors."""

    unseen: bool
    pos: str | None  # the part of speech of most words
    other_keys: Any  # the words with another one, where the model has tags
    other_pos: Any  # theirs, or "" for none


@dataclass(frozen=True)
class SavedClassifier:
    """A run's classifier. The file is one flat dict, so that it needs nothing of this package."""

    fitted: Fitted
    lookup: Lookup

    def dumps(self) -> bytes:
        import skops.io  # imports all of scikit-learn, which a run that keeps nothing is spared

        content = asdict(self.fitted.encoder) | asdict(self.lookup)
        content["estimator"] = self.fitted.estimator
        return bytes(skops.io.dumps(content, compression=ZIP_DEFLATED, compresslevel=1))

    @classmethod
    def loads(cls, data: bytes) -> Self:
        """Raises one of `UNREADABLE` for a damaged file, or one that no run wrote."""
        content = _read(data)
        encoder = Encoder(*(content[field.name] for field in fields(Encoder)))
        lookup = Lookup(*(content[field.name] for field in fields(Lookup)))
        return cls(Fitted(encoder, content["estimator"]), lookup)


def _read(data: bytes) -> Any:
    """The dict in a skops file. A linear classifier is three arrays, and is read as just those.

    Importing skops and scikit-learn would take longer than labelling 100,000 words.
    """
    archive = ZipFile(BytesIO(data))

    def plain(node: Any) -> Any:
        if "file" in node:
            return np.load(BytesIO(archive.read(node["file"])), allow_pickle=False)
        return json.loads(node["content"])

    nodes = json.loads(archive.read("schema.json"))["content"]
    if not plain(nodes["linear"]):
        import skops.io

        return skops.io.loads(data, trusted=TRUSTED_TYPES)
    attributes = nodes.pop("estimator")["content"]["content"]
    arrays = {name: plain(attributes[name]) for name in ("coef_", "intercept_", "classes_")}
    content = {name: plain(node) for name, node in nodes.items()}
    return content | {"estimator": SimpleNamespace(**arrays)}
