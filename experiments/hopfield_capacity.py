"""How many random patterns can a Hopfield network of N units recall?

About 0.138·N in a large network (Amit, Gutfreund and Sompolinsky 1985). A pattern counts as
recalled if, starting from it, the network settles with under 5% of its units wrong.
"""

import numpy as np
from matplotlib.figure import Figure

from experiment import Experiment, standard_error
from tdagents import Hopfield
from tdagents.plots import learning_curves

experiment = Experiment(__doc__)
seeds = range(experiment.seed, experiment.seed + (3 if experiment.quick else 10))
sizes = [200, 800] if experiment.quick else [250, 1000, 4000]
loads = np.linspace(0.1, 0.3, 21)


def share_recalled(units: int, load: float, seed: int, damage: float = 0) -> float:
    rng = np.random.default_rng(seed)
    patterns = rng.choice([-1, 1], (round(load * units), units))
    tried = patterns[:20]
    cues = np.where(rng.random(tried.shape) < damage, -tried, tried)
    wrong = Hopfield(seed).fit(patterns).predict(cues) != tried
    return float(np.mean(wrong.mean(axis=1) < 0.05))


recalled = experiment.over_seeds(
    lambda n, s: [share_recalled(n, a, s) for a in loads], sizes, seeds
)
# The share falls from 1 to 0, so the area under it is the mean load at which a pattern is lost.
capacities = {n: loads[0] + np.trapezoid(runs, loads) for n, runs in recalled.items()}
# A small network holds a little more for its size, by a margin that shrinks about as 1/√N.
limits = np.polyfit(np.array(sizes) ** -0.5, list(capacities.values()), 1)[1]
repaired = np.mean([share_recalled(sizes[1], 0.05, seed, damage=0.25) for seed in seeds])

experiment.table(
    f"Patterns per unit at which recall fails, over {len(seeds)} seeds",
    ["Units", "Capacity", "Standard error"],
    [
        *(
            [n, c.mean(), standard_error(c)]
            for n, c in (*capacities.items(), ("Infinite (extrapolated)", limits))
        ),
        ["Infinite (theory)", 0.138, ""],
    ],
)
largest = recalled[sizes[-1]].mean(axis=0)
experiment.summary(
    published="0.138 patterns per unit (Amit, Gutfreund and Sompolinsky 1985).",
    ours=f"{limits.mean():.3f}, extrapolated in 1/√N from up to {sizes[-1]:,} units.",
)
experiment.claim("at 0.1 patterns per unit, nearly all are recalled", largest[0] > 0.95)
experiment.claim("at 0.3, nearly none are", largest[-1] < 0.05)
experiment.claim("the capacity tends to about 0.138", abs(limits.mean() - 0.138) < 0.02)
experiment.claim(
    "at 0.05, cues with a quarter of their units flipped are repaired", repaired > 0.95
)

figure = Figure(figsize=(7, 4), layout="constrained")
axes = figure.subplots()
axes.axvline(0.138, color="k", linestyle=":", label="theory, N → ∞")
curves = {f"N = {n:,}": runs for n, runs in recalled.items()}
learning_curves(curves, loads, ax=axes, xlabel="Patterns per unit", ylabel="Share recalled")
experiment.finish(figure, loads=loads, recalled=curves, repaired=repaired)
