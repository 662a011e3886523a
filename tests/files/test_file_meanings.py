"""Files that could be misread: each is read correctly, warned about or refused."""

import json
import pathlib

import gymnasium as gym
import numpy as np
import pytest
from kit import command

import regretlab as rl

pytestmark = pytest.mark.usefixtures("here")

HEAD = "state,action,next_state,probability,reward"
PUMP = ["dry,fill,wet,1,6", "dry,drain,dry,1,0", "wet,fill,wet,1,2", "wet,drain,dry,1,1"]
RNG = np.random.default_rng(0)
P, R = RNG.dirichlet(np.ones(3), (3, 2)), RNG.normal(size=(3, 2))
SQUARE = RNG.dirichlet(np.ones(3), (3, 3))
CLEAN = {"P": P, "R": R}


def table(rows, extra="", horizon=4, **options):
    pathlib.Path("m.csv").write_text("\n".join([HEAD + extra, *rows]) + "\n")
    return rl.load_mdp("m.csv", horizon, **options)


def beside(cells):
    return [f"{row},{cell}" for row, cell in zip(PUMP, cells, strict=True)]


def warned(match, load, *arguments, **options):
    with pytest.warns(rl.RegretlabWarning, match=match) as caught:
        mdp = load(*arguments, **options)
    assert len(caught) == 1
    return mdp


def search(P, pay, H, discount=1.0, final=(0, 0, 0), stops=(), h=0, s=0):
    """The optimal value, by trying every action along every path. An episode ends after a step in `stops`."""
    if h == H:
        return final[s]
    later = [0 if s in stops else search(P, pay, H, discount, final, stops, h + 1, y) for y in range(len(P))]
    return max(
        sum(p * (pay(h, s, a, y) + discount * later[y]) for y, p in enumerate(row)) for a, row in enumerate(P[s])
    )


def value(mdp):
    return pytest.approx(rl.solve(mdp).value)


@pytest.mark.parametrize("notes", [['"slow', "", "", ""], ['"slow', "", '"fast"', ""], ["", '"a', 'b"', ""]])
def test_a_quote_that_swallows_rows_is_refused(notes):
    with pytest.raises(rl.RegretlabError, match=f"Line {2 if notes[0] else 3}: a quote opens"):
        table(beside(notes), ",note")


def test_quotes_in_comments_and_notes():
    with pytest.raises(rl.RegretlabError, match="Line 5: a quote opens"):
        table([*PUMP[:3], '# see, "the manual', PUMP[3]])
    notes = ['"two\nlines, 1, 2, three"', '"padded" ', '5" pipe', '"open']
    assert table(beside(notes), ",note").fingerprint == table(PUMP).fingerprint


@pytest.mark.parametrize(("split", "rest"), [("1,200.5,", ","), ("1,200.5", ""), ("0,5,", ",")])
def test_a_number_split_by_the_delimiter_is_named(split, rest):
    rows = ["a,x,a,1,5" + rest, f"a,y,a,1,{split}"]
    warned(f"Line 3 has a cell more than other rows, so '{split.rstrip(',')}'", table, rows, ",note")
    table(["a,x,a,1,5,", "a,y,a,1,1,200 units", "a,z,a,1,1,,,"], ",note")


