"""A model file's words, from bytes to text."""

from collections.abc import Sequence

from tracker.vectors.formats.package import File
from tracker.wording import examples


class Decoder:
    """Decodes one file's words, and keeps account of those that are not UTF-8.

    word2vec and fastText cut long words at a byte count, often in the middle of a letter. The
    stray byte is spelt out, as `\\xd0`: dropping it could turn the stump into another word.
    """

    def __init__(self, file: File) -> None:
        self.words = 0
        self._file = file
        self._repaired: list[str] = []
        self._garbled = 0

    def decode(self, words: Sequence[bytes]) -> list[str]:
        """The next words. Refuses a file that is in another encoding altogether."""
        self.words += len(words)
        try:
            return list(map(bytes.decode, words))
        except UnicodeDecodeError:
            texts = list(map(self._repair, words))
        if 2 * self._garbled > self.words:
            raise self._file.fault(
                f"{self._garbled:,} of the first {self.words:,} words are not UTF-8. Save it "
                "as UTF-8; for a text file: iconv -f cp1251 -t utf-8."
            )
        return texts

    def notes(self) -> list[str]:
        """What the user should know."""
        if not self._repaired:
            return []
        return [
            "Words with a cut or invalid UTF-8 character, kept with its bytes spelt out: "
            f"{len(self._repaired):,}, such as {examples(self._repaired)}."
        ]

    def _repair(self, word: bytes) -> str:
        try:
            return word.decode()
        except UnicodeDecodeError as error:
            self._garbled += error.end < len(word)
            self._repaired.append(word.decode(errors="backslashreplace"))
            return self._repaired[-1]
