"""Models as tables, and as matrices with their words beside them."""

import gzip
import io
import json

import model_files as files
import model_imports
import numpy as np
import pandas as pd
import pytest
from dataset_files import saved
from model_files import VECTORS

from tracker.vectors.formats import package

add, refusal = model_imports.add, model_imports.refusal

WORDS = ["и", '"', "а,б", "глава 2", "nan", "1e5", "3.5", "ёж", "Москва", "стол"]
LINES = "\n".join(WORDS) + "\n"
FRAME = pd.DataFrame(VECTORS, index=WORDS)
NAMED = FRAME.add_prefix("dim_").rename_axis("слово")


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def npz(*unnamed, **arrays):
    np.savez_compressed(file := io.BytesIO(), *unnamed, **arrays)
    return file.getvalue()


BARE = FRAME.to_csv(sep="\t", header=False, index=False)
MATRIX = npy(VECTORS)
# The first file is the one that is named.
MODELS = {
    "no header": {"m": FRAME.to_csv(header=False)},
    "tabs": {"m": FRAME.to_csv(sep="\t")},
    "spaces": {"m": FRAME.to_csv(sep=" ")},
    "Excel": {"m": NAMED.to_csv(sep=";", decimal=",", lineterminator="\r\n").encode("utf-8-sig")},
    "R": {"m": NAMED.to_csv(sep=" ", index_label=False)},
    "row numbers and counts": {"m": FRAME.reset_index(names="word").assign(count=7).to_csv()},
    "words last": {"m": NAMED.assign(word=WORDS).to_csv(index=False)},
    "title and CR": {"m": "sep=,\r# Векторы\r" + NAMED.to_csv(lineterminator="\r")},
    "title as wide as the table": {"m": "Векторы,,,,,,\n2027,,,,,,\n" + FRAME.to_csv()},
    "dimensions numbered with decimals": {"m": FRAME.rename(columns=float).to_csv()},
    "rows numbered with decimals": {"m": NAMED.reset_index().rename(index=float).to_csv()},
    "with exponents": {"m": FRAME.rename(columns="{:E}".format).to_csv()},
    "a dimension with no number": {"m": FRAME.rename(columns={0: ""}).to_csv()},
    "decimals and a count": {"m": FRAME.rename(columns=float).assign(n=7).to_csv(sep="\t")},
    "words in a numbered column": {"m": FRAME.reset_index().set_axis(range(7), axis=1).to_csv()},
    "named dimensions and a count": {
        "m": FRAME.set_axis([*"abcdef"], axis=1).reset_index(names="word").assign(Freq=7).to_csv()
    },
    "columns reversed": {"m": NAMED.iloc[:, ::-1].to_csv()},
    "gzip": {"m": gzip.compress(FRAME.to_csv().encode())},
    "numbers under a header": {"m.csv": pd.DataFrame(VECTORS).to_csv(), "m.txt": LINES},
    "savetxt": {"m.txt": BARE.replace("\t", " "), "words.txt": LINES.replace("\n", "\r\n")},
    "Projector": {"t.tsv": BARE, "metadata.tsv": "word\tcount\n" + LINES.replace("\n", "\t7\n")},
    "counts": {"m.npy": MATRIX, "vocab.txt": LINES.replace("\n", " 7\n")},
    "namesake": {"m.npy": MATRIX, "m.vocab": LINES, "vocab.txt": LINES[::-1].strip()},
    "text beside": {"m.npy": MATRIX, "m.txt": files.glove(), "vocab.txt": LINES},
    "JSON list": {"m.npy": npy(np.asfortranarray(VECTORS, float)), "m.json": json.dumps(WORDS)},
    "JSON rows": {
        "m.npy": MATRIX,
        "vocab.json": json.dumps({w: WORDS.index(w) for w in sorted(WORDS)}),
    },
    "JSON words": {"m.npy": MATRIX, "itos.json": json.dumps(dict(enumerate(WORDS)))},
    "unnamed arrays": {"m": npz(WORDS, VECTORS, np.arange(10))},
    "objects": {"m": npz(w=np.array(WORDS, object), v=VECTORS)},
    "bytes": {"m": npz(w=[word.encode() for word in WORDS], v=VECTORS)},
    "npz and list": {"m.npz": npz(VECTORS), "vocab.txt": LINES},
}


def written(folder, contents):
    paths = [saved(folder / "files" / name, content) for name, content in contents.items()]
    return paths[0]


@pytest.mark.parametrize("form", MODELS)
def test_a_matrix_or_a_table_gives_its_words_and_vectors(add, tmp_path, form):
    model, _ = add(written(tmp_path, MODELS[form]))
    assert model.vocabulary.entries() == WORDS
    assert np.array_equal(model.vectors, VECTORS)


@pytest.mark.parametrize("model", [{"m.txt": files.glove()}, {"m.npy": MATRIX, "m.vocab": LINES}])
def test_a_table_of_scores_beside_a_model_is_not_taken_for_it(add, tmp_path, model):
    scores = {"scores.csv": "dataset,pearson,spearman\nsimlex,0.31,0.29\nhj,0.6,0.7\n"}
    assert np.array_equal(add(written(tmp_path, model | scores).parent)[0].vectors, VECTORS)


