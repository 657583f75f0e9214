"""What a reader must be told beside analogy scores, wherever they are shown."""

from collections.abc import Iterable

from tracker.tasks.analogies.methods import METHODS

NEEDS_FORMS = "Needs word forms, which a lemmatised model lacks."


def category_label(name: str, title: str) -> str:
    return f"{name} {title}".strip()


def method_label(method: str) -> str:
    return f"{method} (leaks)" if _leaks(method) else method


def leak_notes(methods: Iterable[str]) -> list[str]:
    return [
        f"{method} leaks: the answer is inside its mean offset, so its accuracy is inflated."
        for method in dict.fromkeys(methods)
        if _leaks(method)
    ]


def _leaks(method: str) -> bool:
    return method in METHODS and METHODS[method].leaks