def test_durations_are_not_steps():
    rows = beside([1, 2, 1, 2])
    with pytest.raises(rl.RegretlabError, match="'time' may not count steps.*'step': 'time'"):
        table(rows, ",time", None)
    assert warned("'time'.*is ignored", table, rows, ",time").fingerprint == table(PUMP).fingerprint
    assert warned("'time'.*is ignored", table, beside([0.5, 3, 1, 3]), ",time").fingerprint == table(PUMP).fingerprint
    assert value(table(rows, ",time", keys={"ignore": "time"})) == 6 + 1 + 6 + 2
    assert warned("read as the step", table, rows, ",t", None).horizon == 2
    assert table(rows, ",time", None, keys={"step": "time"}).horizon == 2
    assert value(table(["a,x,a,1,1,0", "a,x,a,1,2,1"], ",time", None)) == 3
    assert value(table(["a,x,b,1,1,1", "b,y,b,1,2,2"], ",time", None)) == 3


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([*PUMP[:3], "wte,drain,dry,1,1"], "Line 5: nothing leads to the state 'wte', and 'wet' lacks"),
        (["dyr,fill,wet,1,6", *PUMP[1:]], "Line 2: nothing leads to the state 'dyr', and 'dry' lacks"),
        (["0,0,1,1,0", "0,1,0,1,0", "1,0,1,1,0", "11,1,0,1,0"], "Line 5: nothing leads to the state '11', and '1'"),
        ([*PUMP, "full,fill,wet,1,0", "full,drian,dry,1,0"], "Line 7: only the state 'full' has the action 'drian'"),
        (["#dry,fill,wet,1,9", *PUMP], "Line 2 is read as a row of the state '#dry'"),
    ],
)
def test_misspellings_are_named(rows, message):
    warned(message, table, rows)


def test_states_with_actions_of_their_own_are_ordinary():
    table(["start,go,state,1,0", "state,go,goal,1,0", "state,stay,state,1,0", "goal,stay,goal,1,1"])
    table(["state0,begin,state1,1,0", "state1,buy_a,state2,1,0", "state2,buy_b,state1,1,1"])
    table([*PUMP[:3], "wte,drain,dry,1,1"], start="wte")


@pytest.mark.parametrize(("cell", "mark"), [("1,5", "."), ("1.5", ","), ("0,333", ".")])
def test_the_given_decimal_mark_wins(cell, mark):
    with pytest.raises(rl.RegretlabError, match=f"Line 2, reward: '{cell}' is not a number with decimal="):
        table([f'a,x,a,1,"{cell}"'], decimal=mark)
    assert value(table(['a,x,a,1,"1,500"'], horizon=1, decimal=mark)) == {".": 1500, ",": 1.5}[mark]


@pytest.mark.parametrize("rewards", [R, R[:, 0]])
@pytest.mark.parametrize("rows", [P[2], 0 * P[2]])
def test_what_terminal_states_pay(rewards, rows):
    arrays = {"P": [P[0], P[1], rows], "R": rewards, "terminal": [2]}
    paid = np.broadcast_to(rewards.reshape(3, -1), (3, 2))
    never = search(P, lambda h, s, a, y: paid[s, a] * (s != 2), 4, stops=[2])
    assert value(warned("terminal states are dropped: 2. Pass terminal_pays=", rl.load_mdp, arrays, 4)) == never
    assert value(rl.load_mdp(arrays, 4, terminal_pays=False)) == never
    once = rl.load_mdp(arrays, 4, start=[1, 0, 0], terminal_pays=True)
    assert value(once) == search(P, lambda h, s, a, y: paid[s, a], 4, stops=[2])


def test_rewards_by_state_are_paid_on_departure_or_arrival():
    r = R[:, 0]
    arrays, leaving = {"P": P, "R": r}, search(P, lambda h, s, a, y: r[s], 3)
    assert value(warned("reward_on='departure' or 'arrival'", rl.load_mdp, arrays, 3)) == leaving
    assert value(rl.load_mdp(arrays, 3, reward_on="departure")) == leaving
    assert value(rl.load_mdp(arrays, 3, reward_on="arrival")) == search(P, lambda h, s, a, y: r[y], 3)
    entered = rl.load_mdp(arrays | {"terminal": [2]}, 3, reward_on="arrival")
    assert value(entered) == search(P, lambda h, s, a, y: r[y] * (s != 2), 3, stops=[2])
    assert value(rl.load_mdp({"P": [[1], [-1]], "R": [5, 7]}, 3, reward_on="arrival")) == 7
    assert value(rl.load_mdp({"P": P, "R": [-1, -1, -1]}, 3)) == -3