@pytest.mark.parametrize("form", ["tabs", "Excel", "R", "title and CR", "Projector"])
def test_rows_may_straddle_the_chunks_that_are_read(add, tmp_path, monkeypatch, form):
    monkeypatch.setattr(package, "BLOCK_BYTES", 101)
    model, _ = add(written(tmp_path, MODELS[form]))
    assert model.vocabulary.entries() == WORDS
    assert np.array_equal(model.vectors, VECTORS)


def test_a_fault_in_a_later_chunk_is_named_by_its_line(refusal, tmp_path, monkeypatch):
    monkeypatch.setattr(package, "BLOCK_BYTES", 101)
    assert "line 13 ('шар')" in refusal(written(tmp_path, {"m": FRAME.to_csv() + "\nшар,1,2\n"}))


def test_a_listed_word_that_is_cut_inside_a_letter_is_noted(add, tmp_path):
    _, imported = add(written(tmp_path, {"m.npy": MATRIX, "m.vocab": LINES.encode()[:-2]}))
    assert r"1, such as 'сто\xd0'" in imported.notes[-1]


def test_half_of_a_surrogate_pair_in_a_list_is_spelt_out(add, tmp_path):
    listed = json.dumps(["\ud83d", *WORDS[1:]])
    model, _ = add(written(tmp_path, {"m.npy": MATRIX, "m.json": listed}))
    assert model.vocabulary.entry(0) == r"\ud83d"


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("кот 0 1\nпёс 0.5 1\n", ["кот", "пёс"]),
        ("кот 0 1 2 3\nпёс 4 5 6 7\n", ["кот", "пёс"]),
        ("кот 0.0 1.0 2.0 3.0\nпёс 4.0 5.0 6.0 7.5\n", ["кот", "пёс"]),
        ("word, 0.0, 1.0\nкот, 0.5, 1.5\n", ["кот"]),
        ('word,0,1,freq\n"а\nб",0.5,1,0.25\nвсего,1,0.5,0.75\n', ["а\nб", "всего"]),
        ("2 2\n 0.5 1.5\n 7 0.5 -1.5\n", ["", "7"]),
        ("7 0.1 1.5 2\n3 0.5 1.5 2\n", ["7", "3"]),
        ("0 0.1 1.5 2\n1 0.5 1.5 2\n", ["0", "1"]),
        (",0,1\n7,0.1,1.5\n3,0.5,1.5\n", ["7", "3"]),
        ("2 2\nглава 2 0.5 1.5\nту 154 м 0.5 -1.5\n", ["глава 2", "ту 154 м"]),
    ],
)
def test_numbers_that_are_words_or_vectors_stay_so(add, content, words):
    assert add(content.encode())[0].vocabulary.entries() == words


MODEL_FAULTS = {
    "holds 10 vectors but no words. Put": {"m.tsv": BARE},
    "10 vectors but no words. Put a word for each beside it, one a line, in v.vocab": {
        "v.npy": MATRIX
    },
    "but no words, and m.vocab lists 9": {"m.npy": MATRIX, "m.vocab": LINES[2:]},
    "in a_words.txt or in b_words.txt": {
        "m.npy": MATRIX,
        "a_words.txt": LINES,
        "b_words.txt": LINES.upper(),
    },
    "--encoding": {"m.npy": MATRIX, "m.vocab": LINES.encode("koi8-r")},
    "no matrix of numbers": {"m.npy": npy(VECTORS[0])},
    "holds 2 models": {"m": npz(WORDS, VECTORS, VECTORS)},
    "line 12 ('шар') has 3 cells, not 7": {"m": FRAME.to_csv() + "шар,1,2\n"},
    "line 12 ('шар') has '' in place of a number": {"m": FRAME.to_csv() + "шар,1,2,,4,5,6\n"},
    "line 2 ('шар') has '' in": {"m": ",0,1\nшар,,\nкот,0.5,1\nпёс,1,0.5\n"},
    "the column '#REF!' holds fractions": {"m": FRAME.rename(columns={0: "#REF!"}).to_csv()},
    "the column 'Dim_5' holds": {"m": NAMED.rename(columns={"dim_5": "Dim_5"}).to_csv()},
    "last row, 'Итого', is the sum": {"m": FRAME.T.assign(Итого=FRAME.sum()).T.to_csv()},
    "a stray quotation mark joins": {"m": 'word,0,1\nи,0.5,1\n",1,0.5\nя,0.5,2\n5",2,0.5\n'},
    "If gensim saved it": {"m.syn0.npy": MATRIX, "m": files.gensim_3_save()},
    "line 1 ('шар') has 0 values": {"m": "шар\nкот 0.5 1.5\nпёс 0.5 1\n"},
    "line 3 ('шар') has 3 values, not 2": {"m": "2 2\nкот 0.5 1.5\nшар 0.5 12 0.5\n"},
}


@pytest.mark.parametrize("cause", MODEL_FAULTS)
def test_a_faulty_matrix_or_table_is_refused_with_the_cause(refusal, tmp_path, cause):
    assert cause in refusal(written(tmp_path, MODEL_FAULTS[cause]))
