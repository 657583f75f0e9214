"""How one model is made from another."""

from dataclasses import dataclass
from typing import Literal, get_args

from tracker.errors import TrackerError
from tracker.text.names import validate_choices

Matrix = Literal["in", "out", "stacked"]


@dataclass(frozen=True)
class Recipe:
    """The steps of a derivation.

    They apply in this order: choose the `matrix`, `pool_lemmas`, keep the vocabulary shared with
    other models, keep the `top` entries, `drop_components`.
    """

    drop_components: int = 0
    matrix: Matrix = "in"
    top: int | None = None
    pool_lemmas: bool = False

    def __post_init__(self) -> None:
        validate_choices("matrix", self.matrix, get_args(Matrix))
        if self.drop_components < 0:
            raise TrackerError(f"--drop-components is 0 or more, not {self.drop_components}.")
        if self.top is not None and self.top < 1:
            raise TrackerError(f"--top is 1 or more, not {self.top}.")

    def check_parent(self, words: int, dim: int, has_output: bool) -> None:
        """Refuse what cannot be done to a model of this shape."""
        if self.matrix != "in" and not has_output:
            raise TrackerError(
                f"--matrix {self.matrix} needs the output matrix, which this model lacks. Models "
                "trained here have one, as do full gensim saves and fastText .bin files trained "
                "with negative sampling."
            )
        stacked = 2 if self.matrix == "stacked" else 1
        self.check_size(min(words, self.top or words), dim * stacked)

    def check_size(self, words: int, dim: int) -> None:
        """Refuse to drop every direction that the centred vectors span."""
        most = max(0, min(words - 1, dim) - 1)
        if self.drop_components > most:
            raise TrackerError(
                f"--drop-components {self.drop_components} would leave nothing of {words:,} "
                f"vectors in {dim} dimensions: drop at most {most}."
            )
