"""The cache across processes, on a copy of the package that the tests are free to edit."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from kit import ROOT, python

from regretlab import _native
from regretlab._native import compiler

pytestmark = pytest.mark.slow
SCRIPT = """
import numpy as np
from numba.core import event
from regretlab._native import random
from regretlab._native.compiler import bind
from regretlab._native.structs import Struct
from regretlab._sim.sampling import draw_step, sampler
import regretlab as rl
world = sampler(rl.MDP(np.ones((1, 1, 1)), [[0.5]], 1, rewards="gaussian", spread=1), np.random.default_rng(0))
with event.install_recorder("numba:compile") as compiled:
    reward, _ = bind(draw_step, world, int, int, int).call(world.address, 0, 0, 0)
print(reward, bool(compiled.buffer))
"""


@pytest.fixture
def package(tmp_path):
    shutil.copytree(ROOT / "regretlab", tmp_path / "regretlab", ignore=shutil.ignore_patterns("__pycache__"))
    return tmp_path


def reward(package, cache="cache"):
    value, compiled = python("-Bc", SCRIPT, cwd=package, REGRETLAB_CACHE_DIR=str(package / cache)).stdout.split()
    return value, compiled == "True"


def test_code_is_reused_until_a_source_or_the_cache_changes(package):
    with ThreadPoolExecutor() as pool:  # two processes fill a cold cache at once
        (value, _), (other, _) = pool.map(reward, [package, package])
    assert other == value and reward(package) == (value, False)

    for file in (package / "cache").iterdir():
        file.write_bytes(file.read_bytes()[:-100])
    assert reward(package) == (value, True)

    callee = package / "regretlab/_native/random.py"  # not the file that defines the kernel
    before = callee.stat()
    callee.write_text(callee.read_text().replace("total << 23", "total << 24"))
    os.utime(callee, ns=(before.st_atime_ns, before.st_mtime_ns))
    edited, compiled = reward(package)
    assert compiled and edited != value


OWN_KERNEL = """
from numba.core import event
from regretlab._native import bind, exp, kernel
with event.install_recorder("numba:compile") as compiled:
    value = bind(kernel(lambda x: exp(x)), float).call(1.0)
print(value, *{each.data["dispatcher"].__name__ for _, each in compiled.buffer} & {"<lambda>", "exp"})
"""


def test_a_users_code_is_compiled_anew_around_stored_kernels_that_follow_their_source(package):
    def run():
        value, *compiled = python("-Bc", OWN_KERNEL, cwd=package, REGRETLAB_CACHE_DIR="cache").stdout.split()
        return value, set(compiled)

    value, compiled = run()
    assert compiled == {"<lambda>", "exp"} and run() == (value, {"<lambda>"})
    source = package / "regretlab/_native/special.py"
    source.write_text(source.read_text().replace("range(14)", "range(4)"))
    edited, compiled = run()
    assert compiled == {"<lambda>", "exp"} and edited != value


def test_nothing_needs_to_be_writable(package):
    (package / "file").touch()  # no user, not even root, can make a folder inside a file
    before = sorted(package.rglob("*"))
    assert reward(package, cache="file/cache")[1]
    assert sorted(package.rglob("*")) == before


@pytest.mark.parametrize(
    "statement",
    [
        "import regretlab._native.callee",
        "from regretlab._native import callee",
        "from . import callee as other",
        "if True:\n    from regretlab._native.callee import (\n        X,\n    )",
    ],
)
def test_every_form_of_import_is_followed(statement, tmp_path, monkeypatch):
    monkeypatch.setattr(_native, "__path__", [*_native.__path__, str(tmp_path)])
    (tmp_path / "caller.py").write_text(statement)
    found = []
    for value in (1, 2):
        (tmp_path / "callee.py").write_text(f"X = {value}")
        for cached in (compiler._source, compiler._home, compiler.source_hashes):
            cached.cache_clear()
        found.append(compiler.source_hashes("regretlab._native.caller"))
    assert found[0] != found[1]
