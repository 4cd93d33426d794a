import json
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import tdagents
from tdagents.training.episodes import evaluation_seed
from tdlab.cli import run

TRAIN = ["train", "CartPole-v1", "--seed", "3", "--out", "net"]
MAZE = ["train", "FrozenLake-v1", "--agent", "QLearning", "--seed", "3", "--out", "net"]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tdagents.training.control._FINAL_TEST", (5, 10_000))


def test_it_learns_what_the_library_does_and_reports_the_deterministic_return(capsys):
    assert run([*TRAIN, "--steps", "1500", "--gamma", "0.9", "--hidden", "16", "--json"]) == 0
    result, env = json.loads(capsys.readouterr().out), gym.make("CartPole-v1")
    agent = tdagents.ActorCritic(env, gamma=0.9, hidden=16, seed=3).learn(1500)
    np.testing.assert_array_equal(tdagents.load("net").network.weights, agent.network.weights)
    returns = np.zeros(5)
    for n in range(5):
        observation, ended = env.reset(seed=None if n else evaluation_seed(3))[0], False
        while not ended:
            action, _ = agent.predict(observation, deterministic=True)
            observation, reward, *ends, _ = env.step(action)
            returns[n], ended = returns[n] + reward, any(ends)
    assert result["mean_return"] == pytest.approx(returns.mean())
    assert result["standard_error"] == pytest.approx(returns.std(ddof=1) / 5**0.5)
    assert Path(result["plot"]).read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("name", ["ExpectedSarsa", "DoubleQLearning"])
def test_the_other_tabular_agents_learn_what_the_library_does(name):
    assert run([*MAZE, "--agent", name, "--steps", "5000"]) == 0
    agent = getattr(tdagents, name)(gym.make("FrozenLake-v1"), seed=3).learn(5000)
    assert agent.action_values.any()
    np.testing.assert_array_equal(tdagents.load("net").action_values, agent.action_values)


def test_the_recorded_command_repeats_a_resumed_run_with_memory():
    command = ["train", "gymnasium:CartPole-v1", "--memory"]
    assert run([*command, "--agent", "QLambda", "--steps", "50"]) == 0
    assert run([*command, "--steps", "80", "--resume"]) == 0
    (file,) = Path("runs").glob("*.safetensors")
    first = tdagents.load(file)
    assert run([*first.notes["command"].split()[1:], "--out", "again"]) == 0
    again = tdagents.load("again")
    assert (type(again), again.num_timesteps, first.num_timesteps) == (tdagents.QLambda, 80, 80)
    assert again.settings == first.settings
    assert again.memory


def test_ctrl_c_saves_and_resume_finishes(monkeypatch, capsys):
    def stop(agent, steps, **options):
        learn(agent, min(steps, 100), **options)
        if steps > 100:
            raise KeyboardInterrupt

    learn = tdagents.ActorCritic.learn
    with monkeypatch.context() as patch:
        patch.setattr(tdagents.ActorCritic, "learn", stop)
        assert run([*TRAIN, "--steps", "300"]) == 130
    assert "--resume --out net" in capsys.readouterr().out
    assert tdagents.load("net").num_timesteps == 100
    assert run([*TRAIN, "--resume"]) == 0
    assert tdagents.load("net").num_timesteps == 300


def test_a_time_limit_ends_the_run():
    assert run([*TRAIN, "--minutes", "0.001"]) == 0
    assert tdagents.load("net").num_timesteps > 0


def test_a_far_worse_agent_does_not_replace_a_good_one(monkeypatch):
    monkeypatch.setattr("tdagents.training.control._FINAL_TEST", (100, 10_000))
    assert run([*MAZE, "--steps", "300000"]) == 0
    good = Path("net").read_bytes()
    assert run([*MAZE, "--steps", "1", "--overwrite"]) == 1
    assert Path("net").read_bytes() == good
    assert tdagents.load("net.new-1").num_timesteps == 1


@pytest.mark.filterwarnings("ignore:.*out of date")
def test_only_the_same_run_is_resumed(capsys):
    run([*TRAIN, "--steps", "10"])
    before = Path("net").read_bytes()
    for arguments, cause in [
        ("CartPole-v0", "a run on CartPole-v1"),
        ("Acrobot-v1", "it learnt on"),
        ("tictactoe", "not a self-play run"),
        ("CartPole-v1 --agent QLambda", "--agent ActorCritic"),
        ("CartPole-v1 --memory", "memory False"),
    ]:
        assert run(["train", *arguments.split(), "--out", "net", "--resume"]) == 2
        assert cause in capsys.readouterr().err
    assert Path("net").read_bytes() == before


def test_a_video_shows_the_episode_and_replaces_only_its_own(capsys):
    moviepy = pytest.importorskip("moviepy")
    command = [*TRAIN, "--steps", "10", "--video"]
    Path("mine.mp4").write_text("precious")
    assert run([*command, "mine.mp4"]) == 2
    assert Path("mine.mp4").read_text() == "precious"
    assert run([*command, "pole.mp4"]) == 0
    with moviepy.VideoFileClip("pole.mp4") as clip:
        assert tuple(clip.size) == (600, 400)
        assert abs(clip.get_frame(0.12).astype(int) - clip.get_frame(0)).max() > 100
    assert run([*command, "pole.mp4", "--resume"]) == 0
    assert run([*command, "mine.mp4", "--resume"]) == 2


@pytest.mark.parametrize(
    ("arguments", "missing", "cause"),
    [
        ("CartPol-v1", "", "did you mean 'CartPole-v1'"),
        ("CartPole", "", "did you mean 'CartPole-v1'"),
        ("nowhere:Thing-v0", "", "PYTHONPATH"),
        ("LunarLander-v3", "Box2D", "Box2D is not installed"),
        ("Hopper-v5", "mujoco", "MuJoCo is not installed"),
        ("CartPole-v1 --video a.mp4", "moviepy.video.io.ffmpeg_writer", "render extra"),
        ("CartPole-v1 --video a.txt", "", "a.mp4"),
        ("CartPole-v1 --agent QLamda", "", "did you mean 'QLambda'"),
        ("CartPole-v1 --games 5", "", "--games is for games"),
        ("CartPole-v1 --threads 2", "", "--threads is for games"),
        ("CartPole-v1 --exploration 0.1", "", "ActorCritic has no --exploration"),
        ("CartPole-v1 --steps 0", "", "--steps"),
        ("CartPole-v1 --steps 5 --minutes 1", "", "not both"),
        ("CartPole-v1 --gamma 2", "", "gamma"),
        ("Pendulum-v1 --agent QLambda", "", "Discrete"),
        ("Taxi-v4 --agent Sarsa --memory", "", "Sarsa has no --memory"),
        ("backgammon --steps 5", "", "--steps is for environments"),
        ("backgammon --gamma 0", "", "--gamma is for environments"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing(
    arguments, missing, cause, capsys, tmp_path, monkeypatch
):
    if missing:
        monkeypatch.setitem(sys.modules, missing, None)
        for name in [name for name in sys.modules if f"envs.{missing.lower()}" in name]:
            monkeypatch.delitem(sys.modules, name)
    assert run(["train", *arguments.split()]) == 2
    out, err = capsys.readouterr()
    assert (out, len(err.splitlines())) == ("", 1)
    assert cause in err
    assert not list(tmp_path.iterdir())
