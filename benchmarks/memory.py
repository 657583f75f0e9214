"""The peak memory of a very large analogy run, over all its processes, and of reading it."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from harness import peak_megabytes, seconds

from tracker import Tracker

WORDS = 20_000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=3001, help="in each category")
    parser.add_argument("--categories", type=int, default=1)
    parser.add_argument("--dim", type=int, default=300)
    args = parser.parse_args()
    rng, words = np.random.default_rng(0), np.array([f"w{i}" for i in range(WORDS)])
    lines = ["category\tsource\ttarget"]
    for category in range(args.categories):
        pairs = rng.choice(words, (args.pairs, 2), replace=False)
        lines += [f"c{category}\t{source}\t{target}" for source, target in pairs]
    print(f"{args.categories * args.pairs * (args.pairs - 1):,} questions")
    with tempfile.TemporaryDirectory() as name:
        Tracker(name).add_model((words.tolist(), rng.normal(size=(WORDS, args.dim))), "random")
        Path(name, "large.tsv").write_text("\n".join(lines))
        seconds(name, "data", "import", "analogies", "large.tsv", "--name", "large")
        run = "run analogies --model random --suite large --method 3cosadd"
        for command in (run, "failures", "compare", "report"):
            print(f"{command}: {peak_megabytes(name, *command.split())[0]:,.0f} MB")


if __name__ == "__main__":
    main()
