import re
import tracemalloc

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import tdagents
from contracts import AgentContract, knowledge, same
from tdagents import DivergenceError, Elman, FullyRecurrent, Jordan, TraceUnits
from tdagents.core.spaces import Spaces
from tdenvs.errors import InputError

SINE = "tdenvs:TDSineAmplitude-v0"
TWO = gym.spaces.Discrete(2)
methods = pytest.mark.parametrize("method", ["one-step", "bptt", "rtrl"])
X = np.random.default_rng(0).integers(10, size=(300, 2))
Y = np.roll(X[:, 0], 1) + X[:, 1]


class TestElman(AgentContract):
    def make_env(self):
        return gym.make(SINE)

    def make_agent(self, env, seed):
        return Elman(env, seed=seed)


class TestJordan(TestElman):
    def make_agent(self, env, seed):
        return Jordan(env, method="one-step", seed=seed)


class TestFullyRecurrent(TestElman):
    def make_agent(self, env, seed):
        return FullyRecurrent(env, method="rtrl", window=7, seed=seed)


class TestTraceUnits(TestElman):
    def make_agent(self, env, seed):
        return TraceUnits(env, hidden=5, method="rtrl", seed=seed)


class TestWholeLongEpisodes(TestElman):
    def make_env(self):
        return gym.make(SINE, segment_length=70)

    def make_agent(self, env, seed):
        return Elman(env, window=None, seed=seed)


class Echo(gym.Env):
    """Name the symbol before the one shown. It never ends, and every third step has no target."""

    observation_space = action_space = gym.spaces.Discrete(3, start=5)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.symbols = [5, 5]
        return 5, {}

    def step(self, action):
        target = self.symbols[-2]
        self.symbols.append(int(self.np_random.integers(5, 8)))
        info = {"answer": target} if len(self.symbols) % 3 else {}
        return self.symbols[-1], float(action == target), False, False, info


def test_actions_that_are_rescaled_without_their_targets_are_refused():
    with pytest.raises(InputError, match="RescaleAction changes the actions"):
        Elman(gym.wrappers.RescaleAction(gym.make(SINE), 0, 3)).learn(10)
    unchanged = gym.wrappers.RescaleAction(gym.make(SINE), -1, 1)
    assert Elman(unchanged).learn(10).num_timesteps == 10


def test_it_learns_a_users_discrete_environment():
    agent = Elman(Echo(), target_key="answer", window=10, seed=0).learn(4000)
    symbols, actions, state = [5, 7, 6, 6, 5, 7, 7, 5], [], None
    for symbol in symbols:
        action, state = agent.predict(symbol, state)
        actions.append(action)
    assert actions[1:] == symbols[:-1]
    assert agent.predict(5, action_masks=[False, True, False])[0] == 6


@pytest.mark.parametrize(
    "space",
    [
        gym.spaces.MultiBinary(3),
        gym.spaces.MultiDiscrete([2, 3], start=[1, -1]),
        gym.spaces.Box(0, 2, (2, 2), np.int32),
    ],
)
def test_it_learns_to_copy_in_each_kind_of_space(space):
    class Copy(gym.Env):
        observation_space = action_space = space

        def reset(self, *, seed=None, options=None):
            self.shown = space.sample()
            return self.shown, {}

        def step(self, action):
            assert action in space
            target = self.shown
            return self.reset()[0], 0.0, False, False, {"target": target}

    space.seed(0)
    batch = np.array([space.sample() for _ in range(10)])
    actions, _ = Elman(Copy(), window=5, seed=0).learn(3000).predict(batch)
    np.testing.assert_array_equal(actions, batch)


def test_the_parts_of_an_observation_are_inputs_side_by_side():
    model = Elman(Spaces(gym.spaces.Tuple([TWO, TWO]), gym.spaces.Box(-9, 9)), seed=0)
    assert model.predict((1, 0))[0] == pytest.approx(model.predict_sequence([[0, 1, 1, 0]])[0])


def test_learn_equals_partial_fit_on_the_same_episodes():
    seen = []

    class Recorder(gym.Wrapper):
        def reset(self, **options):
            self.shown, info = super().reset(**options)
            return self.shown, info

        def step(self, action):
            result = super().step(action)
            seen.append((self.shown, result[-1]["target"]))
            self.shown = result[0]
            return result

    agent = Elman(Recorder(gym.make(SINE)), window=20, seed=0).learn(episodes=3)
    twin = Elman(window=20, seed=0)
    for episode in np.reshape(seen, (3, 80, 2)):
        twin.partial_fit(*episode.T, sequence_start=True)
    np.testing.assert_equal(agent.weights, twin.weights)


