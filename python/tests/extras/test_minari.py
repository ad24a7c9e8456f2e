import minari
import numpy as np
import pytest
from conftest import assert_same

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
