"""Every method against a plain transcription of its formula, on awkward random models."""

from dataclasses import replace
from itertools import permutations
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import numpy as np
import pytest
from formulas import PAIRWISE, SETS, Given, unit

from tracker.compute import ComputeContext
from tracker.errors import TrackerError
from tracker.resources import SEEDS
from tracker.tasks.analogies import evaluation, ranker, search, solvers
from tracker.tasks.analogies.evaluation import find_correct
from tracker.tasks.analogies.files import read_analogies
from tracker.tasks.analogies.methods import METHODS, query_method, random_words
from tracker.tasks.analogies.outcomes import Outcome
from tracker.tasks.analogies.pairs import embed_pairs
from tracker.tasks.analogies.questions import ask
from tracker.tasks.analogies.results import Predictions
from tracker.tasks.analogies.solving import set_question, top_answers
from tracker.tasks.analogies.suite import Category, Pair
from tracker.text.keys import Word, key
from tracker.vectors.builtin import read_builtin
from tracker.vectors.source import Source
from tracker.vectors.store import open_model, write_model

CLOSE = 1e-6
TILE = 64


@pytest.fixture
def small_tiles(monkeypatch):
    monkeypatch.setattr(search, "TILE", TILE)
    monkeypatch.setattr(ranker, "SHORTLIST", 30)


def evaluate(model, suite, method, seed, context):
    return evaluate_together(model, suite, [method], seed, context)[0]


def evaluate_together(model, suite, methods, seed, context):
    with TemporaryDirectory() as scratch:
        context = replace(context, scratch=Path(scratch))
        return list(map(joined, evaluation.evaluate(model, suite, methods, seed, context)))


def joined(found):
    """A result, with the blocks of its predictions joined."""
    predictions = Predictions(*map(np.concatenate, zip(*found.predictions(), strict=True)))
    return SimpleNamespace(**vars(found), predictions=predictions)


def stored(folder, entries, vectors):
    folder.mkdir(exist_ok=True)
    write_model(Source([(entries, np.asarray(vectors, np.float32))]), folder / "model")
    return open_model(folder / "model")


def pair(source, *targets):
    return Pair(Word(source), tuple(map(Word, targets)))


def awkward(seed, folder):
    """Duplicate, near and zero vectors, two entries a key, and words at the tiles' borders."""
    rng = np.random.default_rng(seed)
    size = rng.choice([20, TILE, TILE + 1, 3 * TILE - 1, 300])
    vectors = rng.normal(size=(size, rng.choice([3, 8, 50]))) * rng.uniform(0.1, 9, (size, 1))
    borders = [row for row in (0, TILE - 1, TILE, 2 * TILE, size - 1) if row < size]
    used = np.unique([*borders, *rng.choice(size, 14, replace=False)])
    vectors[rng.choice(size, 6)] = vectors[rng.choice(used, 6)]
    vectors[rng.choice(size, 2)] = vectors[rng.choice(used, 2)] * rng.normal(
        1, 0.01, vectors.shape[1]
    )
    vectors[rng.choice(size, 2)] = 0
    entries = [f"w{row}" for row in range(size)]
    for row, twin in zip(rng.choice(size, 3, replace=False), rng.permutation(used), strict=False):
        entries[row] = f"W{twin}"
    entries[rng.integers(size)] = "<unk>"
    words = [*(f"w{row}" for row in used), "unknown"]
    suite = tuple(
        Category(
            f"c{n}",
            tuple(pair(*map(str, rng.choice(words, rng.choice([2, 2, 3])))) for _ in range(n)),
        )
        for n in (1, 2, 9)
    )
    return stored(folder, entries, vectors), suite


