"""Downloading a catalogued model, from where an earlier attempt stopped."""

import re
import shutil
from pathlib import Path
from typing import IO, Any
from urllib.parse import urljoin, urlsplit

import requests
import smart_open
import urllib3

from tracker.compute import ComputeContext
from tracker.errors import TrackerError
from tracker.hashing import content_hash, file_hash
from tracker.redaction import public_address
from tracker.vectors.catalogue import CatalogueEntry
from tracker.vectors.limits import MAX_BYTES

LOOPBACK = ("localhost", "127.0.0.1", "::1")
TIMEOUT_SECONDS = 30
CHUNK_BYTES = 1 << 16


def download(
    entry: CatalogueEntry, partial: Path, scratch: Path, context: ComputeContext
) -> tuple[Path, str]:
    """Fetch a model's file into `scratch`. Returns the file and its SHA-256.

    What has arrived is kept in `partial`, a folder for this entry alone, until the file is whole.
    """
    address = public_address(entry.url)
    part = None
    while part is None:
        before = _kept_bytes(partial)
        try:
            part = _fetch(entry, partial, context)
        except (requests.RequestException, urllib3.exceptions.HTTPError, ValueError) as error:
            kept = _kept_bytes(partial)
            if kept <= before:  # go on for as long as attempts get further
                resume = f" to go on from byte {kept:,}" if kept else ""
                raise TrackerError(
                    f"Cannot download {address}: {_cause(error)}. Try again{resume}, or fetch the "
                    "file yourself and use `tracker models add`."
                ) from None  # the library's message holds the link's secrets
    name = re.sub(r"[^\w.-]", "_", address.rpartition("/")[2])
    path = Path(shutil.move(part, scratch / (name.strip(".") or "model")))
    shutil.rmtree(partial)
    checksum = file_hash(path)
    if entry.sha256 and entry.sha256.lower() != checksum:
        raise TrackerError(
            f"{address} has the SHA-256 {checksum}, not the catalogue's {entry.sha256}: "
            "the file has changed or was damaged on the way."
        )
    return path, checksum


def _fetch(entry: CatalogueEntry, partial: Path, context: ComputeContext) -> Path:
    """One attempt, which resumes only a part that is known to be of the server's present file."""
    _check_secure(entry.url)
    address = public_address(entry.url)
    with requests.Session() as session:
        session.hooks["response"].append(_check_redirect)
        options = {"session": session, "timeout": TIMEOUT_SECONDS, "buffer_size": CHUNK_BYTES}
        remote: Any = smart_open.open(
            entry.url, "rb", compression="disable", transport_params=options
        )
        with remote:
            headers = remote.response.headers
            size = int(headers.get("Content-Length", 0))
            version = [headers.get("ETag"), headers.get("Last-Modified"), entry.sha256]
            part = partial / content_hash([address, size, version])
            if not (any(version) and part.exists()):
                shutil.rmtree(partial, ignore_errors=True)
                partial.mkdir(parents=True)
            elif not _seek(remote, part.stat().st_size):
                part.unlink()
                return _fetch(entry, partial, context)
            with part.open("ab") as file:
                while chunk := remote.read(CHUNK_BYTES):
                    if max(size, file.tell()) > MAX_BYTES:
                        shutil.rmtree(partial)
                        raise TrackerError(f"{address} is over the limit of {MAX_BYTES:,} bytes.")
                    file.write(chunk)
                    context.report(min(1, file.tell() / size) if size else 0)
    return part


def _seek(remote: IO[bytes], offset: int) -> bool:
    """False if the server cannot give the file from this byte on."""
    try:
        return remote.seek(offset) == offset
    except requests.RequestException:
        raise
    except OSError:  # smart_open's word for a range that was ignored or misplaced
        return False


def _kept_bytes(partial: Path) -> int:
    return sum(part.stat().st_size for part in partial.glob("*"))


def _cause(error: Exception) -> str:
    match error:
        case requests.HTTPError(response=requests.Response() as response):
            return f"the server answered {response.status_code}"
        case requests.ReadTimeout() | urllib3.exceptions.ReadTimeoutError():
            return f"the download stalled, with nothing received for {TIMEOUT_SECONDS} seconds"
        case requests.exceptions.SSLError():
            return "the server's certificate could not be verified"
        case requests.ConnectionError():
            return "the server cannot be reached"
        case urllib3.exceptions.HTTPError():
            return "the connection broke before the file's end"
    return f"the link or its redirection is not valid ({type(error).__name__})"


def _check_redirect(response: requests.Response, **_: object) -> None:
    if response.is_redirect:
        _check_secure(urljoin(response.url, response.headers["location"]))


def _check_secure(url: str) -> None:
    parts = urlsplit(url)
    if parts.scheme != "https" and not (parts.scheme == "http" and parts.hostname in LOOPBACK):
        raise TrackerError(
            f"Will not download {public_address(url)}: a link to another machine must use https."
        )
