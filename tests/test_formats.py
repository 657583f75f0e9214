"""Model files of every format and packing, whole and damaged."""

import bz2
import gzip
import io
import lzma
import pickle
from typing import NamedTuple

import model_files as files
import model_imports
import numpy as np
import pytest
from gensim.models import KeyedVectors
from model_files import COUNTS, DIM, VECTORS, WORDS

from tracker.compute import ComputeContext
from tracker.errors import TrackerError
from tracker.text.keys import Word
from tracker.vectors import limits
from tracker.vectors.formats import package
from tracker.vectors.formats.importing import FORMATS

add, refusal = model_imports.add, model_imports.refusal

PACKINGS = {
    "plain": bytes,
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zip": lambda data: files.zipped({"folder/model": data, "README": b"A model.\n"}),
    "tgz": lambda data: gzip.compress(files.tarred({"README": b"A model.\n", "model": data})),
}


class Sample(NamedTuple):
    data: bytes
    vectors: np.ndarray
    has_counts: bool = False


def sample(format):
    """A file that lists `WORDS`."""
    match format:
        case "fasttext":
            return Sample(files.fasttext_bin(), files.trained("FastText").wv.vectors, True)
        case "gensim":
            model = files.trained("Word2Vec")
            return Sample(pickle.dumps(model), model.wv.vectors, True)
        case "navec":
            members, vectors = files.navec_members()
            return Sample(files.tarred(members), vectors, True)
        case "numpy":
            np.savez(file := io.BytesIO(), words=WORDS, vectors=VECTORS)
            return Sample(file.getvalue(), VECTORS)
        case "table":
            return Sample(b",0,1,2,3,4,5\n" + files.glove().replace(b" ", b","), VECTORS)
    write = getattr(files, format.replace("-", "_"))
    return Sample(write(), VECTORS)


every_format = pytest.mark.parametrize("format", [format.name for format in FORMATS])


@every_format
def test_an_added_model_is_listed_and_exported_without_its_source(cli, format):
    data, vectors, _ = sample(format)
    (path := cli.folder / "model.bin").write_bytes(data)
    cli("models", "add", path, "--name", "mine")
    path.unlink()
    (row,) = cli.json("models", "list")
    assert (row["name"], row["words"], row["dim"]) == ("mine", len(WORDS), DIM)
    assert (row["tagged"], row["subwords"]) == (False, format == "fasttext")
    assert format in row["origin"]
    cli("models", "export", "mine", "out.bin")
    assert np.array_equal(KeyedVectors.load_word2vec_format("out.bin", binary=True)[WORDS], vectors)


def test_the_command_reports_what_it_left_out_and_registers_nothing_faulty(cli):
    (cli.folder / "cut.vec").write_bytes(files.word2vec_text()[:-45])
    assert "cut.vec: line 11" in cli.error("models", "add", "cut.vec", "--name", "cut")
    assert not list((cli.folder / "tracker-store").rglob("*.bin"))
    (cli.folder / "twice.vec").write_bytes(files.word2vec_text(["кот", *WORDS[1:]]))
    assert "listed twice" in cli("models", "add", "twice.vec", "--name", "twice").stderr
    assert [(row["name"], row["words"]) for row in cli.json("models", "list")] == [("twice", 9)]


@every_format
@pytest.mark.parametrize("packing", PACKINGS)
def test_every_format_is_told_by_content_in_every_packing(add, format, packing):
    data, vectors, has_counts = sample(format)
    shares = []
    model, imported = add(PACKINGS[packing](data), ComputeContext(report=shares.append))
    assert (imported.format, len(imported.notes)) == (format, format == "numpy")  # its words' file
    assert model.vocabulary.entries() == WORDS
    assert np.array_equal(model.vectors, vectors)
    assert np.array_equal(model.counts, COUNTS) if has_counts else model.counts is None
    assert 0 <= min(shares) <= max(shares) <= 1


@every_format
def test_a_damaged_file_is_read_or_refused_but_never_crashes(add, format):
    random = np.random.default_rng(0)
    refused = 0
    for pack in PACKINGS.values():
        data = pack(sample(format).data)
        for _ in range(10):
            damaged = bytearray(data)
            damaged[random.integers(len(data))] = random.integers(256)
            try:
                add(bytes(damaged))
            except TrackerError as error:
                assert len(str(error).splitlines()) == 1
                refused += 1
    assert refused > 10


@every_format
@pytest.mark.parametrize("packing", PACKINGS)
def test_a_truncated_file_is_refused(refusal, format, packing):
    data = PACKINGS[packing](sample(format).data)
    # A tar ends in padding.
    assert "cut short" in refusal(data[: len(data.rstrip(b"\0")) - 45])


