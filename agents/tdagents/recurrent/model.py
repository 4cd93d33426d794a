"""A sequence model: a recurrent network with its scales, optimizer and place in a stream."""

import copy
import math
from typing import Any, Self

import numpy as np

from tdagents.core.batches import as_state, clear_where_started
from tdagents.core.scaling import Scaler
from tdagents.core.validation import as_floats
from tdagents.errors import diverged
from tdagents.networks.optimizers import new_optimizer
from tdagents.recurrent.kinds import Wiring, wire
from tdagents.recurrent.methods import BPTT, RTRL
from tdagents.recurrent.network import RecurrentNetwork
from tdagents.recurrent.running import run
from tdagents.recurrent.trainer import PENDING, WHOLE, SequenceMemory, train
from tdagents.recurrent.trends import Trend
from tdenvs.arrays import Array
from tdenvs.compiled.simd import aligned_zeros
from tdenvs.errors import InputError

MAX_BYTES = 2**30


class SequenceModel:
    """It learns from tables with a row for each step: the inputs, and then the targets."""

    def __init__(
        self,
        wiring: Wiring,
        method: int,
        window: int | None,
        optimizer: str,
        max_grad_norm: float | None,
        scale: bool,
        dtype: str,
    ) -> None:
        sizes = wire(wiring, None)
        _check_size(sizes, method, dtype)
        self.wiring, self.method, self.window, self.scale = wiring, method, window or WHOLE, scale
        net: RecurrentNetwork = wire(wiring, aligned_zeros(sizes.n_weights, dtype))
        self.net = net
        self.n_inputs, self.n_outputs = int(net.n_inputs), int(net.output.n_units)
        self.targets = slice(self.n_inputs, self.n_inputs + self.n_outputs)
        self.optimizer = new_optimizer(optimizer, net.weights, max_grad_norm)
        self.scaler = Scaler(self.n_inputs + self.n_outputs)
        self.memory = self._new_memory()
        self._step = aligned_zeros(int(net.step_size), dtype)
        passes = net.rtrl_passes() if method == RTRL else 1
        self.steps_at_once = max(1, int(5e7 / (net.n_weights * passes)))
        """So many steps take some tens of milliseconds."""
        self.trend: Trend | None = None
        self.levels = np.zeros((1, 3, self.n_inputs))
        """Where the stream stands, if it trends."""

    def frozen(self) -> Self:
        """A copy to predict with, which later learning leaves alone."""
        twin, weights = copy.copy(self), self._zeros(self.net.n_weights)
        weights[:] = self.net.weights
        twin.net, twin.scaler = self.net._replace(weights=weights), self.scaler.copy()
        twin._step = self._zeros(len(self._step))
        return twin

    @property
    def pending(self) -> int:
        """The steps that wait for the next update."""
        return int(self.memory.counts[PENDING])

    def state(self, given: Any, episode_start: Any, count: int) -> tuple[Array, ...]:
        """A copy of a user's state, or zeros: the contexts, and with a trend the levels."""
        shape, dtype = (count, self.net.n_context), self._step.dtype
        if self.trend is not None:
            levels = (count, 3, self.n_inputs), np.float64
            return as_state(given, episode_start, (shape, dtype), levels)
        last = given[0] if type(given) is tuple and len(given) == 1 else None
        if type(last) is not np.ndarray or last.shape != shape or last.dtype != dtype:
            return as_state(given, episode_start, (shape, dtype))
        # As from predict: the common case, and worth a short cut. `run` checks its numbers.
        state = (last.copy(),)
        if episode_start is not None:
            clear_where_started(state, episode_start)
        return state

    def prepared(self, table: Array, lengths: Array, levels: Array | None = None) -> Array:
        """The table that the network learns from. Without `levels`, sequences start afresh."""
        if self.trend is None:
            return table
        fresh = np.zeros((len(lengths), 3, self.n_inputs))
        return self.trend.table(table, lengths, fresh if levels is None else levels)

    def step(self, state: tuple[Array, ...], inputs: Array, bounds: Array) -> Array:
        """The outputs for one step of each of a batch of sequences, whose state this advances."""
        outputs = np.empty((len(inputs), self.n_outputs))
        if self.trend is not None:
            ones = np.ones(len(inputs), np.int64)
            inputs, bases, units = self.trend.inputs(
                as_floats("observation", inputs), ones, state[1]
            )
        if not self.run(state[0], inputs, bounds, outputs):
            as_floats("observation", inputs[0] if len(inputs) == 1 else inputs)
            raise InputError("state holds a number that is not finite")
        return outputs if self.trend is None else bases + units * outputs

    def predictions(
        self, inputs: Array, lengths: Array, state: Any
    ) -> tuple[Array, tuple[Array, ...]]:
        """For sequences laid end to end that each start from the state: outputs and last states."""
        states = tuple(part.repeat(len(lengths), 0) for part in self.state(state, None, 1))
        as_floats("state", states[0][:1])
        if self.trend is None:
            return self.outputs_along(inputs, lengths, states[0]), states
        seen, bases, units = self.trend.inputs(inputs, lengths, states[1])
        return bases + units * self.outputs_along(seen, lengths, states[0]), states

    def run(self, contexts: Array, inputs: Array, bounds: Array, outputs: Array) -> bool:
        weights, moments = self.net.weights, self.scaler.moments
        return run(self.wiring, weights, moments, self._step, contexts, inputs, bounds, outputs)

    def outputs_along(self, table: Array, lengths: Array, contexts: Array | None = None) -> Array:
        """The network's own outputs, for a prepared table. It advances each sequence's context."""
        outputs, stop = np.empty((len(table), self.n_outputs)), 0
        contexts = self._zeros(len(lengths), self.net.n_context) if contexts is None else contexts
        unbounded = np.full((2, self.n_outputs), [[-np.inf], [np.inf]])
        for context, length in zip(contexts[:, None], lengths.tolist(), strict=True):
            start, stop = stop, stop + length
            self.run(context, table[start:stop], unbounded, outputs[start:stop])
        return outputs

    def learn(
        self, table: Array, marks: Array, rows: Array, learning_rate: float, rescales: bool = False
    ) -> Array:
        """Returns each step's squared error. Divergence leaves the last good weights."""
        errors, piece = np.empty(len(rows)), self.steps_at_once
        # Standardised data needs weights near 1.
        settings = float(learning_rate), 1e4 if self.scale else 1e12, rescales and self.scale
        for start in range(0, len(rows), piece):  # Ctrl-C is heard between the pieces
            some = slice(start, start + piece)
            if not self._train(self.memory, *settings, table, marks, rows[some], errors[some]):
                self.restart()
                self.optimizer.reset()
                raise diverged("learning_rate", learning_rate)
        return errors

    def gradient(self, table: Array, marks: Array, longest: int) -> Array:
        memory, rows = self._with_room(self._new_memory(), longest), np.arange(len(table))
        self._train(memory, 0.0, math.inf, False, table, marks, rows, np.empty(len(rows)))
        return memory.gradient

    def restart(self) -> None:
        """Forget the sequence in progress."""
        memory = self.memory
        for array in (memory.counts, memory.context, memory.gradient, memory.sensitivities):
            array.fill(0)
        self.levels.fill(0)

    def reserve(self, steps: int) -> None:
        """Make room for BPTT to look back over a sequence of this length."""
        self.memory = self._with_room(self.memory, steps)

    def arrays(self) -> dict[str, Array]:
        """What a file must hold for learning, and the sequence in progress, to carry on."""
        memory, waiting = self.memory, self.pending if self.method == BPTT else 0
        levels = {} if self.trend is None else {"levels": self.levels}
        return (
            self.optimizer.arrays()
            | levels
            | {
                "weights": self.net.weights,
                "moments": self.scaler.moments,
                "context": memory.context,
                "gradient": memory.gradient,
                "steps": memory.steps[:waiting],
                "deltas": memory.deltas[:waiting],
                "sensitivities": memory.sensitivities,
            }
        )

    def _train(self, memory: SequenceMemory, *rest: Any) -> bool:
        fixed = self.wiring, self.net.weights, self.scaler.moments, self.optimizer
        return train(*fixed, memory, self.method, self.window, *rest)

    def _new_memory(self) -> SequenceMemory:
        net, (shape, spare) = self.net, self.net.rtrl_shapes()
        return SequenceMemory(
            counts=np.zeros(3, np.int64),
            context=self._zeros(net.n_context),
            gradient=self._zeros(net.n_weights),
            steps=self._zeros(1, net.step_size),
            deltas=self._zeros(1, net.step_size),
            sensitivities=self._zeros(shape[0] if self.method == RTRL else 0, *shape[1:]),
            spare=self._zeros(*spare),
            last_good=self._zeros(net.n_weights),
        )

    def _with_room(self, old: SequenceMemory, steps: int) -> SequenceMemory:
        steps = min(steps, self.window)
        if self.method != BPTT or steps <= len(old.steps):
            return old
        most = MAX_BYTES // (2 * old.steps[0].nbytes)
        if steps > most:
            raise InputError(
                f"BPTT over {steps:,} steps needs more than 1 GiB: set a window of at most {most:,}"
            )
        shape = min(max(steps, 2 * len(old.steps)), most), old.steps.shape[1]
        new = old._replace(steps=self._zeros(*shape), deltas=self._zeros(*shape))
        new.steps[: len(old.steps)], new.deltas[: len(old.steps)] = old.steps, old.deltas
        return new

    def _zeros(self, *shape: int) -> Array:
        return aligned_zeros(shape, self.net.weights.dtype)


def _check_size(net: RecurrentNetwork, method: int, dtype: Any) -> None:
    """Refuse a network that is too large. This reads only its sizes, so nothing need exist yet."""
    itemsize = np.dtype(dtype).itemsize
    needed = math.prod(net.rtrl_shapes()[0]) * itemsize
    if method == RTRL and needed > MAX_BYTES:
        raise InputError(
            f"RTRL needs {needed / 2**30:,.1f} GiB for this network's sensitivities, and the limit "
            'is 1 GiB: train it by BPTT (method="bptt"), or use fewer units'
        )
    if net.n_weights * itemsize > MAX_BYTES // 4:
        raise InputError(f"{net.n_weights:,} weights exceed 256 MiB: use fewer units or inputs")
