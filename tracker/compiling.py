"""The one way that loops are compiled: cached on disk, and free to run on several threads."""

from collections.abc import Callable
from typing import Any, TypeVar

from numba import config, njit

from tracker.places import user_cache

F = TypeVar("F", bound=Callable[..., Any])


def compiled(**options: object) -> Callable[[F], F]:
    """numba's `njit`, keeping the function's signature for the type checker."""
    decorator: Callable[[F], F] = njit(cache=True, nogil=True, **options)

    def decorate(function: F) -> F:
        try:
            return decorator(function)
        except RuntimeError:  # numba can write neither beside the source nor in the home folder
            config.CACHE_DIR = str(user_cache() / "numba")
            return decorator(function)

    return decorate
