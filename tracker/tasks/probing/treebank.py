"""A CoNLL-U file as a table of the tokens that have some feature."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unicodedata import normalize

from tracker.errors import TrackerError
from tracker.tasks.probing.labels import Span
from tracker.text.encoding import check_encoding
from tracker.text.keys import key
from tracker.text.sheets import Sheet, tidy
from tracker.text.tables import Record, RecordTable
from tracker.text.tags import TAGS

TREEBANK_SUFFIXES = (".conllu", ".conll")
COLUMNS = 10
_READ_COLUMNS = {"id", "form", "lemma", "upos", "feats", "misc"}


def parse_treebank(
    path: Path, data: bytes, feature: str | None, encoding: str | None
) -> tuple[RecordTable, dict[str, list[Span]]]:
    """The table, and every sentence with the spans of all its tokens."""
    sheet, wanted = Sheet(path, "CoNLL-U", []), (feature or "").lower()
    records, sentences, features = [], {}, {"UPOS"}
    for tokens in _sentences(sheet, data, encoding):
        text, spans = "", []
        for _, token in tokens:
            form = normalize("NFC", tidy(token["form"]))
            spans.append((len(text), len(text) + len(form)))
            text += form if (token["misc"] or {}).get("SpaceAfter") == "No" else f"{form} "
        sentences[text := text.rstrip()] = spans
        for (line, token), (start, _) in zip(tokens, spans, strict=True):
            values = {"UPOS": token["upos"], **(token["feats"] or {})}
            features.update(values)
            label = next((value for name, value in values.items() if name.lower() == wanted), None)
            if label not in (None, "_") and tidy(key(token["form"])):
                cells = {
                    "word": token["form"],
                    "label": label,
                    # A model with tags would be handed the answer with its word.
                    "pos": token["upos"] if token["upos"] in TAGS and wanted != "upos" else "",
                    "lemma": "" if token["lemma"] == "_" else token["lemma"],
                    "sentence": text,
                    "offset": str(start),
                }
                # `Acc,Nom` is two rows, and so a conflict.
                records += [Record(line, cells | {"label": each}) for each in label.split(",")]
    if not records:
        cause = f"has no token with {feature}" if feature else "is a treebank"
        raise TrackerError(f"{path} {cause}: give --feature one of {', '.join(sorted(features))}.")
    return RecordTable(sheet, records, [], []), sentences


def _sentences(sheet: Sheet, data: bytes, encoding: str | None) -> Iterator[list[tuple[int, Any]]]:
    """Each sentence's words with their lines, without multiword ranges and empty nodes."""
    import conllu
    from conllu.exceptions import ParseException

    try:
        text = data.decode(check_encoding(encoding or "utf-8")).removeprefix("\ufeff")
    except UnicodeError:
        raise TrackerError(f"{sheet.name} is not {encoding or 'UTF-8'}: give --encoding.") from None
    lines = [
        (number, line)
        for number, line in enumerate(io.StringIO(text, newline=None), 1)
        if line.strip() and not line.lstrip().startswith("#")
    ]
    for number, line in lines:
        if len(line.strip().split("\t")) != COLUMNS or "\0" in line:
            raise sheet.error(
                number, f"a CoNLL-U line is text with {COLUMNS} columns between tabs."
            )
    numbers = (number for number, _ in lines)
    try:
        for sentence in conllu.parse_incr(io.StringIO(text, newline=None)):
            if sentence and (missing := _READ_COLUMNS - sentence[0].keys()):
                raise TrackerError(f"{sheet.name} names no {min(missing).upper()} column.")
            numbered = [(next(numbers), token) for token in sentence]
            yield [(number, token) for number, token in numbered if isinstance(token["id"], int)]
    except ParseException as error:
        raise sheet.error(next(numbers), f"this sentence is not CoNLL-U: {error}") from error
