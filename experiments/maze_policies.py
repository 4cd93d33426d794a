"""How does the best way through the 4x3 maze change with the reward for each step?

When steps cost much, the agent takes the nearest exit, even the bad one. When they cost little,
it bumps into walls for as long as it takes to run no risk (Russell and Norvig).
"""

from itertools import pairwise

import gymnasium as gym
import numpy as np
from matplotlib.figure import Figure

from experiment import Experiment
from tdagents import ValueIteration
from tdagents.plots import draw_maze
from tdenvs.arrays import Ints

REFERENCE = [-1.6497, -1.5643, -0.7311, -0.4526, -0.0850, -0.0448, -0.0274, -0.0221]
LOWEST, HIGHEST = -3.0, -0.001

experiment = Experiment(__doc__)


def best_policy(step_reward: float) -> Ints:
    return ValueIteration(gym.make("TDMaze-v0", step_reward=step_reward)).learn().policy


def breakpoints(low: float, high: float) -> list[float]:
    """By halving. A policy that is best at both ends is best between: its values are linear."""
    middle = (low + high) / 2
    if np.array_equal(best_policy(low), best_policy(high)):
        return []
    return [middle] if high - low < 1e-6 else breakpoints(low, middle) + breakpoints(middle, high)


found = breakpoints(LOWEST, HIGHEST)
ranges = list(pairwise([LOWEST, *found, HIGHEST]))
policies = [best_policy((low + high) / 2) for low, high in ranges]

changes = []
for reward, (before, after) in zip(found, pairwise(policies), strict=True):
    state = int(np.argmax(before != after))
    nearest = min(REFERENCE, key=lambda known: abs(known - reward))
    turn = f"{'↑→↓←'[before[state]]} becomes {'↑→↓←'[after[state]]}"
    changes.append((f"{nearest:.4f}", f"{reward:.5f}", state, turn))
experiment.table(
    "Step rewards at which the policy changes", ["reference", "found", "state", "change"], changes
)
experiment.summary(
    published="The best policy is shown for step rewards below −1.6284, from −0.4278 to −0.0850, "
    "and from −0.0221 to 0 (Russell and Norvig, 3rd edition, figure 17.2). The "
    "reference column below is computed, and has the last two of those bounds but not the "
    "first two.",
    ours=f"It changes at {len(found)} step rewards, from {found[0]:.4f} to {found[-1]:.4f}.",
)
experiment.claim(
    "the policy changes eight times, each within 1e-4 of the reference",
    len(found) == len(REFERENCE) and np.allclose(found, REFERENCE, 0, 1e-4),
)

figure = Figure(figsize=(10, 8), layout="constrained")
for number, ((low, high), policy) in enumerate(zip(ranges, policies, strict=True), 1):
    title = f"{low:.4f} to {high:.4f}".replace("-", "−")
    ax = figure.add_subplot(-(-len(ranges) // 3), 3, number)
    draw_maze(gym.make("TDMaze-v0"), policy=policy, ax=ax, title=title)
figure.suptitle("The best policy for each range of step rewards")
experiment.finish(figure, breakpoints=found, policies=policies)