def by_formula(model, suite, name, seed):
    """For each question None, or the scores of all rows, the right rows and the excluded rows."""
    entries = model.vocabulary.entries()
    usable = [
        row for row, entry in enumerate(entries) if model.vectors[row].any() and entry != "<unk>"
    ]
    v = unit(model.vectors[usable].astype(np.float64))

    def rows(*words):
        return [row for word in words for row in usable if entries[row].lower() == word.text]

    def vector(*words):
        return v[place(*words)]

    def known(p):
        return rows(p.source) and rows(*p.targets)

    def place(*words):
        return usable.index(rows(*words)[0])

    def question(scores, asked, *inputs):
        everywhere = np.full(len(entries), np.nan)
        # Equal vectors get equal scores, however the products were rounded.
        _, first, same = np.unique(v, axis=0, return_index=True, return_inverse=True)
        by_vector_alone = name not in ("lrcos-plus", "spelling", "hybrid")
        everywhere[usable] = scores[first][same] if by_vector_alone else scores
        return everywhere, rows(*asked.targets), rows(asked.source, *inputs)

    for category in suite:
        if name in PAIRWISE:
            for asked, example in permutations(category.pairs, 2):
                if not (known(asked) and known(example)):
                    yield None
                    continue
                a_star = next(word for word in example.targets if rows(word))
                scores = PAIRWISE[name](
                    v, vector(example.source), vector(a_star), vector(asked.source)
                )
                yield question(scores, asked, example.source, a_star)
            continue
        for asked in category.pairs:
            own = set() if name == "3cosavg-insample" else {asked.source, *asked.targets}
            others = [
                p for p in category.pairs if known(p) and own.isdisjoint([p.source, *p.targets])
            ]
            if not (known(asked) and others):
                yield None
                continue
            unrelated = [
                p for p in category.pairs if known(p) and asked.source not in (p.source, *p.targets)
            ]
            given = Given(
                v,
                [entries[row].lower() for row in usable],
                model.vocabulary.ranks[usable],
                place(asked.source),
                [place(p.source) for p in others],
                [place(*p.targets) for p in others],
                [usable.index(row) for p in unrelated for row in set(rows(*p.targets))],
                random_words(model, len(others), seed),
            )
            yield question(SETS[name](given), asked)


@pytest.mark.parametrize("name", METHODS)
def test_answers_and_ranks_match_the_formula(name, tmp_path_factory, small_tiles):
    assert set(METHODS) == {*PAIRWISE, *SETS}
    for seed in range(15):
        model, suite = awkward(seed, tmp_path_factory.mktemp("model"))
        found = evaluate(model, suite, METHODS[name], seed, ComputeContext(threads=2)).predictions
        questions = list(by_formula(model, suite, name, seed))
        assert [outcome == Outcome.oov for outcome in found.outcome] == [
            q is None for q in questions
        ]
        for q, question in enumerate(questions):
            if question:
                check(*question, found.row[q], found.score[q], found.rank[q], found.outcome[q])


def check(scores, right, excluded, row, score, rank, outcome):
    scores[excluded] = np.nan
    if np.isnan(scores).all():
        assert (row, rank) == (-1, 0)
        return
    assert scores[row] == pytest.approx(np.nanmax(scores), abs=CLOSE, rel=CLOSE)
    assert score == pytest.approx(scores[row], abs=CLOSE, rel=3 * CLOSE)
    assert (outcome == Outcome.correct) == (rank == 1) == (row in right)
    assert (outcome == Outcome.answer_is_input) == (set(right) <= set(excluded))
    if np.isnan(scores[right]).all():
        assert rank == 0
        return
    best = min(right, key=lambda row: (-np.nan_to_num(scores[row], nan=-np.inf), row))
    gap = np.delete(scores, right) - scores[best]
    tied = np.sum((gap == 0) & (np.delete(np.arange(len(scores)), right) < best))
    unsure = np.sum((gap != 0) & (np.abs(gap) <= CLOSE))
    if np.sum(gap == 0) > 6:  # not a few duplicates: the whole formula is degenerate
        tied, unsure = 0, unsure + np.sum(gap == 0)
    assert 0 <= rank - 1 - np.sum(gap > CLOSE) - tied <= unsure


@pytest.mark.parametrize("name", METHODS)
def test_threads_change_nothing(name, tmp_path, small_tiles):
    model, suite = awkward(4, tmp_path)
    one, five = (evaluate(model, suite, METHODS[name], 0, ComputeContext(n)) for n in (1, 5))
    np.testing.assert_equal(one.predictions, five.predictions)


@pytest.mark.parametrize("at_once", [1, 10**6])
@pytest.mark.parametrize("pairs, dim", [(7, 5), (50, 40), (101, 300)])
def test_methods_computed_together_give_every_bit_that_they_give_alone(
    pairs, dim, at_once, tmp_path, monkeypatch
):
    monkeypatch.setattr("tracker.tasks.analogies.solvers.ANSWERS_AT_ONCE", at_once)
    vectors = np.random.default_rng(pairs).normal(size=(1500, dim))
    model = stored(tmp_path, [f"w{i}" for i in range(1500)], vectors)
    suite = (Category("c", tuple(pair(f"w{i}", f"w{i + 700}") for i in range(pairs))),)
    methods = [method for method in METHODS.values() if method.pairwise]
    together = evaluate_together(model, suite, methods, 0, ComputeContext(2))
    for method, found in zip(methods, together, strict=True):
        alone = evaluate(model, suite, method, 0, ComputeContext())
        np.testing.assert_equal(found.predictions, alone.predictions)
        assert (found.scores, found.answers) == (alone.scores, alone.answers)


