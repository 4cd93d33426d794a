"""Named recipes for backgammon. Each shipped player was trained by the one with its name."""

from typing import Any, NamedTuple

from tdagents.games.replay_td.learner import ReplayTD
from tdagents.games.td_gammon.self_play import SelfPlayTD


class Preset(NamedTuple):
    games: int
    settings: dict[str, Any]
    learner: type[SelfPlayTD | ReplayTD] = SelfPlayTD


_QUICK = {
    "hidden": (256, 64, 32, 32),
    "learning_rate": 0.003,
    "lam": 0.7,
    "quick_games": 140_000,
    "careful_games": 90_000,
    "reuse": 20,
    "buffer_size": 120_000,
    "batch_size": 1024,
}

PRESETS = {
    "td-gammon-1.0": Preset(300_000, {"hidden": (80,)}),
    "td-gammon-2.0": Preset(800_000, {"hidden": (40,)}),
    "td-gammon-2.1": Preset(1_500_000, {"hidden": (80,)}),
    "quick": Preset(230_000, _QUICK, ReplayTD),
    "best": Preset(3_600_000, {"rare_games": 1_600_000}, ReplayTD),
}
