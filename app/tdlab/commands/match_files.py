"""The match files that a command is given."""

import glob
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from tdlab.terminal import say

if TYPE_CHECKING:
    from tdenvs.backgammon import Match

Files = Annotated[
    list[Path], Argument(metavar="FILES...", help="Match files (.mat, .txt, .sgf), or folders.")
]
Encoding = Annotated[
    str | None, Option(help="Of the files, such as cp1251, if names come out garbled.")
]


class MatchFiles:
    """Goes through files and folders. Each fault is reported, and the rest is still read."""

    def __init__(self, paths: list[Path], encoding: str | None = None) -> None:
        from tdenvs.backgammon.formats.folders import find_match_files
        from tdenvs.backgammon.formats.reading import check_encoding

        self.encoding = encoding and check_encoding(encoding)
        self.faults: list[str] = []
        self.unread = 0
        self.is_whole = True
        self.files = find_match_files(_expanded(paths), self._complain)

    def __iter__(self) -> Iterator[tuple[Path, "Match"]]:
        from tdenvs.backgammon.formats.folders import read_matches

        for file, match in read_matches(self.files, self._complain, self.encoding):
            self.faults += match.faults
            self.report(match.faults, is_loss=not match.is_whole)
            yield file, match

    @property
    def exit_status(self) -> int:
        return 0 if self.is_whole else 2

    def report(self, faults: Iterable[str], is_loss: bool = True) -> None:
        for fault in faults:
            self.is_whole &= not is_loss
            say(f"tdlab: {fault}")

    def _complain(self, error: Exception) -> None:
        self.unread += 1
        self.faults.append(str(error))
        self.report([str(error)])


def _expanded(paths: list[Path]) -> Iterator[Path]:
    """Windows' shells leave a pattern such as *.mat to the program."""
    from tdenvs.files import user_path

    for path in map(user_path, paths):
        matches = [] if path.exists() else glob.glob(str(path), recursive=True)  # noqa: PTH207
        yield from sorted(map(Path, matches)) or [path]
