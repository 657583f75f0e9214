"""Tokens' vectors in their sentences. One pass of an encoder serves all its layers and tasks."""

import os
import shutil
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import numpy as np
from filelock import FileLock
from sqlalchemy import select

from tracker.arrays import Floats
from tracker.compute import ComputeContext
from tracker.hashing import content_hash
from tracker.storage.tables import Run, StoredModel
from tracker.storage.workspace import Workspace
from tracker.tasks.probing.labels import LabelSet
from tracker.tasks.probing.settings import VERSION
from tracker.vectors.encoders.loading import Checkpoint, check_disk


@dataclass(frozen=True)
class EncoderLayer:
    """Where a model of `models encode` came from."""

    checkpoint: Checkpoint
    pooling: str
    dim: int
    layer: int
    stored_layers: list[int]  # of the same run, which are likely to be probed next

    @classmethod
    def of(cls, workspace: Workspace, model: str) -> Self | None:
        made_by = select(StoredModel.made_by).filter_by(name=model).scalar_subquery()
        query = select(StoredModel.name, StoredModel.params, Run.spec).filter(
            StoredModel.made_by == Run.id, Run.id == made_by, Run.kind == "encode"
        )
        rows = workspace.db.rows(query)
        layers = {row.name: row.params["layer"] for row in rows if "layer" in row.params}
        if model not in layers:
            return None
        spec = rows[0].spec
        checkpoint = Checkpoint(**{each.name: spec[each.name] for each in fields(Checkpoint)})
        return cls(checkpoint, spec["pooling"], spec["dim"], layers[model], [*layers.values()])

    def vectors(self, labels: LabelSet, cache: Path, context: ComputeContext) -> Floats:
        """(rows, dim) for a label set: zero for a token that the tokenizer does not know."""
        tokens = [(text, span) for text, spans in labels.sentences.items() for span in spans]
        numbers = {token: number for number, token in enumerate(tokens)}
        rows = [numbers[str(entry.sentence), entry.span or (0, 0)] for entry in labels.words]
        name = content_hash([VERSION, self.checkpoint, self.pooling, labels.sentences])
        with TemporaryDirectory(dir=context.scratch) as scratch:
            folder = cache if os.access(cache, os.W_OK) else Path(scratch)
            files = {layer: folder / f"{name}-L{layer}.npy" for layer in self.stored_layers}
            # Another run may be encoding the same. Reporting raises once this one is cancelled.
            lock = FileLock(folder / f"{name}.lock")
            with lock.acquire(cancel_check=partial(context.report, 0)):  # type: ignore[arg-type]
                with suppress(OSError, ValueError, EOFError):  # missing, or cut short
                    return np.asarray(np.load(files[self.layer], mmap_mode="r")[rows])
                layers = sorted({self.layer, *(n for n in files if not files[n].exists())})
                drafts = {layer: Path(scratch, f"{layer}.npy") for layer in layers}
                self._encode(labels, len(tokens), drafts, context)
                for layer, draft in drafts.items():
                    shutil.move(draft, files[layer])
                return np.asarray(np.load(files[self.layer], mmap_mode="r")[rows])

    def _encode(
        self, labels: LabelSet, tokens: int, files: dict[int, Path], context: ComputeContext
    ) -> None:
        check_disk(context.scratch, tokens * self.dim * len(files), "keep fewer of the layers")
        self.checkpoint.config()  # says so if torch is not installed
        from tracker.vectors.encoders.encoder import Encoder
        from tracker.vectors.encoders.words import Sentence

        numbers, done = iter(range(tokens)), 0
        sentences = [
            Sentence(text, [(*span, next(numbers)) for span in spans])
            for text, spans in labels.sentences.items()
        ]
        shape = tokens, self.dim
        layers = [np.lib.format.open_memmap(file, "w+", "f4", shape) for file in files.values()]
        encoder = Encoder(self.checkpoint, context.threads)
        for rows, vectors in encoder.encode(sentences, list(files), self.pooling):
            for layer, found in zip(layers, vectors, strict=True):
                layer[rows] = found
            context.report((done := done + len(rows)) / tokens)
        for layer in layers:
            layer.flush()
