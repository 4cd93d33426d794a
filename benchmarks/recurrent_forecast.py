"""Next year's sunspots, by `fit` with default settings, beside repeating this year's number.

The yearly counts for 1700 to 2008 are NOAA's, as shipped with statsmodels. The last quarter of
them is held out.
"""

import numpy as np
from statsmodels.datasets import sunspots

from tdagents import Elman, FullyRecurrent, Jordan
from tdagents.recurrent.methods import METHODS

spots = sunspots.load_pandas().data["SUNACTIVITY"].to_numpy()
inputs, targets, split = spots[:-1], spots[1:], len(spots) * 3 // 4


def held_out_rmse(forecasts: np.ndarray) -> float:
    return float(np.sqrt(np.mean((forecasts - targets)[split:] ** 2)))


print(f"Repeating the last value: RMSE {held_out_rmse(inputs):.1f}")
for network in (Elman, Jordan, FullyRecurrent):
    for method in METHODS:
        models = (network(method=method, seed=seed) for seed in range(10))
        errors = [
            held_out_rmse(model.fit(inputs[:split], targets[:split]).predict_sequence(inputs))
            for model in models
        ]
        print(
            f"{network.__name__}, {method}: RMSE {np.mean(errors):.1f} "
            f"± {np.std(errors, ddof=1) / np.sqrt(len(errors)):.1f}, at worst {max(errors):.1f}"
        )
