"""The rules of the layout that import-linter cannot see: it reads neither stubs, nor names, nor attributes."""

import ast
import graphlib
import importlib.util
from collections import defaultdict, namedtuple

import pytest
from kit import ROOT

import regretlab as rl
from regretlab._moved import MOVED

FOLDERS = {"regretlab": "regretlab", **{name: f"regretlab.{name}" for name in ("agents", "envs", "wrappers")}}
FILES = {
    file: ".".join([package, *file.relative_to(ROOT / folder).with_suffix("").parts])
    for folder, package in FOLDERS.items()
    for pattern in ("*.py", "*.pyi")
    for file in (ROOT / folder).rglob(pattern)  # which follows no link
}
TREES = defaultdict(list)  # a module's nodes, with those of its stub
for file, name in FILES.items():
    TREES[name.removesuffix(".__init__")] += ast.walk(ast.parse(file.read_bytes()))
PACKAGES = {name.removesuffix(".__init__") for name in FILES.values() if name.endswith(".__init__")}
ROOMS = sorted(name for name in PACKAGES if name.count(".") == 1)


def room(module):
    return ".".join(module.split(".")[:2])


def imports(module):
    """(module, name) for each import of our own code, wherever it stands. The name is None for a whole module."""
    for node in TREES[module]:
        if isinstance(node, ast.Import):
            yield from ((alias.name, None) for alias in node.names if alias.name in TREES)
        elif isinstance(node, ast.ImportFrom):
            parent = module if module in PACKAGES else module.rpartition(".")[0]
            if (source := importlib.util.resolve_name("." * node.level + (node.module or ""), parent)) in TREES:
                for name in (alias.name for alias in node.names):
                    yield (f"{source}.{name}", None) if f"{source}.{name}" in TREES else (source, name)


CROSSINGS = [(module, *each) for module in TREES for each in imports(module) if room(each[0]) != room(module)]
CROSSINGS = [each for each in CROSSINGS if each[1:] != ("regretlab", "__version__")]  # which leads to no floor


def test_a_room_is_entered_by_its_door():
    """Nor through `regretlab` itself, whose lazy names lead to every floor."""
    assert [each for each in CROSSINGS if each[1] not in (*ROOMS, "regretlab._moved")] == []
    assert [each for each in CROSSINGS if (each[2] or "").startswith("_")] == []


def test_there_are_no_circles():
    """An agent's file takes names from the lazy door of its own room, which loads only the module of each."""
    homes = {("regretlab.agents", name): source for source, name in imports("regretlab.agents")}
    graph = {module: {homes.get(each, each[0]) for each in imports(module)} for module in TREES}
    graph["regretlab.mdp"].remove("regretlab._files")
    graphlib.TopologicalSorter(graph).prepare()


def test_agents_import_nothing_that_shows_the_truth():
    """`Problem.of` takes an MDP's sizes. The oracle, its tables, the sampler and the scorer stay out of reach."""
    taken = {
        f"{source}.{name}"
        for module, source, name in CROSSINGS
        if room(module) == "regretlab.agents"
        and source not in ("regretlab._base", "regretlab._native", "regretlab._code")
    }
    harmless = (
        "mdp.MDP",
        "mdp.RegretlabError",
        "mdp.RegretlabWarning",
        "mdp.LARGEST_REWARD",
        "mdp.check_policy",
        "mdp.check_reward_range",
        "_sim.decode",
    )
    assert taken - {f"regretlab.{name}" for name in harmless} == set()


@pytest.mark.parametrize("name", ROOMS)
def test_every_export_is_public_or_used(name):
    exports = {each for source, each in imports(name) if source.startswith(f"{name}.") and each}
    used = {each for _, source, each in CROSSINGS if source == name}
    used |= {node.attr for node in TREES["regretlab"] if isinstance(node, ast.Attribute)}  # as envs.register_envs
    stored = {each for home, names in MOVED.values() if f"regretlab.{home}" == name for each in names.split()}
    assert exports - used - stored - {*rl.__all__, *rl.agents.__all__} == set()


def definitions(nodes):
    """The attributes that classes give themselves."""
    for node in nodes:
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            yield from [node.attr] * (ast.unparse(node.value) in ("self", "cls"))
        for line in node.body if isinstance(node, ast.ClassDef) else ():
            if isinstance(line, ast.FunctionDef):
                yield line.name
            elif isinstance(line, ast.Assign | ast.AnnAssign):
                yield from (n.id for n in ast.walk(line) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))


def uses(nodes):
    """Attributes after a dot, and those given as text to getattr, a vector environment's get_attr and the like."""
    for node in nodes:
        if isinstance(node, ast.Attribute):
            yield node.attr
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("attr", "env_method")):
            yield from (each.value for each in node.args if isinstance(each, ast.Constant))


def test_no_room_touches_the_underscored_attributes_of_another():
    """By name alone, so it misses one that both rooms define."""
    owners = defaultdict(set)
    for module, nodes in TREES.items():
        for name in definitions(nodes):
            if name.startswith("_") and not name.endswith("__") and name not in dir(namedtuple("Any", "")):
                owners[name].add(room(module))
    found = {(module, name) for module, nodes in TREES.items() for name in uses(nodes) if name in owners}
    assert sorted((module, name) for module, name in found if room(module) not in owners[name]) == []
