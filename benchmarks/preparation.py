"""Preparing a corpus, against razdel and a pymorphy3 parse of every token.

The peer runs on every 50th block of the text, and its time is scaled up by the number of tokens.
Each side runs in a fresh process, timed after its imports and the loading of its dictionary.
Memory is the peak of a fresh process on made-up text, and on five times as much. That text is the
worst case: one line, and no word twice. It is not lemmatised, which would only add time.
"""

import argparse
import re
import tempfile
import time
from itertools import chain, islice, product
from pathlib import Path

from harness import in_fresh_process, own_peak_megabytes
from pymorphy3 import MorphAnalyzer
from razdel import sentenize

from tracker.compute import ComputeContext
from tracker.vectors.training.corpus import corpus_digest, prepare
from tracker.vectors.training.settings import Training
from tracker.vectors.training.texts import documents
from tracker.vectors.training.tokens import Tokeniser

SAMPLE_EVERY = 50


def with_tracker(path, lemmas):
    """Tokens, seconds of CPU, and the peak memory in MB."""
    list(Tokeniser(lemmas).sentences("разминка"))
    with tempfile.TemporaryDirectory() as folder:
        training, folder = Training(lemmas=lemmas), Path(folder)
        start = time.process_time()
        corpus = prepare(path, corpus_digest(path), training, folder, folder, ComputeContext())
        seconds = time.process_time() - start
    return corpus.tokens, seconds, own_peak_megabytes()


def with_peer(path):
    """Seconds of CPU for each token: to split sentences, and to parse."""
    sample = list(
        islice(chain.from_iterable(documents(path, ComputeContext())), 0, None, SAMPLE_EVERY)
    )
    morph = MorphAnalyzer()
    start = time.process_time()
    sentences = [sentence.text for text in sample for sentence in sentenize(text)]
    words = [word for text in sentences for word in re.findall("[а-яё][а-яё-]*", text.lower())]
    middle = time.process_time()
    lemmas = [morph.parse(word)[0].normal_form for word in words]
    return (middle - start) / len(lemmas), (time.process_time() - middle) / len(lemmas)


def peak_on_made_up_text(words):
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        spellings = product("абвгдежзиклмнопрстуфхцчшыэюя", repeat=6)
        file.writelines("".join(letters) + " " for letters in islice(spellings, words))
        file.flush()
        return in_fresh_process(with_tracker, Path(file.name), False)[2]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, required=True)
    parser.add_argument("--words", type=int, default=600_000, help="of the smaller made-up text")
    options = parser.parse_args()

    tokens, seconds, peak = in_fresh_process(with_tracker, options.corpus, True)
    splitting, parsing = (tokens * each for each in in_fresh_process(with_peer, options.corpus))
    print(f"tracker {seconds:6.1f} s for {tokens:,} tokens, peak {peak:.0f} MB")
    print(f"peer    {splitting + parsing:6.1f} s, of which parsing {parsing:.1f} s")
    print(f"{(splitting + parsing) / seconds:.1f}x the peer, {parsing / seconds:.1f}x its parsing")
    for words in (options.words, 5 * options.words):
        print(f"peak {peak_on_made_up_text(words):.0f} MB on {words:,} made-up words")


if __name__ == "__main__":
    main()