@pytest.mark.parametrize("axes", ["sas", "ass"])
def test_square_and_cubic_rewards(axes):
    cube = np.random.default_rng(1).normal(size=(3, 3, 3))
    pays = {
        "sa": lambda h, s, a, y: cube[0, s, a],
        "as": lambda h, s, a, y: cube[0, a, s],
        "ss": lambda h, s, a, y: cube[0, s, y],
        "sas": lambda h, s, a, y: cube[s, a, y],
        "ass": lambda h, s, a, y: cube[a, s, y],
        "hsa": lambda h, s, a, y: cube[h, s, a],
    }
    for layout, pay in pays.items():
        arrays = {"P": SQUARE if axes == "sas" else SQUARE.swapaxes(0, 1), "R": cube if len(layout) == 3 else cube[0]}
        assert value(rl.load_mdp(arrays, 3, axes=axes, reward_on=layout)) == search(SQUARE, pay, 3)
        if layout in ("sa", axes):
            assert value(warned(f"reward_on='{layout}' or", rl.load_mdp, arrays, 3, axes=axes)) == search(
                SQUARE, pay, 3
            )


@pytest.mark.parametrize("name", ["h", "terminal_reward", "final_reward"])
def test_a_final_reward_is_paid_after_the_last_step(name):
    arrays, final = CLEAN | {name: [0, 5, -9], "horizon": 3}, [0, 5, -9]
    assert value(rl.load_mdp(arrays)) == search(P, lambda h, s, a, y: R[s, a], 3, final=final)
    assert rl.load_mdp(arrays, final_reward=0).fingerprint == rl.load_mdp(CLEAN, 3).fingerprint
    assert rl.load_mdp(CLEAN, 3, final_reward={1: 5, 2: -9}).fingerprint == rl.load_mdp(arrays).fingerprint
    assert warned("Pass reward_range=", rl.load_mdp, arrays | {"reward_range": [-4, 4]}).reward_range[0] < -4


@pytest.mark.parametrize("shape", [(3, 2), (3, 2, 3), (4, 3, 2)])
@pytest.mark.parametrize("final", [[0, 0, 0], [1, 5, -9]])
@pytest.mark.parametrize("discount", [0, 0.5, 1])
def test_a_discount_is_folded_into_the_steps(shape, final, discount):
    r = np.random.default_rng(2).normal(size=shape)
    mdp = rl.load_mdp({"P": P, "R": r, "gamma": 0.9}, 4, discount=discount, final_reward=final)
    paid = np.broadcast_to(r if shape == (3, 2, 3) else r[..., None], (4, 3, 2, 3))
    assert value(mdp) == search(P, lambda *at: paid[at], 4, discount, final)


def test_discounts_that_are_not_applied_are_named():
    for name in ("beta", "discount", "discount_factor"):
        mdp = warned(f"0.5 in '{name}' is ignored.*discount=0.5", rl.load_mdp, CLEAN | {name: 0.5}, 3)
        assert mdp.fingerprint == rl.load_mdp(CLEAN | {name: 0.5}, 3, discount=1).fingerprint
    warned("'gamma' is ignored.*discount=", rl.load_mdp, CLEAN | {"gamma": "0.9"}, 3)
    warned("'gamma' is ignored.*discount=", table, beside([0.9] * 4), ",gamma")
    warned("discount=0.9", table, ["# discount: 0.9", *PUMP])
    mdp = table(beside([0.9] * 4), ",gamma", 2, discount=0.5, final_reward={"dry": 8})
    assert value(mdp) == 6 + 0.5 * 1 + 0.25 * 8


@pytest.mark.parametrize(
    "extra",
    [{"mask": R > 0}, {"objective": "min"}, {"terminal_reward": 5}, {"h": [1, 2]}, {"metadata": {"gamma": 0.9}}],
)
def test_ignored_keys_are_named(extra):
    warned(f"key '{min(extra)}' is ignored", rl.load_mdp, CLEAN | extra, 3)
    rl.load_mdp(CLEAN | extra, 3, keys={"ignore": list(extra)})


