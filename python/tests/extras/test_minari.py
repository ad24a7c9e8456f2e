import gymnasium as gym
import minari
import numpy as np
import pytest
from conftest import assert_same, play

import bitgym
import bitgym.minari

pytestmark = pytest.mark.filterwarnings("ignore:.*None:UserWarning")


def recorded(*evaluations):
    with bitgym.Recording("a.bgr") as recording:
        for options in evaluations:
            bitgym.evaluate("random", record=recording, max_steps=20, **options)
    return bitgym.Replays("a.bgr")


def row(observations, step):
    if isinstance(observations, dict):
        return {key: part[step] for key, part in observations.items()}
    return observations[step]


@pytest.mark.parametrize("obs", [None, "flat", "packed"])
def test_minari_loads_the_export_and_its_environment_plays_it_again(game, obs):
    replays = recorded({"game": game, "episodes": 5})
    bitgym.minari.export(replays, "bitgym/random-v0", obs=obs)
    dataset = minari.load_dataset("bitgym/random-v0")
    assert (dataset.total_episodes, dataset.total_steps) == (5, replays.summary["steps"])
    env = dataset.recover_environment()
    for episode, about in zip(dataset, dataset.storage.get_episode_metadata(range(5)), strict=True):
        results = [env.reset(seed=about["seed"], options=about["options"])]
        results += [env.step(action) for action in episode.actions]
        for step, result in enumerate(results):
            assert_same(row(episode.observations, step), result[0])
            assert_same(episode.infos["action_mask"][step], result[-1]["action_mask"])
        assert episode.rewards.tolist() == [result[1] for result in results[1:]]
        assert (episode.terminations[-1], episode.truncations[-1]) == results[-1][2:4]


def test_minaris_collector_records_the_infos(game):
    env = minari.DataCollector(gym.make(f"bitgym/{game}", max_episode_steps=5), record_infos=True)
    _, info = env.reset(seed=0, options={"minari_autoseed": False})
    play(env, 20)
    dataset = env.create_dataset("collected-v0")
    assert dataset.total_steps == 20 and dataset.recover_environment().spec.max_episode_steps == 5
    for episode in dataset:
        lengths = {key: len(column) for key, column in episode.infos.items()}
        assert lengths == dict.fromkeys(info, len(episode) + 1)


def test_labels_are_among_the_infos():
    replays = recorded({"game": "lava", "episodes": 3})
    dataset = bitgym.minari.export(replays, "labelled-v0", labels=True)
    steps = replays[2].trajectory(labels=True)
    for name in ("best_actions", "moves_to_win", "winnable"):
        assert np.array_equal(dataset[2].infos[name], getattr(steps, name), equal_nan=True)
    assert steps.moves_to_win[0] == replays[2].level.par


def test_a_refused_export_keeps_the_old_data_set_and_blocks_no_name():
    replays = recorded({"game": "lava", "episodes": 3})
    with pytest.raises(ValueError, match="eval_env"):
        bitgym.minari.export(replays, "one-v0", eval_env=3)
    bitgym.minari.export(replays, "one-v0")
    with pytest.raises(ValueError, match="already exists"):
        bitgym.minari.export(replays[:1], "one-v0")
    assert minari.load_dataset("one-v0").total_episodes == 3


def test_many_episodes_on_given_levels():
    replays = recorded({"game": "lava", "episodes": 230, "level": bitgym.generate("lava", 3)})
    dataset = bitgym.minari.export(replays, "own-v0", author="me")
    assert dataset.total_episodes == 230 and dataset.env_spec is None
    assert np.array_equal(dataset[229].actions, replays[229].actions)


def test_mixed_episodes_are_refused_and_leave_nothing():
    replays = recorded({"game": "lava", "episodes": 120}, {"game": "blast", "episodes": 1})
    with pytest.raises(ValueError, match="other options"):
        bitgym.minari.export(replays, "mixed-v0")
    assert not minari.list_local_datasets()
