"""Bundles of built-in agents: what verifying them notices, and which archives it refuses."""

import contextlib
import hashlib
import json
import shutil
import stat
import struct
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from kit import ROOT, command, random_mdp, results

import regretlab as rl

STORED = ROOT / "tests/stored"
TOML = """episodes = 30
seeds = 2
metrics = ["switches", "visits"]
agents = [{ name = "ucbvi", grid = { scale = [0.5, 1] } }, { name = "ucbvi", label = "=π", params = { pool = false } }]
envs = [
  { id = "RiverSwim-v0", label = "river", args = { n_states = 3, horizon = 4 } },
  { id = "TabularEpisodic-v0", label = "drawn", args = { n_states = 3, horizon = 4 }, instance_per_seed = true },
]
"""
FIRST = "ucbvi scale=0.5 on river, seed 0"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A bundle of 12 runs whose folder is gone, and the results that it had."""
    with contextlib.chdir(folder := tmp_path_factory.mktemp("made")):
        Path("study.toml").write_text(TOML, "utf-8")
        command("run", "study.toml", "--out", "out", "--jobs", 1)
        printed = json.loads(command("bundle", "out", "--out", "b.zip", "--json").stdout)
        assert printed == {"path": "b.zip", "runs": 12, "source": [], "notes": [], "needs_trust": False}
        frame = results("out")
        shutil.rmtree("out")
    return folder / "b.zip", frame


@pytest.fixture
def opened(made, here):
    """That bundle, unzipped into x."""
    shutil.unpack_archive(made[0], "x")
    return json.loads(Path("x/results/study.json").read_text())["runs"]


def verify(file, sample="all", **options):
    return rl.verify(file, sample=sample, jobs=1, **options)


def zipped(sums=True, csv=False):
    """x as an archive again, perhaps with its checksums and its CSV made to agree."""
    if csv:
        rl.export_csv(rl.load_results("x/results").drop(columns="seconds_per_episode"), "x/results.csv")
    if sums:
        index = json.loads(Path("x/bundle.json").read_text())
        index["files"] = {name: hashlib.sha256(Path("x", name).read_bytes()).hexdigest() for name in index["files"]}
        Path("x/bundle.json").write_text(json.dumps(index))
    return shutil.make_archive("again", "zip", "x")


def nudge(run, array="rows", at=(-1, 0)):
    """By the least that a number can change."""
    with np.load(file := f"x/results/runs/{run['key']}.npz") as content:
        arrays = dict(content)
    old = arrays[array][at]
    arrays[array][at] = np.nextafter(old, np.inf) if old.dtype.kind == "f" else old + 1
    np.savez(file, **arrays)
    return old, arrays[array][at]


def replace(name, old, new):
    text = Path("x", name).read_text("utf-8")
    assert old in text
    Path("x", name).write_text(text.replace(old, new), "utf-8")


def named(found):
    return [(each.where, each.quantity) for each in found.differences]


def test_a_bundle_verifies_and_holds_the_study(made, opened):
    found = verify(made[0])
    assert found and len(set(found.recomputed)) == found.runs == 12 and not found.unchecked
    rl.Study.from_file("x/study/study.toml").run("again", 1)
    for folder in ("x/results", "again"):
        pd.testing.assert_frame_equal(results(folder), made[1], check_exact=True)
    sheet = pd.read_csv("x/results.csv", dtype=str)
    assert sorted(map(float, sheet.regret)) == sorted(made[1].regret) and "'=π" in set(sheet.agent)


def test_a_sample_has_every_agent_and_repeats_for_its_seed(made):
    one, same, other = (verify(made[0], 3, seed=seed) for seed in (1, 1, 2))
    assert one and one.recomputed == same.recomputed != other.recomputed
    assert len({name.partition(" on ")[0] for name in one.recomputed}) == 3
    assert "3 of 12" in str(one) and "9 run(s) outside the sample" in str(one)


@pytest.mark.parametrize(
    ("array", "at", "quantity"),
    [("rows", (-1, 0), "policy regret"), ("metric.switches", -1, "switches"), ("metric.visits", (1, 0, 1), None)],
)
def test_an_altered_result_is_named_although_all_else_agrees(opened, array, at, quantity):
    old, new = nudge(opened[0], array, at)
    found = verify(zipped(csv=True))
    assert not found and [each[:5] for each in found.differences] == [
        (FIRST, quantity or "visits[1, 0, 1]", 30, new, old)
    ]


def test_outside_the_sample_only_the_checksums_and_the_csv_can_tell(made, opened):
    seed = next(seed for seed in range(9) if FIRST not in verify(made[0], 1, seed=seed).recomputed)
    nudge(opened[0])
    in_csv = (f"results.csv, {FIRST}", "regret")
    checksum = (f"results/runs/{opened[0]['key']}.npz", "the checksum")
    assert named(verify(zipped(sums=False), 1, seed=seed)) == [checksum, in_csv]
    assert named(verify(zipped(), 1, seed=seed)) == [in_csv]
    found = verify(zipped(csv=True), 1, seed=seed)
    assert found and found.unchecked == ["11 run(s) outside the sample. --all recomputes them."]


def test_an_altered_csv_is_named(opened):
    sheet = pd.read_csv("x/results.csv", dtype=str, keep_default_na=False)
    sheet.loc[4, "regret"] = "0.25"
    sheet.to_csv("x/results.csv", index=False)
    [difference] = verify(zipped(), 1).differences
    assert difference[:4] == (f"results.csv, {FIRST}", "regret", 5, "0.25")
    sheet.loc[:3].to_csv("x/results.csv", index=False)
    assert named(verify(zipped(), 1)) == [("results.csv", "line 6")]


def test_an_altered_mdp_is_named_in_any_sample(opened):
    rl.save_mdp(random_mdp(0), f"x/results/mdps/{opened[0]['mdp']}.npz")
    file = zipped()
    assert all(("river", "the MDP") in named(verify(file, 1, seed=seed)) for seed in range(3))


def test_results_from_another_mdp_than_the_study_names_fail(here):
    rl.Study({"id": "RiverSwim-v0", "label": "river", "args": {"n_states": 3}}, "ucbvi", 9).run("out", 1)
    shutil.unpack_archive(rl.bundle("out", "b.zip").path, "x")
    replace("study/study.toml", "n_states = 3", "n_states = 30")
    replace("results/study.json", '"args": {"n_states": 3}', '"args": {"n_states": 30}')
    assert named(verify(zipped(csv=True))) == [("river", "the MDP")]


@pytest.mark.parametrize(
    ("old", "new", "difference"),
    [
        ("seeds = 2", "seeds = 3", ("=π on river, seed 2", "the number of such runs")),
        ("episodes = 30", "episodes = 300", ("river", "episodes")),
        ("pool = false", "pool = true", ("=π", "the parameter pool")),
        ("n_states = 3", "n_states = 5", ("drawn", "the argument n_states")),
        ('"switches", ', "", ("The results", "the list of metrics")),
    ],
)
def test_the_results_must_be_those_of_the_study_file(opened, old, new, difference):
    replace("study/study.toml", old, new)
    assert difference in named(verify(zipped(), 1))


def test_a_missing_or_damaged_run_fails(opened):
    Path(file := f"x/results/runs/{opened[0]['key']}.npz").write_bytes(b"PK")
    assert verify(zipped(), 1).failures == [f"{FIRST}: its file is damaged."]
    Path(file).unlink()
    assert verify(zipped(sums=False), 1).differences[0].found == "no file"


def test_the_command_line(made, opened):
    done = command("verify", made[0], "--jobs", 1)
    assert done.stdout.startswith("Verified 10 of 12 run(s)")
    old, new = nudge(opened[0])
    done = command("verify", zipped(csv=True), "--all", "--jobs", 1, check=False)
    assert done.returncode == 1 and f"{FIRST}: policy regret at episode 30 is {new}, but recomputing" in done.stdout
    done = command("verify", "again.zip", "--all", "--json", "--jobs", 1, check=False)
    printed = json.loads(done.stdout)
    assert (done.returncode, printed["ok"], printed["differences"][0]["found"]) == (1, False, old)
    for arguments, message in [
        (["verify", "nothing.zip"], "nothing.zip"),
        (["verify", "x"], "is a folder"),
        (["verify", made[0], "--all", "--sample", 2], "not both"),
        (["bundle", "x", "--out", "b.zip"], "holds no study"),
        (["bundle", "x/results", "--out", "b.tar"], "must end in .zip"),
    ]:
        done = command(*arguments, check=False)
        assert done.returncode == 2 and message in done.stderr


def test_runs_that_were_extended_shortened_or_hold_more_metrics(here):
    def study(episodes, *metrics):
        return rl.Study("RiverSwim-v0", "ucbvi", episodes, metrics=metrics).run("out", 1).episodes_played

    assert study(1234, "switches", "mistakes") == 1234
    for episodes, played in [(2345, 1111), (100, 0)]:
        assert study(episodes, "mistakes") == played
        assert verify(rl.bundle("out", "b.zip").path)
    shutil.unpack_archive("b.zip", "x")
    pd.testing.assert_frame_equal(results("x/results"), results("out"), check_exact=True)
    nudge(json.loads(Path("x/results/study.json").read_text())["runs"][0], "metric.mistakes", 20)
    assert named(verify(zipped(csv=True))) == [("ucbvi on RiverSwim-v0, seed 0", "mistakes")]


def test_an_unfinished_study_says_so_to_both_sides(here):
    rl.Study("RiverSwim-v0", "ucbvi", 9, 2).run("out", 1)
    first, second = Path("out/runs").iterdir()
    first.unlink()
    with pytest.warns(rl.RegretlabWarning, match="no results for: 1 unfinished"):
        found = verify(rl.bundle("out", "b.zip").path)
    assert found and found.runs == 1 and "no results for: 1 unfinished" in str(found)
    second.unlink()
    with pytest.raises(rl.RegretlabError, match="no finished run"):
        rl.bundle("out", "b.zip")


@pytest.mark.parametrize("sample", ["study-v1", "study-v1-listed"])
def test_a_folder_of_the_first_release_verifies_but_for_its_revised_runs(sample, here):
    contents = rl.bundle(STORED / sample, "b.zip")
    assert len((found := verify("b.zip")).recomputed) == contents.runs
    revised = {"psrl"} | ({"strong-euler"} if "listed" in sample else set())
    assert {"psrl"} <= {each.where.split()[0] for each in found.differences} <= revised
    assert "The revision of the engine for psrl was 0, and is 1 in this release." in found.causes


@pytest.mark.slow
def test_a_stored_bundle_verifies():
    found = verify(STORED / "bundle-v1.zip", trust=True)
    assert found and len(found.recomputed) == 4, found


def test_a_folder_without_a_record_of_its_code_is_refused(here):
    with pytest.raises(rl.RegretlabError, match="Running the study again"):
        rl.bundle(STORED / "study-v1-own", "b.zip")
    assert not list(here.iterdir())


def test_a_study_runs_although_its_recipe_cannot_be_written(here):
    Path("out/recipe.npz").mkdir(parents=True)
    assert rl.Study("RiverSwim-v0", "ucbvi", 9).run("out", 1).computed == 1


@pytest.mark.parametrize(("top", "slash"), [("my study/", "/"), ("Étude/", "\\"), ("./", "/")])
def test_a_bundle_that_was_zipped_again_verifies(made, here, top, slash):
    with zipfile.ZipFile(made[0]) as old, zipfile.ZipFile("b.zip", "w") as new:
        new.writestr(top, "")
        for name in old.namelist():
            new.writestr((top + name).replace("/", slash), old.read(name))
        for name in ("__MACOSX/my study/._bundle.json", f"{top}.DS_Store", f"{top}notes.txt"):
            new.writestr(name, "?")
    found = verify("b.zip", 1)
    assert found and found.unchecked[-1] == "1 file(s) that are no part of the bundle, such as notes.txt."


@pytest.mark.parametrize("name", ["../../up", "results/../../../up", "..\\..\\up", "{here}/up", "C:/up", "link"])
@pytest.mark.parametrize("is_in_zip", [True, False])
def test_nothing_is_unpacked_outside(made, here, monkeypatch, name, is_in_zip):
    (here / "a/b").mkdir(parents=True)
    monkeypatch.setattr(tempfile, "tempdir", str(here / "a/b"))
    entry = zipfile.ZipInfo(name.format(here=here))
    entry.external_attr = (stat.S_IFLNK if name == "link" else stat.S_IFREG) << 16
    with zipfile.ZipFile(made[0]) as old, zipfile.ZipFile("b.zip", "w") as new:
        index = json.loads(old.read("bundle.json"))
        for each in index["files"]:
            new.writestr(each, old.read(each))
        index["files"][entry.filename] = hashlib.sha256(b"..").hexdigest()
        new.writestr("bundle.json", json.dumps(index))
        if is_in_zip or name == "link":
            new.writestr(entry, "..")
    with pytest.raises(rl.RegretlabError, match="is a link|no file inside its folder"):
        verify("b.zip")
    assert sorted(each.name for each in here.rglob("*")) == ["a", "b", "b.zip"]


def test_an_archive_that_would_be_too_large_is_refused_before_it_is_read(made, here):
    content = bytearray(made[0].read_bytes())
    for place in (content.index(b"PK\1\2"), content.rindex(b"PK\1\2")):  # each entry's size, in the zip's directory
        struct.pack_into("<I", content, place + 24, 2_100_000_000)
    Path("b.zip").write_bytes(content)
    with pytest.raises(rl.RegretlabError, match="The limit is 4"):
        verify("b.zip")


def test_other_files_get_a_clear_error(made, opened):
    def refused(file, message):
        with pytest.raises(rl.RegretlabError, match=message):
            verify(file)

    content = made[0].read_bytes()
    for length in (0, 100, len(content) // 2, len(content) - 5):
        Path("cut.zip").write_bytes(content[:length])
        refused("cut.zip", "only the beginning")
    Path("hit.zip").write_bytes(content[:100] + bytes(50) + content[150:])
    refused("hit.zip", "cannot be read")
    refused(shutil.make_archive("part", "zip", "x/results"), "no regretlab bundle")
    replace("bundle.json", '"version": 1', '"version": 2')
    refused(zipped(sums=False), "version 2.*Upgrade")
