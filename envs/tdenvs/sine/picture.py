"""An episode so far, as a plot."""

from collections.abc import Sized
from typing import Any

import numpy as np

from tdenvs.arrays import Array
from tdenvs.sine.wave import Wave


def draw_frame(wave: Wave, samples: Array, amplitudes: Any, estimates: Sized) -> Array:
    """RGB pixels. Like the agent, it shows an amplitude only once that step has been answered."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    answered = len(estimates)
    steps = np.arange(1, min(answered + 1, wave.steps) + 1)
    figure = Figure(figsize=(6.4, 3.2), dpi=100)
    axes = figure.add_axes((0.07, 0.15, 0.9, 0.74))
    axes.plot(steps, samples[: len(steps)], ".-", color="0.6", linewidth=1, label="signal")
    axes.step(steps[:answered], amplitudes[:answered], "k--", where="mid", label="amplitude")
    axes.plot(steps[:answered], np.asarray(estimates), color="tab:red", label="estimate")
    axes.set(xlim=(0, wave.steps + 1), ylim=(-1.05 * wave.limit, 1.05 * wave.limit), xlabel="step")
    figure.legend(loc="upper center", ncols=3, frameon=False)
    canvas: Any = FigureCanvasAgg(figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3].copy()
