"""Stored models: exporting them, and finding damage."""

import os

import model_files as files
import model_imports
import numpy as np
import pytest
from gensim.models import KeyedVectors
from model_files import COUNTS, VECTORS, WORDS

from tracker.compute import ComputeContext
from tracker.errors import TrackerError
from tracker.vectors.export import export_word2vec
from tracker.vectors.store import open_model

add = model_imports.add


def test_adding_the_same_file_again_repairs_the_store(cli):
    (cli.folder / "m.txt").write_bytes(files.word2vec_text())
    cli("models", "add", "m.txt", "--name", "m")
    (vectors,) = (cli.folder / "tracker-store").rglob("vectors.bin")
    vectors.write_bytes(b"\0" * 8)
    assert "vectors.bin is damaged" in cli.error("models", "export", "m", "out.bin")
    cli("models", "add", "m.txt", "--name", "m")
    cli("models", "export", "m", "out.bin")
    assert (cli.folder / "out.bin").read_bytes() == files.word2vec_binary()


@pytest.mark.parametrize("name", ["out.bin", "out.vec", "out.bin.gz", "out.txt.bz2", "out.xz"])
def test_an_export_reads_back_here_and_in_gensim_most_frequent_first(add, tmp_path, name):
    vectors = VECTORS * np.float32(10.0) ** np.arange(-30, 30, 10, dtype=np.float32)
    model = files.stored(tmp_path / "m", [*WORDS[1:], "нью йорк"], vectors, counts=COUNTS[::-1])
    export_word2vec(model, tmp_path / name, ComputeContext())
    peer = KeyedVectors.load_word2vec_format(tmp_path / name, binary=".bin" in name)
    again, _ = add(tmp_path / name)
    assert again.vocabulary.entries() == peer.index_to_key == ["нью::йорк", *WORDS[:0:-1]]
    assert np.array_equal(again.vectors, vectors[::-1])
    assert np.array_equal(peer.vectors, vectors[::-1])


def test_a_failed_export_leaves_nothing(tmp_path):
    model = files.stored(tmp_path / "m", WORDS)
    os.mkfifo(pipe := tmp_path / "m" / "pipe")
    for path in (tmp_path / "absent" / "out.vec", tmp_path / "m", pipe):
        with pytest.raises(TrackerError, match="Cannot write"):
            export_word2vec(model, path, ComputeContext())
    assert [path.name for path in tmp_path.iterdir()] == ["m"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda path, data: path.unlink(),
        lambda path, data: path.write_bytes(b""),
        lambda path, data: path.write_bytes(data[:-8]),
        lambda path, data: path.write_bytes(data + data),
        lambda path, data: path.write_bytes(bytes(len(data))),
    ],
)
def test_opening_names_whichever_store_file_is_damaged(add, damage):
    add(files.fasttext_bin())
    for path in list(add.folder.iterdir()):
        data = path.read_bytes()
        damage(path, data)
        with pytest.raises(TrackerError, match=f"/{path.name} is (missing|damaged).*again"):
            open_model(add.folder)
        path.write_bytes(data)


def test_opening_finds_one_changed_byte(tmp_path):
    files.stored(tmp_path / "m", [f"w{i}" for i in range(1000)])
    open_model(tmp_path / "m")
    np.memmap(tmp_path / "m" / "vectors.bin")[12_000] ^= 1
    os.utime(tmp_path / "m" / "model.json", (0, 0))  # the model was stored long ago
    with pytest.raises(TrackerError, match=r"vectors\.bin is damaged"):
        open_model(tmp_path / "m")
