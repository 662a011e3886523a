"""The manual's code runs, and its written pages are those of today's source. `make docs` checks the site."""

import inspect
import os
import re
import runpy
import sys
from unittest import mock

import jupytext
import nbclient
import pytest
from kit import ROOT

import regretlab as rl
from regretlab.agents import _registry


def cases(paths, quick):
    return [pytest.param(path, id=path.name, marks=[pytest.mark.slow] * (path.name not in quick)) for path in paths]


def run_script(path, *arguments):
    """As `python` would, but with this process's imports and machine code, and with one core."""
    with (
        mock.patch.object(sys, "argv", [str(path), *arguments]),
        mock.patch.dict(_registry._agents),
        mock.patch.dict(os.environ, LOKY_MAX_CPU_COUNT="1"),
    ):
        runpy.run_path(str(path), run_name="__main__")


EXAMPLES = sorted((ROOT / "examples").glob("*.py"))


@pytest.mark.parametrize("example", cases(EXAMPLES, quick=("one_call.py", "standard_loop.py")))
def test_examples_run(example, here, capsys):
    run_script(example, "--quick")
    assert "regret" in capsys.readouterr().out


PAGES = [page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if "```python" in page.read_text()]


def code_blocks(text):
    return re.findall(r"```python\n(.*?)\n```", text, re.DOTALL)


@pytest.mark.parametrize("page", cases(PAGES, quick=("README.md", "mdps.md", "theory.md")))
def test_the_code_in_the_docs_runs(page, here):
    (here / "page.py").write_text("\n".join(code_blocks(page.read_text())))
    run_script(here / "page.py")


def test_every_example_is_listed():
    assert [each.name for each in EXAMPLES if each.name not in (ROOT / "docs/examples.md").read_text()] == []


def tool(name):
    return runpy.run_path(ROOT / f"docs/tools/{name}.py")


TUTORIALS = sorted(ROOT.glob("examples/tutorials/*.py"))


def shortened(code):
    """A tutorial sets its sizes in one line."""
    sizes = {"EPISODES": "40", "SEEDS": "2", "TRIALS": "3"}
    return re.sub(
        r"^(EPISODES.*) = .*", lambda m: f"{m[1]} = {', '.join(map(sizes.get, m[1].split(', ')))}", code, flags=re.M
    )


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::regretlab.RegretlabWarning")  # so short a run looks stuck
@pytest.mark.parametrize(("name", "figure"), [("compare", "scaling.pdf"), ("deep", "ppo.png")])
def test_a_tutorial_runs_as_a_script(name, figure, here):
    (here / "tutorial.py").write_text(shortened((ROOT / f"examples/tutorials/{name}.py").read_text()))
    run_script(here / "tutorial.py")
    assert (here / figure).exists()


@pytest.mark.slow
def test_a_tutorial_runs_as_a_notebook_and_shows_its_figures(here, monkeypatch):
    monkeypatch.delenv("MPLBACKEND")
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    book = jupytext.read(ROOT / "examples/tutorials/optimism.ipynb")
    for cell in book.cells:
        cell.source = shortened(cell.source)
    nbclient.execute(book)
    assert len(tool("tutorials")["page"]("optimism", book)[1]) == 3


@pytest.mark.parametrize("script", TUTORIALS, ids=lambda path: path.stem)
def test_a_tutorials_notebook_and_page_are_its_script(script):
    tutorials, name = tool("tutorials"), script.stem
    book = tutorials["notebook"](name)
    assert jupytext.read(script.with_suffix(".ipynb")).cells == book.cells, "Run docs/tools/tutorials.py."
    page = (ROOT / f"docs/tutorials/{name}.md").read_text()
    assert re.sub(r"(?s:```text\n.*?```)\n\n|!\[.*\n\n", "", page) == tutorials["page"](name, book)[0]


def test_the_agents_pages_are_current():
    written = {path.name: path.read_text() for path in ROOT.glob("docs/agents/*.md")}
    assert written == tool("agent_pages")["pages"](), "Run docs/tools/agent_pages.py."
    assert len(written) == len(_registry.BUILT_IN) + 1


def test_every_published_agent_names_its_paper_and_what_it_is_checked_against():
    parse = tool("agent_pages")["parse"]
    lacking = [cls.name for cls in _registry.BUILT_IN if not {"Paper", "Checked against"} <= parse(cls)[2].keys()]
    assert lacking == ["recommended", "uniform", "greedy", "epsilon-greedy"]


NAMES = [*rl.__all__, "RegretCallback"]


def test_the_reference_has_every_public_name():
    listed = re.findall(r"^\.\. auto\w+:: regretlab\.(\w+)$", (ROOT / "docs/api.md").read_text(), re.MULTILINE)
    assert sorted(listed) == sorted(NAMES)


@pytest.mark.parametrize("name", NAMES)
def test_help_explains_every_argument_and_field(name):
    thing = getattr(rl, name)
    wanted = inspect.signature(thing).parameters if inspect.isfunction(thing) else inspect.get_annotations(thing)
    words = [*re.findall(r"\w+", inspect.getdoc(thing)), "metadata"]  # that one is Gymnasium's
    assert [each for each in wanted if each not in words and not each.startswith("_")] == []


MARKDOWN = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def test_links_lead_somewhere():
    links = [
        (page, link) for page in MARKDOWN for link in re.findall(r'(?:\]\(|src=")([^)"#:]+)[)"#]', page.read_text())
    ]
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
