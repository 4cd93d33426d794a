"""The results page, made from the reports that run_all.py keeps."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from tdenvs.files import write_atomically

# In the order of the page. A new script gets a line here.
TITLES = {
    "maze_utilities": "Maze utilities",
    "maze_policies": "Maze policies",
    "cliff_walking": "Cliff walking",
    "windy_gridworld": "The windy gridworld",
    "maximisation_bias": "Maximisation bias",
    "n_step_walk": "Looking n steps ahead",
    "tabular_accuracy": "Tabular defaults",
    "perceptron": "AND and XOR",
    "random_walk": "The random walk",
    "state_aggregation": "State aggregation",
    "td_lambda_accuracy": "TDLambda defaults",
    "baird": "Off-policy divergence",
    "pole_balancing": "Pole balancing",
    "mountain_car": "Mountain car",
    "streaming_control": "Streaming control",
    "control_marks": "Control with default settings",
    "feedback_sensitivities": "One feedback neuron",
    "sine_amplitude": "Sine amplitude",
    "recurrent_memory": "Recurrent memory",
    "memory_from_reward": "Memory from reward",
    "memory_marks": "Memory with default settings",
    "sunspots": "Sunspots",
    "hopfield_capacity": "Hopfield capacity",
    "tictactoe": "Tic-tac-toe",
    "td_gammon": "TD-Gammon",
    "famous_plays": "Famous plays",
    "neurogammon": "Neurogammon",
    "neurogammon_matches": "Neurogammon on recorded matches",
    "other_games": "Other games",
    "own_games": "Your own games",
    "sb3_baselines": "Stable-Baselines3",
}
_INTRODUCTION = """\
# Results

Each experiment asks one question, and makes claims that can fail. Its name leads to its plot
and its figures. Seeds count up from the first, and ± is a standard error. `make results` writes
this page, and [Experiments](experiments.md) tells how to run one or add your own.
"""


def report_file(folder: Path, name: str) -> Path:
    return folder / "reports" / f"{name}.json"


def plot_file(folder: Path, name: str) -> Path:
    return folder / "images" / f"{name}.png"


def has_failed(report: dict[str, Any]) -> bool:
    return "error" in report or not all(report["claims"].values())


def write_page(folder: Path) -> Path:
    write_atomically(page := folder / "results.md", page_text(folder).encode())
    return page


def page_text(folder: Path) -> str:
    index, sections = [], []
    for name, title in TITLES.items():
        file = report_file(folder, name)
        report = json.loads(file.read_text("utf-8")) if file.exists() else {}
        summary = [report.get("summary", {}).get(side, "") for side in ("published", "ours")]
        link = f"[{title}](#{title.lower().replace(' ', '-')})"
        index.append([link, *map(_plain, summary), _verdict(report)])
        sections += [f"## {title}", *_section(name, title, report)]
    overview = _table(["Experiment", "Published", "Ours", "Claims"], index)
    blocks = [_INTRODUCTION.strip(), overview, *sections]
    return "\n\n".join(blocks) + "\n"


def _verdict(report: dict[str, Any]) -> str:
    if not report:
        return "Not run"
    if "error" in report:
        return "**FAILS** to finish"
    score = f"{sum(report['claims'].values())} of {len(report['claims'])} hold"
    return f"**FAILS**: {score}" if has_failed(report) else score


def _section(name: str, title: str, report: dict[str, Any]) -> Iterator[str]:
    if not report:
        yield f"Not run. `python experiments/run_all.py {name}` adds it."
        return
    if "error" in report:
        yield f"**FAILS** to finish. `{report['command']}` ended with: {_plain(report['error'])}"
        return
    yield report["question"].strip()
    yield f"![{title}](images/{name}.png)"
    for table in report["tables"]:
        yield f"{_plain(table['title']).removesuffix('.')}:"
        yield _table([*map(_plain, table["columns"])], (map(_plain, r) for r in table["rows"]))
    yield "\n".join(
        f"- {'Holds' if holds else '**FAILS**'}: {_plain(claim)}"
        for claim, holds in report["claims"].items()
    )
    yield (
        f"[`{report['command']}`](../experiments/{report['script']}), from seed {report['seed']}: "
        f"{report['cpu_seconds']:,} CPU seconds on a machine with {report['machine']}."
    )


def _table(columns: Sequence[str], rows: Iterable[Iterable[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (columns, ["---"] * len(columns), *rows))


def _plain(text: str) -> str:
    """Backgammon's hits are stars, which Markdown would take for emphasis."""
    return re.sub(r"([*|<\\])", r"\\\1", text)
