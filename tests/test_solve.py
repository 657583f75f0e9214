"""`tracker solve` and `tracker neighbours`."""

import pytest
import tiny

QUESTION = ("solve", "tiny", "Рим", "Италия", "берлин")
IN_CATEGORY = ("--category", "capital", "--suite", "capitals")


@pytest.fixture(autouse=True)
def tiny_model_and_suite(cli):
    tiny.set_up(cli)


def test_solve_agrees_with_the_run(cli):
    cli(*tiny.RUN, "--all")
    cli(*tiny.RUN, "--method", "hybrid")
    stored = cli.sql(
        "select * from analogy_predictions where b = 'берлин' and coalesce(a, 'рим') = 'рим'"
    )
    options = "--top", 1, "--expect", "германия"
    solved = cli.json(*QUESTION, *options)
    solved += cli.json("solve", "tiny", "берлин", *IN_CATEGORY, *options)
    best = [row for row in solved if row["rank"] == 1]
    assert {
        row["method"]: (row["word"], pytest.approx(row["score"], abs=1e-6)) for row in best
    } == {row["method"]: (row["predicted"], row["score"]) for row in stored if row["predicted"]}
    ranks = {row["method"]: row["rank"] for row in solved if row["word"] == "германия"}
    assert ranks == {row["method"]: row["expected_rank"] for row in stored}


def test_a_word_outside_the_category_is_solved(cli):
    solved = cli.json("solve", "tiny", "стол", *IN_CATEGORY)
    assert len(solved) == 5 * 5 and "стол" not in {row["word"] for row in solved}


def test_a_method_with_no_answer_says_so(cli):
    assert "spelling has no answer" in cli("solve", "tiny", "стол", *IN_CATEGORY).stdout


def test_pair_direction_has_no_answer_without_a_direction(cli):
    question = "solve", "tiny", "рим", "Рим", "берлин"
    assert "pair-direction" not in {row["method"] for row in cli.json(*question)}
    assert "no direction" in cli(*question).stdout


def test_an_input_word_has_no_rank(cli):
    solved = cli.json(*QUESTION, "--expect", "италия")
    assert [row["rank"] for row in solved if row["word"] == "италия"] == [None] * 5


@pytest.mark.parametrize(
    "arguments",
    [
        ("solve", "tiny", "рим", "италия", "осло"),
        (*QUESTION, "--expect", "осло"),
        ("neighbours", "tiny", "осло"),
    ],
)
def test_an_unknown_word_is_named(cli, arguments):
    assert "'осло'" in cli.error(*arguments)


@pytest.mark.parametrize("entry", ["/c/ru/{}", "{}|NOUN"])
@pytest.mark.parametrize("command", ["solve", "neighbours"])
def test_the_cause_is_named_when_no_word_has_a_vector(cli, command, entry):
    tiny.add_model(cli, "odd", {entry.format(word): v for word, v in tiny.VECTORS.items()})
    assert entry.format("париж") in cli.error(command, "odd", "рим", "италия", "берлин")


@pytest.mark.parametrize("command", ["solve", "neighbours"])
def test_people_see_entries_only_where_they_are_not_the_words(cli, command):
    tiny.add_model(cli, "tagged", {f"{word}_NOUN": v for word, v in tiny.VECTORS.items()})
    words = "рим", "италия", "берлин"
    assert "entry" not in cli(command, "tiny", *words).stdout
    assert "entry" in cli.json(command, "tiny", *words)[0]
    assert "германия_NOUN" in cli(command, "tagged", *words).stdout


def test_neighbours_have_cosines_and_frequency_ranks(cli):
    rows = cli.json("neighbours", "tiny", "Франция", "--top", 2)
    assert [(r["rank"], r["neighbour"], r["cosine"], r["frequency_rank"]) for r in rows] == [
        (1, "париж", pytest.approx(0.5**0.5), 1),
        (2, "италия", pytest.approx(0.5), 4),
    ]


def test_neighbours_of_known_words_are_given_beside_an_unknown_one(cli):
    printed = cli("neighbours", "tiny", "осло", "рим").stdout
    assert "италия" in printed and "no vector for 'осло'" in printed
