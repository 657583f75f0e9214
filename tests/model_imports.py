"""Fixtures that import a model file without the command, which saves making a database."""

import itertools

import pytest

from tracker.compute import ComputeContext
from tracker.errors import TrackerError
from tracker.vectors.formats.importing import import_model
from tracker.vectors.store import open_model


@pytest.fixture
def add(tmp_path):
    """Import bytes or a path. Returns the opened model and the account of the import."""
    numbers = itertools.count()
    (store := tmp_path / "store").mkdir()
    (scratch := tmp_path / "scratch").mkdir()

    def add(source, context=None, encoding=None):
        if isinstance(source, bytes):
            (tmp_path / "given").write_bytes(source)
            source = tmp_path / "given"
        add.folder = store / str(next(numbers))
        imported = import_model(source, add.folder, scratch, context or ComputeContext(), encoding)
        return open_model(add.folder), imported

    return add


@pytest.fixture
def refusal(add, tmp_path):
    """The line with which an import is refused. It names the file."""

    def refusal(source):
        with pytest.raises(TrackerError) as error:
            add(source)
        assert str(tmp_path) in str(error.value)
        assert len(str(error.value).splitlines()) == 1
        return str(error.value)

    return refusal
