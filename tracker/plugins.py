"""Users' own methods and classifiers: objects given from Python, or installed entry points.

A run stores only a plug-in's name and a hash of its code. So a row can select among what this
process was given and what is installed, but can never name code to import.
"""

import dis
import hashlib
import inspect
import os
import re
import sys
import sysconfig
import time
import traceback
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property, partial
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import TYPE_CHECKING, Any

from tracker.errors import TrackerError
from tracker.hashing import content_hash
from tracker.redaction import one_line
from tracker.text.names import LONGEST_NAME, check_name, unknown

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

_LIBRARY_FOLDERS = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")]
_SYSTEM_FOLDERS = ("/dev/", "/etc/", "/proc/", "/sys/", "/usr/lib/", "/usr/share/")
_FILE_CLOCK_SECONDS = 0.01  # how far the times of files may lag behind the clock


@dataclass(frozen=True)
class Plugin:
    name: str
    digest: str
    pickled: bytes  # with its code as it was when hashed, whatever is edited or reloaded later
    is_installed: bool
    code: frozenset[CodeType]  # all of the user's that it reaches
    process: int = field(default_factory=os.getpid)  # the user's own, and not one that computes

    def load(self) -> Any:
        import cloudpickle

        if os.getpid() != self.process:
            if not _loaded_at:
                sys.addaudithook(_refuse_unhashed_files)
            _loaded_at.update(dict.fromkeys(self.code, time.time()))
        return cloudpickle.loads(self.pickled)


_given: dict[tuple[str, str], Plugin] = {}  # by name and digest, for as long as the process lives
_loaded_at: dict[CodeType, float] = {}  # the code of the plug-ins that this process computes with


def add_plugin(code: object, name: str | None, builtin: Collection[str]) -> Plugin:
    """Take a function or an estimator from the caller."""
    name = name or _name_of(code)
    check_name(name)
    if name in builtin:
        raise TrackerError(f"{name} is built in: name yours otherwise, as in {{'mine': ...}}.")
    plugin = _snapshot(code, name, None)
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
    return _snapshot(code, entry_point.name, entry_point.dist.version if entry_point.dist else "")


def _refuse_unhashed_files(event: str, arguments: Sequence[Any]) -> None:
    """Stop a plug-in that reads a file by its path: its run would be reused after a change.

    What a library finds by itself passes: its data, fonts, caches and modules.
    """
    if event not in ("open", "sqlite3.connect") or isinstance(arguments[0], int):
        return
    if event == "open" and arguments[2] & (os.O_WRONLY | os.O_TRUNC | os.O_APPEND):
        return
    _, *stack = (frame for frame, _ in traceback.walk_stack(inspect.currentframe()))
    depth = next((i for i, frame in enumerate(stack) if frame.f_code in _loaded_at), None)
    if depth is None:
        return
    code, file = stack[depth].f_code, Path(os.fsdecode(arguments[0])).absolute()
    is_code = file.suffix == ".py" or _is_installed(file)
    if is_code or str(file).startswith(_SYSTEM_FOLDERS) or not file.is_file():
        return
    is_named = depth == 0 or _paths_given(stack[depth - 1]) & {file, file.parent}
    if is_named and file.stat().st_ctime < _loaded_at[code] - _FILE_CLOCK_SECONDS:  # else its own
        raise TrackerError(
            f"{code.co_name} reads {file} as it runs: load that beforehand and let it use the "
            "data, so that a change makes a new run"
        )


def _paths_given(frame: FrameType) -> set[Path]:
    """What can be paths among a call's arguments and their attributes."""
    call = inspect.getargvalues(frame)
    given = [*map(call.locals.get, call.args), *call.locals.get(call.varargs or "", ())]
    given += call.locals.get(call.keywords or "", {}).values()
    given += [held for each in given for held in getattr(each, "__dict__", {}).values()]
    return {Path(each).absolute() for each in given if isinstance(each, str | Path)}


def _name_of(code: Any) -> str:
    if isinstance(code, partial):
        given = [*map(repr, code.args), *(f"{k}={v!r}" for k, v in code.keywords.items())]
        name = f"{_name_of(code.func)}({', '.join(given)})"
    elif hasattr(code, "get_params"):
        name = repr(code)  # with the parameters that are not at their default
    else:
        name = getattr(code, "__name__", type(code).__name__).strip("<>")
    name = " ".join(re.sub(" at 0x[0-9a-f]+", "", name).split())  # an address differs each time
    if len(name) <= LONGEST_NAME:
        return name
    return f"{name[: LONGEST_NAME - 10]}… {content_hash(name)[:6]}"