@pytest.mark.parametrize("name", METHODS)
def test_the_search_without_ranks_finds_the_same_questions_correct(name, tmp_path, small_tiles):
    for seed in range(5):
        model, suite = awkward(seed, tmp_path / str(seed))
        outcome = evaluate(model, suite, METHODS[name], 0, ComputeContext()).predictions.outcome
        answerable, correct = find_correct(model, suite, METHODS[name], 0, ComputeContext(2))
        assert answerable.tolist() == (outcome != Outcome.oov).tolist()
        assert correct.tolist() == (outcome == Outcome.correct).tolist()


@pytest.mark.parametrize("name", ["3cosadd", "pair-direction", "3cosavg", "lrcos"])
def test_blocks_change_nothing(name, tmp_path, monkeypatch):
    model, pairs = inflected(tmp_path)
    unknown = [pair(f"x{i}", f"y{i}") for i in range(4)]
    suite = (
        Category("one pair", tuple(pairs[:1])),
        Category("unknown", tuple(unknown)),
        Category("large", (*unknown, *pairs)),
        Category("listed", tuple(pairs), questions=tuple(permutations(range(0, 25, 2), 2))),
        Category("small", tuple(pairs[:5])),
    )
    arguments = model, suite, METHODS[name], 0, ComputeContext()
    whole = evaluate(*arguments)
    monkeypatch.setattr("tracker.tasks.analogies.questions.QUESTIONS_AT_ONCE", 60)
    monkeypatch.setattr("tracker.tasks.analogies.methods.FITS_AT_ONCE", 7)
    split = evaluate(*arguments)
    assert len(split.prediction_files) > len(whole.prediction_files) == 1
    for ours, theirs in zip(split.predictions, whole.predictions, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=CLOSE, rtol=0)
    assert split.scores == [pytest.approx(score) for score in whole.scores]
    assert (split.pairs, split.answers) == (whole.pairs, whole.answers)
    assert [g.category for g in split.geometry] == [g.category for g in whole.geometry]
    assert find_correct(*arguments)[1].tolist() == (whole.predictions.rank == 1).tolist()


def test_a_function_of_queries_is_searched_exactly(tmp_path, small_tiles, monkeypatch):
    monkeypatch.setattr(solvers, "QUERIES_AT_ONCE", 7)
    method = query_method(lambda a, a_star, b: a_star - a + b)
    for seed in range(8):
        model, suite = awkward(seed, tmp_path / str(seed))
        found = evaluate(model, suite, method, 0, ComputeContext(2)).predictions
        for q, question in enumerate(by_formula(model, suite, "3cosadd", 0)):
            if question:
                check(*question, found.row[q], found.score[q], found.rank[q], found.outcome[q])


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda a, a_star, b: b[0], "one query for each question"),
        (lambda a, a_star, b: None, "one query for each question"),
        (lambda a, a_star, b: ["word"], "array of numbers"),
        (lambda a, a_star, b: b * np.nan, "NaN"),
    ],
)
def test_bad_queries_are_refused(function, message, tmp_path):
    with pytest.raises(TrackerError, match=message):
        evaluate(*awkward(0, tmp_path), query_method(function), 0, ComputeContext())


@pytest.mark.parametrize(("order", "rank"), [("xyd", 3), ("xdy", 2), ("dxy", 1)])
def test_a_tie_goes_to_the_earlier_row(order, rank, tmp_path):
    answer = np.random.default_rng(0).normal(size=300)
    inputs = answer + np.random.default_rng(1).normal(size=(3, 300))
    model = stored(tmp_path, [*order, *"abc"], [answer, answer, answer, *inputs])
    suite = (Category("c", (pair("c", "d"), pair("a", "b"))),)
    found = evaluate(model, suite, METHODS["3cosadd"], 0, ComputeContext()).predictions
    assert (found.rank[0], found.row[0]) == (rank, 0)


@pytest.mark.parametrize("name", ["3cosadd", "3cosmul", "3cosavg"])
def test_linzens_check_lets_the_inputs_compete(name, tmp_path, small_tiles):
    rng = np.random.default_rng(0)
    sources = rng.normal(size=(12, 10))
    targets = sources + 1.1 * rng.normal(size=10) + 0.7 * rng.normal(size=(12, 10))
    vectors = np.vstack([sources, targets, rng.normal(size=(100, 10))])
    model = stored(tmp_path, [f"w{row}" for row in range(len(vectors))], vectors)
    suite = (Category("c", tuple(pair(f"w{i}", f"w{i + 12}") for i in range(12))),)
    hits = [np.nanargmax(scores) in right for scores, right, _ in by_formula(model, suite, name, 0)]
    (score,) = evaluate(model, suite, METHODS[name], 0, ComputeContext()).scores
    assert 0 < score.accuracy_unexcluded == np.mean(hits) < score.accuracy


