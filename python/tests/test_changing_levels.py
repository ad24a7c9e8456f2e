"""Levels that change while a batch runs, levels as arrays, and data sets."""

import pickle

import numpy as np
import pytest

import bitgym


def played(envs, seed=0):
    return set(envs.reset(seed=seed)[1]["level"].tolist())


def test_weights_choose_among_mixed_difficulties():
    envs = bitgym.VectorEnv("lava", 64, difficulty=["easy", "medium"], num_levels=3)
    assert envs.task.difficulties == {"easy": range(3), "medium": range(3, 6)}
    envs.set_level_weights([0, 0, 0, 1, 1, 0])
    assert played(envs) == {3, 4}
    assert all(level.name.startswith("medium") for level in envs.levels())
    envs.set_level_weights(None)
    assert played(envs) == set(range(6))
    with pytest.raises(ValueError, match="2 weights for 6 levels"):
        envs.set_level_weights([1, 2])


@pytest.mark.parametrize("game", ["lava", "castle", "spark", "sokoban"])
def test_a_mutant_is_added_played_and_pickled(game):
    envs = bitgym.VectorEnv(game, 8, num_levels=2)
    level = envs.task.level(0)
    assert bitgym.Level.from_array(game, level.to_array()).data == level.data
    assert len(level.to_array()) == len(level.planes)
    mutant = level.mutate(seed=1, edits=2)
    assert envs.add_levels([mutant]) == range(2, 3)
    envs.set_level_weights([0, 0, 1])
    envs = pickle.loads(pickle.dumps(envs))
    assert played(envs) == {2}
    assert envs.num_levels == 3
    assert np.array_equal(envs.levels()[0].to_array(), mutant.to_array())

    envs.replace_levels({2: level})
    assert envs.observe()[1]["level"][1] == bitgym.PRIVATE_LEVELS + 1
    assert (envs.levels()[1].data, envs.level(2)) == (mutant.data, level)


def test_a_slot_is_reset_to_a_new_level():
    envs, level = bitgym.VectorEnv("sokoban", 2), bitgym.Level.from_text("sokoban", "@$.")
    envs.reset(options={"level": [level, 5]})
    assert envs.step([1, 1])[1][0] == pytest.approx(10.9)
    added = envs.add_levels([bitgym.Level.from_text("sokoban", "@-$.", name="mine")])
    assert envs.reset(options={"level": "mine"})[1]["level"][0] == added[0]
    with pytest.raises(ValueError, match="not of Sokoban-v0"):
        envs.reset(options={"level": bitgym.Task("lava").level(0)})


def test_a_data_set_has_tiers_and_splits_and_names_what_it_leaves_out(tmp_path):
    for part, text in [("big/train", "@$.\n\n@-$."), ("big/test", f"@--$.\n\n@$.{'-' * 40}#")]:
        (tmp_path / part).mkdir(parents=True)
        (tmp_path / part / "a.xsb").write_text(text)
    assert pickle.loads(pickle.dumps(bitgym.Task("sokoban", dataset=tmp_path))).num_levels == 2
    with pytest.warns(UserWarning, match="level `2`: the level is 44x1"):
        task = bitgym.Task("sokoban", dataset=tmp_path, difficulty="big", split="test")
    assert task.level(0).name.endswith("/big/test/a#1")
    with pytest.warns(UserWarning, match="44x1"):
        assert bitgym.evaluate("solver", "sokoban", dataset=tmp_path, episodes=1).mean_length == 3
    with pytest.warns(UserWarning, match="44x1"):
        assert len(bitgym.read_levels("sokoban", tmp_path / "big/test")) == 1
