"""A small corpus, and the preparing of any."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tracker.compute import ComputeContext
from tracker.errors import TrackerError
from tracker.vectors.training.corpus import corpus_digest, prepare
from tracker.vectors.training.settings import Training

TEXT = "Мама мыла рамы. В 1812 г. А. С. Пушкин читал books, а кто-то шёл домой!\nЁжики спят.\n"
LEMMAS = "мама мыло рама\nв <num> г а с пушкин читать а кто-то идти домой\nёжик спать\n"
DATA = TEXT.encode()


def prepared(folder, data, lemmas=False, context=None, language="ru"):
    path = folder / "corpus"
    if data is not None:
        path.write_bytes(data.encode() if isinstance(data, str) else data)
    digest = corpus_digest(path)
    with TemporaryDirectory(dir=folder) as scratch:
        return prepare(
            path,
            digest,
            Training(lemmas=lemmas, language=language),
            folder / "saved",
            Path(scratch),
            context or ComputeContext(),
        )


def refusal(action, *arguments, **options):
    with pytest.raises(TrackerError) as caught:
        action(*arguments, **options)
    assert "\n" not in str(caught.value)
    return str(caught.value)
