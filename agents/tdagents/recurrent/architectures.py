"""The four recurrent networks. They differ in what is fed back, and where it is read."""

import math
from typing import Any

import gymnasium as gym

from tdagents.core.spaces import Spaces
from tdagents.recurrent.agent import RecurrentAgent
from tdagents.recurrent.trace_network import TraceWiring


class Elman(RecurrentAgent):
    """The hidden units feed back to themselves (Elman 1990).

    h(t) = tanh(W [h(t−1), x(t)] + b),  y(t) = V h(t) + a

    The rules are `one_step`, `bptt` and `rtrl`, in `recurrent/methods.py`.

    Args:
        env: for `learn`, an environment that gives targets. Without one, the first data sets the
            numbers of inputs and outputs.
        hidden: the recurrent units.
        method: "one-step", "bptt" or "rtrl".
        window: the weights change after so many steps and at the end of a sequence, or only there
            if it is None. BPTT looks back no further. By default it is 100 for BPTT, and else 1.
        optimizer: "adam" or "sgd".
        learning_rate: by default it follows the window.
        max_grad_norm: the gradient is clipped to this length, or never if it is None.
        scale: whether inputs and targets are standardised.
        dtype: "float32" or "float64".
        target_key: where an environment's `info` holds the target.
    """

    has_output_layer, feeds_back_output = True, False


class Jordan(RecurrentAgent):
    """The outputs feed back to the hidden units (Jordan 1986).

    h(t) = tanh(W [y(t−1), x(t)] + b),  y(t) = V h(t) + a

    The rules and the settings are those of `Elman`.
    """

    has_output_layer, feeds_back_output = True, True


class FullyRecurrent(RecurrentAgent):
    """One layer, whose first units are the outputs (Williams and Zipser 1989).

    net(t) = W [h(t−1), x(t)] + b,  h(t) = tanh(net(t)),  y(t) = the first of net(t)

    The outputs are read before the tanh, so that they can reach any target. The rules and the
    settings are those of `Elman`.
    """

    has_output_layer, feeds_back_output = False, False


class TraceUnits(RecurrentAgent):
    """Complex units that each feed back to themselves alone (Elelimy and others 2024).

    h(t) = ζ h(t−1) + κ W x(t),  y(t) = V tanh(U [Re h(t), Im h(t), x(t)] + b) + a

    RTRL's time and memory are in proportion to the units. The rules are in
    `recurrent/trace_network.py`, and the settings are those of `Elman`.
    """

    has_output_layer, feeds_back_output = True, False

    def __init__(
        self, env: gym.Env[Any, Any] | Spaces | None = None, *, hidden: int = 32, **settings: Any
    ) -> None:
        super().__init__(env, hidden=hidden, **settings)

    def _share_of_usual_rate(self, root_of_window: float) -> float:
        """Less for a short window, in which the readout would chase the slow units' drift.

        And less for many units, since each one's step adds to the readout's change.
        """
        return min(0.3 * root_of_window, 1) * min(math.sqrt(32 / self.hidden), 1)

    def _wiring(self, n_inputs: int, n_outputs: int) -> TraceWiring:
        return TraceWiring(int(n_inputs), self.hidden, int(n_outputs))
