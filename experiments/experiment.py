"""The frame of every experiment: its options, its table, its plot, its data and its verdict."""

import argparse
import json
import math
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from rich import box
from rich.console import Console
from rich.table import Table

import tdagents
from tdagents.runtime.parallel import check_threads, parallel_map
from tdenvs.arrays import Array
from tdenvs.errors import InputError
from tdenvs.files import check_writable, user_path

Case = TypeVar("Case")


def standard_error(values: ArrayLike) -> float:
    """Of the mean of independent values. One alone has none."""
    n = np.size(values)
    return float(np.std(np.asarray(values), ddof=1) / n**0.5) if n > 1 else math.nan


def mean_and_error(values: Array, digits: int) -> str:
    return f"{values.mean():.{digits}f} ± {standard_error(values):.{digits}f}"


class Experiment:
    """Make one at the top of a script, with the script's docstring, and end with `finish`."""

    def __init__(self, question: str | None, parser: argparse.ArgumentParser | None = None) -> None:
        """A script with options of its own passes a parser that has them, and reads `options`."""
        parser = parser or argparse.ArgumentParser()
        parser.description = question
        parser.add_argument("--out", type=user_path, default=Path("results"), metavar="DIR")
        parser.add_argument("--quick", action="store_true", help="a smaller run, for CI")
        parser.add_argument("--seed", type=int, default=0, help="the first seed")
        parser.add_argument("--threads", type=int, help="processes for a script's seeds")
        parser.add_argument("--cluster", metavar="ADDRESS", help="a Dask scheduler, for them too")
        self._parser, self._has_spread = parser, False
        self.options = parser.parse_args()
        self.quick: bool = self.options.quick
        self.seed: int = self.options.seed
        self._stem: Path = self.options.out / Path(sys.argv[0]).stem
        self._tables: list[dict[str, Any]] = []
        self._claims: dict[str, bool] = {}
        self._question = question
        self._summary: dict[str, str] = {}
        self._console = Console(markup=False, highlight=False, width=100)
        try:
            check_writable(self._stem.with_suffix(".json"))
        except InputError as error:
            parser.error(str(error))

    def over_seeds(
        self, run: Callable[[Case, int], object], cases: Iterable[Case], seeds: Sequence[int]
    ) -> dict[Case, Array]:
        """For each case, run(case, seed) as a row for each seed: on every core, or on --cluster."""
        cases, address, threads = list(cases), self.options.cluster, self.options.threads
        if threads is None and self.quick:
            threads = 1  # starting processes would take longer than the work
        jobs, self._has_spread = [(case, seed) for case in cases for seed in seeds], True
        try:
            with nullcontext() if address is None else tdagents.cluster(address):
                rows = parallel_map(
                    lambda job: run(*job), jobs, check_threads(threads), processes=True
                )
                results = iter(list(rows))
        except InputError as error:
            self._parser.error(str(error))
        return {case: np.array([next(results) for _ in seeds]) for case in cases}

    def table(self, title: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """Print and keep a table. Published values go in a column beside ours."""
        cells = [[f"{c:.4g}" if isinstance(c, float) else str(c) for c in row] for row in rows]
        self._tables.append({"title": title, "columns": list(columns), "rows": cells})
        table = Table(*columns, box=box.SIMPLE_HEAD)
        for row in cells:
            table.add_row(*row)
        self._console.print(title, table)

    def summary(self, *, published: str, ours: str) -> None:
        """The answer in brief: what was published, with its source, and what this run measured."""
        self._summary = {"published": published, "ours": ours}
        self._console.print(f"Published: {published}\nOurs: {ours}\n")

    def claim(self, statement: str, holds: object) -> None:
        """State what the experiment shows. The script fails if any claim does not hold."""
        self._claims[statement] = bool(holds)

    def finish(self, figure: Figure, **data: Any) -> NoReturn:
        """Save NAME.png and NAME.json, print the claims, and exit with 1 if one failed."""
        figure.savefig(self._stem.with_suffix(".png"), dpi=110, bbox_inches="tight")
        report = {
            "question": self._question,
            "seed": self.seed,
            "summary": self._summary,
            "tables": self._tables,
            "claims": self._claims,
            "data": data,
        }
        text = json.dumps(report, default=lambda numpy_value: numpy_value.tolist())
        self._stem.with_suffix(".json").write_text(text, encoding="utf-8")
        for statement, holds in self._claims.items():
            self._console.print(f"{'holds' if holds else 'FAILS'}: {statement}")
        if self.options.cluster and not self._has_spread:
            self._console.print("This script does not spread its seeds, so --cluster was not used")
        self._console.print(f"Saved {self._stem}.png and .json")
        sys.exit(0 if all(self._claims.values()) else 1)
