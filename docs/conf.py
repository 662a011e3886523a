"""The site's settings."""

import sys
from pathlib import Path

import regretlab

sys.path.insert(0, str(Path(__file__).parent / "tools"))

project, release, copyright = "regretlab", regretlab.__version__, "The regretlab contributors"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx_copybutton", "site_hooks"]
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