def _snapshot(code: Any, name: str, version: str | None) -> Plugin:
    """`version` is that of the package that installs it, and stands for that package's files."""
    import cloudpickle

    is_installed = version is not None
    fingerprint = _Fingerprint(getattr(code, "__module__", None) if is_installed else None)
    try:
        if hasattr(code, "get_params"):
            from sklearn.base import clone

            code = clone(code)  # what it may have been fitted on does not count
        digest = fingerprint.of([code, version] if is_installed else code)
        with ExitStack() as registered:
            for module in fingerprint.modules - cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(sys.modules[module])
                registered.callback(cloudpickle.unregister_pickle_by_value, sys.modules[module])
            return Plugin(
                name, digest, cloudpickle.dumps(code), is_installed, frozenset(fingerprint.code)
            )
    except Exception as error:  # pickling runs the object's own code
        cause = one_line(error).rstrip(".")
        raise TrackerError(f"{name} cannot be sent to another process: {cause}.") from error


class _Fingerprint:
    """Hashes an object with all the user's code and data that it reaches.

    A library's functions and classes count by their name and the library's version.
    """

    def __init__(self, plugin_module: str | None) -> None:
        self.modules: set[str] = set()  # the user's own, met on the way
        self.code: set[CodeType] = set()
        self._package = (plugin_module or "").partition(".")[0]
        self._seen: dict[int, tuple[str, object]] = {}  # holding an object keeps its id unique

    def of(self, value: Any) -> str:
        if value is None or isinstance(value, str | int | float | complex):
            return repr(value)
        if isinstance(value, bytes | bytearray):
            return hashlib.sha256(value).hexdigest()
        if id(value) not in self._seen:
            self._seen[id(value)] = "recursion", value
            parts = [self.of(part) for part in self._parts(value)]
            ordered = sorted(parts) if isinstance(value, set | frozenset) else parts
            self._seen[id(value)] = content_hash([type(value).__name__, ordered]), value
        return self._seen[id(value)][0]

    def _parts(self, value: Any) -> Collection[object]:
        if type(value) in (list, tuple, set, frozenset):
            return list(value)
        if type(value) is dict:
            return list(value.items())
        if isinstance(value, CodeType):
            self.code.add(value)
            return value.co_code, value.co_consts, value.co_names, value.co_varnames
        if isinstance(value, ModuleType):
            own = _members(value) if self._is_users(value.__name__) else {}
            return value.__name__, _version(value.__name__), own
        if isinstance(value, property):
            return value.fget, value.fset
        if isinstance(value, cached_property):
            return [value.func]
        if isinstance(value, FunctionType) and self._is_users(value.__module__):
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            defaults = value.__defaults__, value.__kwdefaults__
            return value.__code__, defaults, cells, _members(value), list(self._used(value))
        if isinstance(value, type) and self._is_users(value.__module__):
            return value.__qualname__, value.__bases__, _members(value)
        if hasattr(value, "__wrapped__"):  # by a decorator
            return [value.__wrapped__]
        if isinstance(value, FunctionType | type):
            return value.__module__, value.__qualname__, _version(value.__module__)
        reduced = value.__reduce_ex__(4)  # how pickle would take it apart
        if isinstance(reduced, str):
            return [reduced]
        return [list(part) if isinstance(part, Iterator) else part for part in reduced]

    def _used(self, function: FunctionType) -> Iterator[object]:
        """The globals that a function names."""
        for step in _instructions(function.__code__):
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                yield function.__globals__.get(step.argval)
            elif step.opname == "IMPORT_NAME" and not self._package and _is_own_file(step.argval):
                # It would be imported only where it runs, and there maybe in an older version.
                raise ValueError(f"it imports {step.argval} in a function: import that at the top")

    def _is_users(self, module_name: str | None) -> bool:
        if module_name not in sys.modules or module_name == "__main__":
            return True
        file = getattr(sys.modules[module_name], "__file__", None)
        in_library = not file or _is_installed(Path(file))
        if in_library and module_name.partition(".")[0] != self._package:
            return False
        self.modules.add(module_name)
        return True


def _members(owner: object) -> dict[str, object]:
    """What a module, class or function holds, without what Python and libraries keep there."""
    return {
        name: value
        for name, value in vars(owner).items()
        if isinstance(value, FunctionType) or not name.startswith(("__", "_abc_", "_sklearn_"))
    }


def _is_installed(file: Path) -> bool:
    return "site-packages" in file.parts or any(map(file.is_relative_to, _LIBRARY_FOLDERS))


def _is_own_file(module_name: str) -> bool:
    """Whether a module, which may not be imported yet, is the user's and no library."""
    spec = find_spec(package) if (package := module_name.partition(".")[0]) else None
    return bool(spec and spec.has_location and not _is_installed(Path(str(spec.origin))))


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _version(module_name: str) -> str:
    return str(getattr(sys.modules.get(module_name.partition(".")[0]), "__version__", ""))
