"""Users' own methods and classifiers: objects given from Python, or installed entry points.

A run stores only a plug-in's name and a hash of its code. So a row can select among what this
process was given and what is installed, but can never name code to import.
"""

import hashlib
import sys
import sysconfig
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import TYPE_CHECKING, Any

from tracker.errors import TrackerError
from tracker.redaction import one_line
from tracker.text.names import LONGEST_NAME, check_name, unknown

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

_LIBRARY_FOLDERS = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")]


@dataclass(frozen=True)
class Plugin:
    name: str
    digest: str
    pickled: bytes  # with its code as it was when hashed, whatever is edited or reloaded later
    is_installed: bool

    def load(self) -> Any:
        import cloudpickle

        return cloudpickle.loads(self.pickled)


_given: dict[tuple[str, str], Plugin] = {}  # by name and digest, for as long as the process lives


def add_plugin(code: object, name: str | None, builtin: Collection[str]) -> Plugin:
    """Take a function or an estimator from the caller."""
    name = name or _name_of(code)
    check_name(name)
    if name in builtin:
        raise TrackerError(f"{name} is built in: name yours otherwise, as in {{'mine': ...}}.")
    plugin = _snapshot(code, name, is_installed=False)
    _given[name, plugin.digest] = plugin
    return plugin


def find_plugin(noun: str, group: str, name: str, digest: str, builtin: Collection[str]) -> Plugin:
    """The plug-in of that name in a group of entry points, or given earlier with that digest."""
    from importlib.metadata import entry_points

    installed = entry_points(group=group)
    plugin = _load(installed[name]) if name in installed.names else None
    if plugin and digest in ("", plugin.digest):
        return plugin
    if (name, digest) in _given:
        return _given[name, digest]
    if plugin:
        raise TrackerError(f"the plug-in {name} has changed since the run was asked for")
    if digest:
        raise TrackerError(f"the {noun} {name} is a plug-in that is not installed here")
    raise unknown(noun, name, [*builtin, *sorted(installed.names)])


def _load(entry_point: "EntryPoint") -> Plugin:
    try:
        code = entry_point.load()
        code = code() if isinstance(code, type) else code
    except Exception as error:
        cause = one_line(error)
        raise TrackerError(f"The plug-in {entry_point.name} cannot be loaded: {cause}") from error
    return _snapshot(code, entry_point.name, is_installed=True)


def _name_of(code: Any) -> str:
    if isinstance(code, partial):
        given = [*map(repr, code.args), *(f"{k}={v!r}" for k, v in code.keywords.items())]
        name = f"{_name_of(code.func)}({', '.join(given)})"
    elif hasattr(code, "get_params"):
        name = repr(code)  # with the parameters that are not at their default
    else:
        name = getattr(code, "__name__", type(code).__name__).strip("<>")
    name = " ".join(name.split())
    if len(name) <= LONGEST_NAME:
        return name
    return f"{name[: LONGEST_NAME - 10]}… {hashlib.sha256(name.encode()).hexdigest()[:6]}"


def _snapshot(code: Any, name: str, *, is_installed: bool) -> Plugin:
    import cloudpickle

    if hasattr(code, "get_params"):
        from sklearn.base import clone

        code = clone(code)  # what it may have been fitted on does not count
    fingerprint = _Fingerprint(getattr(code, "__module__", None) if is_installed else None)
    try:
        digest = fingerprint.of(code)
        with ExitStack() as registered:
            for module in fingerprint.modules - cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(sys.modules[module])
                registered.callback(cloudpickle.unregister_pickle_by_value, sys.modules[module])
            return Plugin(name, digest, cloudpickle.dumps(code), is_installed)
    except (TypeError, ValueError, RecursionError) as error:
        raise TrackerError(f"{name} cannot be sent to another process: {error}.") from error


class _Fingerprint:
    """Hashes an object with all the user's code and data that it reaches.

    A library's functions and classes count by their name and the library's version.
    """

    def __init__(self, plugin_module: str | None) -> None:
        self.modules: set[str] = set()  # the user's own, met on the way
        self._package = (plugin_module or "").partition(".")[0]
        self._path: list[object] = []

    def of(self, value: Any) -> str:
        if value is None or isinstance(value, str | int | float | complex):
            return repr(value)
        if isinstance(value, bytes | bytearray):
            return hashlib.sha256(value).hexdigest()
        if any(value is outer for outer in self._path):
            return "recursion"
        self._path.append(value)
        parts = [self.of(part) for part in self._parts(value)]
        self._path.pop()
        ordered = sorted(parts) if isinstance(value, set | frozenset) else parts
        return hashlib.sha256(repr([type(value).__name__, ordered]).encode()).hexdigest()

    def _parts(self, value: Any) -> Collection[object]:
        if type(value) in (list, tuple, set, frozenset):
            return list(value)
        if type(value) is dict:
            return list(value.items())
        if isinstance(value, CodeType):
            return value.co_code, value.co_consts, value.co_names
        if isinstance(value, ModuleType):
            return value.__name__, _version(value.__name__)
        if isinstance(value, property):
            return value.fget, value.fset
        if isinstance(value, FunctionType) and self._is_users(value.__module__):
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            return (
                value.__code__,
                value.__defaults__,
                value.__kwdefaults__,
                cells,
                self._used(value),
            )
        if isinstance(value, type) and self._is_users(value.__module__):
            members = vars(value).items()
            own = [v for k, v in members if isinstance(v, FunctionType) or not k.startswith("_")]
            return value.__qualname__, value.__bases__, own
        if hasattr(value, "__wrapped__"):  # by a decorator
            return [value.__wrapped__]
        if isinstance(value, FunctionType | type):
            return value.__module__, value.__qualname__, _version(value.__module__)
        reduced = value.__reduce_ex__(4)  # how pickle would take it apart
        if isinstance(reduced, str):
            return [reduced]
        return [list(part) if isinstance(part, Iterator) else part for part in reduced]

    def _used(self, function: FunctionType) -> list[object]:
        """The globals that a function names, and what it names in the user's own modules."""
        names, used = list(_names(function.__code__)), []
        for value in (function.__globals__[n] for n in names if n in function.__globals__):
            used.append(value)
            if isinstance(value, ModuleType) and self._is_users(value.__name__):
                used += [vars(value)[name] for name in names if name in vars(value)]
        return used

    def _is_users(self, module_name: str | None) -> bool:
        if module_name not in sys.modules or module_name == "__main__":
            return True
        file = getattr(sys.modules[module_name], "__file__", None)
        in_library = not file or _is_installed(Path(file))
        if in_library and module_name.partition(".")[0] != self._package:
            return False
        self.modules.add(module_name)
        return True


def _is_installed(file: Path) -> bool:
    return "site-packages" in file.parts or any(map(file.is_relative_to, _LIBRARY_FOLDERS))


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _version(module_name: str) -> str:
    return str(getattr(sys.modules.get(module_name.partition(".")[0]), "__version__", ""))
