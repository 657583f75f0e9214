"""The form of a study file."""

import json
import tomllib
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from tracker.errors import TrackerError
from tracker.resources import SEEDS
from tracker.storage.datasets import BUILTIN_SUITE
from tracker.tasks.analogies.methods import PAPER_METHODS
from tracker.tasks.probing.settings import DEFAULT_CLASSIFIERS
from tracker.tasks.requests import PAPER_TASKS
from tracker.text.names import unknown
from tracker.vectors.recipe import Recipe
from tracker.vectors.training.settings import Training

BUILTIN = {file.stem: file for file in sorted((SEEDS / "studies").glob("*.toml"))}
Names = Annotated[list[str], Field(min_length=1)]


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


class _Step(_Part):
    @model_validator(mode="before")
    @classmethod
    def _gather_options(cls, table: Any) -> Any:
        """Keys that are not the step's own are its `options`, spelt with - or _."""
        if not isinstance(table, dict):
            return table
        table = {key.replace("-", "_"): value for key, value in table.items()}
        own = {field.alias or name for name, field in cls.model_fields.items()} - {"options"}
        return {key: table.pop(key) for key in own & set(table)} | {"options": table}


class Train(_Step):
    corpus: str | None = None  # relative to the study file; `--corpus` is the default
    options: Training


class Derive(_Step):
    parent: str = Field(alias="from")
    vocab_of: list[str] = []
    options: Recipe


class Grid(_Part):
    title: str = ""  # grids of one kind and title are printed as one table
    models: Names


class Analogies(Grid):
    methods: Names = PAPER_METHODS
    suites: Names = [BUILTIN_SUITE]


class Classify(Grid):
    tasks: Names = PAPER_TASKS
    classifiers: Names = list(DEFAULT_CLASSIFIERS)
    features: str = "vectors"
    unseen: bool = False
    keep: bool = True


class Similarity(Grid):
    datasets: list[str] = []  # none means all


class Study(_Part):
    description: str = ""
    pull: list[str] = []
    train: dict[str, Train] = {}
    derive: dict[str, Derive] = {}
    analogies: list[Analogies] = []
    classify: list[Classify] = []
    similarity: list[Similarity] = []

    @property
    def grids(self) -> list[Analogies | Classify | Similarity]:
        return [*self.analogies, *self.classify, *self.similarity]


def find_study(name: str | Path) -> Path:
    if Path(name).is_file():
        return Path(name)
    if str(name) in BUILTIN:
        return BUILTIN[str(name)]
    raise unknown("study file or built-in study", str(name), BUILTIN)


def read_study(path: Path) -> Study:
    try:
        return Study.model_validate_json(
            json.dumps(tomllib.loads(path.read_text("utf-8-sig")), default=str)
        )
    except ValidationError as invalid:
        # A misspelt key is also a missing one, and the misspelling is the news.
        error = min(invalid.errors(), key=lambda error: error["type"] == "missing")
        place = ".".join(str(part + 1 if isinstance(part, int) else part) for part in error["loc"])
        misspelt = error["type"] in ("extra_forbidden", "unexpected_keyword_argument")
        cause = "there is no such key" if misspelt else error["msg"].lower()
        raise TrackerError(f"{path}: {place.replace('.options', '')}: {cause}.") from None
    except (ValueError, TrackerError) as error:
        raise TrackerError(f"{path}: {error}") from None
