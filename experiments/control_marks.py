"""With one set of defaults, does the policy that an agent ends with reach each task's mark?

The defaults were tuned on these tasks, with other seeds. InvertedPendulum and the continuous
LunarLander were kept aside, to see how the defaults carry over. No claim is made for those two.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces, wrappers

from control_tasks import TASKS, Task
from experiment import Experiment
from marks import Trial, draw_shares, require, run_trials
from tdagents import Tiles

AGENTS = "ActorCritic", "QLambda", "SarsaLambda"


def stacked_positions(env: Any) -> Any:
    positions = wrappers.TransformObservation(env, lambda x: x[::2], spaces.Box(-5, 5, (2,)))
    return wrappers.FrameStackObservation(positions, 5)


POLES: dict[str, Callable[[Any], Any]] = {
    "CartPole": lambda env: env,
    "CartPole, NormalizeObservation": wrappers.NormalizeObservation,
    "CartPole, NormalizeReward": wrappers.NormalizeReward,
    "CartPole, 5 frames, no velocities": stacked_positions,
}
ASIDE = {
    "InvertedPendulum": Task("InvertedPendulum-v5", 100_000, 950, {}),
    "LunarLanderContinuous": Task("LunarLanderContinuous-v3", 500_000, 200, {}),
}

experiment = Experiment(__doc__)
require(experiment, "Box2D", "mujoco")
trials = {
    (name, agent): Trial(TASKS["CartPole"], agent, episodes=10, wrap=wrap)
    for name, wrap in POLES.items()
    for agent in AGENTS
}
trials |= {("Acrobot", agent): Trial(TASKS["Acrobot"], agent, episodes=30) for agent in AGENTS}
trials |= {
    ("MountainCar", "ActorCritic"): Trial(TASKS["MountainCar"], "ActorCritic"),
    ("MountainCar", "SarsaLambda with tiles"): Trial(
        TASKS["MountainCar"], "SarsaLambda", settings={"features": Tiles(8)}
    ),
    ("Pendulum", "ActorCritic"): Trial(TASKS["Pendulum"], "ActorCritic", episodes=50),
}
trials |= {("LunarLander", agent): Trial(TASKS["LunarLander"], agent, 5) for agent in AGENTS[:2]}
for name, task in (TASKS | ASIDE).items():
    if name in ("Hopper", "HalfCheetah", *ASIDE):
        trials[name, "ActorCritic"] = Trial(task, "ActorCritic", 3 if name in ASIDE else 5, 10)
if experiment.quick:
    short = TASKS["CartPole"]._replace(steps=30_000, mark=150)
    trials = {("CartPole", "QLambda"): Trial(short, "QLambda", 1, 3)}

scores = run_trials(experiment, trials)
shares = {name: float(np.mean(scores[name] >= trial.task.mark)) for name, trial in trials.items()}
tuned = {name: share for name, share in shares.items() if name[0] not in ASIDE}
short_of = [" with ".join(name) for name, share in tuned.items() if share < 0.8]
aside = [
    f"{np.sum(scores[name] >= trial.task.mark)} of {trial.seeds} seeds do on {name[0]}"
    for name, trial in trials.items()
    if name not in tuned
]
experiment.summary(
    published="The marks of CartPole, Acrobot, LunarLander and InvertedPendulum are Gymnasium's "
    "thresholds. It has −110 for MountainCar, 3,800 for Hopper and 4,800 for HalfCheetah.",
    ours=f"In {len(tuned) - len(short_of)} of the {len(tuned)} cases that the defaults were tuned "
    "on, 80% of seeds end at the mark."
    + f" Short of that: {'; '.join(short_of)}." * bool(short_of)
    + f" Kept aside: {', and '.join(aside)}." * bool(aside),
)
experiment.claim("in every tuned case most seeds end at the mark", min(tuned.values()) > 0.5)
experiment.claim("over those cases, four seeds in five do", np.mean([*tuned.values()]) >= 0.8)
figure = draw_shares(list(shares), list(shares.values()))
experiment.finish(figure, scores={": ".join(name): runs for name, runs in scores.items()})
