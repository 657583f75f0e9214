"""The compiled loops over one tile of the vocabulary.

`of_example` and `of_target` are a formula's two terms, (pairs, tile). Scores here are unscaled.
"""

from typing import Any, NamedTuple

import numpy as np

from tracker.arrays import Floats, Ints
from tracker.compiling import compiled
from tracker.tasks.analogies.formula import combine

# The score of what is no candidate. NaN passes no threshold, and with its sign set it is never a
# maximum of bit patterns either. Were the sign lost, the sweep would only be slower.
EXCLUDED = -np.nan


class QuestionArrays(NamedTuple):
    """Per question, its two pairs and the formula's shift."""

    example: Ints
    target: Ints
    shift: Floats


class Best(NamedTuple):
    """Per question, the highest score so far and its row; the earlier row among equals."""

    score: Floats
    row: Ints


_score = compiled(inline="always")(combine)


@compiled(inline="always")
def _bits(score: Any) -> Any:
    """An integer that orders positive scores as they are ordered, and is negative for the rest."""
    return np.float32(score).view(np.int32)


@compiled(inline="always")
def _scan(
    of_example: Floats, i: int, shift: Any, of_target: Floats, j: int, product: bool, threshold: Any
) -> tuple[Any, Any]:
    """How many of a question's scores pass the threshold, and the `_bits` of the highest."""
    passed = highest = np.int32(0)
    # Unsigned indexes and int32 sums are what lets the loop vectorise.
    for k in range(np.uint32(of_example.shape[1])):
        score = _score(of_example[i, k], shift, of_target[j, k], product)
        passed = np.int32(passed + (score > threshold))
        highest = max(highest, _bits(score))
    return passed, highest


@compiled(inline="always")
def _keep_if_better(best: Best, q: int, score: Any, row: int) -> None:
    if score > best.score[q] or (score == best.score[q] and row < best.row[q]):
        best.score[q], best.row[q] = score, row


@compiled(inline="always")
def _contains(lists: Ints, i: int, value: int) -> bool:
    found = False
    for k in range(lists.shape[1]):
        found |= lists[i, k] == value
    return found


@compiled()
def score_own_words(
    of_example: Floats,
    of_target: Floats,
    product: bool,
    questions: QuestionArrays,
    rows: Ints,
    example_columns: Ints,
    source_columns: Ints,
    answer_columns: Ints,
    allowed_answer: Best,
    any_answer: Best,
    wrong_input: Best,
) -> None:
    """Score each question's right answers and input words, on a tile of these `rows`.

    The `*_columns` are (pairs, any): where a pair's entries stand in the tile, or -1.
    """
    for q in range(len(questions.target)):
        i, j = questions.example[q], questions.target[q]
        for columns, pair in ((answer_columns, j), (example_columns, i), (source_columns, j)):
            for k in range(columns.shape[1]):
                column = columns[pair, k]
                if column < 0:
                    continue
                score = _score(
                    of_example[i, column], questions.shift[q], of_target[j, column], product
                )
                if not _contains(answer_columns, j, column):
                    _keep_if_better(wrong_input, q, score, rows[column])
                    continue
                _keep_if_better(any_answer, q, score, rows[column])
                if not (
                    _contains(example_columns, i, column) or _contains(source_columns, j, column)
                ):
                    _keep_if_better(allowed_answer, q, score, rows[column])


@compiled()
def keep_highest(scores: Floats, rows: Ints, kept: Best) -> None:
    """Merge a tile's scores, (queries, tile), into each query's highest so far, (queries, any)."""
    last = kept.score.shape[1] - 1
    for q in range(len(scores)):
        lowest = kept.score[q, last]
        for column in range(len(rows)):
            score = scores[q, column]
            if score > lowest:
                k = last
                while k and score > kept.score[q, k - 1]:
                    kept.score[q, k], kept.row[q, k] = kept.score[q, k - 1], kept.row[q, k - 1]
                    k -= 1
                kept.score[q, k], kept.row[q, k] = score, rows[column]
                lowest = kept.score[q, last]


@compiled()
def sweep(
    of_example: Floats,
    of_target: Floats,
    example_peaks: Floats,
    target_peaks: Floats,
    product: bool,
    questions: QuestionArrays,
    rows: Ints,
    answer_row: Ints,
    threshold_before: Floats,
    threshold_after: Floats,
    ranks: bool,
    ahead: Ints,
    best: Best,
) -> None:
    """Add to `ahead` the candidates that outrank each question's answer, and keep the best one.

    The tile holds `rows`, ascending. A candidate must pass `threshold_before` if its row is before
    the answer's, else `threshold_after`. Without `ranks`, a question is dropped once one passes.
    """
    width, first_row, last_row = np.uint32(of_example.shape[1]), rows[0], rows[-1]
    for q in range(len(questions.target)):
        if ahead[q] and not ranks:
            continue
        i, j, shift = questions.example[q], questions.target[q], questions.shift[q]
        peak = _score(example_peaks[i], shift, target_peaks[j], product)
        if product and peak < 0:
            peak -= peak  # a negative product is highest where the target term is lowest
        if peak <= threshold_before[q]:
            continue

        threshold = threshold_before[q] if last_row < answer_row[q] else threshold_after[q]
        # Called with a constant, so that the choice of formula is not made inside the loop.
        if product:
            passed, highest = _scan(of_example, i, shift, of_target, j, True, threshold)
        else:
            passed, highest = _scan(of_example, i, shift, of_target, j, False, threshold)
        if first_row <= answer_row[q] <= last_row:
            with_ties, _ = _scan(of_example, i, shift, of_target, j, product, threshold_before[q])
            for column in range(len(rows) if with_ties > passed else 0):  # rare
                score = _score(of_example[i, column], shift, of_target[j, column], product)
                if rows[column] < answer_row[q] and threshold_before[q] < score <= threshold:
                    ahead[q] += 1
                    _keep_if_better(best, q, score, rows[column])
        ahead[q] += passed

        to_beat = max(threshold, best.score[q])
        for _ in range(passed if ranks and highest >= _bits(to_beat) else 0):  # rare
            first = np.int32(width)
            for k in range(width):
                above = _score(of_example[i, k], shift, of_target[j, k], product) > to_beat
                first = min(first, np.int32(k) if above else np.int32(width))
            if first == width:
                break
            to_beat = _score(of_example[i, first], shift, of_target[j, first], product)
            best.score[q], best.row[q] = to_beat, rows[first]