def test_predict_carries_and_clears_each_state():
    model, state = Jordan(seed=0).fit(X, Y, epochs=5), None
    outputs = []
    for t in range(6):
        kept = state
        action, state = model.predict(X[[t, t]], state, episode_start=np.array([False, t == 3]))
        np.testing.assert_array_equal(action, model.predict(X[[t, t]], kept, [False, t == 3])[0])
        outputs.append(action[:, 0])
    whole, restarted = np.transpose(outputs)
    np.testing.assert_allclose(whole, model.predict_sequence(X[:6]))
    np.testing.assert_allclose(restarted, np.ravel(model.predict_sequence([X[:3], X[3:6]])))


@pytest.mark.parametrize("network", [Elman, Jordan, FullyRecurrent, TraceUnits])
@methods
def test_defaults_beat_persistence_on_sunspots(network, method):
    datasets = pytest.importorskip("statsmodels.datasets")
    spots = datasets.sunspots.load_pandas().data["SUNACTIVITY"]
    model = network(method=method, seed=0).fit(spots[:229], spots[1:230])
    errors = (model.predict_sequence(spots[:-1]) - spots[1:])[229:]
    assert np.mean(errors**2) < np.mean(spots.diff()[230:] ** 2)


@methods
def test_defaults_learn_the_mean_of_what_cannot_be_predicted(method):
    coin = np.random.default_rng(0).random(50_000) < 0.3
    model = Elman(method=method, seed=0).partial_fit(np.resize(X, (50_000, 2)), coin)
    assert model.predict_sequence(X).mean() == pytest.approx(0.3, abs=0.1)


def test_default_training_stops_before_it_fits_noise():
    noise = np.random.default_rng(0).normal(size=100)
    assert len(Elman(seed=0).fit(noise[:-1], noise[1:]).losses) < 200
    assert len(Elman(seed=0).fit(X, Y).losses) > 200


@pytest.mark.parametrize("learn", ["fit", "partial_fit"])
def test_units_make_no_difference(learn):
    plain = getattr(Elman(window=10, seed=0), learn)(X, Y).predict_sequence(X)
    inputs = X * [1e-6, 1e4] + [0, 1e9]
    scaled = getattr(Elman(window=10, seed=0), learn)(inputs, 1e5 * Y + 273).predict_sequence(
        inputs
    )
    np.testing.assert_allclose((scaled - 273) / 1e5, plain, atol=0.1)


def test_every_form_of_data_learns_the_same():
    def learnt(inputs, targets):
        return Elman(seed=0).fit(inputs, targets, epochs=2).weights

    for inputs, targets in [(X.tolist(), Y.tolist()), (pd.DataFrame(X), pd.Series(Y)), ([X], [Y])]:
        np.testing.assert_equal(learnt(inputs, targets), learnt(X * 1.0, Y[:, None]))
    many, answers = X.reshape(10, 30, 2), Y.reshape(10, 30)
    np.testing.assert_equal(
        learnt(many.tolist(), list(answers)), learnt(many, pd.DataFrame(answers))
    )


def test_sequences_of_different_lengths_with_one_target_each():
    rng = np.random.default_rng(0)
    inputs = [rng.integers(2, size=rng.integers(2, 7)).tolist() for _ in range(200)]
    targets = [[None] * (len(bits) - 1) + [bits[0]] for bits in inputs]
    outputs = (
        Elman(seed=0).fit(inputs[:150], targets[:150], epochs=20).predict_sequence(inputs[150:])
    )
    assert [round(output[-1]) for output in outputs] == [bits[0] for bits in inputs[150:]]


def test_losses_are_in_the_users_units_and_a_second_fit_carries_on():
    model = Elman(seed=0, window=None).fit(X, Y, epochs=30)
    error = np.mean((model.predict_sequence(X) - Y) ** 2)
    assert model.fit(X, Y, epochs=1).losses == pytest.approx([error], rel=1e-4)


@pytest.mark.parametrize("network", [Elman, TraceUnits])
@methods
def test_a_stream_may_be_cut_and_saved_anywhere(network, method, tmp_path):
    whole, model = (network(method=method, window=16, seed=0) for _ in range(2))
    for rows in np.split(np.arange(300), [1, 2, 50, 64, 201]):
        model.partial_fit(X[rows], Y[rows]).save(tmp_path / "stream")
        model = tdagents.load(tmp_path / "stream")
    assert same(knowledge(model), knowledge(whole.partial_fit(X, Y)))
    np.testing.assert_array_equal(
        *(m.predict_sequence(X[:5], m.stream_state) for m in (model, whole))
    )


