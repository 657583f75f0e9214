"""`models encode`, against plain transformers on tiny models and on one real one."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import tiny
from waiting import until

if not (os.getenv("CI") or (find_spec("torch") and find_spec("transformers"))):
    pytest.skip("the encoders extra is not installed", allow_module_level=True)

import torch
from tiny_encoders import TEXT, Plain, build

from tracker import Tracker
from tracker.vectors.encoders.encoder import Encoder
from tracker.vectors.encoders.loading import Checkpoint, locate
from tracker.vectors.encoders.words import Sentence, alone, capitalised

KINDS = ["bert", "xlmr", "gpt2"]
MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# Each word as it is written alone, commonest first.
WRITTEN = ["кошка", "и", "Рим", "собака", "ёж", "Париж", "США", "столом", "Италия", "Франция"]
WORDS = [word.lower() for word in WRITTEN]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return {kind: build(kind, tmp_path_factory.mktemp(kind)) for kind in KINDS}


@pytest.fixture
def bert(folders, tmp_path):
    """A copy to damage."""
    return shutil.copytree(folders["bert"], tmp_path / "bert")


@pytest.fixture
def command(cli, folders):
    """The arguments that encode `WORDS`."""
    add_words(cli, "words", WORDS)

    def arguments(*options, name="e", source=folders["bert"], words="words"):
        return "models", "encode", name, "--from", source, "--words-of", words, *options

    return arguments


def add_words(cli, name, words):
    tiny.add_model(cli, name, {word: [1, 1] for word in words})


def vectors(name):
    stored = Tracker().load_vectors(name)
    return dict(zip(stored.index_to_key, stored.vectors, strict=True))


def assert_layers(expected, layers=range(4)):
    """`expected` has (all layers, dim) for each word, in order."""
    for layer in layers:
        found = vectors(f"e-L{layer}")
        assert list(found) == list(expected)
        for word, vector in found.items():
            np.testing.assert_allclose(vector, expected[word][layer], atol=1e-4, err_msg=word)


def encoded(cli):
    return [row["name"] for row in cli.json("models", "list") if row["group"]]


def load(folder, threads=1):
    return Encoder(Checkpoint(*locate(str(folder))), threads)


def by_row(batches):
    return {row: each[:, i] for rows, each in batches for i, row in enumerate(rows.tolist())}


@pytest.mark.parametrize("kind", KINDS)
def test_words_alone_equal_plain_transformers(cli, command, folders, kind):
    cli(*command(source=folders[kind]))
    plain = Plain(folders[kind])
    assert_layers({word.lower(): plain.alone(word).mean(axis=1) for word in WRITTEN})


@pytest.mark.parametrize("kind", KINDS)
def test_words_in_context_equal_plain_transformers(cli, command, folders, kind):
    Path("corpus.txt").write_text(" ".join(TEXT))
    cli(*command("--corpus", "corpus.txt", "--contexts", 2, source=folders[kind]))
    places = {
        "кошка": [(0, "Кошка"), (1, "кошка")],  # and not its third sentence
        "и": [(2, "и"), (3, "и")],
        "рим": [(2, "Рим")],  # once for a sentence
        "собака": [(0, "собака"), (3, "Собака")],
        "ёж": [(2, "Ёж")],
        "париж": [(1, "Париж")],
        "сша": [(4, "США")],
        "столом": [(0, "столом")],
        "италия": [(4, "Италия")],
        "франция": [(4, "Франция")],
    }
    plain = Plain(folders[kind])
    assert_layers(
        {
            word: np.mean([plain.within(TEXT[i], written) for i, written in each], axis=0)
            for word, each in places.items()
        }
    )


def test_a_real_model_equals_plain_transformers(cli, command):
    cli(*command(source=MINILM))
    plain = Plain(MINILM)
    assert_layers({w.lower(): plain.alone(w).mean(axis=1) for w in WRITTEN}, [0, 4, 8, 12])
    (model,) = cli.json("models", "list", "e-L8")
    assert (model["params.encoder"], len(model["params.revision"])) == (MINILM, 40)


@pytest.mark.parametrize(("pooling", "token"), [("first", 0), ("last", -1)])
def test_one_token_can_stand_for_the_word(cli, command, folders, pooling, token):
    cli(*command("--pooling", pooling, "--layers", "2,1", source=folders["gpt2"]))
    plain = Plain(folders["gpt2"])
    assert_layers({word.lower(): plain.alone(word)[:, token] for word in WRITTEN}, [1, 2])
    assert encoded(cli) == ["e-L1", "e-L2"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("tokens", "at_once", "threads"), [(1, 1, 1), (30, 17, 3), (999, 999, 2)])
def test_batching_changes_nothing(folders, monkeypatch, kind, tokens, at_once, threads):
    monkeypatch.setattr("tracker.vectors.encoders.encoder.BATCH_TOKENS", tokens)
    monkeypatch.setattr("tracker.vectors.encoders.encoder.SENTENCES_AT_ONCE", at_once)
    random, plain = np.random.default_rng(tokens), Plain(folders[kind])
    sentences, expected = [], []
    for row in range(40):
        words = random.permutation(WRITTEN)[: random.integers(1, 5)].tolist()
        text, word = " ".join(words), words[place := random.integers(len(words))]
        start = sum(len(before) + 1 for before in words[:place])
        sentences.append(Sentence(text, [(start, start + len(word), row)]))
        expected.append(plain.within(text, word))
    found = by_row(load(folders[kind], threads).encode(sentences, range(4)))
    np.testing.assert_allclose([found[row] for row in range(40)], expected, atol=1e-4)


def test_the_pass_stops_at_the_deepest_layer(folders):
    encoder, ran = load(folders["gpt2"]), []
    for number, block in enumerate(encoder.model.h, 1):
        block.register_forward_hook(lambda *_, number=number: ran.append(number))
    list(encoder.encode(alone(["кошка"]), [0, 1, 2]))
    assert ran == [1, 2]


def long_sentence(choices):
    words = np.random.default_rng(0).choice(list(choices), 300).tolist()
    starts = np.cumsum([0, *(len(word) + 1 for word in words)]).tolist()
    spans = [(starts[i], starts[i + 1] - 1, i) for i in range(300)]
    return Sentence(" ".join(words), spans), words


@pytest.mark.parametrize("kind", KINDS)
def test_every_word_of_a_long_sentence_gets_a_vector(folders, kind):
    encoder, (sentence, words) = load(folders[kind]), long_sentence(WRITTEN)
    assert sorted(by_row(encoder.encode([sentence], [3]))) == list(range(len(words)))


@pytest.mark.parametrize(("row", "first"), [(5, 0), (100, 62), (120, 93), (299, 238)])
def test_a_word_is_read_in_the_window_that_has_it_nearest_the_middle(folders, row, first):
    sentence, words = long_sentence("иаокм")  # a token each, and 62 in a window
    found = by_row(load(folders["bert"]).encode([sentence], [3]))
    window = Plain(folders["bert"]).alone(" ".join(words[first : first + 62]))
    np.testing.assert_allclose(found[row][0], window[3, row - first], atol=1e-4)


@pytest.mark.parametrize(
    "written", ["Москва", "Ивана", "СССР", "Нью-Йорк", "Южная Корея", "стол", "вуз", "глокая"]
)
def test_names_get_their_capitals(written):
    assert capitalised(written.lower()) == written


def test_a_word_with_an_unknown_token_is_left_out(cli, command):
    add_words(cli, "some", ["кошка", "zebra", "собака"])
    said = cli(*command(words="some")).stderr
    assert "encoder does not know: left out 1, such as 'zebra'" in said
    assert list(vectors("e-L1")) == ["кошка", "собака"]


def test_words_that_the_corpus_lacks_are_counted_and_left_out(cli, command):
    add_words(cli, "some", ["еж", "стол", "нью::йорк", "дом"])
    Path("corpus.txt").write_text("\n".join(TEXT), "cp1251")
    said = cli(*command("--corpus", "corpus.txt", words="some")).stderr
    assert "corpus lacks: left out 2, such as 'стол', 'дом'" in said
    assert list(vectors("e-L1")) == ["еж", "нью йорк"]


def test_a_decomposed_letter_does_not_end_a_word(cli, command, folders):
    add_words(cli, "some", ["мои", "мой"])
    Path("corpus.txt").write_text("Это мои\u0306 дом.", "utf-8")
    cli(*command("--corpus", "corpus.txt", words="some", source=folders["gpt2"]))
    assert list(vectors("e-L1")) == ["мой"]


def test_top_cuts_a_models_words_and_never_a_datasets(cli, command):
    tiny.add_suite(cli, pairs=[("париж", "франция"), ("рим", "италия")])
    cli(*command("--top", 3, "--words-of", "capitals"))
    assert list(vectors("e-L0")) == ["кошка", "и", "рим", "париж", "франция", "италия"]


@pytest.mark.parametrize(
    ("kind", "text"), [("labels", "word,label\nрим,a\nкошка,b\n"), ("similarity", "рим,кошка,1\n")]
)
def test_any_dataset_gives_its_words(cli, command, kind, text):
    Path("data.csv").write_text(text)
    cli("data", "import", kind, "data.csv", "--name", "data")
    cli(*command(words="data"))
    assert set(vectors("e-L0")) == {"рим", "кошка"}


def test_the_default_words_are_the_commonest_of_the_built_in_model(cli, folders):
    cli("models", "encode", "e", "--from", folders["gpt2"], "--layers", 0)
    words = list(vectors("e-L0"))
    assert (len(words), words[:3]) == (50_000, ["в", "и", "на"])


@pytest.mark.both_databases
def test_layers_are_a_group_that_tasks_and_derive_take(cli, command):
    assert [row["name"] for row in cli.json(*command())] == [f"e-L{n}" for n in range(4)]
    models = cli.json("models", "list", "e")
    assert [(m["group"], m["step"], m["params.layer"]) for m in models] == [
        ("e", n, n) for n in range(4)
    ]
    tiny.add_suite(cli, pairs=[("париж", "франция"), ("рим", "италия")])
    cli("run", "analogies", "--model", "e", "--suite", "capitals")
    scored = cli.sql("SELECT DISTINCT step FROM scores WHERE model_group = 'e' ORDER BY step")
    assert [row["step"] for row in scored] == [0, 1, 2, 3]
    cli("models", "derive", "cut", "--from", "e", "--top", 5)
    assert [row["step"] for row in cli.json("models", "list", "cut")] == [0, 1, 2, 3]


def test_a_models_params_are_enough_to_encode_again(cli, command):
    cli(*command("--random-weights", "--seed", 5, "--pooling", "last"))
    params = {
        k.removeprefix("params."): v for k, v in cli.json("models", "list", "e-L2")[0].items()
    }
    encoder = Encoder(Checkpoint(**{key: params[key] for key in Checkpoint.__dataclass_fields__}))
    found = by_row(encoder.encode(alone(["ёж"]), [params["layer"]], params["pooling"]))
    np.testing.assert_allclose(found[0][0], vectors("e-L2")["ёж"], atol=1e-4)


def test_random_weights_are_untrained_and_follow_the_seed(cli, command):
    cli(*command())
    for name, seed in [("a", 1), ("b", 1), ("c", 2)]:
        cli(*command("--random-weights", "--seed", seed, name=name))
    e, a, b, c = (vectors(f"{name}-L2")["кошка"] for name in "eabc")
    assert np.array_equal(a, b) and not np.allclose(a, c) and not np.allclose(a, e)


def test_the_same_weights_are_reused_wherever_they_lie(cli, command, bert):
    assert cli.json(*command()) == cli.json(*command("--device", "cpu", source=bert))
    assert len(cli.json("runs", "list")) == 1


def test_other_weights_need_another_name(cli, command, bert):
    cli(*command(source=bert))
    model = Plain(bert).model
    model.embeddings.word_embeddings.weight.data += 1
    model.save_pretrained(bert)
    assert "already named" in cli.error(*command(source=bert))


def test_layers_can_join_a_group_later(cli, command):
    cli(*command("--layers", 3))
    cli(*command("--layers", "0,1"))
    assert [model["step"] for model in cli.json("models", "list", "e")] == [0, 1, 3]


def test_a_group_is_one_recipe(cli, command):
    cli(*command("--layers", 3))
    assert "made otherwise" in cli.error(*command("--layers", 1, "--pooling", "last"))


def test_a_models_name_is_refused_before_any_work(cli, command):
    assert "already named 'words'" in cli.error(*command(name="words"))
    assert cli.json("runs", "list") == []


def test_a_removed_layer_is_encoded_again_alone(cli, command):
    cli(*command())
    cli("models", "remove", "e-L1", "--yes")
    assert [row["name"] for row in cli.json(*command())] == ["e-L1"]
    assert len(encoded(cli)) == 4


def test_the_command_can_be_repeated_once_a_layer_is_restored(cli, command):
    cli(*command())
    cli("models", "remove", "e-L0", "--yes")
    cli(*command("--layers", 0))
    assert "Already encoded: e-L0, e-L1, e-L2, e-L3." in cli(*command()).stderr
    assert len(cli.json("runs", "list")) == 2


def test_all_layers_may_follow_some(cli, command):
    cli(*command("--layers", "1,3"))
    assert [row["name"] for row in cli.json(*command("--layers", "all"))] == ["e-L0", "e-L2"]


def test_a_stored_layer_of_another_recipe_is_not_reused(cli, command):
    cli(*command("--layers", 3))
    assert "already named 'e-L3'" in cli.error(*command("--pooling", "last"))


def test_a_study_can_sweep_the_pooling(cli, command, bert):
    (study := bert.parent / "study.toml").write_text(
        '[encode.e]\nfrom = "bert"\nlayers = [2]\nwords_of = ["words"]\npooling = ["first", "last"]'
    )
    cli("run", "study", study)
    assert encoded(cli) == ["e-pooling-first-L2", "e-pooling-last-L2"]


def test_a_studys_mistyped_folder_is_looked_for_beside_it(cli, bert, monkeypatch):
    monkeypatch.setattr("huggingface_hub.resolve_revision", None)
    (study := bert.parent / "study.toml").write_text('[encode.e]\nfrom = "bert/run1"')
    assert f"There is no folder {bert / 'run1'}." in cli.error("run", "study", study)


def test_weights_changed_while_queued_are_refused(cli, command, bert):
    cli(*command("--enqueue-only", source=bert))
    build("xlmr", bert)
    cli.attempt("worker", "--drain")
    assert "have changed" in cli.sql("SELECT error FROM runs")[0]["error"]


def test_a_study_encodes_and_evaluates_each_layer(cli, command, bert):
    tiny.add_suite(cli, pairs=[("париж", "франция"), ("рим", "италия")])
    (study := bert.parent / "study.toml").write_text(
        '[encode.e]\nfrom = "bert"\nlayers = [1, 3]\nwords_of = ["words"]\n'
        '[[analogies]]\nmodels = ["e"]\nsuites = ["capitals"]\nmethods = ["3cosadd"]\n'
    )
    assert {row["model"] for row in cli.json("run", "study", study)} == {"e-L1", "e-L3"}
    cli("run", "study", study, "--seed", 1)
    assert len(cli.json("runs", "list", "--kind", "encode")) == 1


def test_ctrl_c_leaves_no_half_model(cli, folders):
    process = cli.spawn("models", "encode", "e", "--from", folders["gpt2"])
    until(lambda: list(cli.folder.rglob("sums-0")), 240)
    os.killpg(process.pid, signal.SIGINT)
    assert process.wait(30) == 130
    assert encoded(cli) == [] and not list(cli.folder.rglob("sums-*"))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--layers", "0,4"], "layers 0 to 3, and no layer 4"),
        (["--layers", "-1"], "--layers takes"),
        (["--layers", "deep"], "--layers takes"),
        (["--top", 0], "--top is at least 1"),
        (["--contexts", 3], "--contexts needs --corpus"),
        (["--corpus", "missing.txt"], "does not exist"),
        (["--words-of", "word"], "no model or dataset 'word'"),
        (["--device", "gpu"], "cannot use --device gpu"),
        (["--from", "."], "has no config.json"),
        (["--from", "../no/such/folder"], "There is no folder"),
    ],
)
def test_a_bad_option_gets_one_line(cli, command, options, cause):
    assert cause in cli.error(*command(*options))
    assert encoded(cli) == []


def test_too_little_disk_is_found_before_the_weights_are_read(cli, command, bert):
    edit_config(bert, hidden_size=10_000, num_hidden_layers=1000)  # 10 TB for the words below
    everything = command("--layers", "all", "--top", 250_000, source=bert, words="navec-news")
    assert "is free" in cli.error(*everything)


def test_without_the_extra_the_command_says_how_to_install_it(cli, command, monkeypatch):
    monkeypatch.setattr("tracker.vectors.encoders.loading.find_spec", lambda name: None)
    assert 'pip install ".[encoders]"' in cli.error(*command())


def edit_config(folder, **changes):
    config = folder / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | changes))


def test_missing_weights_are_not_made_up(cli, command, bert):
    edit_config(bert, num_hidden_layers=4)
    assert "lacks some of its weights" in cli.error(*command(source=bert))


def test_a_models_own_code_is_never_run(cli, command, bert):
    (bert / "own.py").write_text(f"open({str(bert / 'ran')!r}, 'w')")
    edit_config(bert, model_type="own", auto_map={"AutoConfig": "own.C", "AutoModel": "own.M"})
    assert "code of its own" in cli.error(*command(source=bert))
    assert not (bert / "ran").exists()


@pytest.mark.parametrize("options", [[], ["--random-weights"]])
def test_a_config_cannot_ask_for_a_kernel_from_the_hub(cli, command, bert, monkeypatch, options):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    edit_config(bert, attn_implementation="someone/kernel")
    cli(*command(*options, source=bert))
    assert len(encoded(cli)) == 4


def test_quantised_weights_are_refused(cli, command, bert):
    edit_config(bert, quantization_config={"quant_method": "fp8"})
    assert "is quantised" in cli.error(*command(source=bert))


def test_a_pickle_of_more_than_tensors_is_refused(cli, command, bert):
    class Touch:
        def __reduce__(self):
            return Path.touch, (bert / "ran",)

    (bert / "model.safetensors").unlink()
    torch.save({"weight": Touch()}, bert / "pytorch_model.bin")
    assert "more than tensors" in cli.error(*command(source=bert))
    assert not (bert / "ran").exists()


def test_a_pickle_of_tensors_is_read(cli, command, bert):
    plain = Plain(bert)
    torch.save(plain.model.state_dict(), bert / "pytorch_model.bin")
    (bert / "model.safetensors").unlink()
    cli(*command(source=bert))
    assert_layers({word.lower(): plain.alone(word).mean(axis=1) for word in WRITTEN})


class Hub(BaseHTTPRequestHandler):
    """Refuses as the hub does: the files of `someone/gated`, and `someone/403` with that status."""

    def do_GET(self):
        self.server.asked.append(self.path)
        gated, is_api = "someone/gated" in self.path, self.path.startswith("/api/")
        body = json.dumps({"id": "someone/gated", "sha": "0" * 40}).encode() if is_api else b""
        if (status := self.path.partition("someone/")[2][:3]).isdigit():
            self.send_response(int(status))
        else:
            self.send_response(200 if gated and is_api else 401)
            self.send_header("X-Error-Code", "GatedRepo" if gated else "RepoNotFound")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.asked = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def environment(cli, port):
    """The hub's address is read at import, so each of these tests takes a process of its own."""
    hub = {"HF_ENDPOINT": f"http://127.0.0.1:{port}", "HF_HOME": str(cli.folder.parent / "hub")}
    return os.environ | hub | {"no_proxy": "127.0.0.1"}


