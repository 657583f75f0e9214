"""A model for each layer of an encoder. The sums are kept on disk, so memory does not grow."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import compress
from pathlib import Path
from typing import IO

import numpy as np

from tracker.arrays import Floats, Ints
from tracker.compute import ComputeContext
from tracker.errors import TrackerError
from tracker.vectors.encoders.encoder import Encoder
from tracker.vectors.encoders.words import Sentence
from tracker.vectors.source import Source, spans
from tracker.wording import examples


class WordVectors:
    """Each word's mean vector at each layer, over the sentences in which it is marked."""

    def __init__(self, words: Sequence[str], sentences: Iterable[Sentence], scratch: Path) -> None:
        """Sets the sentences aside, which tells how much there is to encode."""
        self.words, self.scratch = words, scratch
        self.marked: Ints = np.zeros(len(words), np.int64)  # the sentences that hold each word
        self.summed: Ints = np.zeros(len(words), np.int64)  # those that gave it a vector
        self.dim = 0
        with (scratch / "sentences").open("w") as file:
            for sentence in sentences:
                self.marked[[row for _, _, row in sentence.spans]] += 1
                print(json.dumps(sentence), file=file)
        if not self.marked.any():
            raise TrackerError(f"The corpus holds none of the words, such as {examples(words)}.")

    def encode(
        self, encoder: Encoder, layers: Sequence[int], pooling: str, context: ComputeContext
    ) -> None:
        done, total = 0, int(self.marked.sum())
        with ExitStack() as stack:
            lines = stack.enter_context((self.scratch / "sentences").open())
            files = [stack.enter_context(self._sums(layer).open("w+b", 0)) for layer in layers]
            sentences = (Sentence(*json.loads(line)) for line in lines)
            for rows, by_layer in encoder.encode(sentences, layers, pooling):
                self.dim = by_layer.shape[2]
                for row, vectors in zip(rows.tolist(), by_layer.swapaxes(0, 1), strict=True):
                    self._add(files, row, vectors)
                done += len(rows)
                context.report(done / total)
        if not done:
            raise TrackerError("Every word has a token that the encoder does not know.")

    def source(self, layer: int, context: ComputeContext) -> Source:
        """One layer's model. It can be read once."""
        return Source(self._means(layer, context))

    def notes(self) -> list[str]:
        """What was left out, and why."""
        causes = {
            "that the corpus lacks": self.marked == 0,
            "with a token that the encoder does not know": (self.marked > 0) & (self.summed == 0),
        }
        return [
            f"Words {cause}: left out {len(lost):,}, such as {examples(lost)}."
            for cause, is_lost in causes.items()
            if (lost := list(compress(self.words, is_lost)))
        ]

    def _sums(self, layer: int) -> Path:
        """A file of float32, (words, dim)."""
        return self.scratch / f"sums-{layer}"

    def _add(self, files: Sequence[IO[bytes]], row: int, vectors: Floats) -> None:
        """Add a word's vectors, one for each layer's file. Mapping the files was far slower."""
        for file, vector in zip(files, vectors, strict=True):
            size, place = vector.nbytes, row * vector.nbytes
            if self.summed[row]:
                vector = vector + np.frombuffer(os.pread(file.fileno(), size, place), np.float32)
            if os.pwrite(file.fileno(), vector.data, place) < size:
                raise TrackerError(f"The disk of {self.scratch} is full.")
        self.summed[row] += 1

    def _means(self, layer: int, context: ComputeContext) -> Iterator[tuple[list[str], Floats]]:
        with self._sums(layer).open("rb") as file:
            for span in spans(int(np.flatnonzero(self.summed)[-1]) + 1, self.dim, context):
                counts = self.summed[span].astype(np.float32)
                sums = np.fromfile(file, np.float32, len(counts) * self.dim).reshape(-1, self.dim)
                kept = counts > 0
                yield list(compress(self.words[span], kept)), sums[kept] / counts[kept, None]
        self._sums(layer).unlink()
