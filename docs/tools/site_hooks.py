"""Fits to Sphinx what is written for other readers: docstrings for `help`, and pages that link to files by path."""

import html
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.addnodes import download_reference
from sphinx.application import Sphinx

ROOT = Path(__file__).parents[2]
listed: set[Path] = set()


def verbatim(app: Sphinx, what: str, name: str, thing: Any, options: Any, lines: list[str]) -> None:
    """In a docstring, an indented block after a blank line is code, a formula or a table."""
    text = re.sub(r"^(\S.*)\n\n(?= {4})", r"\1\n\n::\n\n", "\n".join(lines), flags=re.MULTILINE)
    lines[:] = text.split("\n")


def skip_tuple_fields(app: Sphinx, what: str, name: str, thing: Any, skip: bool, options: Any) -> bool | None:
    """The class's docstring explains them."""
    return str(thing.__doc__).startswith("Alias for field number") or None


def public_signature(app: Sphinx, what: str, name: str, thing: Any, options: Any, signature: Any, returns: Any) -> Any:
    """Without a result's private fields."""
    return signature and (re.sub(r"(, \*)?, _\w+(=[^,]*)?(?=, _|\)$)", "", signature), returns)


def from_the_top(app: Sphinx, path: Path, parent: str, content: list[str]) -> None:
    """The README's links to the files beside it."""
    content[0] = content[0].replace("](CONTRIBUTING.md", "](contributing.md").replace("](CITATION", "](../CITATION")


def link_to_listings(app: Sphinx, doctree: nodes.document) -> None:
    """A link to a source file shows it. Only the tutorials are downloads."""
    for link in list(doctree.findall(download_reference)):
        path = Path(app.env.relfn2path(link["reftarget"])[1]).resolve().relative_to(ROOT)
        if "tutorials" not in path.parts:
            listed.add(path)
            uri = app.builder.get_relative_uri(app.env.docname, f"files/{path.as_posix()}")
            link.replace_self(nodes.reference("", "", *link.children, refuri=uri, internal=True))


def listings(app: Sphinx) -> Iterator[tuple[str, dict[str, str], str]]:
    for path in listed:
        language = {".cff": "yaml"}.get(path.suffix, path.suffix[1:])
        code = app.builder.highlighter.highlight_block((ROOT / path).read_text(encoding="utf-8"), language)
        title = html.escape(path.as_posix())
        yield f"files/{path.as_posix()}", {"title": title, "body": f"<h1>{title}</h1>{code}"}, "page.html"


def setup(app: Sphinx) -> None:
    app.connect("autodoc-process-docstring", verbatim, priority=100)  # before napoleon adds indented blocks of its own
    app.connect("autodoc-skip-member", skip_tuple_fields)
    app.connect("autodoc-process-signature", public_signature)
    app.connect("include-read", from_the_top)
    app.connect("doctree-read", link_to_listings, priority=100)  # before the downloads are collected
    app.connect("html-collect-pages", listings)
