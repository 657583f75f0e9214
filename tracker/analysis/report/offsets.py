"""Arrow plots: a few pairs of each category, the same for every model."""

from collections.abc import Sequence
from zlib import crc32

import numpy as np

from tracker.analysis.figures.arrows import PAIRS, Panel, arrow_plots
from tracker.analysis.remarks import category_label
from tracker.analysis.report.blocks import Block, Picture
from tracker.analysis.report.suite import SuiteRuns, cut_note
from tracker.arrays import Ints
from tracker.errors import TrackerError
from tracker.storage.models import require_model
from tracker.storage.workspace import Workspace
from tracker.tasks.analogies.dataset import load_suite
from tracker.tasks.analogies.pairs import Pairs, embed_pairs
from tracker.tasks.analogies.suite import Pair
from tracker.text.keys import key
from tracker.text.readings import readings
from tracker.vectors.store import open_model

MOST_CATEGORIES, MOST_MODELS = 20, 12
FITTED = 25  # pairs that fix the plane. With just the drawn ones, two odd words would take it over


def arrows(workspace: Workspace, suite: SuiteRuns) -> list[Block]:
    with workspace.db.read() as connection:
        categories = load_suite(connection, suite.dataset_id)[:MOST_CATEGORIES]
    blocks: list[Block] = [
        "One offset can solve a category only if its arrows are parallel and equally long. These "
        f"are {PAIRS} pairs drawn at random among those that most models know, with verbs in the "
        f"infinitive, in the PCA plane of up to {FITTED} such pairs.",
        "A plane makes arrows look more alike than they are. So under each plot stand the mean "
        "cosine between its arrows in the full space, where 1 is parallel, and the share of their "
        "squared length that lies in the plane.",
    ]
    blocks += cut_note(MOST_CATEGORIES, len(suite.categories), "categories")
    blocks += cut_note(MOST_MODELS, len(suite.models), "models")
    embedded = {}
    for name in suite.models[:MOST_MODELS]:
        try:
            model = open_model(workspace.store.model(require_model(workspace, name).digest))
            embedded[name] = embed_pairs(model, categories)
        except TrackerError as error:
            workspace.observer.note(f"The report has no arrow plots of {name}. {error}")
            blocks.append(f"{name} is not drawn: its vectors could not be read from the store.")
    if not embedded:
        return blocks[2:]
    knowers = np.sum([pairs.known for pairs in embedded.values()], axis=0)
    spans = next(iter(embedded.values())).spans
    for category, span in zip(categories, spans, strict=True):
        label = category_label(category.name, category.title)
        if chosen := choose_pairs(category.pairs, knowers[span], crc32(category.name.encode())):
            rows = span.start + np.array(chosen)
            panels = [_panel(name, pairs, rows) for name, pairs in embedded.items()]
            name = f"arrows {suite.name} {category.name}"
            blocks.append(Picture(name, arrow_plots(label, panels)))
        else:
            blocks.append(f"{label}: no model knows any of its pairs.")
    return blocks


def choose_pairs(pairs: Sequence[Pair], knowers: Ints, seed: int) -> list[int]:
    """Positions of pairs, those to draw first, given how many models know each.

    Infinitives come first, as in the paper, so that tense and person do not bend the arrows.
    Then come the pairs that most models know. No word is drawn twice if there is a choice.
    """
    shuffled = np.random.default_rng(seed).permutation(len(pairs)).tolist()
    rank = {i: (_conjugated(pairs[i]), -int(knowers[i])) for i in shuffled if knowers[i]}
    words = {i: {key(word.text) for word in (pairs[i].source, *pairs[i].targets)} for i in rank}
    chosen: list[int] = []
    drawn: set[str] = set()
    while rank and len(chosen) < FITTED:
        chosen.append(best := min(rank, key=lambda i: (rank[i], not drawn.isdisjoint(words[i]))))
        drawn |= words[best]
        del rank[best]
    return chosen


def _conjugated(pair: Pair) -> bool:
    return any(
        word.pos == "VERB" and not any("INFN" in r.grammemes for r in readings(word.text))
        for word in (pair.source, *pair.targets)
    )


def _panel(model: str, pairs: Pairs, rows: Ints) -> Panel:
    is_known = pairs.known[rows]
    known, drawn = rows[is_known], int(is_known[:PAIRS].sum())
    words = [(pairs.listed[i].source.text, pairs.stars[i].text) for i in known[:drawn].tolist()]
    vectors = np.stack([pairs.source[known], pairs.star[known]], axis=1)
    lacking = len(rows[:PAIRS]) - drawn
    return Panel(model, words, vectors[:drawn], lacking, vectors.reshape(-1, pairs.model.dim))
