"""Similarity runs on one dataset, scored on the pairs that all their models know."""

from collections.abc import Sequence

import numpy as np
from sqlalchemy import select

from tracker.analysis import statistics
from tracker.analysis.comparison.equal_terms import stand_ins
from tracker.analysis.comparison.paired import PairedComparison, Result
from tracker.analysis.selection import FinishedRun
from tracker.storage.workspace import Workspace
from tracker.tasks.similarity.evaluation import FEWEST_PAIRS
from tracker.tasks.similarity.tables import PairCosine, RatedPair
from tracker.text.keys import key


def compare(workspace: Workspace, runs: Sequence[FinishedRun]) -> PairedComparison:
    db = workspace.db
    rated = db.rows(select(RatedPair).filter_by(dataset_id=runs[0].dataset_id).order_by("position"))
    ratings = np.array([pair.rating for pair in rated])
    keys = [[key(pair.word1), key(pair.word2)] for pair in rated]
    words = np.unique(keys, return_inverse=True)[1].reshape(-1, 2)
    query = select(PairCosine.cosine).order_by(PairCosine.position)
    rows = (db.rows(query.filter_by(run_id=run.run_id)) for run in runs)
    cosines = np.array([[cosine for (cosine,) in own] for own in rows], float)
    covered = ~np.isnan(cosines)
    shared, sources = covered.all(axis=0), list(map(runs.index, stand_ins(workspace, runs)))
    ratings, cosines = ratings[shared], cosines[sources][:, shared]
    scores, notes = None, []
    if len(ratings) >= FEWEST_PAIRS and np.ptp(ratings) and np.ptp(cosines, axis=1).all():
        scores = statistics.spearman(ratings, cosines, words[shared].T)
    else:
        notes = [
            f"A score takes {FEWEST_PAIRS} pairs known to all, whose ratings and cosines vary."
        ]
    return PairedComparison(runs, "Spearman", "pairs", Result.of(scores, covered), notes=notes)
