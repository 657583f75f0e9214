"""Tables as text for programs and for papers. Users' words stay text in each."""

import csv
import io
import json
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TextIO
from unicodedata import normalize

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
        "†": r"\dag{}",
    }
)
# What pdfLaTeX cannot set in the T2A encoding: all but ASCII, most of Latin-1, and Slavic Cyrillic.
_UNPRINTABLE = re.compile("[^ -~À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿČčŠšŽžЁ-ЌЎ-яё-ќўџҐґ«»–—‘’“”„…·№→−†]")
LATEX_PREAMBLE = r"\usepackage{booktabs,graphicx} \usepackage[T1,T2A]{fontenc}"
_SHRINK_TO_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"


@dataclass(frozen=True)
class Marked:
    """A score that is the best of its column, or not significantly behind the best."""

    value: float
    best: bool


@dataclass(frozen=True)
class PaperTable(Table):
    """A table that LaTeX sets as a float, with its title and notes as the caption."""

    spanners: Sequence[str] = ()  # for each column, a heading above it that its name begins with
    rules: Sequence[int] = ()  # the rows that have a line above them


def shown(value: object) -> str:
    """A value as people read it, on one line, with nothing that a terminal would act on."""
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:z.3f}"
    if isinstance(value, Marked):
        return ("*" if value.best else "†") + shown(value.value)
    text = str(value)
    return (
        text
        if text.isprintable()
        else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    )


def numeric_columns(rows: Sequence[Sequence[object]], count: int) -> list[bool]:
    """For each column, whether it holds only numbers, and so is aligned right."""
    numbers = int, float, Marked, type(None)
    return [all(type(row[i]) in numbers for row in rows) for i in range(count)]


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
        if isinstance(value, Marked) and value.best:
            return f"**{shown(value.value)}**"
        return re.sub(r"[\\`*_\[\]<>|&~$#!]|:(?=//)", r"\\\g<0>", shown(value))

    if table.title:
        file.write(f"**{text(table.title)}**\n\n")
    for row in (table.columns, ["---"] * len(table.columns), *table.rows):
        file.write(f"| {' | '.join(map(text, row))} |\n")
    file.writelines(f"\n{text(note)}\n" for note in table.notes)


def write_latex(table: Table, file: TextIO) -> None:
    """A booktabs table, with numbers aligned right."""
    rows, remarks = list(table.rows), [shown(r) for r in (table.title, *table.notes) if r]
    alignment = "".join("r" if n else "l" for n in numeric_columns(rows, len(table.columns)))
    header, body = [_latex_row(table.columns)], list(map(_latex_row, rows))
    before, after = [f"% {remark}" for remark in remarks], []
    if isinstance(table, PaperTable):
        caption = _latex(" ".join(remarks))
        before = [
            r"\begin{table}",
            r"\centering\small",
            rf"\caption{{{caption}}}\smallskip",
            _SHRINK_TO_FIT,
        ]
        header, after = list(_latex_header(table)), [r"\unskip}", r"\end{table}"]
        for row in reversed(table.rules):
            body.insert(row, r"\midrule")
    top = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", *header, r"\midrule"]
    lines = [f"% Needs {LATEX_PREAMBLE}", *before, *top, *body, r"\bottomrule", r"\end{tabular}"]
    file.writelines(f"{line}\n" for line in (*lines, *after))


def _latex_header(table: PaperTable) -> Iterator[str]:
    spanners = table.spanners or [""] * len(table.columns)
    if any(spanners):
        cells, rules, last = [], [], 0
        for spanner, columns in groupby(spanners):
            first, last = last + 1, last + len(list(columns))
            cells.append(rf"\multicolumn{{{last - first + 1}}}{{c}}{{{_latex(spanner)}}}")
            if spanner:
                rules.append(rf"\cmidrule(lr){{{first}-{last}}}")
        yield " & ".join(cells) + r" \\ " + " ".join(rules)
    names = zip(table.columns, spanners, strict=True)
    yield _latex_row([name.removeprefix(spanner).strip() for name, spanner in names])


def _latex_row(values: Sequence[object]) -> str:
    return " & ".join(map(_latex, values)) + r" \\"


def _latex(value: object) -> str:
    if isinstance(value, Marked):
        number = _latex(value.value)
        return rf"\textbf{{{number}}}" if value.best else rf"{number}\rlap{{$^\dagger$}}"
    if value is None:
        return "--"
    if isinstance(value, float):
        return shown(value).replace("-", "$-$")
    text = _UNPRINTABLE.sub(lambda c: f"[U+{ord(c[0]):04X}]", normalize("NFC", shown(value)))
    # TeX would join two hyphens, commas or quotes into another sign.
    return re.sub(r"([-,'`])(?=\1)|[!?](?=`)", r"\g<0>{}", text.translate(_LATEX))


WRITERS: dict[str, Callable[[Table, TextIO], None]] = {
    "csv": write_csv,
    "json": write_json,
    "markdown": write_markdown,
    "latex": write_latex,
}