SET_METHODS = [name for name in SETS if not METHODS[name].leaks]


def inflected(folder, order=slice(None)):
    """Stems, their forms with a prefix or either of two endings, and noisy vectors that agree."""
    rng = np.random.default_rng(0)
    stems = ["".join(rng.choice(list("bdfgklmn"), 4)) + rng.choice(["a", "o"]) for _ in range(40)]
    patterns = ("{}", "{}s", "{}es", "un{}")
    entries = np.array([pattern.format(stem) for stem in stems for pattern in patterns])
    vectors = rng.normal(size=(40, 1, 20)) + rng.normal(size=(4, 20)) + rng.normal(size=(40, 4, 20))
    pairs = [pair(s, rng.choice(patterns[1:], p=[0.6, 0.3, 0.1]).format(s)) for s in stems[:25]]
    return stored(folder, entries[order].tolist(), vectors.reshape(-1, 20)[order]), pairs


@pytest.mark.parametrize("name", ["lrcos-plus", "spelling", "hybrid"])
def test_ranks_match_the_formula_on_words_with_affixes(name, tmp_path, small_tiles):
    model, pairs = inflected(tmp_path)
    suite = (Category("c", tuple(pairs)),)
    found = evaluate(model, suite, METHODS[name], 0, ComputeContext()).predictions
    assert 1 in found.rank and found.rank.max() > 1
    for q, question in enumerate(by_formula(model, suite, name, 0)):
        check(*question, found.row[q], found.score[q], found.rank[q], found.outcome[q])


@pytest.mark.parametrize("name", SET_METHODS)
def test_a_set_method_never_sees_the_asked_answer(name, tmp_path, small_tiles):
    model, (asked, *others) = inflected(tmp_path)
    suites = [
        (Category("c", (p, *others)),)
        for p in (asked, pair(asked.source.text, model.vocabulary.entry(159)))
    ]
    one, other = (
        evaluate(model, s, METHODS[name], 0, ComputeContext()).predictions for s in suites
    )
    assert (one.row[0], one.score[0]) == (other.row[0], pytest.approx(other.score[0], abs=CLOSE))


@pytest.mark.parametrize("name", SET_METHODS)
def test_pairs_that_share_answers_do_not_give_them_away(name, tmp_path):
    """Sources are noise, so one answer in twelve is right by chance."""
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(360, 100))
    vectors[:12] += rng.normal(size=100)
    vectors[12:60] += rng.normal(size=100)
    model = stored(tmp_path, [f"w{row}" for row in range(360)], vectors)
    suite = (Category("c", tuple(pair(f"w{i}", f"w{i % 12}") for i in range(12, 60))),)
    (score,) = evaluate(model, suite, METHODS[name], 0, ComputeContext()).scores
    assert score.accuracy < 0.2


def test_a_new_word_may_take_an_answer_that_several_pairs_share(tmp_path):
    rng = np.random.default_rng(0)
    answers = rng.normal(size=(4, 50))
    sources = np.tile(answers, (4, 1)) + rng.normal(size=(16, 50))
    vectors = np.vstack([answers + rng.normal(size=50), sources, rng.normal(size=(80, 50))])
    model = stored(tmp_path, [f"w{row}" for row in range(100)], vectors)
    category = Category("c", tuple(pair(f"w{i}", f"w{i % 4}") for i in range(4, 19)))
    solved = top_answers(set_question(model, category, Word("w19")), 1, None).records()
    assert {row["method"]: row["word"] for row in solved}["lrcos-plus"] == "w3"


def test_lrcos_draws_the_same_words_whatever_the_order_of_rows(tmp_path):
    def scores(folder, order):
        model, pairs = inflected(tmp_path / folder, order)
        suite = (Category("c", tuple(pairs)),)
        return evaluate(model, suite, METHODS["lrcos"], 0, ComputeContext()).predictions.score

    assert scores("forward", slice(None)) == pytest.approx(scores("back", slice(None, None, -1)))


def test_other_pairs_share_no_lemma_with_the_asked_one(tmp_path):
    words = ["бегал", "прибегал", "бегаем", "прибегаем", "нёс", "принёс"]
    model = stored(tmp_path, words, np.eye(6))
    suite = (Category("c", tuple(map(pair, words[::2], words[1::2]))),)
    ((_, others),) = embed_pairs(model, suite).others()
    assert others.tolist() == [[0, 0, 1], [0, 0, 1], [1, 1, 0]]


