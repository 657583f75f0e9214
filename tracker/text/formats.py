"""Tables as text for programs and for papers. Users' words stay text in each."""

import csv
import io
import json
import math
import re
from collections.abc import Callable, Sequence
from typing import TextIO

from tracker.table import Table
from tracker.text.spreadsheet import as_text

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # after \\ these begin an argument
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\textquotedbl{}",
        "→": r"$\rightarrow$",
        "−": "$-$",
    }
)


def shown(value: object) -> str:
    """A value as people read it, on one line, with nothing that a terminal would act on."""
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.3f}"
    text = str(value)
    return (
        text
        if text.isprintable()
        else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    )


def write_csv(table: Table, file: TextIO) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(as_text, table.columns))
    writer.writerows([as_text(x) if type(x) is str else x for x in row] for row in table.rows)


def csv_file(table: Table) -> bytes:
    """With the byte order mark that makes a spreadsheet read Cyrillic right."""
    write_csv(table, text := io.StringIO())
    return text.getvalue().encode("utf-8-sig")


def write_json(table: Table, file: TextIO) -> None:
    encode = json.JSONEncoder(ensure_ascii=False, default=str).encode
    names = _distinct(table.columns)
    file.write("[")
    for i, row in enumerate(table.rows):
        finite = (None if type(x) is float and not math.isfinite(x) else x for x in row)
        file.write(("," if i else "") + "\n" + encode(dict(zip(names, finite, strict=True))))
    file.write("\n]\n")


def _distinct(columns: Sequence[str]) -> list[str]:
    """Column names with repeats numbered, as in a query that joins a view to itself."""
    return [
        f"{name}_{n + 1}" if (n := columns[:i].count(name)) else name
        for i, name in enumerate(columns)
    ]


def write_markdown(table: Table, file: TextIO) -> None:
    def text(value: object) -> str:
        return re.sub(r"[\\`*_\[\]<>|&~$#!]|:(?=//)", r"\\\g<0>", shown(value))

    if table.title:
        file.write(f"**{text(table.title)}**\n\n")
    for row in (table.columns, ["---"] * len(table.columns), *table.rows):
        file.write(f"| {' | '.join(map(text, row))} |\n")
    file.writelines(f"\n{text(note)}\n" for note in table.notes)


def write_latex(table: Table, file: TextIO) -> None:
    """A booktabs table."""
    header, *rows = (
        " & ".join(shown(value).translate(_LATEX) for value in row) + r" \\"
        for row in (table.columns, *table.rows)
    )
    lines = [f"% {shown(remark)}" for remark in (table.title, *table.notes) if remark]
    lines += [rf"\begin{{tabular}}{{{'l' * len(table.columns)}}}", r"\toprule", header, r"\midrule"]
    file.writelines(f"{line}\n" for line in (*lines, *rows, r"\bottomrule", r"\end{tabular}"))


WRITERS: dict[str, Callable[[Table, TextIO], None]] = {
    "csv": write_csv,
    "json": write_json,
    "markdown": write_markdown,
    "latex": write_latex,
}
