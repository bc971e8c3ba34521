"""A readable table as Markdown and as LaTeX. Whatever a cell holds stays text."""

import re
import textwrap
from collections.abc import Iterator

from fundusflow.reporting.cells import PHOTOGRAPHS, Table

# An underscore inside a word, and the brackets of an interval, mean nothing to Markdown.
MARKUP = re.compile(r"[\\`*<>|&$~]|(?<=\])[(\[]|(?<![^\W_])_|_(?![^\W_])|^#")
INTERVAL = re.compile(r"(-?[\d.]+) (\[-?[\d.]+, -?[\d.]+\])")

LATEX_SIGNS = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": "$<$", ">": "$>$", "|": "$|$", "≤": r"$\leq$", "≥": r"$\geq$", "≈": r"$\approx$"}
    | {"†": r"$\dagger$", "\N{GREEK SMALL LETTER MU}": r"$\mu$", "\N{MINUS SIGN}": "$-$"}
)
# In characters and lines of \footnotesize, on the smallest page of the class `article`.
PAGE_WIDTH, PAGE_LINES, CAPTION_WIDTH = 88, 44, 70
NARROW_TEXT, WIDE_TEXT, HEADING_WIDTH = 20, 32, 11
SHRINK_TO_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}"


def markdown(table: Table) -> str:
    cells = table.cells.astype(str).map(markdown_text).rename(columns=markdown_text)
    body = cells.to_markdown(index=False, disable_numparse=True)
    title, *notes = map(markdown_text, (table.title, *table.notes))
    return "\n\n".join([f"## {title}", body, *notes]) + "\n"


def markdown_text(text: str) -> str:
    return MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def latex(table: Table) -> str:
    """Floats that fit a page of any width. A long table is continued in further ones."""
    caption, *notes = table.notes
    if PHOTOGRAPHS in table.headings:
        caption += " n is the number of photographs."
    floats = [r"% Needs \usepackage{booktabs, graphicx}."]
    padding = "3pt" if _is_crowded(table) else "5pt"
    parts = list(_parts(table, PAGE_LINES - len(caption) // CAPTION_WIDTH, notes))
    for number, (lines, footnotes) in enumerate(parts):
        words = f"{table.title}, continued." if number else f"{table.title}. {caption}"
        label = "" if number else rf"\label{{tab:{table.name}}}"
        floats += [r"\begin{table}[htbp]", rf"\caption{{{_latex_text(words)}}}{label}"]
        floats.append(rf"\smallskip\centering\footnotesize\setlength{{\tabcolsep}}{{{padding}}}")
        if lines:
            floats.append(f"{SHRINK_TO_FIT}{{{_tabular(table, lines)}}}")
        floats += [rf"\par\smallskip\raggedright {_latex_text(note)}" for note in footnotes]
        floats.append(r"\end{table}")
    return "\n".join(floats) + "\n"


def _parts(table: Table, room: int, notes: list[str]) -> Iterator[tuple[list[str], list[str]]]:
    """The rows and the notes of each float."""
    crowded = _is_crowded(table)
    lines: list[str] = []
    used = 0
    for heading, rows in table.groups:
        for number, row in enumerate(rows):
            cells = [_cell_lines(cell, crowded) for cell in row]
            height = max(map(len, cells))
            if lines and used + height > room:
                yield lines, []
                lines, used = [], 0
            if heading and not (number and lines):
                lines.append(_group_heading(heading, len(row)))
                used += 2
            sides = _alignment(table)
            lines.append(" & ".join(map(_box, cells, sides)) + r" \\")
            used += height
    footnotes: list[str] = []
    for note in notes:
        height = 2 + len(note) // PAGE_WIDTH
        if used + height > room:
            yield lines, footnotes
            lines, footnotes, used = [], [], 0
        footnotes.append(note)
        used += height
    yield lines, footnotes


def _is_crowded(table: Table) -> bool:
    """Then each interval stands under its value, and names are wrapped sooner."""
    rows = [row for _, rows in table.groups for row in rows]
    widths = [min(max(map(len, column)), WIDE_TEXT) for column in zip(*rows, strict=True)]
    return sum(widths) + 2 * len(widths) > PAGE_WIDTH


def _alignment(table: Table) -> str:
    return "".join("l" if n < table.text_columns else "r" for n in range(len(table.headings)))


def _tabular(table: Table, lines: list[str]) -> str:
    names = ["n" if heading == PHOTOGRAPHS else heading for heading in table.headings]
    sides = _alignment(table)
    headings = [
        _box(_wrapped(name, HEADING_WIDTH), side, "b")
        for name, side in zip(names, sides, strict=True)
    ]
    head = [rf"\begin{{tabular}}{{@{{}}{sides}@{{}}}}", r"\toprule", " & ".join(headings) + r" \\"]
    return "\n".join([*head, r"\midrule", *lines, r"\bottomrule", r"\end{tabular}"])


def _group_heading(heading: str, columns: int) -> str:
    lines = [rf"\textit{{{line}}}" for line in _wrapped(heading, CAPTION_WIDTH)]
    return rf"\addlinespace\multicolumn{{{columns}}}{{@{{}}l}}{{{_box(lines, 'l')}}} \\"


def _cell_lines(cell: str, crowded: bool) -> list[str]:
    if not (parts := INTERVAL.fullmatch(cell)):
        return _wrapped(cell, NARROW_TEXT if crowded else WIDE_TEXT)
    value, interval = (part.replace("-", "$-$") for part in parts.groups())
    interval = rf"{{\scriptsize {interval}}}"
    return [value, interval] if crowded else [f"{value} {interval}"]


def _wrapped(text: str, width: int) -> list[str]:
    lines = textwrap.wrap(text, width, break_long_words=width > HEADING_WIDTH)
    return list(map(_latex_text, lines)) or [""]


def _box(lines: list[str], side: str, anchor: str = "t") -> str:
    # After a line break, LaTeX would read a leading [ or * as an option of that break.
    lines = [f"{{}}{line}" if line.startswith(("[", "*")) else line for line in lines]
    if len(lines) == 1:
        return lines[0]
    body = r"\\".join(lines)
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}{side}@{{}}}}{body}\end{{tabular}}"


def _latex_text(text: str) -> str:
    return " ".join(text.split()).translate(LATEX_SIGNS)
