"""A model on its way into the store, and the checks that every model passes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np

from tracker.arrays import Bools, Floats, Ints
from tracker.compute import ComputeContext
from tracker.errors import TrackerError
from tracker.vectors.limits import check_shape
from tracker.vectors.subwords import Ngrams, Subwords
from tracker.wording import examples, quoted

BLOCK_BYTES = 4 << 20


@dataclass
class Source:
    """A model from a file, a derivation or a training.

    Matrices come in blocks of rows, so none is ever held whole. The fields are used in their
    order here, so a reader may fill in the later ones while it yields `blocks`. A block must not
    change once it is handed over.
    """

    blocks: Iterable[tuple[Sequence[str], Floats]]  # entries with their vectors
    counts: Ints | None = None
    ngrams: Ngrams | None = None
    buckets: Iterable[Floats] | None = None
    output: Iterable[Floats] | None = None
    slots: Ints | None = None  # as in `Subwords`
    params: dict[str, Any] = field(default_factory=dict)  # how it was trained, where that is known
    origin: str = "The new model"  # for messages
    notes: list[str] = field(default_factory=list)  # for the user; writing adds to them


def spans(rows: int, dim: int, context: ComputeContext) -> Iterator[slice]:
    """Cut a float32 matrix into runs of rows that fit the processor's cache, reporting each."""
    step = max(1, BLOCK_BYTES // (4 * dim))
    for start in range(0, rows, step):
        context.report(start / rows)
        yield slice(start, min(start + step, rows))


def in_blocks(matrix: Floats, context: ComputeContext) -> Iterator[Floats]:
    """A matrix as blocks of rows."""
    return (matrix[span] for span in spans(len(matrix), matrix.shape[1], context))


def matrix_source(
    words: Sequence[str],
    vectors: Floats,
    context: ComputeContext,
    subwords: Subwords | None = None,
    to_compose: Sequence[bytes] | None = None,
) -> Source:
    """Words with a matrix. Where its rows lack their n-grams' share, give the words as hashed."""
    share = len(words) / (len(words) + len(subwords.buckets)) if subwords else 1

    def blocks() -> Iterator[tuple[Sequence[str], Floats]]:
        for span in spans(len(words), max(vectors.shape[-1], 1), context.part(0, share)):
            block = vectors[span]
            if subwords and to_compose:
                block = subwords.compose(to_compose[span], block)
            yield words[span], block

    source = Source(blocks())
    if subwords:
        source.ngrams, source.slots = subwords.ngrams, subwords.slots
        source.buckets = in_blocks(subwords.buckets, context.part(share, 1))
    return source


class CheckedSource:
    """Passes on a source's arrays, refusing bad values and leaving out repeated entries.

    `vectors` must be run through first: it fills `entries` and `norms`.
    """

    def __init__(self, source: Source) -> None:
        self.source = source
        self.entries: list[str] = []
        self.norms: Floats = np.empty(0)
        self._kept: Bools = np.empty(0, bool)  # by the source's rows

    def vectors(self) -> Iterator[Floats]:
        """The word vectors. Of a repeated entry the first stays, as in gensim."""
        origin = self.source.origin
        first_rows: dict[str, int] = {}
        repeated: list[str] = []
        all_norms, all_kept = [], []
        for words, block in self.source.blocks:
            if not len(words):
                continue
            done = len(first_rows) + len(repeated)
            check_shape(origin, done + len(words), block.shape[1])
            block = _as_float32(block)
            norms = np.sqrt(np.einsum("ij,ij->i", block, block, dtype=np.float64))
            if not np.isfinite(norms).all():
                row = int(np.isfinite(norms).argmin())
                raise self._not_finite(f"entry {done + row + 1:,} ({quoted(words[row])})")
            rows = range(done, done + len(words))
            kept = np.fromiter(map(first_rows.setdefault, words, rows), int) == rows
            if not kept.all():
                repeated.extend(compress(words, ~kept))
                block, norms = block[kept], norms[kept]
            all_norms.append(norms)
            all_kept.append(kept)
            yield block
        self.entries = list(first_rows)
        check_shape(origin, len(self.entries), 1)
        self.norms, self._kept = np.concatenate(all_norms), np.concatenate(all_kept)
        if repeated:
            self.source.notes.append(
                f"Entries listed twice: kept the first and left out {len(repeated):,}, "
                f"such as {examples(repeated)}."
            )

    def counts(self) -> Ints | None:
        """The counts of the entries that stay."""
        counts = self.source.counts
        return None if counts is None else counts.astype(np.int64)[self._kept]

    def buckets(self) -> Iterator[Floats]:
        """The n-gram vectors."""
        return (block for _, block in self._finite(self.source.buckets, "n-gram"))

    def output(self) -> Iterator[Floats]:
        """The output vectors of the entries that stay."""
        for start, block in self._finite(self.source.output, "output"):
            kept = self._kept[start : start + len(block)]
            yield block if kept.all() else block[kept]

    def _finite(self, blocks: Iterable[Floats] | None, name: str) -> Iterator[tuple[int, Floats]]:
        start = 0
        for whole in () if blocks is None else blocks:
            for block in map(_as_float32, in_blocks(whole, ComputeContext())):
                if not np.isfinite(block).all():
                    row = start + int(np.isfinite(block).all(axis=1).argmin())
                    raise self._not_finite(f"row {row + 1:,} of the {name} matrix")
                yield start, block
                start += len(block)

    def _not_finite(self, place: str) -> TrackerError:
        return TrackerError(
            f"{self.source.origin}: {place} holds NaN or an infinite value. "
            "The file is damaged or the training diverged: get or train the model again."
        )


def _as_float32(block: Floats) -> Floats:
    # What is too large for float32 becomes infinite, and is refused as such.
    with np.errstate(over="ignore", invalid="ignore"):
        return np.ascontiguousarray(block, np.float32)
