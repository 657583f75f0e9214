"""A matrix with its words in a list beside it: NumPy's .npy and .npz, and tables of numbers."""

import io
import json
import re
from contextlib import suppress

from tracker.vectors.formats.gensim_save import is_pickle
from tracker.vectors.formats.npy import array_header, map_array
from tracker.vectors.formats.package import File, Package
from tracker.vectors.formats.pickles import MALFORMED, as_numpy, load_as_data
from tracker.vectors.formats.word2vec import is_glove, read_header
from tracker.vectors.limits import check_shape
from tracker.vectors.source import Source, matrix_source

_LIST_NAME = re.compile("vocab|word|token|metadata|label|key|index|itos", re.IGNORECASE)
_LIST_SUFFIXES = {".vocab", ".words", ".txt", ".tsv", ".json", ".npy"}


def is_matrix(file: File) -> bool:
    header = array_header(file)
    return header is not None and len(header.shape) == 2 and header.dtype.kind in "fiu"


def read_matrix(file: File, package: Package) -> Source:
    """Read a NumPy matrix that has a row for each word."""
    matrix = map_array(file, package)
    check_shape(file.path, *matrix.shape)
    return matrix_source(words_beside(file, package, len(matrix)), matrix, package.context)


def words_beside(matrix: File, package: Package, rows: int) -> list[str]:
    """The one list of so many words that is named as the matrix is, or else as such lists are."""
    on_disk = [] if package.path.is_dir() else [*package.path.parent.iterdir()]
    packed = {file.path for file in package.files if file.path.parent == matrix.path.parent}
    paths = sorted({*on_disk, *packed} - {matrix.path, package.path})
    paths = [path for path in paths if not path.suffix or _LIST_SUFFIXES & {*path.suffixes}]
    namesakes = [path for path in paths if path.name.partition(".")[0] == matrix.stem]
    # The arrays of an .npz file may have any names.
    others = [
        path
        for path in paths
        if _LIST_NAME.search(path.name) or (path in packed and path.suffix == ".npy")
    ]
    lengths = ""
    for candidates in (namesakes, others):
        files = filter(None, map(package.find, candidates))
        lists = {file.path: words for file in files if (words := _read(file, package, rows))}
        fitting = [path for path, words in lists.items() if len(words) == rows]
        if len({tuple(lists[path]) for path in fitting}) > 1:
            raise matrix.error(
                f"its words may be in {fitting[0].name} or in {fitting[1].name}: "
                f"name the right one {matrix.stem}.vocab, beside it."
            )
        if fitting:
            package.notes.append(f"Took the words from {fitting[0]}.")
            # JSON and NumPy can hold half of a surrogate pair, which UTF-8 cannot.
            return [word.encode(errors="backslashreplace").decode() for word in lists[fitting[0]]]
        for path, words in lists.items():
            lengths = lengths or f", and {path.name} lists {len(words):,}"
    raise matrix.error(
        f"holds {rows:,} vectors but no words{lengths}. Put a word for each beside it, one a line, "
        f"in {matrix.stem}.vocab. If gensim saved it, add the model's own file."
    )


def _read(file: File, package: Package, rows: int) -> list[str]:
    """A file's words, if it is a list of them."""
    if array := array_header(file):
        if len(array.shape) != 1 or array.dtype.kind not in "USO":
            return []
        if array.dtype.kind == "O":
            with suppress(EOFError, *MALFORMED):
                pickled = io.BytesIO(package.mapped(file)[array.start :].tobytes())
                return [*map(str, map(as_numpy, as_numpy(load_as_data(pickled))))]
            return []
        words = map_array(file, package, "US").tolist()
        return words if array.dtype.kind == "U" else package.decode(file, words)
    if is_pickle(file) or read_header(file) or (b"\t" not in file.head and is_glove(file)):
        return []  # the same model in another format
    data = package.mapped(file).tobytes().removeprefix(b"\xef\xbb\xbf")
    with suppress(ValueError, TypeError, RecursionError):
        listed = json.loads(data)
        if isinstance(listed, dict):  # word to row, or row to word
            pairs = [(k, v) if isinstance(v, int) else (v, int(k)) for k, v in listed.items()]
            by_row = {row: word for word, row in pairs}
            listed = [by_row.get(row) for row in range(len(pairs))]
        return listed if all(isinstance(word, str) for word in listed) else []
    lines = data.rstrip(b"\r\n").splitlines()
    if len(lines) == rows + 1 and b"\t" in lines[0]:  # the Projector's header over several columns
        del lines[0]
    counted = all(re.search(rb"\S \d+$", line) for line in lines)  # as word2vec's -save-vocab
    words = [line.rpartition(b" ")[0] if counted else line.partition(b"\t")[0] for line in lines]
    return package.decode(file, [word.strip() for word in words])
