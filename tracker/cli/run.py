"""`tracker run ...`"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from tracker.cli.options import AsFormat, Encoding, EnqueueOnly, Format, group
from tracker.cli.terminal import call
from tracker.vectors.training.settings import Training

app = group("Run experiments. Asking again reuses what has finished.")

All = Annotated[
    bool, typer.Option("--all", help="Every value of each axis not named by an option.")
]
Models = Annotated[list[str] | None, typer.Option("--model", help="A stored model. Repeatable.")]
Seed = Annotated[int, typer.Option(help="The seed of whatever is drawn at random.")]


@app.callback()
def _start_mlflow_first() -> None:
    if {"--help", "--dry-run", "--enqueue-only"}.isdisjoint(sys.argv):
        from tracker.tracking.mirror.process import warm_up

        warm_up()


@app.command()
def analogies(
    context: typer.Context,
    all: All = False,
    models: Models = None,
    methods: Annotated[
        list[str] | None,
        typer.Option(
            "--method",
            help="3cosadd, 3cosmul, only-b, ignore-a, pair-direction, 3cosavg, 3cosavg-local, "
            "lrcos, lrcos-plus, the baseline spelling, hybrid, or the leaking 3cosavg-insample. "
            "Repeatable. Default: 3cosadd and 3cosavg.",
        ),
    ] = None,
    suites: Annotated[
        list[str] | None, typer.Option("--suite", help="Repeatable. Default: the built-in one.")
    ] = None,
    categories: Annotated[
        list[str] | None,
        typer.Option("--category", help="Only this category or group. Repeatable."),
    ] = None,
    seed: Seed = 0,
    enqueue_only: EnqueueOnly = False,
    as_format: AsFormat = Format.table,
) -> None:
    """Answer word analogies by vector arithmetic.

    Example: tracker run analogies --model navec-news --method 3cosadd
    """
    from tracker.tasks.analogies.commands import run_analogies

    call(run_analogies, context)


@app.command()
def classify(
    context: typer.Context,
    all: All = False,
    models: Models = None,
    tasks: Annotated[
        list[str] | None,
        typer.Option(
            "--task",
            help="animacy, transitivity, gender, aspect, or imported labels. Repeatable. "
            "Default: the first two.",
        ),
    ] = None,
    classifiers: Annotated[
        list[str] | None,
        typer.Option(
            "--classifier",
            help="svm, forest, mlp, logistic or svm-rbf. Repeatable. Default: the first three.",
        ),
    ] = None,
    features: Annotated[str, typer.Option(help="vectors, spelling or both.")] = "vectors",
    unseen: Annotated[
        bool, typer.Option("--unseen", help="Also words outside a subword model's vocabulary.")
    ] = False,
    control: Annotated[
        bool, typer.Option("--control", help="Also labels random by lemma, for selectivity.")
    ] = False,
    seed: Seed = 0,
    enqueue_only: EnqueueOnly = False,
    as_format: AsFormat = Format.table,
) -> None:
    """Predict grammemes from vectors, by cross-validation.

    Example: tracker run classify --model navec-news --task transitivity --classifier svm
    """
    from tracker.tasks.probing.commands import run_classify

    call(run_classify, context)


@app.command()
def similarity(
    context: typer.Context,
    all: All = False,
    models: Models = None,
    datasets: Annotated[
        list[str] | None, typer.Option("--dataset", help="Repeatable. Default: all.")
    ] = None,
    seed: Annotated[int, typer.Option(help="Changes nothing: this run draws nothing.")] = 0,
    enqueue_only: EnqueueOnly = False,
    as_format: AsFormat = Format.table,
) -> None:
    """Correlate cosines with people's ratings of word similarity.

    Example: tracker run similarity --model navec-news --dataset simlex
    """
    from tracker.tasks.similarity.commands import run_similarity

    call(run_similarity, context, seed=None)


@app.command()
def train(
    context: typer.Context,
    name: Annotated[str, typer.Argument(help="The new model's name.")],
    corpus: Annotated[Path, typer.Option(help="A text file, a folder or an archive.")],
    algorithm: Annotated[str, typer.Option(help="cbow or skipgram.")] = Training.algorithm,
    subwords: Annotated[bool, typer.Option("--subwords", help="fastText, not word2vec.")] = False,
    dim: Annotated[int, typer.Option(help="Dimensions.")] = Training.dim,
    window: Annotated[str, typer.Option(help="Words before+after, as in 3+0.")] = str(
        Training.window
    ),
    epochs: Annotated[int, typer.Option(help="Passes over the corpus.")] = Training.epochs,
    min_count: Annotated[int, typer.Option(help="Rarer words are dropped.")] = Training.min_count,
    negative: Annotated[int, typer.Option(help="Negative samples a word.")] = Training.negative,
    sample: Annotated[float, typer.Option(help="Commoner words are thinned.")] = Training.sample,
    buckets: Annotated[int, typer.Option(help="Rows for n-grams.")] = Training.buckets,
    min_n: Annotated[int, typer.Option(help="The shortest n-gram.")] = Training.min_n,
    max_n: Annotated[int, typer.Option(help="The longest n-gram.")] = Training.max_n,
    language: Annotated[str, typer.Option(help="ru, uk or other.")] = Training.language,
    lemmas: Annotated[bool, typer.Option(help="Lemmatise, or keep word forms.")] = Training.lemmas,
    encoding: Encoding = None,
    threads: Annotated[int | None, typer.Option(help="With 1 it repeats bit for bit.")] = None,
    checkpoints: Annotated[
        bool, typer.Option("--checkpoints", help="Score each epoch, as the group NAME.")
    ] = False,
    keep: Annotated[str, typer.Option(help="Whose vectors stay then: last or all.")] = "last",
    group: Annotated[str | None, typer.Option(help="The recipe that it is a replicate of.")] = None,
    seed: Seed = 0,
    enqueue_only: EnqueueOnly = False,
    as_format: AsFormat = Format.table,
) -> None:
    """Train word2vec or fastText on a corpus, and store the model.

    Example: tracker run train novels --corpus novels.tar.xz --dim 250 --window 2+2
    """
    from tracker.tasks.making.commands import train_model

    call(train_model, context)


@app.command()
def study(
    context: typer.Context,
    study: Annotated[
        str, typer.Argument(help="A TOML file, or navec, encoders, korogodina-2020, romanov-2017.")
    ],
    corpus: Annotated[Path | None, typer.Option(help="The corpus for models it trains.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check it and show the plan.")] = False,
    seed: Seed = 0,
    enqueue_only: EnqueueOnly = False,
    as_format: AsFormat = Format.table,
) -> None:
    """Get a study's models and run its evaluations. Run it again to resume.

    Example: tracker run study navec
    """
    from tracker.tracking.studies.running import run_study

    call(run_study, context)
