import gymnasium as gym
import pytest
from conftest import assert_same

import bitgym


def test_a_call_reaches_each_slot():
    ours, theirs = (
        gym.make_vec("bitgym/Lava-v0", 3, mode, render_mode="ansi") for mode in (None, "sync")
    )
    ours.reset(seed=4), theirs.reset(seed=4)
    assert_same(ours.call("action_masks"), theirs.call("action_masks"))
    for name in ("episode", "np_random_seed", "render", "render_mode", "snapshot", "solve"):
        assert ours.call(name) == theirs.call(name)
    assert ours.call("get_wrapper_attr", "episode") == theirs.get_attr("episode")
    assert ours.get_attr("spec")[2].id == "bitgym/Lava-v0"
    assert ours.get_attr("action_space")[2] is ours.single_action_space


@pytest.mark.parametrize(
    "name", ["close", "np_random", "reset", "restore", "set_wrapper_attr", "step", "unwrapped"]
)
def test_what_would_only_reach_a_copy_is_refused(name):
    envs = bitgym.VectorEnv("lava", 2)
    assert envs.call("has_wrapper_attr", name) == (False, False)
    for arguments in ((name,), ("get_wrapper_attr", name)):
        with pytest.raises(AttributeError, match=f"{name}.*batch's own"):
            envs.call(*arguments)


def test_an_option_cannot_be_set_as_an_attribute():
    envs = gym.make_vec("bitgym/Lava-v0", 2, "sync")
    with pytest.raises(AttributeError, match="options are fixed"):
        envs.set_attr("difficulty", "hard")
    envs.set_attr("note", [1, 2])
    assert envs.get_attr("note") == (1, 2)