def test_the_same_model_has_one_digest_whatever_its_file_or_the_threads(add):
    digests = {
        add(data, ComputeContext(threads))[1].summary.digest
        for data in (files.glove(), files.word2vec_binary(end=b""), files.nlpl_zip())
        for threads in (1, 2)
    }
    assert len(digests) == 1
    assert add(files.glove(WORDS[::-1]))[1].summary.digest not in digests


@pytest.mark.parametrize("write", [files.word2vec_text, files.word2vec_binary])
def test_records_may_straddle_the_chunks_that_are_read(add, monkeypatch, write):
    for size in (7, 26, 61):
        monkeypatch.setattr(package, "BLOCK_BYTES", size)
        model, _ = add(write())
        assert model.vocabulary.entries() == WORDS
        assert np.array_equal(model.vectors, VECTORS)


def test_decimals_give_the_float32_values_that_gensim_gives(add, tmp_path):
    random = np.random.default_rng(0)
    values = random.normal(size=3000) * 10.0 ** random.integers(-46, 37, 3000)
    singles = values.astype(np.float32)
    halfway = (singles.astype(float) + np.nextafter(singles, np.float32(np.inf))) / 2
    numbers = [f"{x:{style}}" for x in values for style in ("f", "e", ".3G", ".25f", "")]
    numbers += [*map(str, halfway), "-0", "+1.5", ".5", "5.", "1e-400", "007"]
    rows = np.reshape(numbers, (-1, 2))
    model, _ = add(files.word2vec_text([f"w{i}" for i in range(len(rows))], rows))
    peer = KeyedVectors.load_word2vec_format(tmp_path / "given")
    assert model.vectors.tobytes() == peer.vectors.tobytes()


@pytest.mark.parametrize("write", [files.word2vec_text, files.glove])
@pytest.mark.parametrize(
    "untidy",
    [
        lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"),
        lambda text: text.replace(b"\n", b" \n\n"),
        lambda text: text.replace(b" ", b"\t"),
        lambda text: text.replace(b" ", b"  ").replace(b"\n", b"\n "),
        lambda text: text.replace(b".", b","),
        lambda text: text.rstrip(),
    ],
)
def test_untidy_text_gives_the_same_model(add, write, untidy):
    assert add(untidy(write()))[1].summary == add(write())[1].summary


@pytest.mark.parametrize("format", ["glove", "word2vec_text", "word2vec_binary", "navec"])
def test_unicode_spaces_stay_inside_their_words(add, format):
    words = ["10\xa0000", "\xa0", "а\u2028б", "в\x85г", *WORDS[4:]]
    if format == "navec":
        data = files.tarred(files.navec_members(words)[0])
    else:
        data = getattr(files, format)(words)
    assert add(data)[0].vocabulary.entries() == words


def test_a_phrase_in_a_text_model_is_one_entry(add):
    model, _ = add(files.word2vec_text(["нью йорк", *WORDS[1:]]))
    assert np.array_equal(model.embed([Word("нью йорк")]).vectors, VECTORS[:1])


@pytest.mark.parametrize("write", [files.word2vec_text, files.word2vec_binary])
def test_a_word_cut_inside_a_letter_does_not_become_another_word(add, write):
    model, imported = add(write(["кота".encode()[:-1], *WORDS[1:]]))
    assert model.vocabulary.entry(0) == r"кот\xd0"
    assert np.array_equal(model.embed([Word("кот")]).vectors, VECTORS[1:2])
    assert r"1, such as 'кот\xd0'" in imported.notes[0]


@pytest.mark.parametrize("write", [files.word2vec_text, files.word2vec_binary])
@pytest.mark.parametrize("encoding", ["cp1251", "koi8-r"])
def test_words_in_a_code_page_need_its_name(add, refusal, write, encoding):
    data = write([word.encode(encoding) for word in WORDS])
    assert "--encoding" in refusal(data)
    assert add(data, encoding=encoding)[0].vocabulary.entries() == WORDS


def test_the_command_takes_a_named_encoding(cli):
    (cli.folder / "m.vec").write_bytes(files.word2vec_text().decode().encode("koi8-r"))
    cli("models", "add", "m.vec", "--name", "m", "--encoding", "koi8-r")
    cli("models", "export", "m", "out.bin")
    assert (cli.folder / "out.bin").read_bytes() == files.word2vec_binary()


def test_a_damaged_word_is_spelt_out_once_the_encoding_is_named(add):
    model, imported = add(files.glove([b"a\xffb", *WORDS[1:]]), encoding="utf-8")
    assert model.vocabulary.entries() == [r"a\xffb", *WORDS[1:]]
    assert "1, such as" in imported.notes[0]


def test_of_a_word_listed_twice_the_first_stays_with_its_count_and_output(add):
    words = ["кот", *WORDS[1:]]
    kept = [0, *range(2, len(WORDS))]
    data = files.fasttext_bin().replace("и\0".encode(), "кот\0".encode())
    model, imported = add(data)
    assert model.vocabulary.entries() == [words[row] for row in kept]
    assert np.array_equal(model.counts, COUNTS[kept])
    assert np.array_equal(model.output, files.trained("FastText").syn1neg[kept])
    assert "left out 1, such as 'кот'" in imported.notes[0]
    assert np.array_equal(add(files.glove(words))[0].vectors, VECTORS[kept])


