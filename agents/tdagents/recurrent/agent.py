"""A recurrent network as users see it: fitted to their sequences, or acting in an environment."""

import math
from typing import Any, ClassVar, Self

import gymnasium as gym
import numpy as np

from tdagents.core.batches import parts_of
from tdagents.core.coding import Coding
from tdagents.core.file_format import Record
from tdagents.core.parameters import Cloneable
from tdagents.core.settings import adjustable
from tdagents.core.spaces import Spaces
from tdagents.core.validation import as_table
from tdagents.recurrent.fitting import Dataset, choose_epochs, learn_epochs
from tdagents.recurrent.forecasting import check_feedback, forecast
from tdagents.recurrent.kinds import Wiring
from tdagents.recurrent.methods import METHODS
from tdagents.recurrent.model import SequenceModel
from tdagents.recurrent.opening import Opening
from tdagents.recurrent.sequences import Columns, read_inputs, read_targets, shaped_like
from tdagents.recurrent.supervision import StepBuffer, check_wrappers
from tdagents.recurrent.trainer import ENDS_SEQUENCE, ENDS_WINDOW, GOES_ON
from tdagents.recurrent.trends import Trend, described, find_trend, read_trend
from tdagents.recurrent.weights import NamedWeights
from tdagents.runtime.locks import exclusive
from tdagents.stepping import SteppingAgent
from tdenvs.arrays import Array
from tdenvs.errors import InputError, flag, one_of, positive_number, whole_number

DEFAULT_WINDOWS = {"one-step": 1, "bptt": 100, "rtrl": 1}
_PATIENCE = 10_000  # steps of an episode without end, after which a target must have come


