"""TD(λ) prediction with a linear model or a network, in an environment or from records."""

import itertools
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, Self

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from tdagents.approximate.agent import TRACES, ApproximateAgent, check_dutch, check_linear
from tdagents.approximate.function import Function
from tdagents.approximate.parts import CUT_SHORT, ENDINGS, FIRST, NEXT, TERMINAL, Settings
from tdagents.approximate.prediction import OffPolicy
from tdagents.approximate.reading import Reader
from tdagents.approximate.sequences import as_rows, as_sequences, space_of
from tdagents.core.batches import draw
from tdagents.core.file_format import Record
from tdagents.core.policies import UNIFORM, Policy, saved_policy
from tdagents.core.schedules import SCHEDULED, Linear
from tdagents.core.settings import adjustable, optional, schedulable
from tdagents.core.spaces import Spaces
from tdagents.core.validation import check_column_names, column_names
from tdagents.features import Features
from tdagents.networks.encoding import NUMBERS
from tdagents.runtime.interrupts import uninterrupted
from tdagents.runtime.locks import exclusive
from tdagents.runtime.pieces import in_pieces
from tdenvs.arrays import Array, Floats
from tdenvs.errors import InputError, flag, one_of, positive_number, real_number, whole_number

_USUAL_STEPS = 300_000
_NUMBERS_BUFFERED = 2**14
_NO_ACTIONS = spaces.Discrete(1)
_UNKNOWN = spaces.Box(-np.inf, np.inf, (1,), np.float16)  # until `fit` sees the observations


def _agree(agent: Any, settings: Mapping[str, Any]) -> None:
    rate, is_dutch = settings["learning_rate"], agent.traces == "dutch"
    if agent.correction_rate:
        check_linear("correction_rate", agent, rate is not None)
    if is_dutch:
        check_dutch(agent, rate, bool(agent.correction_rate or agent._behaviour))
    if (is_dutch or agent.correction_rate) and settings.get("update", "online") != "online":
        raise InputError("dutch traces and TDC learn online: leave out update=")


