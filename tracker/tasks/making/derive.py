"""A run that makes one model from another."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from sqlalchemy import Connection, Row, select

from tracker.compute import ComputeContext
from tracker.errors import TrackerError
from tracker.storage.metadata import Metadata
from tracker.storage.model_files import is_whole, load_model, ready_model
from tracker.storage.models import Groups, expand_groups, register
from tracker.storage.tables import StoredModel
from tracker.storage.workspace import Workspace
from tracker.task import Computation, Shapes, resolved
from tracker.tasks.making.task import BuiltModel, MakeModel, build
from tracker.text.names import listed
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
        object.__setattr__(self, "vocab_of", sorted(set(listed(self.vocab_of))))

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

    def renamed(self, names: Mapping[str, str]) -> Self:
        parent, *others = (names.get(name, name) for name in self.models)
        in_order = [digest for _, digest in sorted(zip(others, self.digests[1:], strict=True))]
        digests = [self.digests[0], *in_order]
        return replace(super().renamed(names), parent=parent, vocab_of=others, digests=digests)

    def expand(self, groups: Groups) -> Sequence[Self]:
        """From a group comes a group: `bert-L4` of the group `bert` gives `NAME-L4`."""
        task = replace(self, vocab_of=expand_groups(self.vocab_of, groups))
        if self.parent not in groups:
            return [task]
        tasks: list[Self] = []
        for member in groups[self.parent]:
            own = groups.group_of[member]
            group: str | None = self.group or self.name
            sweep = self.sweep
            if own != self.parent:  # a sweep, whose recipes must not become replicates
                group, sweep = self._name_after(own) if own else self.group, sweep or self.name
            name = self._name_after(member)
            tasks.append(replace(task, name=name, parent=member, group=group, sweep=sweep))
        return tasks

    def _name_after(self, member: str) -> str:
        return f"{self.name}-{member.removeprefix(f'{self.parent}-')}"

    def model_params(self, connection: Connection) -> dict[str, Any]:
        """Its parent's too, so that the window or the seed is still known."""
        inherited = connection.scalar(select(StoredModel.params).filter_by(name=self.parent)) or {}
        own = super().model_params(connection) | {"vocab_of": ", ".join(self.vocab_of) or None}
        return {name: value for name, value in inherited.items() if name != "dim"} | own

    def lacks_files(self, workspace: Workspace, model: Row[Any]) -> bool:
        """Vectors that were freed are derived again too."""
        return not is_whole(workspace, model)

    def check(self, workspace: Workspace, shapes: Shapes) -> None:
        super().check(workspace, shapes)
        if parent := shapes[self.parent]:
            self.check_parent(parent.words, parent.dim, parent.has_output)

    def resolve(self, workspace: Workspace) -> Self:
        task = replace(self, digests=self._stored_digests(workspace))
        task.claim_names(workspace)
        return task

    def prepare(self, workspace: Workspace) -> Computation:
        self.claim_names(workspace)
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
            (built,) = self._computation(workspace)(replace(context, scratch=scratch))
            with workspace.db.write() as connection:
                register(
                    workspace, connection, self.name, built.folder, built.summary, "", Metadata()
                )

    def _stored_digests(self, workspace: Workspace) -> list[str]:
        return [ready_model(workspace, name).digest for name in self.models]

    def _computation(self, workspace: Workspace) -> Computation:
        stored = self._stored_digests(workspace)
        for name, then, now in zip(self.models, self.digests, stored, strict=True):
            if now != then:
                raise TrackerError(f"the model {name} has been replaced: derive from it again")
        metadata = Metadata(step=ready_model(workspace, self.parent).step if self.group else None)
        parent, *others = (load_model(workspace, name) for name in self.models)

        def compute(context: ComputeContext) -> list[BuiltModel]:
            from tracker.vectors.derive import derive

            built = build(derive(parent, self, others, context), context)
            return [built._replace(metadata=metadata)]

        return compute
