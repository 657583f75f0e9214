"""What gensim and fastText save: pickles, their arrays, subwords and output matrices."""

import gzip
import os
import pickle
import struct

import model_files as files
import model_imports
import numpy as np
import pytest
from gensim.models import KeyedVectors
from model_files import COUNTS, DIM, VECTORS, WORDS

from tracker.text.keys import Word

add, refusal = model_imports.add, model_imports.refusal


UNSEEN = ["котёнок", "я", "über€", "landlord"]


def test_a_pickle_with_a_huge_memo_index_is_refused_before_memory_is_set_aside(refusal):
    assert "damaged at byte 8" in refusal(b"\x80\x02]r\xff\xff\xff\x7f.")


def test_no_code_in_a_pickle_runs(add, refusal, tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    assert "a pickle of 'mkdir'" in refusal(pickle.dumps(MakesFolder()))
    model, _ = add(files.gensim_3_save(callback=MakesFolder()))
    assert np.array_equal(model.vectors, VECTORS)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["ft.model", "ft.model.gz"])
@pytest.mark.parametrize("pack", [None, files.zipped, lambda it: gzip.compress(files.tarred(it))])
def test_a_gensim_save_finds_its_arrays_beside_it(add, tmp_path, name, pack):
    peer = files.trained("FastText")
    (folder := tmp_path / "saved").mkdir()
    peer.save(str(folder / name), sep_limit=1)
    members = {f"saved/{path.name}": path.read_bytes() for path in folder.iterdir()}
    assert len(members) > 3
    model, _ = add(pack(members) if pack else folder / name)
    assert np.array_equal(model.vectors, peer.wv.vectors)
    assert np.array_equal(model.output, peer.syn1neg)
    assert np.array_equal(model.subwords.build(UNSEEN), peer.wv[UNSEEN])


def test_a_gensim_save_needs_its_vectors_but_not_its_output_matrix(add, refusal, tmp_path):
    files.trained("Word2Vec").save(str(path := tmp_path / "w2v.model"), sep_limit=1)
    (tmp_path / "w2v.model.syn1neg.npy").unlink()
    model, imported = add(path)
    assert model.output is None
    assert "syn1neg" in imported.notes[0]
    np.save(vectors := tmp_path / "w2v.model.wv.vectors.npy", VECTORS[:4])
    assert "from another save" in refusal(path)
    np.save(vectors, VECTORS.astype(object))
    assert "not numbers" in refusal(path)
    vectors.unlink()
    assert "w2v.model.wv.vectors.npy is missing" in refusal(path)


def test_what_gensim_made_up_for_a_word2vec_file_is_not_kept(add, tmp_path):
    (tmp_path / "plain.txt").write_bytes(files.word2vec_text())
    keyed = KeyedVectors.load_word2vec_format(tmp_path / "plain.txt")
    keyed.save(str(tmp_path / "keyed.kv"))
    assert add(tmp_path / "keyed.kv")[1].summary == add(files.word2vec_text())[1].summary


@pytest.mark.parametrize(("min_n", "max_n"), [(3, 6), (1, 2), (5, 5)])
def test_unseen_words_get_the_vectors_that_gensim_builds(add, min_n, max_n):
    peer = files.trained("FastText", min_n=min_n, max_n=max_n)
    model, _ = add(files.fasttext_bin(peer))
    embedded = model.embed([Word(word) for word in UNSEEN])
    assert np.array_equal(embedded.vectors, peer.wv[UNSEEN])
    assert embedded.known.tolist() == [len(word) + 2 >= min_n for word in UNSEEN]


def test_a_fasttext_file_from_before_the_magic_number_is_read(add):
    data, peer = files.fasttext_bin(), files.trained("FastText")
    shapes = [struct.pack("<2q", rows, DIM) for rows in (len(WORDS) + 97, len(WORDS))]
    old = data[8:84] + data[92:]
    for shape in shapes:
        old = old.replace(b"\0" + shape, shape)
    model, _ = add(old)
    assert np.array_equal(model.vectors, peer.wv.vectors)


def test_hierarchical_softmax_gives_no_output_matrix(add):
    peer = files.trained("FastText", hs=1, negative=0)
    assert add(files.fasttext_bin(peer))[0].output is None


def test_an_old_gensim_fasttext_save_keeps_its_own_hashing_and_its_missing_buckets(add):
    def old_hash(ngram):
        hashed = 2166136261
        for character in ngram:
            hashed = (hashed ^ ord(character)) * 16777619 % 2**32
        return hashed % 1000

    rows = {old_hash("<ки"): 2, old_hash("ит>"): 0, old_hash("дом"): 1}
    attributes = {"min_n": 3, "max_n": 3, "bucket": 1000, "vectors_ngrams": VECTORS[:3]}
    model, _ = add(files.gensim_3_save(hash2index=rows, **attributes))
    embedded = model.embed([Word("кит"), Word("лес")])
    assert np.array_equal(embedded.vectors[0], (VECTORS[2] + VECTORS[0]) / 2)
    assert embedded.known.tolist() == [True, False]
    assert np.array_equal(model.counts, COUNTS)
