"""Pictures: learning curves with bands over seeds, and utilities and arrows on a maze."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from tdenvs.arrays import Array, Floats
from tdenvs.errors import InputError, one_of, whole_number
from tdenvs.tabular import Maze, TableEnv
from tdenvs.tabular.maze import MOVES

_MOST_LABELLED = 16  # cells along a side, beyond which numbers are too small to read
_MOST_ARROWS = 60


def learning_curves(
    curves: Mapping[str, Any],
    x: ArrayLike | None = None,
    *,
    ax: Axes | None = None,
    band: str = "stderr",
    smooth: int = 1,
    xlabel: str = "Episodes",
    ylabel: str = "Return",
) -> Axes:
    """Draw a line and a band for each name, from its runs: one row per seed.

    The band is the mean ± its standard error, or with `band="quartiles"` the middle half of the
    runs round their median. `smooth` averages each run over its last so many points.
    """
    one_of("band", band, ["stderr", "quartiles"])
    smooth = whole_number("smooth", smooth, 1)
    ax = ax or _new_axes()
    for name, given in curves.items():
        runs = _runs(name, given)
        places = np.arange(1, runs.shape[1] + 1) if x is None else np.asarray(x)
        if places.shape != runs.shape[1:]:
            raise InputError(f"x has {places.size} points but {name!r} has {runs.shape[1]}")
        if smooth > len(places):
            raise InputError(f"smooth={smooth} is more than the {len(places)} points of {name!r}")
        runs, places = sliding_window_view(runs, smooth, axis=1).mean(axis=2), places[smooth - 1 :]
        if band == "quartiles":
            low, middle, high = np.percentile(runs, [25, 50, 75], axis=0)
        else:
            middle = runs.mean(axis=0)
            error = runs.std(axis=0) / np.sqrt(max(len(runs) - 1, 1))
            low, high = middle - error, middle + error
        (line,) = ax.plot(places, middle, label=name)
        ax.fill_between(places, low, high, color=line.get_color(), alpha=0.2, linewidth=0)
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(alpha=0.25)
    ax.legend(frameon=False)
    return ax


def draw_maze(
    env: gym.Env[Any, Any],
    values: ArrayLike | None = None,
    policy: ArrayLike | None = None,
    *,
    ax: Axes | None = None,
    title: str = "",
) -> Axes:
    """Draw a maze or a walk with a value and an arrow per state. Exits show their rewards."""
    world = env.unwrapped
    if not isinstance(world, TableEnv):
        raise InputError(f"draw_maze draws tdlab's mazes and walks, not a {type(world).__name__}")
    table, (rows, columns) = world.table, world.grid.cells.T
    exits, side = table.exits, max(world.grid.symbols.shape)
    shown = np.zeros(table.n_states) if values is None else _per_state("values", values, world)
    if table.state_reward is not None:
        shown = np.where(exits, table.state_reward, shown)
    image = np.full(world.grid.symbols.shape, np.nan)
    image[rows, columns] = shown
    reach = np.abs(shown).max() or 1

    ax = ax or _new_axes()
    colours = colormaps["RdBu"].with_extremes(bad="#464a52")
    # Only the paler part of the scale is used, so that black text reads everywhere.
    picture = ax.imshow(
        image, colours, vmin=-1.7 * reach, vmax=1.7 * reach, interpolation="nearest"
    )
    ax.set(xticks=[], yticks=[], title=title)
    has_arrows = policy is not None and isinstance(world, Maze) and side <= _MOST_ARROWS
    lift = 0.17 if has_arrows and values is not None and side <= _MOST_LABELLED else 0
    if has_arrows:
        actions = _per_state("policy", policy, world)
        if not np.isin(actions, range(len(MOVES))).all():
            raise InputError("the policy must give each state an action from 0 to 3")
        dy, dx = MOVES[actions[~exits].astype(int)].T * (0.5 - lift)
        arrow: dict[str, Any] = {
            "angles": "xy",
            "scale_units": "xy",
            "scale": 1,
            "units": "x",
            "width": 0.04,
        }
        ax.quiver(columns[~exits], rows[~exits] - lift, dx, dy, pivot="middle", **arrow)
    if side > _MOST_LABELLED:
        if values is not None:
            ax.figure.colorbar(picture, ax=ax, shrink=0.8).ax.set_ylim(shown.min(), shown.max())
        return ax
    ax.hlines(np.arange(len(image) - 1) + 0.5, *ax.get_xlim(), color="#d8d8d8")
    ax.vlines(np.arange(len(image.T) - 1) + 0.5, *ax.get_ylim(), color="#d8d8d8")
    style: dict[str, Any] = {"ha": "center", "va": "center", "size": min(11, 75 / side)}
    for row, column, value, is_exit in zip(rows, columns, shown, exits, strict=True):
        if is_exit:
            ax.text(column, row, _signed(f"{value:+g}" if value else "0"), weight="bold", **style)
        elif values is not None:
            digits = 3 if side <= 8 else 2
            label = f"{value:.{digits}f}" if reach < 10 else f"{value:.{digits + 1}g}"
            ax.text(column, row + 1.4 * lift, _signed(label), **style)
    return ax


def _signed(number: str) -> str:
    return number.replace("-", "−")


def _runs(name: str, given: Any) -> Floats:
    try:
        runs = np.atleast_2d(np.asarray(given, dtype=float))
    except (TypeError, ValueError) as error:
        raise InputError(f"the runs of {name!r} must be numbers, and equally long") from error
    if runs.ndim != 2 or not runs.size:
        raise InputError(f"{name!r} must have one row of points per seed, not shape {runs.shape}")
    return runs


def _per_state(name: str, given: Any, world: TableEnv) -> Array:
    array = np.asarray(given)
    if array.shape != (world.table.n_states,):
        raise InputError(f"{name} has shape {array.shape}, not ({world.table.n_states},)")
    return array


def _new_axes() -> Axes:
    from matplotlib import pyplot  # picks a window system, which a caller with axes never needs

    return pyplot.subplots(layout="constrained")[1]