class TDLambda(ApproximateAgent):
    """TD(λ) prediction with a linear model or a network.

    Δwₜ = α (R + γ Pₜ₊₁ − Pₜ) Σₖ (γλ)ᵗ⁻ᵏ ∇Pₖ (Sutton 1988).

    `learn` predicts the return of `policy` in an environment. `fit` predicts the outcomes of
    recorded sequences. The rule is `td_lambda_step` in `approximate/prediction.py`.

    Args:
        env: an environment. For `fit`, the observations' space will do, or None for real numbers.
        policy: the one whose return it predicts, in any form that `TabularTD` takes.
        behaviour: another policy to act by, or "uniform". Learning is then off-policy.
        features: "one-hot", "numbers", "flattened", `Boxes`, `Tiles`, or a function of the
            observation. By default a finite space is one-hot and any other is flattened.
        hidden: the units in each hidden layer, or () for a linear model. By default there are 64
            if the features were left to be a Box's numbers, and otherwise none.
        memory: True puts recurrent trace units before the network, and "elman" Elman's units.
        gamma: the discount γ.
        lam: λ, the decay of the eligibility trace.
        learning_rate: α, a constant or a `Linear` schedule. By default it is worked out from the
            gradients, and falls.
        traces: "accumulating", or for a linear model "dutch", which is true online TD(λ).
        correction_rate: β. Giving it adds the gradient correction of TDC to a linear model.
        update: when the weights change: "online", after each "sequence", or after each "set".
        set_size: the episodes in a set, for `learn`. In `fit` the set is all the sequences.
        initial_value: added to every prediction.
        scale: whether real-valued features, and a network's output, are kept to a size of about 1.
        bias: whether a linear model of real-valued features has a constant term.
    """

    _usual_hidden = (64,)
    update: str = adjustable(partial(one_of, choices=("online", "sequence", "set")), _agree)
    set_size: int = adjustable(partial(whole_number, low=1, high=2**53))
    initial_value: float = adjustable(real_number)
    learning_rate: Any = adjustable(optional(schedulable(positive_number)), _agree)

    def __init__(
        self,
        env: gym.Env[Any, Any] | spaces.Space[Any] | Spaces | None = None,
        *,
        policy: Any = None,
        behaviour: Any = None,
        features: Features | None = None,
        hidden: int | Iterable[int] | None = None,
        activation: str = "relu",
        memory: bool | str = False,
        memory_units: int | None = None,
        memory_method: str = "rtrl",
        gamma: float = 1.0,
        lam: float = 0.8,
        traces: str = "accumulating",
        learning_rate: float | Linear | None = None,
        correction_rate: float | None = None,
        update: str = "online",
        set_size: int = 10,
        initial_value: float = 0.0,
        scale: bool = True,
        bias: bool = True,
        seed: int | None = None,
    ) -> None:
        if env is None or isinstance(env, spaces.Space):
            env = Spaces(_UNKNOWN if env is None else env, _NO_ACTIONS)
        super().__init__(
            env, features, hidden, activation, memory, memory_units, memory_method, scale, seed
        )
        self._policy = Policy(policy, self.observation_space, self.action_space)
        self.bias, self.traces = flag("bias", bias), one_of("traces", traces, TRACES)
        self.correction_rate = optional(positive_number)("correction_rate", correction_rate)
        self._behaviour: Policy | None = None
        if behaviour is not None:
            self._discrete_actions()
            self._behaviour = Policy(
                behaviour, self.observation_space, self.action_space, "behaviour"
            )
        self.behaviour = behaviour
        self.gamma, self.lam, self.learning_rate = gamma, lam, learning_rate
        self.update, self.set_size, self.initial_value = update, set_size, initial_value
        self._ratio, self._ratios = 1.0, list[float]()
        self._names: list[str] | None = None
        self._mean_outcome = 0.0
        self._rows = np.empty((0, 0))
        self._rewards: list[float] = []
        self._marks: list[int] = []
        self._infers_space = self.observation_space == _UNKNOWN
        if self._reader.width and not self._infers_space:
            self._built()

    @property
    def policy(self) -> Any:
        """The policy whose return it predicts, as it was given."""
        return self._policy.given

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[Any, Any]:
        """The policy's action. If `deterministic`, it is the first of the likeliest."""
        state = self.value(observation, state, episode_start)[1] if self.memory else None
        rng = None if deterministic else self._acting_rng
        return self._policy.actions(observation, action_masks, rng), state

    def value(self, observation: Any, state: Any = None, episode_start: Any = None) -> Any:
        """The predicted return or outcome from one observation, or from each in a batch."""
        if self._infers_space and self._function is None:
            raise InputError(
                "this TDLambda has learnt nothing: call fit(sequences, outcomes) first"
            )
        check_column_names("observation", observation, self._names)
        return super().value(observation, state, episode_start)

    def fit(self, sequences: Any, outcomes: Any, epochs: int | None = None) -> Self:
        """Learn afresh from sequences of observations, each with its outcome z.

        They are presented in order, `epochs` times: by default, for about 300,000 steps.
        """
        return self._present(sequences, outcomes, epochs, afresh=True)

    def partial_fit(self, sequences: Any, outcomes: Any, epochs: int = 1) -> Self:
        """Carry on learning from more sequences."""
        return self._present(sequences, outcomes, epochs, afresh=False)

    @exclusive
    def _present(self, sequences: Any, outcomes: Any, epochs: int | None, afresh: bool) -> Self:
        sequences = as_sequences(sequences)
        is_first = afresh or not self.num_timesteps
        is_new = is_first and self._infers_space
        names = column_names(sequences[0]) if is_first else self._names
        for i, sequence in enumerate(sequences):
            check_column_names(f"sequences[{i}]", sequence, names)
        reader = Reader(self._reader.features, space_of(sequences)) if is_new else self._reader
        rows, rewards, marks = as_rows(reader, sequences, outcomes)
        usual = max(_USUAL_STEPS // len(rows), 1)
        epochs = usual if epochs is None else whole_number("epochs", epochs, 1)
        if is_new or (afresh and self.num_timesteps):
            self._function = self._build(reader)
            self._reader, self.observation_space = reader, reader.space
            self.num_timesteps = self.num_episodes = 0
        model, self._names = self._built(), names
        if is_first:  # outcomes of 1000 ± 1 would otherwise be lost in the steps that reach 1000
            is_centred = self.scale and self.bias and model.parts.encoder.kind == NUMBERS
            is_centred = is_centred and not self.initial_value
            self._mean_outcome = float(rewards[marks == TERMINAL].mean()) if is_centred else 0.0
        pieces: Iterable[tuple[int, list[slice]]]
        if isinstance(self.learning_rate, Linear):
            pieces = itertools.repeat((1, [slice(None)]), epochs)  # it moves on after each epoch
        else:
            pieces = in_pieces(len(rows), epochs, len(model.network.weights))
        self._under_way, model.parts.tally[ENDINGS] = False, 0
        for times, parts in pieces:
            for part in parts:
                settings = self._settings(len(sequences))
                with uninterrupted():
                    self._learn_rows(settings, rows[part], rewards[part], marks[part], (), times)
                    self.num_timesteps += times * int(np.sum(marks[part] != FIRST))
                    self.num_episodes += times * int(np.sum(marks[part] == TERMINAL))
                    self._first_kept = self.num_episodes
        return self

    def _settings(self, set_size: int | None = None) -> Settings:
        share = self._built().prediction_share()
        if (
            self._behaviour
        ):  # ρ makes some steps far larger, and cutting those would bias the values
            share = share._replace(first=share.first / 4, of_latest=share.of_latest / 10)
        return Settings(
            self.gamma,
            self.lam,
            self._value_now("learning_rate") or SCHEDULED,
            share,
            initial_value=self.initial_value + self._mean_outcome,
            hold={"online": 0, "sequence": 1, "set": set_size or self.set_size}[self.update],
            bias=self.bias,
            is_dutch=self.traces == "dutch",
        )

    def _build(self, reader: Reader) -> Function:
        rng, rescales = np.random.default_rng([self.seed, 3]), self.scale and bool(self.hidden)
        function = Function(reader.encoder(self.scale), self._architecture, 1, rng, rescales)
        self._correction = np.zeros(len(function.network.weights) if self.correction_rate else 0)
        return function

    def _learn_rows(
        self,
        settings: Settings,
        rows: Floats,
        rewards: Floats,
        marks: Array,
        ratios: Any,
        times: int = 1,
    ) -> None:
        off_policy = None
        if self.correction_rate or len(ratios):
            ratios = np.array(ratios) if len(ratios) else np.ones(len(marks))
            off_policy = OffPolicy(ratios, self.correction_rate or 0.0, self._correction)
        if not self._function_to_teach().learn(settings, rows, rewards, marks, times, off_policy):
            self._correction[:] = 0
            raise self._diverged("learning_rate")

    # The policy does not depend on the values. So steps can wait in a buffer, and be learnt from
    # in one compiled call with exactly the changes that they would have made one by one.

    def _learn_a_while(self, max_steps: int, max_episodes: int) -> None:
        if self._env is None and self.action_space is _NO_ACTIONS:
            raise InputError("learn needs TDLambda(env): for recorded sequences, call fit")
        self._rate = self._value_now("learning_rate")  # the buffer empties after the count moves on
        try:
            super()._learn_a_while(max_steps, max_episodes)
        finally:
            self._learn_from_buffer()
        self._check_values_exist()

    def _begin_episode(self, observation: Any, info: dict[str, Any]) -> Any:
        self._note(self._reader.row(observation), 0.0, FIRST)
        return self._act(observation, self._action_mask(info))

    def _learn_step(
        self,
        reward: float,
        observation: Any,
        terminated: bool,
        truncated: bool,
        info: dict[str, Any],
    ) -> Any:
        if terminated:
            return self._note(0.0, reward, TERMINAL)
        if truncated:
            return self._note(self._reader.row(observation), reward, CUT_SHORT)
        self._note(self._reader.row(observation), reward, NEXT)
        return self._act(observation, self._action_mask(info))

    def _act(self, observation: Any, mask: Any) -> Any:
        if self._behaviour is None:
            return self._policy.action(observation, mask, self.rng)
        pi, b = (each.distribution(observation, mask) for each in (self._policy, self._behaviour))
        first = int(self._discrete_actions().start)
        if (is_missed := (pi > 0) & (b == 0)).any():
            raise InputError(
                f"at {observation} the behaviour never takes the action "
                f"{first + is_missed.argmax()}, which the policy needs: give it some probability"
            )
        column = int(draw(b[None], self.rng)[0])
        self._ratio = pi[column] / b[column]
        return first + column

    def _note(self, row: Any, reward: float, mark: int) -> None:
        if len(self._marks) == len(self._rows):
            self._learn_from_buffer()
            width = self._reader.width or 1
            self._rows = np.empty((max(_NUMBERS_BUFFERED // width, 16), width))
        self._rows[len(self._marks)] = row
        self._rewards.append(reward)
        self._marks.append(mark)
        if self._behaviour:
            self._ratios.append(self._ratio)

    def _learn_from_buffer(self) -> None:
        if not self._marks:
            return
        rewards, marks = np.array(self._rewards), np.array(self._marks)
        rows, under_way = self._rows[: len(marks)], self._under_way
        self._rewards, self._marks, self._under_way = [], [], False  # a failure ends the episode
        ratios, self._ratios = self._ratios, []
        self._reader.check_finite(rows)
        settings = self._settings()._replace(learning_rate=self._rate or SCHEDULED)
        self._learn_rows(settings, rows, rewards, marks, ratios)
        self._under_way = under_way

    def _arrays(self) -> dict[str, Array]:
        is_corrected = self._function and self.correction_rate
        correction = {"correction": self._correction} if is_corrected else {}
        return super()._arrays() | self._policy_tables() | correction

    def _policy_tables(self) -> dict[str, Array]:
        return self._policy.arrays() | (self._behaviour.arrays() if self._behaviour else {})

    def _state(self) -> dict[str, Any]:
        return super()._state() | {"names": self._names, "mean_outcome": self._mean_outcome}

    def _restore(self, record: Record) -> None:
        self._names = record.state["names"]
        self._mean_outcome = real_number("mean_outcome", record.state["mean_outcome"])
        super()._restore(record.with_defaults(self._policy_tables()))

    def _saved_settings(self) -> dict[str, Any]:
        behaviour = self._behaviour and (self._behaviour.describe() or UNIFORM)
        return super()._saved_settings() | {
            "policy": self._policy.describe(),
            "behaviour": behaviour,
        }

    @classmethod
    def _blank(cls, record: Record, **given: Any) -> Self:
        return super()._blank(
            record, **saved_policy(record, saved_policy(record, given), "behaviour")
        )
