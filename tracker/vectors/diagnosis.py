"""Why a model does not know a dataset's words."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from tracker.text.dictionary import lemma_keys
from tracker.text.keys import Word, key
from tracker.vectors.vocabulary import Vocabulary
from tracker.wording import examples

SAMPLE = 300
TINY = 1000
# Lower-cased Russian after a wrong decoding: Windows-1251 read as Western (êîò), and UTF-8 read
# as Western (ðºð¾ñ‚) or as Windows-1251 (рєрѕс‚).
_GARBLED = re.compile(r"\ufffd|[à-ÿ]{3}|(?:[ðñ][^\0-\x7f]){2}|(?:[рс][^\0-\x7fа-я]){2}")
_SUFFIXED = re.compile(r".[_/|#][A-Za-z][A-Za-z0-9$,=:+-]*$")


def why_unknown(vocabulary: Vocabulary, words: Sequence[Word], *, has_subwords: bool) -> str:
    """A clause about the model: which words it lacks, and the likely cause."""
    words = list(dict.fromkeys(words))
    rows = vocabulary.resolve(words)
    missing = [word.text for word, row in zip(words, rows, strict=True) if row < 0]
    if not missing:
        return f"it knows all {len(words):,} words, but they are too few"
    lack = f"it lacks {len(missing):,} of {len(words):,} words, such as {examples(missing)}"
    sample = missing[:: max(1, len(missing) // SAMPLE)]
    return f"{lack}; {_cause(vocabulary, sample, has_subwords)}"


def _cause(vocabulary: Vocabulary, missing: list[str], has_subwords: bool) -> str:
    rows = vocabulary.most_frequent(SAMPLE)
    known = [vocabulary.word(row).text for row in rows]
    # The very first entries tend to be punctuation and single letters.
    long_rows = [row for row, word in zip(rows, known, strict=True) if len(word) > 2] or rows
    own = examples(list(map(vocabulary.entry, long_rows)))

    if _mostly(_GARBLED, known):
        return f"its own words ({own}) were saved in a wrong encoding: convert it to UTF-8"
    if _mostly(_GARBLED, missing):
        return "these words were saved in a wrong encoding: import the dataset again from UTF-8"
    if _mostly(_SUFFIXED, known):
        return (
            f"its entries ({own}) seem to carry tags that were not recognised: nearly all "
            "must end in a Universal or Mystem tag, as in кот_NOUN or кот_S"
        )
    if _mostly(_SUFFIXED, missing):
        return "these words seem to carry tags that are neither Universal (_NOUN) nor Mystem (_S)"
    if (script := _script(known)) != (wanted := _script(missing)):
        return (
            f"they are {wanted} and its own words ({own}) are {script}, "
            "so it is probably a model of another language"
        )
    if lemmatised := _known_as_lemmas(vocabulary, missing):
        return (
            f"it has their lemmas ({examples(lemmatised)}), so it was probably trained on "
            "lemmatised text, and this dataset needs a model of word forms"
        )
    if len(vocabulary) < TINY:
        cause = f"its vocabulary is only {len(vocabulary):,} words ({own})"
    else:
        cause = f"they may be too rare for it, or not in its language (it has {own})"
    if has_subwords:
        return cause
    return f"{cause}, and it has no subwords for unseen words (a fastText .bin has, a .vec has not)"


def _mostly(pattern: re.Pattern[str], words: Sequence[str]) -> bool:
    return 2 * sum(bool(pattern.search(word.lower())) for word in words) > len(words)


def _script(words: Sequence[str]) -> str:
    """The script of most letters: Cyrillic, Latin, Greek."""
    letters = filter(str.isalpha, "".join(words))
    scripts = Counter(unicodedata.name(letter, "other").split()[0] for letter in letters)
    return scripts.most_common(1)[0][0].title() if scripts else "without letters"


def _known_as_lemmas(vocabulary: Vocabulary, missing: Sequence[str]) -> list[str]:
    """The lemmas that the model has of the missing words, if it has them for most."""
    found = []
    for word in missing:
        lemmas = [Word(lemma) for lemma in sorted(lemma_keys(word) - {key(word)})]
        rows = vocabulary.resolve(lemmas)
        found += [lemma.text for lemma, row in zip(lemmas, rows, strict=True) if row >= 0][:1]
    return list(dict.fromkeys(found)) if 2 * len(found) >= len(missing) else []
