import re

import gymnasium as gym
import numpy as np
import pytest

from contracts import EnvContract
from tdenvs.errors import InputError

ID = "tdenvs:TDSineAmplitude-v0"


class TestDefault(EnvContract):
    def make_env(self, **options):
        return gym.make(ID, **options)


def episode(env, action=0.0, seed=0):
    """The samples shown, and the rewards and target amplitudes that followed them."""
    (sample, info), steps, ended = env.reset(seed=seed), [], False
    assert info == {}
    while not ended:
        shown = sample
        sample, reward, ended, _, info = env.step(np.array([action], np.float32))
        assert sample in env.observation_space
        assert info["target"] in env.action_space
        steps.append((shown[0], reward, 1.5 * (info["target"][0] + 1)))
    return np.array(steps).T


def test_the_classic_demo():
    samples, rewards, targets = episode(gym.make(ID, amplitudes=(1, 2, 1, 2)), action=-0.5)
    amplitudes = np.repeat([1, 2, 1, 2], 20)
    np.testing.assert_allclose(samples, amplitudes * np.tile(np.sin(range(1, 21)), 4), atol=1e-6)
    np.testing.assert_allclose(targets, amplitudes, atol=1e-6)
    np.testing.assert_allclose(rewards, -((0.75 - amplitudes) ** 2))


def test_default_amplitudes_fill_their_range():
    env = gym.make(ID)
    targets = np.array([episode(env, seed=seed)[2] for seed in range(50)]).reshape(200, 20)
    assert not np.ptp(targets, axis=1).any()
    assert 0.5 <= targets.min() < 0.6
    assert 2.4 < targets.max() <= 2.5


def test_options_shape_the_signal_but_not_the_action():
    options = {"frequency": 0.3, "phase": 2, "segment_length": 2000, "noise": 0.5}
    samples, rewards, _ = episode(gym.make(ID, amplitudes=[3], **options), action=1)
    assert np.std(samples - 3 * np.sin(0.3 * np.arange(1, 2001) + 2)) == pytest.approx(0.5, 0.05)
    assert not rewards.any()


def test_a_random_phase_changes_with_the_episode():
    env = gym.make(ID, amplitudes=[1], phase=None)
    assert np.ptp([env.reset(seed=seed)[0] for seed in range(30)]) > 1.8


def test_an_action_beyond_the_box_counts_as_its_edge():
    env = gym.make(ID)
    np.testing.assert_array_equal(episode(env, action=7), episode(env, action=1))


def test_what_was_handed_out_may_be_kept_or_overwritten():
    frames, kept = [], []
    for overwrites in False, True:
        env = gym.make(ID, render_mode="rgb_array")
        env.reset(seed=0)
        for _ in range(3):
            sample, _, _, _, info = env.step([0])
            if overwrites:
                sample[:] = info["target"][:] = 9
            else:
                kept.append(sample)
        frames.append(env.render())
        env.reset()
    np.testing.assert_array_equal(*frames)
    np.testing.assert_array_equal(np.ravel(kept), episode(env)[0][1:4])


def test_a_step_before_the_start_or_after_the_end_is_refused():
    env = gym.make(ID)
    with pytest.raises(gym.error.ResetNeeded):
        env.step([0])
    episode(env)
    with pytest.raises(gym.error.ResetNeeded):
        env.step([0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"amplitudes": (1, 3.5)}, "amplitudes[1] must be a finite number from 0 to 3"),
        ({"amplitudes": ()}, "amplitudes must be numbers"),
        ({"amplitude_range": (1, 4)}, "amplitude_range[1]"),
        ({"amplitude_range": (2, 1)}, "(low, high)"),
        ({"amplitudes": (1, 2), "n_segments": 3}, "n_segments is 3"),
        ({"segment_length": 10**12}, "segment_length"),
        ({"noise": -1}, "noise"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        gym.make(ID, **options)


def test_the_picture_shows_the_estimates():
    env = gym.make(ID, render_mode="rgb_array")
    frames = []
    for action in (-1, 1):
        episode(env, action)
        frames.append(env.render())
    assert frames[0].shape == (320, 640, 3)
    assert (frames[0] != frames[1]).any()


def test_the_vector_environment_equals_gymnasiums_own_across_episodes():
    ours, theirs = (
        gym.make_vec(ID, 3, mode, amplitudes=(1, 2), segment_length=3)
        for mode in ("vector_entry_point", "sync")
    )
    np.testing.assert_equal(ours.reset(seed=0), theirs.reset(seed=0))
    for actions in np.random.default_rng(0).uniform(-1.2, 1.2, (20, 3, 1)):
        np.testing.assert_equal(ours.step(actions), theirs.step(actions))
    for wrong in (np.zeros(2), np.full((3, 1), np.nan)):
        ours.reset()
        with pytest.raises(InputError, match="each of 3"):
            ours.step(wrong)


def test_vector_episodes_differ_and_repeat_with_the_seed():
    envs = gym.make_vec(ID, 5)
    first = envs.reset(seed=1)[0]
    assert len(np.unique(first)) == 5
    np.testing.assert_array_equal(first, envs.reset(seed=1)[0])


def test_rendering_before_a_reset_says_so():
    one = gym.make("TDSineAmplitude-v0", render_mode="rgb_array").unwrapped
    for env in one, gym.make_vec("TDSineAmplitude-v0", 2, render_mode="rgb_array"):
        with pytest.raises(gym.error.ResetNeeded):
            env.render()
