"""Reading a pickle as data. Nothing that it names is imported or called, not even NumPy."""

import pickle
import pickletools
import re
import struct
from collections.abc import Sequence
from typing import IO, Any, ClassVar

import numpy as np

# A damaged pickle can fail in any of these ways, as can one of an unforeseen shape.
MALFORMED = (
    pickle.PickleError,
    struct.error,
    ArithmeticError,
    AttributeError,
    LookupError,
    MemoryError,
    RecursionError,
    TypeError,
    ValueError,
)
_PLAIN_DTYPE = re.compile(r"[fiubU]\d+")


class Placeholder:
    """Stands for any class or function in a pickle, and keeps what was meant for it."""

    name: ClassVar[str] = ""
    arguments: Sequence[Any] = ()
    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __setitem__(self, key: Any, value: Any) -> None:
        """Take the items of a dictionary's subclass. No model needs them."""

    def extend(self, items: Any) -> None:
        """Take the items of a list's subclass. No model needs them."""


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type[Placeholder]:
        return type("Placeholder", (Placeholder,), {"name": name})


def load_as_data(stream: IO[bytes]) -> Any:
    """The pickle's value, with a `Placeholder` for every object but the built-in containers."""
    # The unpickler would take a damaged memo index for gigabytes to allocate and fill.
    for count, (opcode, index, _) in enumerate(pickletools.genops(stream)):
        if opcode.name.endswith("PUT") and int(index or 0) > count:
            raise ValueError("a memo index is out of range")
    stream.seek(0)
    # Python 2 kept words and arrays alike as `str`. Surrogates carry the arrays through.
    return _Unpickler(stream, encoding="utf-8", errors="surrogateescape").load()


def as_numpy(value: Any) -> Any:
    """The NumPy array or scalar that a `Placeholder` stands for. Anything else is unchanged."""
    if not isinstance(value, Placeholder):
        return value
    match value.name, value.arguments, value.state:
        case "_reconstruct", _, (_, _, _, _, list(objects)):
            return objects
        case "_reconstruct", _, (_, shape, dtype, fortran, data):
            return _values(data, dtype).reshape(shape, order="F" if fortran else "C")
        case "_frombuffer", (data, dtype, shape, order), _:
            return _values(data, dtype).reshape(shape, order=order)
        case "scalar", (dtype, data), _:
            return _values(data, dtype).item()
    return value


def _values(data: Any, dtype: Placeholder) -> Any:
    if isinstance(data, Placeholder):  # protocol 2 writes bytes as a call that encodes a string
        data = data.arguments[0].encode("latin-1")
    elif isinstance(data, str):
        data = data.encode(errors="surrogateescape")
    if not _PLAIN_DTYPE.fullmatch(code := dtype.arguments[0]):
        raise ValueError("an array does not hold plain numbers")
    return np.frombuffer(data, np.dtype(code).newbyteorder(dtype.state[1]))
