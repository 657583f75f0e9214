"""The model that needs no download: Navec's news vectors, which its makers ship in natasha."""

from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path

from tracker.vectors.formats.navec import is_navec, read_navec
from tracker.vectors.formats.package import Package
from tracker.vectors.source import Source

ARCHIVE = "data/emb/navec_news_v1_1B_250K_300d_100q.tar"


def read_builtin() -> Source:
    """The built-in model. A plain tar is read in place, so no scratch file is written."""
    # Found, not imported: importing natasha would load pymorphy2.
    natasha = find_spec("natasha")
    assert natasha and natasha.origin
    with ExitStack() as opened:
        package = Package(Path(natasha.origin).parent / ARCHIVE, opened)
        return read_navec(next(filter(is_navec, package.files)), package)
