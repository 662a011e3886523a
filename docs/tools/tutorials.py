"""Writes each tutorial's notebook from its script, runs that, and writes its page with what it printed and drew.

python docs/tools/tutorials.py [NAME ...]
"""

import base64
import re
import sys
from pathlib import Path

import jupytext
import nbclient
from nbformat import NotebookNode, v4

DOCS = Path(__file__).parents[1]
SCRIPTS = {path.stem: path for path in sorted(DOCS.parent.glob("examples/tutorials/*.py"))}
KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
SHARP = "%config InlineBackend.print_figure_kwargs = {'bbox_inches': 'tight', 'dpi': 150}"


def notebook(name: str) -> NotebookNode:
    book = jupytext.read(SCRIPTS[name])
    book.metadata = {"kernelspec": KERNEL}
    for number, cell in enumerate(book.cells):
        cell.id, cell.metadata = str(number), {}
    return book


def run(name: str) -> NotebookNode:
    """In build/tutorials, so that its studies resume."""
    (folder := DOCS.parent / "build/tutorials" / name).mkdir(parents=True, exist_ok=True)
    (book := notebook(name)).cells.insert(0, v4.new_code_cell(SHARP))
    nbclient.execute(book, cwd=str(folder))
    del book.cells[0]
    return book


def shown(stream: NotebookNode) -> str:
    """All that was printed, and of the rest only our own warnings."""
    return stream.text if stream.name == "stdout" else "".join(re.findall(r"RegretlabWarning: .*\n", stream.text))


def page(name: str, book: NotebookNode) -> tuple[str, dict[str, bytes]]:
    """The Markdown, and the figures by their paths."""
    parts, figures = [], {}
    for cell in book.cells:
        if cell.cell_type == "markdown":
            parts.append(cell.source.replace("(../../docs/", "(../"))
            continue
        parts.append(f"```python\n{cell.source}\n```")
        if printed := "".join(shown(each) for each in cell.outputs if each.output_type == "stream"):
            parts.append(f"```text\n{printed.rstrip()}\n```")
        for png in filter(None, (each.get("data", {}).get("image/png") for each in cell.outputs)):
            figures[path := f"figures/tutorials/{name}-{len(figures) + 1}.png"] = base64.b64decode(png)
            parts.append(f"![The figure that this code draws](../{path})")
    files = f"../../examples/tutorials/{name}"
    parts.insert(1, f"Run it as [a script]({files}.py) or as [a notebook]({files}.ipynb).")
    parts.append(f"<!-- Written by docs/tools/tutorials.py from examples/tutorials/{name}.py. -->\n")
    return "\n\n".join(parts), figures


if __name__ == "__main__":
    for name in sys.argv[1:] or SCRIPTS:
        jupytext.write(notebook(name), SCRIPTS[name].with_suffix(".ipynb"))
        text, figures = page(name, run(name))
        (DOCS / f"tutorials/{name}.md").write_text(text, encoding="utf-8")
        for path, png in figures.items():
            (DOCS / path).write_bytes(png)