def test_ignored_columns_are_named():
    warned("column 'weight' is ignored", table, beside([1, 2, "", 4]), ",weight")
    warned("column 'legal' is ignored", table, beside("yyny"), ",legal")
    table(beside([1, 2, 3, 4]), ",weight", keys={"ignore": "weight"})


def test_labels_and_counts_get_no_warning():
    table(beside(["1,x,", "2,y,", "3,z,", "4,7,"]), ",id,owner,spare")
    labels = {"name": "m", "n_states": 3, "seed": 1, "gamma": 1, "V": [1, 2, 3], "meta": {"run": 2}, "max_steps": 9}
    rl.load_mdp(CLEAN | labels, 3)
    rl.load_mdp({"P": P, "R": R * [[1], [1], [0]], "terminal": [2]}, 3)


def test_numbers_that_may_be_names_or_positions():
    named = {"P": P, "R": 0 * R, "states": [1, 2, 3]}
    assert warned("may be a name", rl.load_mdp, named | {"start": 1}, 2).p0.tolist() == [0, 1, 0]
    assert rl.load_mdp(named | {"start": 1}, 2, start=1).p0.tolist() == [1, 0, 0]
    warned("may be names", rl.load_mdp, named | {"terminal": [2]}, 2)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        *(("own.json", {name: 1}, f"{name} does not apply") for name in ("terminal_pays", "final_reward", "discount")),
        ("own.json", {"reward_on": "sa"}, "reward_on does not apply"),
        ("m.csv", {"reward_on": "arrival"}, "reward_on does not apply"),
        ("m.csv", {"terminal_pays": False}, "terminal_pays does not apply"),
        ("m.csv", {"final_reward": {"wt": 1}}, "Did you mean 'wet'"),
        ("m.csv", {"keys": {"ignore": "cost"}}, "column to ignore 'cost'"),
        (CLEAN, {"terminal_pays": True}, "no terminal states"),
        (CLEAN, {"terminal_pays": "yes"}, "True or False"),
        (CLEAN, {"reward_on": "arrival"}, "does not fit"),
        (CLEAN, {"discount": 1.5}, r"\[0, 1\]"),
        (CLEAN, {"final_reward": [1, 2]}, "list of 3"),
        (CLEAN, {"final_reward": np.array([1, np.nan, 2])}, "not a valid final reward"),
        (CLEAN | {"terminal": [2], "h": [0, 0, 1]}, {"terminal_pays": True}, "Drop one"),
        ({"P": P, "R": [0, 0, 1], "terminal": [2]}, {"terminal_pays": True, "reward_on": "arrival"}, "paid already"),
    ],
)
def test_options_that_make_no_sense_are_refused(source, options, message):
    rl.save_mdp(table(PUMP), "own.json")
    with pytest.raises(rl.RegretlabError, match=message):
        rl.load_mdp(source, 4, **options)


def test_the_options_pass_through_gymnasium_studies_and_the_command_line():
    arrays = {"P": [[1], [2], [2]], "R": [1, 2, 8], "terminal": [2], "cost": 1, "size": 2}
    pathlib.Path("m.json").write_text(json.dumps(arrays))
    options = {"horizon": 2, "terminal_pays": False, "reward_on": "arrival", "final_reward": [0, 0, 4], "discount": 0.5}
    keys, right = {"keys": {"ignore": ["cost", "size"]}}, 2 + 0.5 * 8 + 0.25 * 4
    assert value(gym.make("TabularEpisodic-v0", path="m.json", **options, **keys).unwrapped.mdp) == right
    rl.Study([{"path": "m.json", "args": options | keys}], ["uniform"], 2).run("out", jobs=1, progress=False)
    assert [value(rl.load_mdp(file)) for file in pathlib.Path("out/mdps").glob("*.npz")] == [right]
    flags = [f"--arg={name}={setting}" for name, setting in options.items()]
    done = command("inspect", "m.json", "--json", "--key", "ignore=cost,size", *flags)
    assert json.loads(done.stdout)["value"] == right and not done.stderr
