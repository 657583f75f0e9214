"""New models from stored ones."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from threadpoolctl import ThreadpoolController

from tracker.arrays import Bools, Floats
from tracker.compute import ComputeContext
from tracker.errors import TrackerError
from tracker.vectors.model import Vectors
from tracker.vectors.pooling import Pools
from tracker.vectors.recipe import Recipe
from tracker.vectors.source import Source, in_blocks, spans
from tracker.vectors.store import StoredVectors
from tracker.vectors.vocabulary import entry_keys


def derive(
    model: StoredVectors, recipe: Recipe, vocab_of: Sequence[Vectors], context: ComputeContext
) -> Source:
    """The model that a recipe makes of `model`, cut to the words that all of `vocab_of` have."""
    vocabulary, subwords, output = model.vocabulary, model.subwords, model.output
    recipe.check_parent(len(vocabulary), model.dim, output is not None)
    both = [model.vectors] if output is None else [model.vectors, output]
    matrices = {"in": both[:1], "out": both[1:], "stacked": both}[recipe.matrix]
    dim = model.dim * len(matrices)
    chosen = 0.8 if recipe.pool_lemmas else 0.1
    pools = _choose(model, recipe, vocab_of, context.part(0, chosen))
    fitting, writing = context.part(chosen, (1 + chosen) / 2), context.part((1 + chosen) / 2, 1)

    def pooled(matrices: list[Floats], context: ComputeContext) -> Iterator[tuple[slice, Floats]]:
        for span in spans(len(pools.entries), dim, context):
            yield span, np.hstack([pools.means(matrix, span) for matrix in matrices])

    transform: Callable[[Floats], Floats] = np.asarray
    if recipe.drop_components:
        usable = _usable(model, pools)
        recipe.check_size(int(usable.sum()), dim)
        blocks = (block[usable[span]] for span, block in pooled(matrices, fitting))
        transform = AllButTheTop.fit(blocks, dim, recipe.drop_components).apply

    source = Source(
        (pools.entries[span], transform(block)) for span, block in pooled(matrices, writing)
    )
    finishing = context.part(1, 1)
    if model.counts is not None:
        source.counts = pools.totals(model.counts[pools.rows])
    if output is not None and recipe.matrix == "in" and not recipe.drop_components:
        source.output = (block for _, block in pooled([output], finishing))
    # N-grams build input vectors of word forms, and would bring back what `vocab_of` left out.
    if subwords and recipe.matrix == "in" and not recipe.pool_lemmas and not vocab_of:
        source.ngrams, source.slots = subwords.ngrams, subwords.slots
        source.buckets = map(transform, in_blocks(subwords.buckets, finishing))
    return source


@dataclass(frozen=True)
class AllButTheTop:
    """Centring, then removal of the first principal components (Mu and Viswanath 2018).

    The map is affine, so it gives the same before and after a word's n-grams are averaged. BLAS
    is held to one thread, since the last bits of the result go into the model's name.
    """

    mean: Floats  # (dim,)
    components: Floats  # (dim, dropped)
    blas: ThreadpoolController

    @classmethod
    def fit(cls, blocks: Iterable[Floats], dim: int, dropped: int) -> "AllButTheTop":
        """Find the mean and the components in one pass over blocks of vectors."""
        blas = ThreadpoolController()
        rows, total, products = 0, np.zeros(dim), np.zeros((dim, dim))
        with blas.limit(limits=1):
            for block in blocks:
                vectors = block.astype(np.float64)
                rows += len(vectors)
                total += vectors.sum(axis=0)
                products += vectors.T @ vectors
            mean = total / rows
            _, ascending = np.linalg.eigh(products / rows - np.outer(mean, mean))
        return cls(mean.astype(np.float32), ascending[:, -dropped:].astype(np.float32), blas)

    def apply(self, vectors: Floats) -> Floats:
        """Transform vectors, (rows, dim). A zero vector stands for none, and stays zero."""
        centred = vectors - self.mean
        with self.blas.limit(limits=1):
            centred -= centred @ self.components @ self.components.T
        centred[~vectors.any(axis=1)] = 0
        return centred


def _choose(
    model: StoredVectors, recipe: Recipe, vocab_of: Sequence[Vectors], context: ComputeContext
) -> Pools:
    """The new model's entries."""
    pools = Pools.of_lemmas(model, context) if recipe.pool_lemmas else Pools.of_entries(model)
    if not vocab_of and recipe.top is None:
        return pools
    kept = _usable(model, pools)
    keys = entry_keys(pools.entries, model.vocabulary.tagged) if vocab_of else []
    for other in vocab_of:
        context.report(1)
        kept &= np.fromiter(map(other.vocabulary.keys().__contains__, keys), bool)
        if not kept.any():
            frequent = [model.vocabulary.word(row) for row in model.vocabulary.most_frequent(100)]
            raise TrackerError(
                "The models share no word. Of one named by --vocab-of: "
                f"{other.why_unknown(frequent)}."
            )
    chosen = np.flatnonzero(kept)
    if recipe.top is not None:
        # Lemmas come by frequency already.
        ranks = chosen if recipe.pool_lemmas else model.vocabulary.ranks[chosen]
        chosen = np.sort(chosen[np.argsort(ranks)[: recipe.top]])
    return pools.take(chosen)


def _usable(model: StoredVectors, pools: Pools) -> Bools:
    return model.vocabulary.usable[pools.rows[pools.starts[:-1]]]
