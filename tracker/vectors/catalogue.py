"""Published models that can be fetched by name."""

import hashlib
import os
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urljoin, urlsplit

from tracker.compute import ComputeContext
from tracker.errors import TrackerError
from tracker.resources import SEEDS
from tracker.vectors.limits import MAX_BYTES

if TYPE_CHECKING:
    from requests import Response

LOOPBACK = ("localhost", "127.0.0.1", "::1")
TIMEOUT_SECONDS = 30
CHUNK_BYTES = 1 << 18


@dataclass(frozen=True)
class CatalogueEntry:
    """Where a model is published."""

    name: str
    url: str
    description: str = ""
    licence: str | None = None
    sha256: str | None = None  # of the file at `url`


def read_catalogue() -> dict[str, CatalogueEntry]:
    """The shipped catalogue, or the file that `TRACKER_CATALOGUE` names."""
    path = Path(os.environ.get("TRACKER_CATALOGUE") or SEEDS / "models.toml")
    try:
        tables = tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise TrackerError(f"Cannot read the catalogue {path}: {cause}.") from error
    return {name: _entry(path, name, table) for name, table in tables.items()}


def download(entry: CatalogueEntry, scratch: Path, context: ComputeContext) -> tuple[Path, str]:
    """Fetch a model's file into `scratch`. Returns the file and its SHA-256."""
    import requests

    def check_redirect(response: "Response", **_: object) -> None:
        if response.is_redirect:
            _check_secure(urljoin(response.url, response.headers["location"]))

    failure = f"Cannot download {entry.url}"
    remedy = "Try again, or fetch the file yourself and use `tracker models add`."
    try:
        _check_secure(entry.url)
        name = re.sub(r"[^\w.-]", "_", urlsplit(entry.url).path.rpartition("/")[2])
        path = scratch / (name.strip(".") or "model")
        with requests.get(
            entry.url,
            headers={"Accept-Encoding": "identity"},
            hooks={"response": check_redirect},
            stream=True,
            timeout=TIMEOUT_SECONDS,
        ) as response:
            if response.status_code != 200:
                answer = f"{response.status_code} {response.reason}"
                raise TrackerError(f"{failure}: the server answered {answer}. {remedy}")
            checksum = _save(response, path, context)
    except (OSError, ValueError) as error:  # the errors of requests are among these
        causes = {
            requests.exceptions.SSLError: "the server's certificate could not be verified",
            requests.exceptions.ChunkedEncodingError: "the connection broke before the file's end",
            requests.Timeout: f"the server was silent for {TIMEOUT_SECONDS} seconds",
            requests.ConnectionError: "the server cannot be reached",
        }
        known = (cause for kind, cause in causes.items() if isinstance(error, kind))
        raise TrackerError(f"{failure}: {next(known, error)}. {remedy}") from error
    if entry.sha256 and entry.sha256.lower() != checksum:
        raise TrackerError(
            f"{entry.url} has the SHA-256 {checksum}, not the catalogue's {entry.sha256}: "
            "the file has changed or was damaged on the way."
        )
    return path, checksum


def _entry(path: Path, name: str, table: Any) -> CatalogueEntry:
    try:
        if all(isinstance(value, str) for value in table.values()):
            return CatalogueEntry(name, **table)
    except (AttributeError, TypeError):
        pass
    raise TrackerError(
        f"{path}: {name!r} must be a table of strings with url and, if you like, description, "
        "licence and sha256."
    )


def _check_secure(url: str) -> None:
    parts = urlsplit(url)
    if parts.scheme != "https" and not (parts.scheme == "http" and parts.hostname in LOOPBACK):
        raise TrackerError(f"Will not download {url}: a link to another machine must use https.")


def _save(response: "Response", path: Path, context: ComputeContext) -> str:
    size = int(response.headers.get("content-length", 0))
    checksum = hashlib.sha256()
    with path.open("wb") as file:
        for chunk in response.iter_content(CHUNK_BYTES):
            if max(size, file.tell()) > MAX_BYTES:
                raise TrackerError(f"{response.url} is over the limit of {MAX_BYTES:,} bytes.")
            file.write(chunk)
            checksum.update(chunk)
            context.report(min(1, file.tell() / size) if size else 0)
    return checksum.hexdigest()