@pytest.mark.parametrize("network", [Elman, TraceUnits])
@methods
def test_a_stream_is_learnt_in_constant_memory(network, method):
    model = network(method=method, seed=0).partial_fit(X, Y)
    tracemalloc.start()
    for _ in range(200):
        model.partial_fit(X, Y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100_000
    # With no memory, half of the variance is left. The one-step method wanders about 0.05 of it.
    share = 0.07 if method == "one-step" else 0.05
    assert np.mean((model.predict_sequence(X) - Y) ** 2) < share * Y.var()


@methods
@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
def test_divergence_keeps_the_last_good_weights(method, optimizer):
    model = Elman(method=method, optimizer=optimizer, max_grad_norm=None, seed=0).fit(X, Y, 5)
    before, good_rate = model.predict_sequence(X), model.learning_rate
    model.learning_rate = 1e5
    with pytest.raises(DivergenceError, match="learning_rate=100000"):
        model.fit(X, Y, epochs=50)
    np.testing.assert_allclose(model.predict_sequence(X), before, atol=1e-4)
    model.learning_rate = good_rate
    assert model.fit(X, Y, epochs=50).losses[-1] < np.mean((before - Y) ** 2)


def test_rtrl_that_would_not_fit_is_refused_before_it_allocates():
    tracemalloc.start()
    with pytest.raises(InputError, match="BPTT"):
        Elman(gym.make(SINE), hidden=5000, method="rtrl")
    with pytest.raises(InputError, match="BPTT"):
        Elman(hidden=100, method="rtrl").fit(np.ones((1, 30_000)), [1])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda m: m.fit([X, [[1, np.nan]]], [Y, [1]]), "inputs[1][0, 1] is nan"),
        (lambda m: m.fit(X[:2], [1, np.inf]), "targets[1] is inf"),
        (lambda m: m.fit([X, X[:5]], [Y, Y[:4]]), "inputs[1] has 5 steps, but targets[1] has 4"),
        (lambda m: m.fit([X, X], [Y]), "2 input sequences"),
        (lambda m: m.fit([X, X[:0]], [Y, Y[:0]]), "inputs[1] is empty"),
        (lambda m: m.fit([], []), "inputs is empty"),
        (lambda m: m.fit(X[:, 0], Y), "should have shape (rows, 2)"),
        (lambda m: m.fit(X, Y * np.nan), "every target is NaN"),
        (lambda m: m.partial_fit([X, X], [Y, Y]), "one stream"),
        (lambda m: m.predict_sequence(pd.DataFrame(X, columns=["b", "a"])), "learnt from"),
        (lambda m: m.predict(np.array([0, np.inf])), "observation[1] is inf"),
        (lambda m: m.predict([1, 2, 3]), "shape (3,)"),
        (lambda m: m.predict(X[0], (np.zeros((2, 10)),)), "1 × 10"),
        (lambda m: m.predict(X[0], (np.full((1, 10), np.nan),)), "state"),
        (lambda m: m.predict(X[:2], None, [1, 0, 1]), "3 flags for 2 rows"),
        (lambda m: m.learn(10), "needs an environment"),
        (lambda m: Elman().predict(0), "call fit first"),
        (lambda m: Elman().fit([Y, Y], [Y, Y]), "could be 2 sequences of 300 steps"),
        (lambda m: Elman(method="bppt"), "did you mean 'bptt'"),
        (lambda m: FullyRecurrent(hidden=1).fit(X, X), "2 output units"),
        (lambda m: Elman(gym.make("CartPole-v1")).learn(500), "no info['target']"),
        (lambda m: Elman(Spaces(gym.spaces.Text(3), TWO)), "observation space must be"),
        (lambda m: Elman(Spaces(TWO, gym.spaces.Tuple([TWO, TWO]))), "action space must be"),
        (
            lambda m: Elman(
                gym.wrappers.TransformObservation(gym.make(SINE), lambda o: o * np.nan, None)
            ).learn(5),
            "the observation[0] is nan",
        ),
    ],
)
def test_bad_input_is_named_and_changes_nothing(use, message):
    model = Elman(seed=0).fit(pd.DataFrame(X, columns=["a", "b"]), Y, epochs=1)
    before = knowledge(model)
    with pytest.raises(InputError, match=re.escape(message)):
        use(model)
    assert same(before, knowledge(model))
