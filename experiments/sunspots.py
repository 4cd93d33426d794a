"""Do the recurrent networks forecast a real series, with no tuning by the user?

They predict next year's number of sunspots. The counts for 1700 to 2008 are NOAA's, as shipped with
statsmodels, which must be installed. The last quarter of the years is held out.
"""

import numpy as np
from matplotlib.figure import Figure
from statsmodels.datasets import sunspots

from experiment import Experiment, mean_and_error
from tdagents import Elman, FullyRecurrent, Jordan
from tdagents.recurrent.methods import METHODS
from tdenvs.arrays import Array

experiment = Experiment(__doc__)
seeds = range(experiment.seed, experiment.seed + (2 if experiment.quick else 10))
networks = [Elman] if experiment.quick else [Elman, Jordan, FullyRecurrent]

years, spots = sunspots.load_pandas().data[["YEAR", "SUNACTIVITY"]].to_numpy().T
inputs, targets, split = spots[:-1], spots[1:], len(spots) * 3 // 4


def held_out_rmse(forecasts: Array) -> Array:
    rmse: Array = np.sqrt(np.mean((forecasts - targets)[..., split:] ** 2, axis=-1))
    return rmse


forecasts = {}
for network in networks:
    for method in METHODS:
        models = (
            network(method=method, seed=s).fit(inputs[:split], targets[:split]) for s in seeds
        )
        forecasts[network.__name__, method] = np.array([m.predict_sequence(inputs) for m in models])
errors = {case: held_out_rmse(runs) for case, runs in forecasts.items()}
cells = {c: mean_and_error(e, 1) for c, e in errors.items()}
repeating = held_out_rmse(inputs)

experiment.table(
    f"Held-out RMSE, over {len(seeds)} seeds",
    ["Network", *METHODS],
    [(n.__name__, *(cells[n.__name__, method] for method in METHODS)) for n in networks],
)
experiment.summary(
    published="None for this split. The yardstick is to repeat the last year's number.",
    ours=f"Elman with BPTT has an RMSE of {cells['Elman', 'bptt']}, against {repeating:.1f}.",
)
experiment.claim(
    "every network, method and seed beats repeating the last value",
    all(runs.max() < repeating for runs in errors.values()),
)

figure = Figure(figsize=(9, 3.6), layout="constrained")
axes = figure.subplots()
axes.plot(years[1:][split:], targets[split:], "k.-", linewidth=0.8, label="counted")
axes.plot(years[1:][split:], forecasts["Elman", "bptt"][0, split:], label="forecast a year ahead")
axes.set(title=f"The held-out years (Elman, BPTT, seed {seeds[0]})", ylabel="Sunspots")
axes.legend(frameon=False)
experiment.finish(figure, errors={" ".join(case): runs for case, runs in errors.items()})
