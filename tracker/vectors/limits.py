"""How large a model may be. Each limit lies far above any published model."""

from tracker.errors import TrackerError

MAX_WORDS = 50_000_000
MAX_DIM = 10_000
MAX_BUCKETS = 100_000_000
MAX_WORD_BYTES = 100_000
MAX_BYTES = 64 << 30  # of a matrix, a download, or all that an archive unpacks to
# Vectors compress a few times at most, so what expands more than this is not a model.
MAX_EXPANSION = 100
EXPANSION_FREE_BYTES = 256 << 20


def check_shape(origin: object, words: int, dim: int) -> None:
    """Refuse a matrix that is empty or too large, as soon as its size is known."""
    if words < 1 or dim < 1:
        raise TrackerError(f"{origin}: holds no word vectors.")
    for amount, limit, unit in (
        (words, MAX_WORDS, "words"),
        (dim, MAX_DIM, "dimensions"),
        (4 * words * dim, MAX_BYTES, "bytes of vectors"),
    ):
        if amount > limit:
            raise TrackerError(f"{origin}: has {amount:,} {unit}, and the limit is {limit:,}.")
