"""What decides a trained model, beside its corpus."""

import re
from dataclasses import dataclass
from typing import Literal, get_args

from tracker.errors import TrackerError
from tracker.text.languages import LANGUAGES
from tracker.text.names import validate_choices

Algorithm = Literal["cbow", "skipgram"]

WIDEST_SIDE = 100
MOST_BUCKET_NUMBERS = 2**31  # 8 GiB; gensim indexes the n-gram matrix with 32 bits
_RANGES = {
    "dim": (1, 4096),
    "epochs": (1, 1000),
    "min_count": (1, 10**9),
    "negative": (1, 100),
    "buckets": (1, 10**8),
    "min_n": (1, 20),
    "max_n": (1, 20),
    "seed": (0, 2**32 - 1),
}
SUBWORD_OPTIONS = ("buckets", "min_n", "max_n")


@dataclass(frozen=True)
class Training:
    """Training parameters, with gensim's defaults but for `dim` and `seed`.

    Two values are equal exactly when they ask for the same model.
    """

    algorithm: Algorithm = "cbow"
    subwords: bool = False
    dim: int = 300
    window: str | int = "5+5"  # words before + words after; one number stands for both
    epochs: int = 5
    min_count: int = 5
    negative: int = 5
    sample: float = 0.001
    buckets: int = 2_000_000
    min_n: int = 3
    max_n: int = 6
    language: str = "ru"
    lemmas: bool = True  # never for the language `other`
    seed: int = 0

    def __post_init__(self) -> None:
        validate_choices("language", self.language, LANGUAGES)
        self._check_each()
        self._check_together()
        object.__setattr__(self, "window", "{}+{}".format(*self.sides))
        object.__setattr__(self, "lemmas", self.lemmas and self.language != "other")
        object.__setattr__(self, "sample", abs(float(self.sample)))

    @property
    def sides(self) -> tuple[int, int]:
        """How many words before a word, and how many after it, are its context."""
        if match := re.fullmatch(r"\s*(\d{1,9})\s*(?:\+\s*(\d{1,9})\s*)?", str(self.window)):
            before, after = map(int, match.groups(default=match[1]))
            if 0 < max(before, after) <= WIDEST_SIDE:
                return before, after
        raise TrackerError(
            f"The window {self.window!r} is not valid: give the words before and after, "
            f"as in 5+5 or 3+0, at least 1 in all and at most {WIDEST_SIDE} a side."
        )

    @property
    def symmetric(self) -> bool:
        """Whether the window reaches as far back as ahead."""
        before, after = self.sides
        return before == after

    def _check_each(self) -> None:
        validate_choices("algorithm", self.algorithm, get_args(Algorithm))
        for name, (least, most) in _RANGES.items():
            value = getattr(self, name)
            if type(value) is not int or not least <= value <= most:
                raise TrackerError(
                    f"{_option(name)} is a whole number from {least} to {most:,}, not {value!r}."
                )
        if not isinstance(self.sample, int | float) or not 0 <= self.sample < 1:
            raise TrackerError(f"--sample is at least 0 and below 1, not {self.sample!r}.")

    def _check_together(self) -> None:
        if not self.symmetric and (self.subwords or self.algorithm != "cbow"):
            raise TrackerError(
                f"The window {self.window} is asymmetric, which only cbow without subwords "
                "can train: use that, or a window such as 5+5."
            )
        if not self.subwords:
            for name in SUBWORD_OPTIONS:
                if getattr(self, name) != getattr(Training, name):
                    raise TrackerError(
                        f"{_option(name)} has no effect without subwords: give --subwords too."
                    )
        elif self.min_n > self.max_n:
            raise TrackerError(f"--min-n ({self.min_n}) must not be above --max-n ({self.max_n}).")
        elif self.buckets * self.dim > MOST_BUCKET_NUMBERS:
            raise TrackerError(
                f"{self.buckets:,} buckets of {self.dim} dimensions take over 8 GiB: "
                f"use at most {MOST_BUCKET_NUMBERS // self.dim:,} buckets."
            )


def _option(name: str) -> str:
    return "--" + name.replace("_", "-")
