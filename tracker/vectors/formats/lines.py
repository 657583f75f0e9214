"""Lines of delimited numbers, which text models and tables of vectors both consist of."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from tracker.arrays import Floats
from tracker.vectors.formats.package import HEAD_BYTES, File, Package
from tracker.wording import quoted

NUMBER = re.compile(
    rb"[-+]?(?:(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?|nan|inf|infinity)", re.IGNORECASE
)


def line_blocks(file: File, package: Package, prefix: bytes) -> Iterator[tuple[int, bytes]]:
    """What follows `prefix`, in blocks of whole lines, each with the number of its first line."""
    end = b"\n" if b"\n" in file.head else b"\r"
    rest, number = b"", prefix.count(end) + 1
    for chunk in chain(package.chunks(file, package.context), [end]):
        text, found, rest = (rest + chunk.removeprefix(prefix)).rpartition(end)
        if text and not text.isspace():
            yield number, text
        if found:
            number += 1 + int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord(end)))
        prefix = b""
        if len(rest) > HEAD_BYTES:
            raise file.error(f"line {number:,} is over the limit of {HEAD_BYTES:,} bytes.")


def parse_regular(
    text: bytes, width: int, word: int, values: Sequence[int], threads: int, **dialect: object
) -> tuple[list[bytes], Floats] | None:
    """The column `word` and the vectors in the columns `values`, unless a line is out of order.

    Lines have `width` cells, and maybe an empty one after. `dialect` is pyarrow's `ParseOptions`.
    """
    import pyarrow as pa  # slow to import
    from pyarrow import csv

    # As float64 first, which rounds as gensim does.
    numbers = {f"f{place}": pa.float64() for place in values}
    types = {f"f{place}": pa.binary() for place in range(width)} | {f"f{width}": pa.null()}
    point = "." if dialect["delimiter"] == "," or b"." in text[:1000] else ","
    try:
        table = csv.read_csv(
            pa.BufferReader(text),
            csv.ReadOptions(autogenerate_column_names=True, use_threads=threads > 1),
            csv.ParseOptions(**dialect),
            csv.ConvertOptions(column_types=types | numbers, null_values=[""], decimal_point=point),
        )
        if table.num_columns not in (width, width + 1):
            return None
        batches = table.select([*numbers]).to_batches()
        with np.errstate(over="ignore"):
            matrices = [np.asarray(batch.to_tensor(null_to_nan=True)) for batch in batches]
            vectors = np.concatenate(matrices, dtype=np.float32)
    except pa.ArrowInvalid:
        return None
    return (table[word].to_pylist(), vectors) if np.isfinite(vectors).all() else None


def parse_values(file: File, place: str, fields: Sequence[bytes]) -> Floats:
    """One vector. `place` names its line for a message."""
    try:
        with np.errstate(over="ignore"):
            values = np.array([float(field.replace(b",", b".")) for field in fields], np.float32)
    except ValueError:
        wrong = next(field for field in fields if not NUMBER.fullmatch(field.strip()))
        value = quoted(wrong.decode(errors="replace"))
        raise file.error(
            f"{place} has {value} in place of a number. Correct or remove the line."
        ) from None
    if not np.isfinite(values).all():
        raise file.error(f"{place} holds NaN or an infinite value. Correct or remove the line.")
    return values
