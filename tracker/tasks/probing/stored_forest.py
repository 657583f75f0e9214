"""Reading a saved `RandomForestClassifier`, which is what release 0.1 stored for `forest`.

The class of scikit-learn's trees is private, and 1.10 cannot build one from what 1.9 saved. So the
file's node arrays are read as plain data, and followed here.
"""

import json
from io import BytesIO
from typing import Any
from zipfile import ZipFile

import numpy as np

from tracker.arrays import Floats

_SCHEMA = "schema.json"  # of a skops file: each object's class, and its state under `content`
_CLASSES = ("RandomForestClassifier", "DecisionTreeClassifier", "Tree")


def with_forest_as_data(file: bytes) -> bytes:
    """The same skops file. If its estimator is a forest, a dict of its state takes its place."""

    def unwrap(node: dict[str, Any]) -> Any:
        return node["content"] if node.get("__class__") in _CLASSES else node

    with ZipFile(BytesIO(file)) as saved, ZipFile(plain := BytesIO(), "w") as copy:
        schema = saved.read(_SCHEMA)
        if json.loads(schema)["content"]["estimator"]["__class__"] != _CLASSES[0]:
            return file
        copy.writestr(_SCHEMA, json.dumps(json.loads(schema, object_hook=unwrap)))
        for name in set(saved.namelist()) - {_SCHEMA}:
            copy.writestr(name, saved.read(name))
    return plain.getvalue()


class StoredForest:
    """Predicts as the forest whose state it is given did."""

    def __init__(self, state: dict[str, Any]) -> None:
        self.classes_ = state["classes_"]
        self._trees = [estimator["tree_"] for estimator in state["estimators_"]]

    def predict_proba(self, x: Floats) -> Floats:
        votes = np.zeros((len(x), len(self.classes_)))
        for tree in self._trees:
            votes += tree["values"][_leaves(tree["nodes"], x), 0]  # each class's share of a leaf
        return votes / len(self._trees)

    def predict(self, x: Floats) -> Any:
        return self.classes_[self.predict_proba(x).argmax(axis=1)]


def _leaves(nodes: Any, x: Floats) -> Any:
    """Each row's leaf. A child comes after its parent, and a leaf's children are -1."""
    reached, rows = np.zeros(len(x), int), np.arange(len(x))
    left, right = nodes["left_child"], nodes["right_child"]
    splits = np.minimum(left, right) > np.arange(len(nodes))
    while len(rows := rows[splits[reached[rows]]]):
        at = reached[rows]
        goes_left = x[rows, nodes["feature"][at]] <= nodes["threshold"][at]
        reached[rows] = np.where(goes_left, left[at], right[at])
    return reached
