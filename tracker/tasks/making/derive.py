"""A run that makes one model from another."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from tracker.compute import ComputeContext
from tracker.errors import TrackerError
from tracker.storage.model_files import load_model, ready_model
from tracker.storage.models import register
from tracker.storage.workspace import Workspace
from tracker.task import Computation, Shapes, resolved
from tracker.tasks.making.building import BuiltModel, build
from tracker.tasks.making.task import MakeModel
from tracker.vectors.recipe import Recipe


@dataclass(frozen=True, kw_only=True)
class Derive(Recipe, MakeModel):
    kind = "derive"
    libraries = ("pymorphy3",)

    parent: str = field(metadata={"key": "from"})
    vocab_of: Sequence[str] = ()
    digests: Sequence[str] = resolved(())  # of `models`

    def __post_init__(self) -> None:
        super().__post_init__()
        others = [self.vocab_of] if isinstance(self.vocab_of, str) else self.vocab_of
        object.__setattr__(self, "vocab_of", sorted(set(others)))

    @property
    def models(self) -> list[str]:
        return [self.parent, *self.vocab_of]

    @property
    def summary(self) -> str:
        return f"from {self.parent}"

    @property
    def origin(self) -> str:
        plain = vars(Recipe())
        steps = [f"{name}={self.spec[name]}" for name in plain if self.spec[name] != plain[name]]
        return ", ".join([self.summary, *steps, *(f"vocab_of={m}" for m in self.vocab_of)])

    def check(self, workspace: Workspace, shapes: Shapes) -> None:
        super().check(workspace, shapes)
        if parent := shapes[self.parent]:
            self.check_parent(parent.words, parent.dim, parent.has_output)

    def resolve(self, workspace: Workspace) -> Self:
        task = replace(self, digests=self._stored_digests(workspace))
        task.claim_name(workspace)
        return task

    def prepare(self, workspace: Workspace) -> Computation:
        self.claim_name(workspace)
        return self._computation(workspace)

    def params(self, workspace: Workspace) -> dict[str, object]:
        params = super().params(workspace) | {"vocab_of": ", ".join(self.vocab_of)}
        del params["parent"], params["digests"]
        return params | {"from": self.parent, "from_digest": self.digests[0]}

    def repair(self, workspace: Workspace) -> None:
        with (
            workspace.store.scratch() as scratch,
            workspace.computing(f"Repairing {self.name}") as context,
        ):
            built = self._computation(workspace)(replace(context, scratch=scratch))
            with workspace.db.write() as connection:
                register(
                    workspace, connection, self.name, built.folder, built.summary, self.origin, {}
                )

    def _stored_digests(self, workspace: Workspace) -> list[str]:
        return [ready_model(workspace, name).digest for name in self.models]

    def _computation(self, workspace: Workspace) -> Computation:
        stored = self._stored_digests(workspace)
        for name, then, now in zip(self.models, self.digests, stored, strict=True):
            if now != then:
                raise TrackerError(f"the model {name} has been replaced: derive from it again")
        parent, *others = (load_model(workspace, name) for name in self.models)

        def compute(context: ComputeContext) -> BuiltModel:
            from tracker.vectors.derive import derive

            return build(derive(parent, self, others, context), context)

        return compute
