"""A model file's words, from bytes to text."""

from collections.abc import Sequence

from tracker.text.encoding import REMEDY
from tracker.vectors.formats.package import File
from tracker.wording import examples, quoted


class Decoder:
    """Decodes one file's words: as UTF-8, which the formats prescribe, or as the user says.

    word2vec and fastText cut long words at a byte count, often in the middle of a letter. The
    stray byte is spelt out, as `\\xd0`: dropping it could turn the stump into another word. Other
    invalid bytes mean another encoding, and are spelt out only if the user has named this one.
    """

    def __init__(self, file: File, encoding: str | None) -> None:
        self.words = 0
        self._file, self._encoding = file, encoding
        self._repaired: list[str] = []

    def decode(self, words: Sequence[bytes]) -> list[str]:
        """The next words."""
        self.words += len(words)
        return list(map(self._word, words))

    def notes(self) -> list[str]:
        """What the user should know."""
        if not self._repaired:
            return []
        return [
            "Words with a cut or invalid character, kept with its bytes spelt out: "
            f"{len(self._repaired):,}, such as {examples(self._repaired)}."
        ]

    def _word(self, word: bytes) -> str:
        encoding = self._encoding or "utf-8"
        try:
            return word.decode(encoding)
        except UnicodeDecodeError as error:
            spelt_out = word.decode(encoding, "backslashreplace")
            if error.end < len(word) and not self._encoding:
                raise self._file.error(
                    f"its words are not UTF-8, such as {quoted(spelt_out)}: {REMEDY}. "
                    "If only a few words are damaged, --encoding utf-8 keeps them as they are."
                ) from error
            self._repaired.append(spelt_out)
            return spelt_out
