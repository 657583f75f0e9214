"""Navec's product-quantised models: a tar of `vocab.bin` and `pq.bin`.

navec's own reader trusts the sizes that a file states, and splits words at any Unicode line break.
"""

from collections.abc import Iterator

import numpy as np

from tracker.arrays import Floats
from tracker.text.archives import FETCH_AGAIN
from tracker.vectors.formats.cursor import Cursor
from tracker.vectors.formats.package import File, Package
from tracker.vectors.limits import check_shape
from tracker.vectors.source import Source, spans


def is_navec(file: File) -> bool:
    """The member that holds the vectors. It has no mark but its name, which the format fixes."""
    return file.path.name == "pq.bin"


def read_navec(file: File, package: Package) -> Source:
    """Unpack a Navec model into plain vectors."""
    cursor = Cursor(file, package)
    size, dim, parts, centroids = cursor.fields("<4I", "header")
    check_shape(file.path, size, dim)
    if not parts or dim % parts:
        raise cursor.damaged("header")
    indexes = cursor.array(np.uint8, (size, parts), "indexes")
    codes = cursor.array("<f4", (parts * centroids, dim // parts), "codes").copy()
    if indexes.max() >= centroids or cursor.at != len(cursor.data):
        raise cursor.damaged("table of codes")

    vocab = package.find(file.path.with_name("vocab.bin"))
    if not vocab:
        raise file.error(f"has no vocab.bin beside it. {FETCH_AGAIN}")
    data = b"".join(package.chunks(vocab, package.context.part(0, 0)))
    words = data[4 * (size + 1) :].split(b"\n", size)
    if data[:4] != size.to_bytes(4, "little") or len(words) != size or len(data) < 4 * (size + 1):
        raise vocab.error(f"does not list the {size:,} words that have vectors. {FETCH_AGAIN}")

    def blocks() -> Iterator[tuple[list[str], Floats]]:
        first_codes = np.arange(parts) * centroids
        for span in spans(size, dim, package.context):
            vectors = codes.take(indexes[span] + first_codes, axis=0)
            yield package.decode(vocab, words[span]), vectors.reshape(-1, dim)

    return Source(blocks(), counts=np.frombuffer(data, "<u4", size, offset=4))