class RecurrentAgent(SteppingAgent, Cloneable):
    """A recurrent network that learns by the one-step method, BPTT or RTRL. See `Elman`."""

    has_output_layer: ClassVar[bool]
    feeds_back_output: ClassVar[bool]
    learning_rate: float = adjustable(positive_number)
    _adjustable = ("learning_rate",)

    def __init__(
        self,
        env: gym.Env[Any, Any] | Spaces | None = None,
        *,
        hidden: int = 10,
        method: str = "bptt",
        window: int | str | None = "auto",
        optimizer: str = "adam",
        learning_rate: float | None = None,
        max_grad_norm: float | str | None = "auto",
        scale: bool = True,
        dtype: Any = "float32",
        target_key: str = "target",
        seed: int | None = None,
    ) -> None:
        super().__init__(_unbounded(0, 0) if env is None else env, seed)
        given = {"window": window, "learning_rate": learning_rate, "max_grad_norm": max_grad_norm}
        self._made_for = env
        self.hidden = whole_number("hidden", hidden, 1, 1_000_000)
        self.method = one_of("method", method, METHODS)
        window = DEFAULT_WINDOWS[self.method] if window == "auto" else window
        self.window = None if window is None else whole_number("window", window, 1, 10**12)
        # The noise in a window's mean gradient falls as √window. A short window needs a shorter
        # step, and a looser clip: one that cut most gradients would learn medians, not means.
        root = math.sqrt(min(self.window or 100, 100))
        if learning_rate is None:
            usual = root * (0.001 if optimizer == "adam" else 0.01)
            learning_rate = round(usual * self._share_of_usual_rate(root), 6)
        self.optimizer = optimizer
        self.max_grad_norm: Any = round(10 / root, 3) if max_grad_norm == "auto" else max_grad_norm
        self.learning_rate = learning_rate
        self.scale, self.target_key = flag("scale", scale), target_key
        name = np.dtype(dtype).name if isinstance(dtype, type | np.dtype) else dtype
        self.dtype = one_of("dtype", name, ("float32", "float64"))
        self.losses: tuple[float, ...] = ()
        """The mean squared error in each epoch of the last `fit`, as it was learning."""
        self._columns = Columns()
        self._build(Spaces(self.observation_space, self.action_space))
        self._note_given(**given, dtype=dtype, seed=seed)
        self._opening = Opening() if self.scale and env is None else None

    @property
    @exclusive
    def weights(self) -> dict[str, Array]:
        """Views of the weights, with a row for each unit. Writing to them changes the network."""
        return NamedWeights(self._built().net.named(self._model.net.weights))

    @property
    @exclusive
    def stream_state(self) -> tuple[Array, ...]:
        """The state that `partial_fit` has reached, from which to predict what comes next."""
        model = self._model
        context = model.memory.context[None].copy()
        return (context,) if model.trend is None else (context, model.levels.copy())

    @exclusive
    def fit(self, inputs: Any, targets: Any, epochs: int | None = None) -> Self:
        """Learn from one sequence or many, in a new order each epoch. A second call carries on.

        A sequence has shape (steps,) or (steps, columns). Many are a list of those, or a 3-D array.
        NaN or None among the targets means that there is none for that step and output.
        By default a trial run chooses the number of epochs, to avoid fitting noise.
        """
        epochs = None if epochs is None else whole_number("epochs", epochs, 0)
        data = self._read(inputs, targets, needs_target=True)
        self._model.reserve(int(data.lengths.max()))  # which may refuse, before anything changes
        if self._opening is not None and not self._opening.has_been_judged:
            self._follow(find_trend(data.table, data.lengths, self._inputs.width))
        self._opening = None
        self._model.reserve(int(data.lengths.max()))
        self._model.restart()
        data = data._replace(table=self._model.prepared(data.table, data.lengths))
        if self.scale:
            self._model.scaler.update(
                np.ascontiguousarray(data.table[:, : self._model.targets.stop])
            )
        if epochs is None:
            epochs = choose_epochs(self._model, data, self.learning_rate, self.rng)
        self.losses = learn_epochs(self._model, data, epochs, self.learning_rate, self.rng)
        return self

    @exclusive
    def partial_fit(self, inputs: Any, targets: Any, sequence_start: bool = False) -> Self:
        """Learn from the next steps of an endless sequence, in constant memory.

        How the stream is cut into calls makes no difference, unless `window` is None: then each
        call is one window. `sequence_start` clears the state first.
        """
        table, marks, _ = self._read(inputs, targets, is_stream=True)
        marks[-1] = GOES_ON if self.window else ENDS_WINDOW
        if sequence_start:
            self._model.restart()
            if self._opening is not None:
                self._opening.end_sequence()
        while self._opening is not None and len(table):
            room = self._opening.room
            self._open_with(self._opening, table[:room], marks[:room])
            table, marks = table[room:], marks[room:]
        if len(table):
            self._stream(table, marks)
        return self

    def _stream(self, table: Array, marks: Array) -> None:
        model = self._model
        model.reserve(model.pending + len(table))
        if model.trend is not None:
            table = model.prepared(table, np.array([len(table)]), model.levels)
        model.learn(table, marks, np.arange(len(table)), self.learning_rate, rescales=True)

    def _open_with(self, opening: Opening, table: Array, marks: Array) -> None:
        """Look for a trend as a young stream doubles, and relearn it if the verdict changes."""
        has_doubled = len(table) == opening.room
        self._stream(table, marks)
        opening.add(table, marks)
        self._opening = None if opening.is_over else opening
        if has_doubled and self._follow(opening.trend(self._inputs.width)):
            for sequence in opening.sequences():
                self._model.restart()
                self._stream(*sequence)

    def _follow(self, trend: Trend | None) -> bool:
        """Whether the trend is news, in which case the network starts afresh."""
        if described(trend) == described(self._model.trend):
            return False
        self._build(Spaces(self.observation_space, self.action_space))
        self._model.trend = trend
        if trend is not None:  # so that the first forecast is the last value and the mean change
            names = ("output", "output_bias") if self.has_output_layer else self.weights
            for name in names:
                self.weights[name][np.flatnonzero(trend.anchors >= 0)] = 0
        return True

    def predict_sequence(self, inputs: Any, state: Any = None) -> Any:
        """The outputs at every step, shaped like the targets. Each sequence starts from `state`."""
        with self._lock.held:
            model, columns = self._built().frozen(), self._columns
        x = read_inputs(inputs, model.n_inputs, columns.input_names)
        outputs, _ = model.predictions(x.table, x.lengths, state)
        return shaped_like(inputs, x.is_many, outputs, x.lengths, columns.targets_are_flat)

    def forecast(self, history: Any, steps: int, state: Any = None) -> Any:
        """The `steps` values that follow each sequence, by feeding the outputs back as inputs.

        The model's targets must be its next inputs. Each history starts from `state`.
        """
        with self._lock.held:
            model, columns, coding = self._built().frozen(), self._columns, self._inputs
            check_feedback(model, coding, self._outputs, columns)
        x = read_inputs(history, model.n_inputs, columns.input_names)
        future = forecast(model, coding, x, steps, state)
        lengths = np.full(len(x.lengths), len(future) // len(x.lengths))
        return shaped_like(history, x.is_many, future, lengths, columns.targets_are_flat)

    @exclusive
    def gradient(self, inputs: Any, targets: Any) -> dict[str, Array]:
        """∂E/∂w by this model's method, named like `weights`, which do not change.

        E is half the sum of the squared errors, in standardised units if the model has learnt any.
        """
        table, marks, lengths = self._read(inputs, targets)
        table = self._model.prepared(table, lengths)
        return self._model.net.named(self._model.gradient(table, marks, int(lengths.max())))

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[Any, tuple[Array, ...]]:
        """One step for one observation or a batch. Pass the state that it returns to the next.

        The state is cleared where `episode_start` is true. Actions are always deterministic.
        """
        with self._lock.held:
            model = self._built()
            if self._inputs.is_plain(observation):
                inputs, is_batch = observation.astype(np.float64).ravel()[None], False
            else:
                inputs, is_batch = self._inputs.encode("observation", observation)
            state = model.state(state, episode_start, len(inputs))
            outputs = model.step(state, inputs, self._outputs.bounds)
            actions = self._outputs.decode(outputs, action_masks)
        return actions if is_batch else actions[0], state

    def _remade(self, parameters: dict[str, Any]) -> Self:
        return (
            type(self)(**parameters)
            if self._made_for is None
            else type(self)(self._made_for, **parameters)
        )

    def _read(
        self, inputs: Any, targets: Any, needs_target: bool = False, is_stream: bool = False
    ) -> Dataset:
        x = read_inputs(inputs, self._inputs.width or None, self._columns.input_names)
        y = read_targets(targets, x, self._outputs.width or None, self._columns.target_names)
        if needs_target and np.isnan(y.table).all():
            raise InputError("every target is NaN, so there is nothing to learn")
        if is_stream and len(x.lengths) > 1:
            raise InputError("partial_fit follows one stream: give it one sequence, or use fit")
        if not self._inputs.width:
            self._build(_unbounded(x.table.shape[1], y.table.shape[1]))
        self._columns = Columns(x.names, y.names, y.is_flat)
        marks = np.zeros(len(x.table), np.int8)
        marks[x.lengths.cumsum() - 1 if x.is_many else -1] = ENDS_SEQUENCE
        return Dataset(np.concatenate((x.table, y.table), axis=1), marks, x.lengths)

    def _build(self, spaces: Spaces) -> None:
        """Make a new network for these spaces. If it is refused, nothing changes."""
        inputs, outputs = Coding("observation", spaces[0]), Coding("action", spaces[1])
        if parts_of(spaces[1]):
            raise InputError(
                f"the action space must be a Box, Discrete, MultiDiscrete or MultiBinary, not "
                f"{spaces[1]!s:.80}: convert it with a wrapper of gymnasium.wrappers"
            )
        wiring = self._wiring(inputs.width, outputs.width)
        settings = self.window, self.optimizer, self.max_grad_norm, self.scale, self.dtype
        self._model = SequenceModel(wiring, METHODS.index(self.method), *settings)
        self.observation_space, self.action_space = spaces
        self._inputs, self._outputs = inputs, outputs
        self._buffer = StepBuffer(self._model, inputs, outputs)
        if inputs.width:
            self._model.net.draw_weights(self.rng)

    def _share_of_usual_rate(self, root_of_window: float) -> float:
        return 1

    def _wiring(self, n_inputs: int, n_outputs: int) -> Wiring:
        if not self.has_output_layer and n_outputs > self.hidden:
            raise InputError(f"hidden counts the {n_outputs} output units too: raise it")
        layers = self.has_output_layer, self.feeds_back_output
        return np.array([n_inputs, self.hidden, n_outputs, *layers], np.int64)

    def _built(self) -> SequenceModel:
        if not self._inputs.width:
            raise InputError("the network has no weights until it sees data: call fit first")
        return self._model

    def _learn_a_while(self, max_steps: int, max_episodes: int) -> None:
        if self._env is None and not self.num_timesteps:
            raise InputError(
                f"learn needs an environment, as in {type(self).__name__}(env): for arrays, use fit"
            )
        check_wrappers(self.env, self.target_key)
        super()._learn_a_while(max_steps, max_episodes)

    def _begin_episode(self, observation: Any, info: dict[str, Any]) -> Any:
        self._buffer.restart()
        return self._buffer.act(observation, self._action_mask(info))

    def _learn_step(
        self,
        reward: float,
        observation: Any,
        terminated: bool,
        truncated: bool,
        info: dict[str, Any],
    ) -> Any:
        target, ended = info.get(self.target_key), terminated or truncated
        is_overdue = ended or self.num_timesteps >= _PATIENCE
        if target is None and is_overdue and not self._buffer.has_seen_target:
            raise InputError(
                f"the environment has given no info[{self.target_key!r}] to learn from, only "
                f"{list(info)}: set target_key, or use an agent that learns from rewards"
            )
        self._buffer.learn(target, ended, self.learning_rate)
        return None if ended else self._buffer.act(observation, self._action_mask(info))

    def _arrays(self) -> dict[str, Array]:
        opening = {} if self._opening is None else {"opening": self._opening.rows}
        return self._model.arrays() | self._buffer.arrays() | opening

    def _state(self) -> dict[str, Any]:
        return super()._state() | {
            "counts": self._model.memory.counts,
            "data": list(self._columns),
            "notes": self._buffer.state(),
            "trend": described(self._model.trend),
        }

    def _restore(self, record: Record) -> None:
        self._columns = Columns(*record.state["data"])
        self._opening, (n, m) = None, (self._inputs.width, self._outputs.width)
        if (rows := record.arrays.get("opening")) is not None:
            rows = as_table("opening", rows, n + m + 1, missing=True) if len(rows) else rows
            self._opening = Opening(rows)
        if trend := record.state.get("trend"):
            self._model.trend = read_trend(trend, n, m)
        counts = [whole_number("counts", count) for count in record.state["counts"]]
        self._model.reserve(whole_number("pending steps", counts[0], 0, self._model.window - 1))
        self._model.memory.counts[:] = counts
        super()._restore(record)
        self._buffer.restore(*record.state["notes"])


def _unbounded(inputs: int, outputs: int) -> Spaces:
    """The spaces of a network that has no environment. They are empty until it sees data."""
    return Spaces(*(gym.spaces.Box(-np.inf, np.inf, (n,), np.float64) for n in (inputs, outputs)))
