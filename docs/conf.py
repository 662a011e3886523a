"""The site's settings. Its pages also read as Markdown in the repository, so they link to files by their paths."""

import html
import re
from pathlib import Path

from docutils import nodes
from sphinx.addnodes import download_reference

import regretlab

ROOT = Path(__file__).parents[1]

project, release, copyright = "regretlab", regretlab.__version__, "The regretlab contributors"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx_copybutton"]
html_theme, html_title = "furo", f"regretlab {release}"
html_static_path, html_css_files = ["tools/site.css"], ["site.css"]
myst_heading_anchors, myst_enable_extensions = 3, ["html_image"]
smartquotes_action = "D"  # dashes only, since s' is a formula
html_show_search_summary = False  # a browser cannot fetch one from a folder

default_role, highlight_language = "code", "text"
DOCUMENTED_ELSEWHERE = "object, tuple, BaseException, Env, Wrapper, ObservationWrapper, VectorEnv, BaseCallback, Agent"
autodoc_default_options = {"members": True, "inherited-members": DOCUMENTED_ELSEWHERE}
autodoc_member_order, autodoc_typehints = "bysource", "none"
autodoc_inherit_docstrings = False
add_module_names, toc_object_entries_show_parents = False, "hide"
napoleon_use_param, napoleon_custom_sections = False, [("Attributes", "params_style")]  # an entry may name several


def verbatim(app, what, name, thing, options, lines):
    """In a docstring, an indented block after a blank line is code, a formula or a table."""
    text = re.sub(r"^(\S.*)\n\n(?= {4})", r"\1\n\n::\n\n", "\n".join(lines), flags=re.MULTILINE)
    lines[:] = text.split("\n")


def skip_tuple_fields(app, what, name, thing, skip, options):
    """The class's docstring explains them."""
    return str(thing.__doc__).startswith("Alias for field number") or None


def public_signature(app, what, name, thing, options, signature, returns):
    return signature and (re.sub(r"(, \*)?, _\w+(=[^,]*)?(?=, _|\)$)", "", signature), returns)


def from_the_top(app, path, parent, content):
    """The README's links to the files beside it."""
    content[0] = content[0].replace("](CONTRIBUTING.md", "](contributing.md").replace("](CITATION", "](../CITATION")


listed = set()


def link_to_listings(app, doctree):
    """A link to a source file shows it. Only the tutorials are downloads."""
    for link in list(doctree.findall(download_reference)):
        path = Path(app.env.relfn2path(link["reftarget"])[1]).resolve().relative_to(ROOT)
        if "tutorials" not in path.parts:
            listed.add(path)
            uri = app.builder.get_relative_uri(app.env.docname, f"files/{path.as_posix()}")
            link.replace_self(nodes.reference("", "", *link.children, refuri=uri, internal=True))


def listings(app):
    for path in listed:
        language = {".cff": "yaml"}.get(path.suffix, path.suffix[1:])
        code = app.builder.highlighter.highlight_block((ROOT / path).read_text(encoding="utf-8"), language)
        title = html.escape(path.as_posix())
        yield f"files/{path.as_posix()}", {"title": title, "body": f"<h1>{title}</h1>{code}"}, "page.html"


def setup(app):
    app.connect("autodoc-process-docstring", verbatim, priority=100)  # before napoleon adds indented blocks of its own
    app.connect("autodoc-skip-member", skip_tuple_fields)
    app.connect("autodoc-process-signature", public_signature)
    app.connect("include-read", from_the_top)
    app.connect("doctree-read", link_to_listings, priority=100)  # before the downloads are collected
    app.connect("html-collect-pages", listings)
