"""Keeping passwords and tokens out of everything that is printed, stored or logged.

Secrets are taken from the addresses and variables that hold them, and then hidden by value, so it
does not matter how a library words its error.
"""

import errno
import os
import re
from urllib.parse import SplitResult, parse_qsl, quote, quote_plus, unquote, urlencode, urlsplit

from tracker.errors import TrackerError

HIDDEN = "***"
SHORTEST_BARE_SECRET = 6  # a shorter one may be an ordinary word, and is hidden only in addresses

_ADDRESS_VARIABLES = ("TRACKER_DB", "MLFLOW_TRACKING_URI", "https_proxy", "http_proxy")
_SECRET_VARIABLES = ("PGPASSWORD", "MLFLOW_TRACKING_PASSWORD", "MLFLOW_TRACKING_TOKEN")
_SECRET_OPTIONS = ("pass", "pwd", "secret", "token")

# Starring these out of ordinary sentences would garble them, and give the password away.
_COMMON_WORDS = ("database", "mlflow", "password", "postgres", "postgresql", "tracker")

_known_secrets: set[str] = set()


def public_address(address: str) -> str:
    """A URL without its secrets, fit to be shown or stored. `redact` hides them from now on.

    A web address loses its whole query, since any parameter may be a token or a signature.
    """
    try:
        parts = _parse(address)
    except ValueError:
        _known_secrets.add(address)
        return HIDDEN
    if not (parts.netloc or parts.query) or parts.scheme.startswith("sqlite"):
        return address
    is_web = parts.scheme in ("http", "https", "ftp")
    login, _, host = parts.netloc.rpartition("@")
    user, colon, password = login.partition(":")
    secrets = [password, *re.split("[/?#@]", unquote(password))]  # a parser may cut it at these
    if colon:
        host = f"{user}:{HIDDEN}@{host}"
    elif login:
        secrets += [user] if is_web else []  # a token in place of a name
        host = f"{HIDDEN if is_web else user}@{host}"
    options = []
    for key, value in parse_qsl(parts.query):
        is_secret = any(word in key.lower() for word in _SECRET_OPTIONS)
        if is_secret or (is_web and len(value) >= SHORTEST_BARE_SECRET):
            secrets.append(value)
        options.append((key, HIDDEN if is_secret else value))
    public = f"{parts.scheme}://{host}{parts.path}"
    if is_web:
        secrets.append(parts.query)
    elif options:
        public += f"?{urlencode(options, safe='*/')}"
    _known_secrets.update(secret for secret in secrets if secret)
    return public


def redact(text: str) -> str:
    """Text with every known secret starred out, as typed or URL-encoded."""
    for name in _ADDRESS_VARIABLES:
        public_address(os.getenv(name) or os.getenv(name.upper(), ""))
    secrets = _known_secrets | {os.getenv(name, "") for name in _SECRET_VARIABLES}
    spellings = {
        spelling
        for secret in secrets - {""}
        for plain in (secret, unquote(secret))
        for spelling in (plain, quote(plain), quote(plain, safe=""), quote_plus(plain))
    }
    for secret in sorted(spellings, key=len, reverse=True):
        value = re.escape(secret)
        pattern = rf"(?<=:){value}(?=@)|(?<=[=?]){value}(?!\w)"
        if len(secret) >= SHORTEST_BARE_SECRET and secret not in _COMMON_WORDS:
            pattern += rf"|(?<![^\W_]){value}(?![^\W_])|(?<=%[0-9A-F]{{2}}){value}"
        text = re.sub(pattern, HIDDEN, text)
    return text


def one_line(error: BaseException) -> str:
    """What went wrong, fit to be shown or stored."""
    cause = getattr(error, "orig", None) or error  # SQLAlchemy's wrapper adds the whole statement
    line = next(iter(redact(str(cause)).strip().splitlines()), "")
    if isinstance(error, OSError) and error.filename:
        return redact(f"{error.filename}: {error.strerror}.")
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return f"The disk takes no more: {error.strerror}."
    if not isinstance(error, TrackerError | OSError) and cause is error:
        return f"{type(error).__name__}: {line}".rstrip(": ")
    return line


def _parse(address: str) -> SplitResult:
    """Split a URL whose password may hold /, ?, # or brackets that nobody escaped."""
    scheme, _, rest = address.partition("://")
    login, _, place = rest.rpartition("@")
    before_path = re.split("[/?#]", login)[0]
    if ":" in before_path and not re.search(r"[?&]\w+=", login):
        escaped = re.sub(r"[/?#\[\]]", lambda found: quote(found[0], safe=""), login)
        return urlsplit(f"{scheme}://{escaped}@{place}")
    return urlsplit(address)