def with_value(value):
    vectors = VECTORS.copy()
    vectors[2, 1] = value
    return vectors


def with_line(line, number=4):
    lines = files.word2vec_text().split(b"\n")
    lines[number - 1] = line.encode()
    return b"\n".join(lines)


def with_header(header):
    return header + b"\n" + files.word2vec_binary().partition(b"\n")[2]


FAULTS = {
    "line 4 ('кошка') holds NaN": files.word2vec_text(vectors=with_value(np.nan)),
    "line 3 ('кошка') holds NaN or an infinite": files.glove(vectors=with_value(-np.inf)),
    "entry 3 ('кошка') holds NaN": files.word2vec_binary(vectors=with_value(np.nan)),
    "line 4 ('шар') holds NaN or an infinite": with_line("шар 1 2 3 4 5 1e39"),
    "line 4 ('шар') has 5 values, not 6": with_line("шар 1 2 3 4 5"),
    "line 2 ('шар') has 7 values, not 6": with_line("шар 1 2 3 4 5 6 7", 2),
    "line 2 ('шар') has 0 values, not 6": with_line("шар", 2),
    "line 1 ('шар') has 2 values, not 6": "шар 1 2\n".encode() + files.glove(),
    "line 4 ('шар') has '3-4' in place of a number": with_line("шар 1 2 3-4 5 6 7"),
    "line 4 ('шар') has '1e' in place of a number": with_line("шар 1 2 3 4 5 1e"),
    "has 'пёс' in place": files.glove() + "шар 1 2 3 4 5 6 пёс 1 2 3 4 5 6".encode(),
    "line 20,001 ('шар') has 1 values": b"1 9000" + b"\n" * 20_000 + "шар 1\n".encode(),
    "line 2 ('и') has 6 values, not 5": with_line("10 5", 1),
    "ends after 10 of the 11 words": with_line("11 6", 1),
    "more lines follow word 9": with_line("9 6", 1),
    "ends after 10 of the 12 words": with_header(b"12 6"),
    "what follows entry 9 does not belong there": with_header(b"9 6"),
    "header (10 words, 5 dimensions) does not match": with_header(b"10 5"),
    "50,000,001 words, and the limit is 50,000,000": with_header(b"50000001 6"),
    "10,001 dimensions, and the limit is 10,000": with_line("10 10001", 1),
    "bytes of vectors, and the limit": with_header(b"40000000 9000"),
    "line 11 is over the limit": files.glove() + b"x" * (2 << 20),
    "words are not UTF-8": files.glove([word.encode("cp1251") for word in WORDS]),
    "is UTF-16": files.glove().decode().encode("utf-16"),
    "is empty": b"",
    "holds no word vectors": b"0 300\n",
    "no word with a vector other than zero": files.glove(vectors=0 * VECTORS),
    "is a web page": b"\n<!DOCTYPE html><title>Not found</title>",
    "no model in a known format": "кот 17\nпёс 5\n".encode(),
    "a pickle of 'dict', not of word vectors": pickle.dumps({"кот": VECTORS[0]}),
    "holds 2 models, such as 'a.txt', 'b.txt'": files.zipped(
        {"a.txt": files.glove(), "b.txt": files.glove()}
    ),
    "layers deep": gzip.compress(PACKINGS["tgz"](PACKINGS["tgz"](files.glove()))),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_fault_is_refused_with_its_place_and_cause(refusal, cause):
    assert cause in refusal(FAULTS[cause])


def test_a_missing_file_is_named(refusal, tmp_path):
    assert "No such file" in refusal(tmp_path / "absent.bin")


@pytest.mark.parametrize("packing", ["gz", "zip", "tgz"])
def test_an_archive_that_swells_is_refused(refusal, monkeypatch, packing):
    monkeypatch.setattr(limits, "EXPANSION_FREE_BYTES", 1000)
    assert "unpacks to over" in refusal(PACKINGS[packing](files.glove() + b" " * 2_000_000))


def test_an_nlpl_archive_gives_its_binary_model_and_its_description(add):
    _, imported = add(files.nlpl_zip())
    assert imported.format == "word2vec-binary"
    assert imported.params == {"id": 180, "window": 20, "vocabulary size": 10}


@pytest.mark.parametrize("pack", [files.zipped, files.tarred])
def test_no_member_is_written_where_its_name_points(add, tmp_path, pack):
    members = {"../escaped": files.fasttext_bin(), str(tmp_path / "absolute"): b"text"}
    model, _ = add(gzip.compress(pack(members)))
    assert model.vocabulary.entries() == WORDS
    assert {path.name for path in tmp_path.iterdir()} == {"given", "scratch", "store"}
