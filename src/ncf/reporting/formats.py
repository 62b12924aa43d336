"""A report as Markdown, CSV, LaTeX, one HTML page and terminal lines. In each, a user's text stays text."""

import re
from base64 import b64encode
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from textwrap import wrap
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader

from ncf.errors import NcfError
from ncf.reporting.document import Block, Measure, Plot, ReportTable, is_best, text
from ncf.reporting.lists import without_formulas
from ncf.system.files import atomic, write_text
from ncf.system.words import aligned

PAGE = "report.html"
CONTENTS = ".ncf-report"  # lists the files that a report wrote
LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # or the \\ before them would read an option
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)
# An underscore inside a word is harmless, and a broken `://` or `www.` does not become a link.
MARKDOWN = re.compile(r"[\\`*\[\]<>|&#$~]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")


def write_report(out: Path, title: str, blocks: list[Block]) -> None:
    """Replace the earlier report in `out`, and nothing else there."""
    files, contents = dict(_files(title, blocks)), out / CONTENTS
    earlier = set(contents.read_text(encoding="utf-8").split()) if contents.exists() else set()
    present = {path.name for path in out.glob("*")}
    for name in sorted((present - earlier) & files.keys()):
        raise NcfError(f"{out / name} exists and is not from ncf-report. Choose another folder with out=DIR.")
    for name in (present & earlier) - files.keys():
        (out / name).unlink()
    write_text(contents, "\n".join(files))
    for name, content in files.items():
        with atomic(out / name) as draft:
            draft.write_bytes(content.encode() if isinstance(content, str) else content)


def terminal_lines(table: ReportTable) -> list[str]:
    cells = table.cells(lambda cell: f"[{cell}]" if is_best(cell) else text(cell))
    has_bold = any(is_best(cell) for row in table.rows for cell in row.values())
    note = text(table.note) + " Here brackets stand for bold." * has_bold
    return [text(table.title), *aligned(cells), *wrap(note, 100)]


def _files(title: str, blocks: list[Block]) -> Iterator[tuple[str, str | bytes]]:
    markdown, seen = [f"# {_plain(title)}"], Counter[tuple[type, str]]()
    for block in blocks:
        seen[type(block), block.name] += 1
        stem = f"{block.name}-{seen[type(block), block.name]}".removesuffix("-1")
        if isinstance(block, Plot):
            yield f"{stem}.png", block.png
            body = f"![{_plain(block.title)}]({stem}.png)"
        else:
            yield f"{stem}.csv", _csv(block)
            yield f"{stem}.tex", _latex(block, stem)
            body = _markdown(block)
        markdown += [f"## {_plain(block.title)}", body, _plain(block.note)]
    yield "report.md", "\n\n".join(filter(None, markdown)) + "\n"
    yield PAGE, _html(title, blocks)


def _plain(words: Any) -> str:
    return MARKDOWN.sub(r"\\\g<0>", text(words))


def _markdown(table: ReportTable) -> str:
    header, *rows = table.cells(lambda cell: f"**{_plain(cell)}**" if is_best(cell) else _plain(cell))
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def _in_latex(cell: Any) -> str:
    if not isinstance(cell, Measure):
        return text(cell).translate(LATEX)
    figures = cell.figures.translate(LATEX)
    if cell.best:
        return rf"\textbf{{{figures}}}"
    return f"{figures}$^{{{cell.stars}}}$" if cell.stars else figures


def _latex(table: ReportTable, stem: str) -> str:
    header, *rows = (" & ".join(row) + r" \\" for row in table.cells(_in_latex))
    begin = rf"\begin{{tabular}}{{{'l' * len(table.columns)}}}"
    tabular = [begin, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}"]
    caption = f"{table.title}. {table.note}"
    if not table.captioned:
        return "\n".join([f"% {text(caption)}", *tabular, ""])
    size = r"\centering\small\setlength{\tabcolsep}{3.5pt}"  # six metrics then fit an article's page
    opening = [r"\begin{table}", size, rf"\caption{{{_in_latex(caption)}}}\label{{tab:{stem}}}", r"\medskip"]
    return "\n".join([*opening, *tabular, r"\end{table}", ""])


def _csv(table: ReportTable) -> str:
    """Numbers are not rounded, and margins and p-values have columns of their own."""
    columns: list[list] = []
    for name in table.columns:
        cells = [row.get(name) for row in table.rows]
        columns.append([name, *(cell.value if isinstance(cell, Measure) else cell for cell in cells)])
        for part, suffix in [("margin", "±"), ("p", "p")]:
            parts = [getattr(cell, part) if isinstance(cell, Measure) else None for cell in cells]
            if any(each is not None for each in parts):
                columns.append([f"{name} {suffix}", *parts])
    frame = pd.DataFrame(columns, dtype=object).T.rename(columns=str)
    numbers = frame.map(lambda cell: not isinstance(cell, str))  # -1e-05 is no formula
    return frame.where(numbers, without_formulas(frame.astype("str"))).to_csv(index=False, header=False)


def _html(title: str, blocks: list[Block]) -> str:
    templates = Environment(loader=PackageLoader("ncf.reporting", ""), autoescape=True, trim_blocks=True)
    templates.filters |= {"base64": lambda content: b64encode(content).decode(), "text": text}
    templates.tests["best"] = is_best
    return templates.get_template("page.html.jinja").render(title=title, blocks=blocks)
