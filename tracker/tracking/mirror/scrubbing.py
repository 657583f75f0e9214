"""Erasing the logins and tokens that version 0.1 logged as part of a pulled model's link.

MLflow has no call that changes a param or erases one run: `mlflow gc` would also purge the user's
deleted experiments. So this is the one place that writes to its tables, and a test holds us to it.
"""

import re
from pathlib import Path

from mlflow.entities import Run as Copy
from sqlalchemy import text

from tracker.tracking.mirror import target
from tracker.tracking.mirror.connection import connect
from tracker.tracking.mirror.copies import TOKEN_TAG, Copies

PARAM = "model_origin"
OLD_REPORT_TITLE = "<title>Word embedding report</title>"
_UPDATE = text("UPDATE params SET value = :public WHERE run_uuid = :run AND params.key = :key")
# An origin, alone or in a cell of a report: a link, then the format in brackets.
_ORIGIN = re.compile(r"(?i)(^|<td>)(https?://)([^/?#<]*@)?([^?#<]*)[^<]*( \([^<]*\))")


def scrub(copies: Copies) -> None:
    """Rewrite the links in reports, and in params unless they are behind a server."""
    for report in copies.search("", kind=target.REPORTS):
        if TOKEN_TAG not in report.data.tags:  # later versions tag theirs
            _scrub_report(copies, report)
    if (runs := exposed(copies)) and target.is_database(copies.workspace):
        with connect(copies.workspace) as connection:
            connection.execution_options(isolation_level="AUTOCOMMIT")
            for run in runs:
                public = _public(run.data.params[PARAM])
                connection.execute(
                    _UPDATE, {"run": run.info.run_id, "key": PARAM, "public": public}
                )
            if connection.dialect.name == "sqlite":
                connection.execute(text("VACUUM"))  # or the old text stays in unused pages


def exposed(copies: Copies) -> list[Copy]:
    """Tracker's runs, deleted ones too, whose params still show a secret."""
    pulled = copies.search(f"params.{PARAM} ILIKE 'http%' AND tags.`{TOKEN_TAG}` != ''")
    return [run for run in pulled if _public(origin := run.data.params[PARAM]) != origin]


def _scrub_report(copies: Copies, report: Copy) -> None:
    files = copies.experiments.artifacts(report)
    if any(file.path == "report.html" for file in files.list_artifacts()):
        with copies.workspace.store.scratch() as scratch:
            page = Path(files.download_artifacts("report.html", str(scratch)))
            html = page.read_text("utf-8", "replace")
            if OLD_REPORT_TITLE in html and (public := _public(html)) != html:
                page.write_text(public, "utf-8")
                files.log_artifact(str(page))


def _public(origins: str) -> str:
    return _ORIGIN.sub(lambda m: f"{m[1]}{m[2]}{'***@' if m[3] else ''}{m[4]}{m[5]}", origins)
