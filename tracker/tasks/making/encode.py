"""A run that makes a model from each of some layers of a transformer."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from sqlalchemy import Connection, Row, select

from tracker.compute import ComputeContext
from tracker.errors import TrackerError
from tracker.hashing import content_hash
from tracker.storage.datasets import dataset_names, dataset_words
from tracker.storage.metadata import Metadata
from tracker.storage.model_files import load_model
from tracker.storage.models import BUILTIN, Groups, expand_groups, name_taken, stored_model
from tracker.storage.tables import Run, StoredModel
from tracker.storage.workspace import Workspace
from tracker.task import Computation, ModelShape, Shapes, incidental, resolved
from tracker.tasks.making.task import BuiltModel, MakeModel, build
from tracker.text.keys import key
from tracker.text.names import file_name, listed, validate_choices
from tracker.vectors.encoders.loading import Checkpoint, check_disk, locate
from tracker.vectors.limits import MAX_WORDS, check_shape
from tracker.vectors.training.corpus import check_unchanged, corpus_digest

if TYPE_CHECKING:
    from tracker.vectors.encoders.words import Sentence

POOLINGS = ("mean", "first", "last")
DEFAULT_LAYERS = 4


@dataclass(frozen=True, kw_only=True)
class Encode(MakeModel):
    kind = "encode"
    libraries = ("torch", "transformers", "tokenizers", "pymorphy3")
    live = True

    # The revision tells the weights, wherever they lie.
    encoder: str = field(metadata={"key": "from", "identity": False})
    layers: Sequence[int] | str = ()
    pooling: str = "mean"
    words_of: Sequence[str] = (BUILTIN,)
    top: int = 50_000
    corpus: str = incidental("")
    contexts: int = 10
    encoding: str | None = incidental(None)
    random_weights: bool = False
    seed: int = 0
    device: str | None = incidental(None)
    revision: str = resolved("")
    depth: int = resolved(0)
    dim: int = resolved(0)
    words_digest: str = resolved("")
    corpus_digest: str = resolved("")

    def __post_init__(self) -> None:
        object.__setattr__(self, "layers", _parse_layers(self.layers))
        object.__setattr__(self, "words_of", listed(self.words_of) or [BUILTIN])
        object.__setattr__(self, "seed", self.seed if self.random_weights else 0)
        for path in ("encoder", "corpus"):
            object.__setattr__(self, path, str(getattr(self, path) or ""))

    @property
    def models(self) -> list[str]:
        """With any datasets that give words, since only the database tells them apart."""
        return list(self.words_of)

    @property
    def model_group(self) -> str:
        return self.group or self.name

    @property
    def summary(self) -> str:
        path = Path(self.encoder)
        return f"from {path.name if path.is_absolute() else self.encoder}"

    @property
    def origin(self) -> str:
        return f"encoded {self.summary}{', random weights' if self.random_weights else ''}"

    @property
    def checkpoint(self) -> Checkpoint:
        return Checkpoint(self.encoder, self.revision, self.random_weights, self.seed)

    def renamed(self, names: Mapping[str, str]) -> Self:
        return replace(self, words_of=[names.get(name, name) for name in self.words_of])

    def expand(self, groups: Groups) -> Sequence[Self]:
        return [replace(self._located, words_of=expand_groups(self.words_of, groups))]

    def makes(self, shapes: Shapes) -> Shapes:
        shape = ModelShape(MAX_WORDS, self._located.dim, has_output=False, has_subwords=False)
        return dict.fromkeys(self._located._layers_by_name(), shape)

    def check(self, workspace: Workspace, shapes: Shapes) -> None:
        validate_choices("pooling", self.pooling, POOLINGS)
        for option in ("top", "contexts"):
            if getattr(self, option) < 1:
                raise TrackerError(f"--{option} is at least 1, not {getattr(self, option)}.")
        if self.contexts != Encode.contexts and not self.corpus:
            raise TrackerError("--contexts needs --corpus.")
        known = dict.fromkeys(_all_datasets(workspace)) | {**shapes}
        validate_choices("model or dataset", self.words_of, known)
        super().check(workspace, known)

    def resolve(self, workspace: Workspace) -> Self:
        task = replace(self._located, words_digest=content_hash(self._words(workspace)))
        if self.corpus:
            digest = corpus_digest(Path(self.corpus), self.encoding)
            task = replace(task, corpus=str(Path(self.corpus).resolve()), corpus_digest=digest)
        return task._without_stored_layers(workspace)

    def prepare(self, workspace: Workspace) -> Computation:
        self.claim_names(workspace)
        words, layers = self._words(workspace), self._layers_by_name()
        if content_hash(words) != self.words_digest:
            raise TrackerError("the words to encode have changed: ask for them again")
        check_shape(self.name, len(words), self.dim)

        def compute(context: ComputeContext) -> list[BuiltModel]:
            # One layer more, since each is stored while its sums still exist.
            values = len(words) * self.dim * (len(layers) + 1)
            check_disk(context.scratch, values, "lower --top or the number of --layers")
            from tracker.vectors.encoders.encoder import Encoder
            from tracker.vectors.encoders.layers import WordVectors

            encoder = Encoder(self.checkpoint, context.threads, self.device)
            sentences = self._sentences(words, context.part(0, 0.02))
            vectors = WordVectors(words, sentences, context.scratch)
            vectors.encode(encoder, [*layers.values()], self.pooling, context.part(0.02, 0.99))
            models = []
            for name, layer in layers.items():
                storing = context.part(0.99, 0.99)
                built = build(vectors.source(layer, storing), storing, layers=len(layers))
                metadata = Metadata({"layer": layer}, step=layer)
                models.append(built._replace(name=name, metadata=metadata))
            models[0].notes.extend(vectors.notes())
            return models

        return compute

    def model_params(self, connection: Connection) -> dict[str, Any]:
        params = {"pooling": self.pooling, "words_of": ", ".join(self.words_of), "top": self.top}
        if self.corpus:
            params |= {"corpus": file_name(self.corpus), "contexts": self.contexts}
        return asdict(self.checkpoint) | params | {"sweep": self.sweep}

    @cached_property
    def _located(self) -> Self:
        """The task with its weights' revision and shape, which may take a request to the hub."""
        if self.revision:
            return self
        encoder, revision = locate(self.encoder)
        config = Checkpoint(encoder, revision).config()
        depth, dim = config.num_hidden_layers, config.hidden_size
        return replace(self, encoder=encoder, revision=revision, depth=depth, dim=dim)

    def _recipe(self) -> dict[str, Any]:
        return {name: value for name, value in super()._recipe().items() if name != "layers"}

    def _without_stored_layers(self, workspace: Workspace) -> Self:
        """The task for just the missing layers. If there are none, a finished one to reuse."""
        stored = {model.name: model for model in self.stored_models(workspace)}
        for model in stored.values():
            if not self._would_make(model):
                raise name_taken(model.name)
            if self.lacks_files(workspace, model):
                self.repair(workspace)
        m = StoredModel
        query = select(Run.kind, Run.spec).select_from(m).outerjoin(Run, Run.id == m.made_by)
        members = workspace.db.rows(query.where(m.model_group == self.name))
        if not all(map(self._would_make, members)):
            raise TrackerError(f"The group {self.name} was made otherwise: choose another name.")
        if not stored:
            return self
        layers = self._layers_by_name()
        workspace.observer.note(f"Already encoded: {', '.join(n for n in layers if n in stored)}.")
        missing = [layer for name, layer in layers.items() if name not in stored]
        return replace(self, layers=missing or next(iter(stored.values())).spec["layers"])

    def _would_make(self, model: Row[Any]) -> bool:
        """Whether the run that made a model differs from this one in nothing but its layers."""
        if model.kind != self.kind:
            return False
        return replace(Encode(**model.spec), layers=self.layers).identity() == self.identity()

    def _layers_by_name(self) -> dict[str, int]:
        spaced = [round(i * self.depth / (DEFAULT_LAYERS - 1)) for i in range(DEFAULT_LAYERS)]
        layers = range(self.depth + 1) if isinstance(self.layers, str) else self.layers or spaced
        if layers[-1] > self.depth:
            raise TrackerError(
                f"{self.encoder} has layers 0 to {self.depth}, and no layer {layers[-1]}."
            )
        return {f"{self.name}-L{layer}": layer for layer in layers}

    def _words(self, workspace: Workspace) -> list[str]:
        """The models' commonest words in that order, then the datasets' words that they lack."""
        datasets = [name for name in self.words_of if name in _all_datasets(workspace)]
        words: dict[str, None] = {}
        for name in (n for n in self.words_of if n not in datasets or stored_model(workspace, n)):
            vocabulary = load_model(workspace, name).vocabulary
            words |= {vocabulary.word(row).text: None for row in vocabulary.most_frequent(self.top)}
        keys = set(map(key, words))
        for word in (word for name in datasets for word in dataset_words(workspace, name)):
            if key(word.text) not in keys:
                keys.add(key(word.text))
                words[word.text] = None
        return list(words)

    def _sentences(self, words: list[str], context: ComputeContext) -> Iterator["Sentence"]:
        from tracker.vectors.encoders.words import alone, in_corpus
        from tracker.vectors.training.texts import documents

        if not self.corpus:
            return alone(words)
        check_unchanged(Path(self.corpus), self.corpus_digest, self.encoding)
        return in_corpus(words, documents(Path(self.corpus), context, self.encoding), self.contexts)


def _parse_layers(layers: Sequence[int] | str | int | None) -> list[int] | str:
    if layers == "all":
        return "all"
    text = ",".join(map(str, layers)) if isinstance(layers, list | tuple | range) else str(layers)
    parts = [part.strip() for part in text.split(",") if layers is not None and text]
    if not all(part.isdecimal() for part in parts):
        raise TrackerError(f"--layers takes numbers from 0 up, as in 0,4,8, or all; not {text!r}.")
    return sorted(set(map(int, parts)))


def _all_datasets(workspace: Workspace) -> list[str]:
    kinds = (task.dataset_kind for task in workspace.evaluations.values())
    return [name for kind in kinds for name in dataset_names(workspace, kind)]