def refusal(cli, port, arguments):
    result = cli.finish(*arguments, env=environment(cli, port))
    (line,) = result.stderr.splitlines()
    assert result.status == 1
    return line


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("typo", "no such model"),
        ("gated", "it is gated"),
        ("403", "the hub refuses access: check the name and HF_TOKEN."),
        ("429", "the hub answers 429 Too Many Requests."),
        ("503", "the hub cannot be reached"),
    ],
)
def test_the_hubs_refusal_gets_one_line(cli, command, hub, name, cause):
    assert cause in refusal(cli, hub.server_port, command(source=f"someone/{name}"))


MISTYPED = """
from pathlib import Path
from tracker import Tracker, TrackerError
lab = Tracker()
for path in (
    "./my-modl", "../run1", "/no/such", "~/no-such", "~no-one/x", "models/bert/x", "run1/",
    "checkpoints/run1", "my model", "модель", "runs\\\\bert", "model.bin", Path("run1"),
):
    try:
        lab.encode_model("e", path)
    except TrackerError as error:
        print(error)
"""


def test_a_mistyped_folder_is_refused_without_a_request(cli, hub):
    (cli.folder / "checkpoints").mkdir()
    options = {"env": environment(cli, hub.server_port), "cwd": cli.folder, "text": True}
    lines = subprocess.check_output([sys.executable, "-c", MISTYPED], **options).splitlines()
    assert len(lines) == 13 and all(line.startswith("There is no folder /") for line in lines)
    assert hub.asked == []


def test_no_network_gets_one_line(cli, command):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        line = refusal(cli, deaf.getsockname()[1], command(source="someone/model"))
    assert "cannot be reached" in line
