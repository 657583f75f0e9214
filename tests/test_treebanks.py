"""Label sets of tokens and with fixed splits: reading, storing and exporting them."""

import gzip
from pathlib import Path

import pytest

from tracker.errors import TrackerError
from tracker.tasks.probing.files import read_labels

TREEBANK = """# text = Ви́жу стол, del кота.
1 Ви́жу видеть VERB _ Number=Sing 0 root _ _
2 стол стол NOUN _ Case=Acc,Nom|Number=Sing 1 obj _ SpaceAfter=No
3 , , PUNCT _ _ 2 punct _ _
3.1 вижу видеть VERB _ Case=Dat _ _ _ _
4-5 del _ _ _ _ _ _ _ _
4 de de ADP _ _ 6 case _ _
5 el el DET _ Case=Gen 6 det _ _
6 кота кот NOUN _ Case=Acc 1 obj _ SpaceAfter=No
7 . . PUNCT _ _ 1 punct _ _

1 Кота кот NOUN _ Case=Gen 2 nsubj _ _
2 нет _ VERB _ _ 0 root _ _
""".replace(" ", "\t")
FIRST = "Ви́жу стол, de el кота."


def written(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def tokens(path, feature=None):
    words = read_labels(path, feature=feature).content.words
    return [(e.sentence[slice(*e.span)], e.label, e.lemma, e.sentence) for e in words]


def test_a_row_is_a_token_with_the_feature(tmp_path):
    (packed := tmp_path / "ru-dev.conllu.gz").write_bytes(gzip.compress(TREEBANK.encode()))
    assert tokens(packed, "case") == [
        ("el", "Gen", "el", FIRST),
        ("кота", "Acc", "кот", FIRST),
        ("Кота", "Gen", "кот", "Кота нет"),
        ("стол", None, "стол", FIRST),
    ]


def test_decomposed_letters_are_composed(tmp_path):
    path = written(
        tmp_path / "t.csv", "word,label,sentence,position\nе\u0308ж,a,е\u0308ж тут,1\nя,b,я,1"
    )
    assert tokens(path)[0] == ("ёж", "a", None, "ёж тут")


def test_a_part_of_speech_that_is_the_label_does_not_choose_the_vector(tmp_path):
    path = written(tmp_path / "ru.conllu", TREEBANK.replace("\n", "\r\n"))
    words = read_labels(path, feature="UPOS").content.words
    assert (len(words), {entry.word.pos for entry in words}) == (9, {None})
    assert ("Ви́жу", "VERB", "видеть", FIRST) in tokens(path, "UPOS")


@pytest.mark.parametrize(
    ("text", "feature", "message"),
    [
        (TREEBANK, None, "is a treebank: give --feature one of Case, Number, UPOS"),
        (TREEBANK, "Mood", "no token with Mood: give --feature one of Case, Number, UPOS"),
        ("# global.columns = ID FORM A B C D E F G H\n" + TREEBANK, "Case", "no FEATS column"),
        (TREEBANK[:-12], "Case", "line 13: a CoNLL-U line is text with 10 columns"),
        (TREEBANK.replace("2\tнет", "x\tнет"), "Case", "line 12: this sentence is not CoNLL-U"),
    ],
)
def test_a_treebank_is_refused_with_the_cause(tmp_path, text, feature, message):
    with pytest.raises(TrackerError, match=message):
        read_labels(written(tmp_path / "ru.conllu", text), feature=feature)


@pytest.mark.parametrize("first", [0, 1])
def test_a_table_places_tokens_by_their_position(tmp_path, first):
    rows = f"мать;Nom;«Мать любит мать».;{first}\nмать;Acc;«Мать любит мать».;{first + 2}"
    path = written(tmp_path / "t.csv", f"word;label;sentence;position\n{rows}")
    found = [(entry.label, entry.span) for entry in read_labels(path).content.words]
    assert found == [("Nom", (1, 5)), ("Acc", (12, 16))]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("word,label,sentence,position\nя,a,я тут,1\nты,b,я тут,2", "line 3: 'ты' is not at"),
        ("word,label,split\nя,a,train\nты,b,exam", "line 3: split is 'exam'"),
        ("word,label,split\nя,a,train\nты,b,dev", "has no test split"),
    ],
)
def test_a_table_is_refused_with_the_cause(tmp_path, table, message):
    with pytest.raises(TrackerError, match=message):
        read_labels(written(tmp_path / "t.csv", table))


@pytest.mark.parametrize("header", ["word,lemma,label", "словоформа,лемма,метка"])
def test_a_lemma_column_beside_the_words_is_kept(tmp_path, header):
    path = written(tmp_path / "t.csv", f"{header}\nстали,Стать,a\nкотов,,b")
    assert read_labels(path).content.lemmas == ["кот", "стать"]


def test_a_folder_is_read_as_its_split_column_would_be(tmp_path):
    for name, rows in {"train": "кот\tA\nдом\tb", "valid": "кит\tb", "test": "кот\ta"}.items():
        written(tmp_path / "set" / f"{name}.txt", f"word\tlabel\n{rows}")
    table = "word,label,split\nкот,a,train\nдом,b,Train\nкит,b,dev\nкот,a,test"
    found = read_labels(tmp_path / "set").content
    assert found == read_labels(written(tmp_path / "t.csv", table)).content
    assert [entry.split for entry in found.words] == ["train", "dev", "test", "train"]


@pytest.mark.both_databases
def test_a_treebanks_folder_comes_back_from_its_export(cli):
    for split in ("train", "test"):
        written(Path(f"UD/ru-ud-{split}.conllu"), TREEBANK)
        written(Path(f"UD/ru-ud-{split}.txt"), "Raw text.")
    (row,) = cli.json("data", "import", "labels", "UD", "--name", "case", "--feature", "Case")
    assert (row["format"], row["words"]) == ("CoNLL-U", 8)
    cli("data", "export", "case", "case.csv")
    assert cli.json("data", "import", "labels", "case.csv", "--name", "case")[0]["revision"] == 1


def test_only_labels_take_a_feature(cli):
    command = "data", "import", "similarity", "pairs.csv", "--name", "x", "--feature", "Case"
    assert "--feature does not apply to similarity" in cli.error(*command)
