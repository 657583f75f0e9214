"""Encoding words at all layers of MiniLM, beside sentence-transformers and bare matrix products.

    pip install sentence-transformers && python benchmarks/encoders.py [WORDS]

Loading the weights is left out for all. Ours goes from words to 13 models written to disk.
"""

import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch

from tracker.compute import ComputeContext, cores
from tracker.vectors.builtin import read_builtin
from tracker.vectors.encoders.encoder import Encoder
from tracker.vectors.encoders.layers import WordVectors
from tracker.vectors.encoders.loading import Checkpoint, locate
from tracker.vectors.encoders.words import alone
from tracker.vectors.store import write_model

MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LAYERS = range(13)
ROUNDS = 2
PRODUCT_ROWS = 1024


def commonest(count):
    navec = read_builtin()
    words = [word for block, _ in navec.blocks for word in block]
    return [words[row] for row in np.argsort(-navec.counts.astype(np.int64), kind="stable")[:count]]


def sample(count):
    """Words spread evenly over the 50,000 commonest."""
    words = commonest(50_000)
    return [words[row] for row in np.linspace(0, 49_999, count).astype(int)]


def ours(encoder, words):
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as scratch:
        vectors = WordVectors(words, alone(words), Path(scratch))
        vectors.encode(encoder, LAYERS, "mean", ComputeContext())
        for layer in LAYERS:
            write_model(vectors.source(layer, ComputeContext()), Path(scratch, str(layer)))


def theirs(model, texts, batch):
    torch.set_num_threads(cores())
    model.encode(texts, batch_size=batch)


def products(encoder, tokens, onednn):
    """Each weight matrix of the blocks times as many rows as there are tokens, and nothing else."""
    linear = [m for m in encoder.model.encoder.modules() if isinstance(m, torch.nn.Linear)]
    weights = [module.weight.detach() for module in linear]
    widths = {width for weight in weights for width in weight.shape}

    def share(rows):
        inputs = {width: torch.randn(PRODUCT_ROWS, width) for width in widths}
        outputs = {width: torch.empty(PRODUCT_ROWS, width) for width in widths}
        for start in range(0, rows, PRODUCT_ROWS):
            n = min(PRODUCT_ROWS, rows - start)
            part = {width: x[:n].to_mkldnn() if onednn else x[:n] for width, x in inputs.items()}
            for weight in weights:
                if onednn:
                    torch.nn.functional.linear(part[weight.shape[1]], weight)
                else:
                    torch.mm(part[weight.shape[1]], weight.T, out=outputs[len(weight)][:n])

    torch.set_num_threads(1)
    with ThreadPoolExecutor(cores()) as pool:
        list(pool.map(share, [tokens // cores()] * cores()))


def main(count=4000):
    from sentence_transformers import SentenceTransformer

    words = sample(count)
    texts = [sentence.text for sentence in alone(words)]
    encoder = Encoder(Checkpoint(*locate(MINILM)), cores(), "cpu")
    model = SentenceTransformer(MINILM, device="cpu")
    tokens = sum(map(len, encoder.tokenizer(texts).input_ids))
    peers = {f"sentence-transformers, batch {n}": (theirs, model, texts, n) for n in (64, 256, 512)}
    bare = {
        "bare products by torch.mm": (products, encoder, tokens, False),
        "bare products by oneDNN": (products, encoder, tokens, True),
    }
    jobs = {"tracker, 13 layers": (ours, encoder, words), **bare}
    speeds = dict.fromkeys(jobs | peers, 0)
    for _ in range(ROUNDS):
        for name, (job, *arguments) in (jobs | peers).items():
            began = time.perf_counter()
            job(*arguments)
            speeds[name] = max(speeds[name], count / (time.perf_counter() - began))
    print(f"{count:,} words, {tokens:,} tokens, {cores()} cores")
    for name, speed in speeds.items():
        print(f"{name:36} {speed:6,.0f} words a second")
    own, best = speeds["tracker, 13 layers"], max(speeds[name] for name in peers)
    print(f"{own / best:.2f}x sentence-transformers at its best batch size (target: 1.5x)")
    for name in bare:
        print(f"{own / speeds[name]:.0%} of the speed of the {name} (target: 80%)")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
