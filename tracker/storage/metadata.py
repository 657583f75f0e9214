"""What a model carries of the experiment that made it. None of it is part of a run's identity."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from tracker.errors import TrackerError
from tracker.text.names import check_name, listed

if TYPE_CHECKING:
    from sqlalchemy import Row

Param: TypeAlias = str | int | float | bool

MAX_STEP = 2**31 - 1


@dataclass(frozen=True)
class Metadata:
    """Changes to what a model carries. What is left out stays as it is.

    A param or metric of None is removed. So is a note or a group that is empty.
    """

    params: Mapping[str, Any] = field(default_factory=dict)
    tags: Sequence[str] = ()
    note: str | None = None
    metrics: Mapping[str, float | None] = field(default_factory=dict)
    group: str | None = None
    step: int | None = None
    untag: Sequence[str] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "params", flat_params(self.params or {}))
        metrics = flat_params(self.metrics or {})
        object.__setattr__(self, "metrics", metrics)
        for name in (*self.params, *metrics, *listed(self.tags), *filter(None, [self.group])):
            check_name(name)
        for name, value in metrics.items():
            if isinstance(value, str | bool):
                raise TrackerError(f"The metric {name} is a finite number, not {value!r}.")
        if self.step is not None and not (type(self.step) is int and 0 <= self.step <= MAX_STEP):
            raise TrackerError(f"--step is a whole number from 0 up, not {self.step!r}.")
        check_note(self.note)

    def over(self, params: Mapping[str, Any]) -> Self:
        """The same, with further params, which its own outrank."""
        found = {key: v for key, v in flat_params(params).items() if _is_name(key)}
        return replace(self, params={**found, **self.params})

    def columns(self, model: "Row[Any] | None") -> dict[str, Any]:
        """What to store for a new model, or for this one."""
        columns: dict[str, Any] = {"tags": retagged(model, self.tags, self.untag)}
        for name, changes in (("params", self.params), ("metrics", self.metrics)):
            merged = {**getattr(model, name, {}), **changes}
            columns[name] = {key: value for key, value in merged.items() if value is not None}
        if self.note is not None:
            columns["note"] = self.note or None
        if self.group is not None:
            columns["model_group"] = self.group or None
        if self.step is not None or self.group == "":
            columns["step"] = self.step
        return columns


def flat_params(params: Mapping[str, Any], prefix: str = "") -> dict[str, Param | None]:
    """Nested keys joined by dots. Numbers stay numbers, and what is not plain becomes text."""
    flat: dict[str, Param | None] = {}
    for name, value in params.items():
        if isinstance(value, Mapping):
            flat |= flat_params(value, f"{prefix}{name}.")
        else:
            flat[f"{prefix}{name}"] = _plain(value)
    return flat


def parse_params(texts: Iterable[str] | None) -> dict[str, Param | None]:
    """From `key=value` as typed. An empty value stands for None."""
    params = {}
    for text in texts or ():
        key, equals, value = text.partition("=")
        if not equals:
            raise TrackerError(f"{text!r} has no value: write it as window=5.")
        params[key] = _parse_value(value)
    return params


def retagged(row: "Row[Any] | None", tags: Sequence[str], untag: Sequence[str]) -> list[str]:
    return sorted({*getattr(row, "tags", ()), *listed(tags)} - {*listed(untag)})


def check_note(note: str | None) -> None:
    if note and not "".join(note.split()).isprintable():
        raise TrackerError("The note holds a control character: retype it.")


def _parse_value(text: str) -> Param | None:
    with suppress(ValueError):
        if isinstance(value := json.loads(text), int | float) and math.isfinite(value):
            return value
    return text or None


def _plain(value: object) -> Param | None:
    if getattr(value, "ndim", None) == 0:  # a NumPy or torch scalar
        value = value.item()  # type: ignore[attr-defined]
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, Real) and math.isfinite(value):
        return int(value) if isinstance(value, Integral) else float(value)
    if isinstance(value, list | tuple):
        return json.dumps(value, ensure_ascii=False, default=str)
    return "".join(filter(str.isprintable, str(value)))


def _is_name(key: str) -> bool:
    with suppress(TrackerError):
        check_name(key)
        return True
    return False
