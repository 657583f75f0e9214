"""Whether capitals help an encoder, on facts that had no part in choosing that default.

    python benchmarks/capitals.py ru_analogy_tagged.txt

The facts are the geographical sections of RusVectores' Russian Google set, less every pair that the
built-in suite has. mBERT encodes their words and the commonest of `navec-news`, once as
`models encode` does and once in lower case. `compare` then tests the two on 3CosAvg.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from encoders import commonest

from tracker import Tracker
from tracker.compute import cores
from tracker.resources import SEEDS
from tracker.tasks.analogies.files import read_analogies
from tracker.text.keys import key
from tracker.vectors.encoders.encoder import Encoder
from tracker.vectors.encoders.loading import Checkpoint, locate
from tracker.vectors.encoders.words import Sentence, capitalised

MBERT = "google-bert/bert-base-multilingual-cased"
SECTIONS = ("capital", "currency", "city-in-state", "gram6-nationality")
LAYERS = (0, 4, 8, 12)


def held_out_pairs(path):
    known = {
        frozenset([key(pair.source.text), key(target.text)])
        for category in read_analogies(SEEDS / "ru-analogies").content
        for pair in category.pairs
        for target in pair.targets
    }
    rows = set()
    for section in path.read_text("utf-8").split(": ")[1:]:
        name, *tagged = section.split()
        words = [key(word.partition("_")[0]) for word in tagged]
        for pair in zip(words[::2], words[1::2], strict=True):
            if name.startswith(SECTIONS) and len(set(pair)) == 2 and frozenset(pair) not in known:
                rows.add((name, *pair))
    return pd.DataFrame(sorted(rows), columns=["category", "source", "target"])


def encode(texts):
    """Each text's vectors, (layers, dim)."""
    sentences = [Sentence(text, [(0, len(text), row)]) for row, text in enumerate(texts)]
    found = {}
    for rows, vectors in Encoder(Checkpoint(*locate(MBERT)), cores()).encode(sentences, LAYERS):
        found |= {texts[row]: own for row, own in zip(rows, vectors.swapaxes(0, 1), strict=True)}
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("analogies", type=Path)
    parser.add_argument("--top", type=int, default=10_000)
    arguments = parser.parse_args()
    pairs = held_out_pairs(arguments.analogies)
    words = list(dict.fromkeys([*commonest(arguments.top), *pairs.source, *pairs.target]))
    found = encode(sorted({*words, *map(capitalised, words)}))
    words = [word for word in words if word in found and capitalised(word) in found]
    print(f"{len(words):,} words\n{pairs.category.value_counts().to_string()}")
    with TemporaryDirectory() as folder:
        lab = Tracker(folder)
        lab.import_dataset("analogies", pairs, "held-out")
        for i, layer in enumerate(LAYERS):
            spellings = {f"capitals-{layer}": capitalised, f"lower-{layer}": str}
            for name, written in spellings.items():
                lab.add_model((words, np.array([found[written(w)][i] for w in words])), name)
            lab.run_analogies(list(spellings), ["3cosavg"], ["held-out"])
            shown = [
                "category",
                "model",
                "versus_model",
                "value",
                "low",
                "high",
                "scored",
                "p_holm",
            ]
            print(lab.compare(list(spellings))[shown].round(3).to_string(index=False))


if __name__ == "__main__":
    main()
