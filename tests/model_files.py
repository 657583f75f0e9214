"""Small models, written as their makers' tools write them."""

import io
import pickle
import sys
import tarfile
import types
import zipfile
from contextlib import contextmanager
from functools import cache
from unittest.mock import patch

import numpy as np

from tracker.vectors.source import Source
from tracker.vectors.store import open_model, write_model

WORDS = ["и", "кот", "кошка", "ёж", "Москва", "собака", "nan", "1e5", "дом", "стол"]
DIM = 6
VECTORS = np.random.default_rng(0).normal(size=(len(WORDS), DIM)).astype(np.float32)
COUNTS = np.array([90, 70, 60, 50, 41, 30, 20, 11, 7, 5])


def stored(folder, entries, vectors=None, **parts):
    """A model put straight into the store, and opened."""
    if vectors is None:
        vectors = np.random.default_rng(1).normal(size=(len(entries), DIM))
    write_model(Source([(entries, np.array(vectors))], **parts), folder)
    return open_model(folder)


def _encoded(word):
    return word if isinstance(word, bytes) else word.encode()


def glove(words=WORDS, vectors=VECTORS):
    rows = (" ".join(map(str, row)).encode() for row in vectors)
    return b"".join(b"%b %b\n" % (_encoded(w), row) for w, row in zip(words, rows, strict=True))


def word2vec_text(words=WORDS, vectors=VECTORS):
    return b"%d %d\n" % vectors.shape + glove(words, vectors)


def word2vec_binary(words=WORDS, vectors=VECTORS, end=b"\n"):
    rows = (_encoded(w) + b" " + row.tobytes() + end for w, row in zip(words, vectors, strict=True))
    return b"%d %d\n" % vectors.shape + b"".join(rows)


def navec_members(words=WORDS):
    """The members of a Navec archive, as navec writes them, and the vectors that it reads."""
    from navec.meta import Meta
    from navec.pq import PQ
    from navec.vocab import Vocab

    random = np.random.default_rng(0)
    indexes = random.integers(0, 4, (len(words), 3))
    pq = PQ(len(words), DIM, 3, 4, indexes, random.normal(size=(3, 4, 2)).astype(np.float32))
    vocab = Vocab(words, COUNTS.tolist())
    members = {"meta.json": Meta("test"), "vocab.bin": vocab, "pq.bin": pq}
    return {name: part.as_bytes for name, part in members.items()}, pq.unpack()


@cache
def trained(kind, **options):
    """A gensim model that has seen each of `WORDS` as often as `COUNTS` says."""
    from gensim import models

    tokens = np.random.default_rng(0).permutation(np.repeat(WORDS, COUNTS)).reshape(-1, 8).tolist()
    if kind == "FastText":
        options = {"bucket": 97, **options}
    return getattr(models, kind)(tokens, vector_size=DIM, workers=1, sample=0, epochs=1, **options)


def fasttext_bin(model=None):
    from gensim.models.fasttext import save_facebook_model

    save_facebook_model(model or trained("FastText"), file := io.BytesIO())
    return file.getvalue()


@contextmanager
def _vanished_classes(*names):
    """Classes that pickle under a gensim module which no longer exists."""
    module = types.ModuleType("gensim_3")
    for name in names:
        setattr(module, name, type(name, (), {"__module__": module.__name__}))
    with patch.dict(sys.modules, gensim_3=module):
        yield module


def gensim_3_save(**attributes):
    """`WORDS` as gensim 3 pickled its keyed vectors."""
    with _vanished_classes("FastTextKeyedVectors", "Vocab") as module:
        keyed = module.FastTextKeyedVectors()
        vars(keyed).update(index2word=WORDS, vectors=VECTORS, vocab={}, **attributes)
        for index, (word, count) in enumerate(zip(WORDS, COUNTS, strict=True)):
            keyed.vocab[word] = module.Vocab()
            vars(keyed.vocab[word]).update(index=index, count=count)
        return pickle.dumps(keyed, protocol=2)


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def tarred(members):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return file.getvalue()


def nlpl_zip():
    """The layout of the NLPL repository."""
    return zipped(
        {
            "README": b"This archive is part of a repository.\nVersion 2.0\n",
            "meta.json": b'{"id": 180, "window": 20, "vocabulary size": 10}',
            "model.txt": word2vec_text(),
            "model.bin": word2vec_binary(),
        }
    )
