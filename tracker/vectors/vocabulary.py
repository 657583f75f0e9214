"""A model's entries, and the one rule by which a word finds its entries."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from hashlib import sha256
from itertools import compress, filterfalse
from typing import Self
from zlib import crc32

import numpy as np

from tracker.arrays import Bools, Ints
from tracker.text.keys import APOSTROPHES, Word, key, spelling
from tracker.text.tags import fits, is_tagged, parse_word, split_tag

SERVICE_ENTRIES = frozenset({"<pad>", "<unk>", "</s>", ""})


@dataclass(frozen=True)
class Vocabulary:
    """Entries by row and rows by key, held in flat arrays so that opening one costs nothing."""

    tagged: bool
    text: Ints  # the entries' UTF-8 bytes, end to end
    offsets: Ints  # (words + 1,) where each entry starts in `text`
    ranks: Ints  # (words,) 1 for the most frequent entry
    usable: Bools  # (words,) False for service entries and zero vectors, which never match
    hashes: Ints  # sorted hashes of the usable entries' keys
    hashed_rows: Ints  # the row behind each hash; most frequent first among equal hashes

    @classmethod
    def build(cls, entries: Sequence[str], counts: Ints | None, has_vector: Bools) -> Self:
        """Index entries. Without counts, an earlier row is the more frequent."""
        tagged = is_tagged(list(filterfalse(SERVICE_ENTRIES.__contains__, entries)))
        keys = entry_keys(entries, tagged)
        usable = has_vector & ~np.fromiter(map(SERVICE_ENTRIES.__contains__, keys), bool)
        by_frequency = np.arange(len(entries), dtype=np.int32)
        if counts is not None:
            by_frequency = by_frequency[np.argsort(-counts.astype(np.int64), kind="stable")]
        ranks = np.empty_like(by_frequency)
        ranks[by_frequency] = np.arange(1, len(entries) + 1)
        rows = by_frequency[usable[by_frequency]]
        hashes = _hashes(keys)[rows]
        order = np.argsort(hashes, kind="stable")
        encoded = list(map(str.encode, entries))
        offsets = np.concatenate([[0], np.cumsum(np.fromiter(map(len, encoded), np.int64))])
        text = np.frombuffer(b"".join(encoded), np.uint8)
        return cls(tagged, text, offsets, ranks, usable, hashes[order], rows[order])

    @classmethod
    def array_names(cls) -> list[str]:
        """The fields that the store keeps as files."""
        return [field.name for field in fields(cls) if field.name != "tagged"]

    def __len__(self) -> int:
        return len(self.ranks)

    def digest(self) -> str:
        """A hash of the usable entries' keys, whatever their order."""
        return sha256(self.hashes.tobytes()).hexdigest()

    def entry(self, row: int) -> str:
        """A row's entry as the model has it: `Нью::Йорк_PROPN`."""
        return str(self.text.data[self.offsets[row] : self.offsets[row + 1]], "utf-8")

    def entries(self, rows: Ints | slice = slice(None)) -> list[str]:
        """The entries of some rows, or all in row order."""
        text, starts, ends = self.text.tobytes(), self.offsets[:-1][rows], self.offsets[1:][rows]
        bounds = zip(starts.tolist(), ends.tolist(), strict=True)
        return [text[start:end].decode() for start, end in bounds]

    def keys(self) -> set[str]:
        """The keys of all the words that have a match."""
        return set(compress(entry_keys(self.entries(), self.tagged), self.usable.tolist()))

    def by_frequency(self) -> Ints:
        """The rows of the usable entries, the most frequent first."""
        rows = np.flatnonzero(self.usable)
        return rows[np.argsort(self.ranks[rows], kind="stable")]

    def most_frequent(self, count: int) -> list[int]:
        return list(self.by_frequency()[:count].tolist())

    def word(self, row: int) -> Word:
        """A row's entry as a plain word: `Word("нью йорк", "PROPN")`."""
        return parse_word(self.entry(row)) if self.tagged else Word(spelling(self.entry(row)))

    def spellings(self, rows: Ints) -> list[str]:
        """The text of `word` for many rows."""
        entries = self.entries(rows)
        return [spelling(split_tag(entry)[0] if self.tagged else entry) for entry in entries]

    def matches(self, words: Sequence[Word]) -> list[list[int]]:
        """For each word, the rows of all entries with its key, the best fit first.

        A fitting tag counts most, then the same spelling, then frequency.
        """
        keys = [key(word.text) for word in words]
        candidates = self._rows_hashed_as(keys)
        # In models stored by version 0.1, each kind of apostrophe has a hash of its own.
        for rows, wanted in zip(candidates, keys, strict=True):
            if "'" in wanted:
                others = self._rows_hashed_as([wanted.replace("'", mark) for mark in APOSTROPHES])
                rows[:] = sorted({*rows}.union(*others), key=self.ranks.__getitem__)
        found = []
        for word, wanted, hashed in zip(words, keys, candidates, strict=True):
            rows = [row for row in hashed if key(self.word(row).text) == wanted]
            if len(rows) > 1:
                rows.sort(key=lambda row: _mismatch(self.word(row), word))
            found.append(rows)
        return found

    def resolve(self, words: Sequence[Word]) -> Ints:
        """For each word, the row that gives its vector, or -1."""
        return np.array([rows[0] if rows else -1 for rows in self.matches(words)], np.int64)

    def _rows_hashed_as(self, keys: Sequence[str]) -> list[list[int]]:
        hashes = _hashes(keys)
        starts = np.searchsorted(self.hashes, hashes, "left").tolist()
        ends = np.searchsorted(self.hashes, hashes, "right").tolist()
        bounds = zip(starts, ends, strict=True)
        return [self.hashed_rows[start:end].tolist() for start, end in bounds]


def entry_keys(entries: Sequence[str], tagged: bool) -> list[str]:
    """The key of each entry."""
    words = [split_tag(entry)[0] for entry in entries] if tagged else entries
    # One long text is several times as fast. No entry has this separator, which UTF-8 lacks.
    return key("\ud800".join(words)).split("\ud800") if words else []


def _mismatch(entry: Word, word: Word) -> tuple[bool, bool]:
    return not fits(entry.pos, word.pos), entry.text != spelling(word.text)


def _hashes(keys: Sequence[str]) -> Ints:
    return np.fromiter(map(crc32, map(str.encode, keys)), np.uint32)