def test_every_block_has_the_language_of_the_whole_suite(tmp_path, monkeypatch):
    monkeypatch.setattr("tracker.tasks.analogies.questions.PAIRS_AT_ONCE", 2)
    words = ["після", "пісня", "її", "їжа", "рука", "нога", "вода", "трава"]
    pairs = tuple(map(pair, words[::2], words[1::2]))
    suite = Category("telling letters", pairs[:2]), Category("none", pairs[2:])
    one, other = ask(stored(tmp_path, words, np.eye(8)), suite, True, False, 0)
    assert one.questions.pairs.dictionary == other.questions.pairs.dictionary != "ru"


def test_a_set_method_says_that_pairs_with_one_answer_teach_nothing(tmp_path):
    model = stored(tmp_path, [*"abc"], np.eye(3))
    suite = (Category("c", (pair("a", "c"), pair("b", "c"))),)
    with pytest.raises(TrackerError, match="must share no word or lemma"):
        evaluate(model, suite, METHODS["3cosavg"], 0, ComputeContext())


def test_geometry_finds_two_directions_and_an_outlier(tmp_path):
    rng = np.random.default_rng(0)
    sources = unit(rng.normal(size=(21, 200)))
    offsets = 0.4 * np.eye(200)[[0] * 12 + [1] * 8 + [2]] + 0.005 * rng.normal(size=(21, 200))
    offsets[20] *= 3
    model = stored(
        tmp_path, [f"w{row}" for row in range(42)], np.vstack([sources, sources + offsets])
    )
    suite = (Category("c", tuple(pair(f"w{i}", f"w{i + 21}") for i in range(21))),)
    ((_, shape, each),) = evaluate(model, suite, METHODS["3cosavg"], 0, ComputeContext()).geometry
    assert [offset.direction for offset in each] == [1] * 12 + [2] * 8 + [None]
    assert each[20].is_outlier and shape.directions == 2

    v = unit(model.vectors.astype(np.float64))
    d = v[21:] - v[:21]
    lengths = np.linalg.norm(d, axis=1)
    nearest = np.sort(np.linalg.norm(v[21:, None] - v, axis=2), axis=1)[:, 1]
    assert [offset.neighbour_distance for offset in each] == pytest.approx(nearest, abs=1e-5)
    assert shape.length_ratio == pytest.approx(lengths.max() / lengths.min())
    assert shape.parallelism == pytest.approx(np.mean([a @ b for a, b in permutations(unit(d), 2)]))
    assert shape.within_reach == np.mean(np.linalg.norm(d - d.mean(axis=0), axis=1) < nearest / 2)


def test_the_builtin_suite_has_the_papers_sizes():
    sizes = [len(category.pairs) for category in read_analogies(SEEDS / "ru-analogies").content]
    assert sizes == [23, 115, 30, 41, 36, 67, 100, 27, 30, 24, 55, 55, 56, 400, 376]
    assert sum(n * (n - 1) for n in sizes) == 343_452


def test_3cosadd_agrees_with_gensim_on_the_builtin_model(tmp_path):
    from gensim.models import KeyedVectors

    whole = read_analogies(SEEDS / "ru-analogies").content
    needed = {key(w.text) for c in whole for p in c.pairs for w in (p.source, *p.targets)}
    navec = enumerate(row for block in read_builtin().blocks for row in zip(*block, strict=True))
    kept = {word: v.copy() for i, (word, v) in navec if i % 10 == 5 or key(word) in needed}
    model = stored(tmp_path, entries := list(kept), list(kept.values()))
    peer = KeyedVectors(model.dim)
    peer.add_vectors(entries, model.vectors)

    def plain(p):  # gensim knows neither several answers nor that е may stand for ё
        words = [p.source, *p.targets]
        return (
            len(words) == 2
            and all(len(rows) == 1 for rows in model.vocabulary.matches(words))
            and all(w.text in peer for w in words)
        )

    suite = tuple(Category(c.name, tuple(filter(plain, c.pairs))[:3]) for c in whole)
    found = evaluate(model, suite, METHODS["3cosadd"], 0, ComputeContext(2)).predictions
    questions = [q for category in suite for q in permutations(category.pairs, 2)]
    assert len(questions) == 90
    for (asked, example), row, score in zip(questions, found.row, found.score, strict=True):
        positive = [example.targets[0].text, asked.source.text]
        ((word, cosine),) = peer.most_similar(positive, [example.source.text], topn=1)
        assert (entries[row], score) == (word, pytest.approx(cosine, abs=2e-6))
