"""Where the commands keep what they make."""

import itertools
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from tdlab.terminal import say

if TYPE_CHECKING:
    from tdagents.runtime.outputs import Output

RUNS = Path("runs")


@contextmanager
def guarded_output(
    out: Path | None, name: str = "", may_replace: bool = False, suffix: str = ".safetensors"
) -> Iterator["Output"]:
    """Hold a command's file: `out`, or else the first of runs/NAME-1, runs/NAME-2, … that is free.

    A second run on the same file is refused, and so is a file that exists unless `may_replace`.
    """
    from tdagents.runtime.outputs import Output, claimed, first_free
    from tdenvs.errors import InputError

    if out is None:
        with first_free(_paths(name, suffix)) as path:
            yield Output(path, path)
        return
    with claimed(out) as output:
        if output.replaces and not may_replace:
            raise InputError(f"{out} exists: add --overwrite, or choose another name")
        try:
            yield output
        finally:
            if output.latest != out:
                say(f"{out} was kept. This run's work is in {output.draft}")


def _paths(name: str, suffix: str = ".safetensors") -> Iterator[Path]:
    paths = (RUNS / f"{_stem(name)}-{n}{suffix}" for n in itertools.count(1))
    return (path for path in paths if not path.with_suffix(".png").exists())


def latest_path(name: str) -> Path:
    """Of the networks that `guarded_output` has named, the last to be saved."""
    stem = _stem(name)
    own = (p for p in RUNS.glob("*.safetensors") if re.fullmatch(rf"{stem}-\d+", p.stem))
    return max(own, key=lambda path: path.stat().st_mtime, default=next(_paths(name)))


def _stem(name: str) -> str:
    return "-".join(re.findall(r"\w+", Path(name).name.replace(".py", "")))
