"""The files of a dataset, out of a folder, an archive or a compressed file."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from tracker.errors import TrackerError
from tracker.text.archives import COMPRESSORS, Member, is_hidden, walk
from tracker.text.reading import count_note
from tracker.text.sheets import MAX_BYTES, check_limit, check_size

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")
NOT_DATA = re.compile(r"readme|licen[cs]e|copying|citation", re.IGNORECASE)
MAX_FILES = 20_000  # of any kind, in a folder and below it
MAX_LAYERS = 3


def table_files(
    path: Path, suffixes: Sequence[str] = TABLE_SUFFIXES
) -> tuple[dict[Path, bytes], list[str]]:
    """The content of each table's file, in natural order, and a note on the other files."""
    tables: dict[Path, bytes] = {}
    others, size = [], 0
    try:
        for count, (name, member) in enumerate(_members(path, suffixes), 1):
            check_limit(path, count, MAX_FILES, "files")
            # A file that is named by itself is a table, whatever its name.
            if member and (member.path == path or _is_table(name, suffixes)):
                with member.reading() as stream:
                    tables[_uncompressed(name)] = data = stream.read(MAX_BYTES + 1)
                check_size(path, size := size + len(data))
            else:
                others.append(name.name)
    except OSError as error:
        raise TrackerError(f"Cannot read {error.filename or path}: {error.strerror}.") from error
    if not tables:
        raise TrackerError(f"{path} holds no table in any {', '.join(suffixes)} file.")
    ordered = {name: tables[name] for name in sorted(tables, key=_natural_order)}
    return ordered, count_note("Left out {}", "file", sorted(others))


def _members(path: Path, suffixes: Sequence[str]) -> Iterator[tuple[Path, Member | None]]:
    """Each file, opened. A folder's other files are not: one may be the archive it came from."""
    for file in path.rglob("*") if path.is_dir() else [path]:
        if file != path and (is_hidden(file.relative_to(path)) or not file.is_file()):
            continue
        is_packed_copy = file.suffix in COMPRESSORS and file.with_suffix("").exists()
        if file != path and (is_packed_copy or not _is_table(file, suffixes)):
            yield file, None
            continue
        with file.open("rb") as stream:
            for member in walk(Member.on_disk(file, stream), MAX_LAYERS):
                yield member.path, member


def _is_table(path: Path, suffixes: Sequence[str]) -> bool:
    return _uncompressed(path).suffix.lower() in suffixes and not NOT_DATA.match(path.name)


def _uncompressed(path: Path) -> Path:
    return path.with_suffix("") if path.suffix in COMPRESSORS else path


def _natural_order(path: Path) -> list[str]:
    """A2 before A10."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), part) for part in path.parts]
