"""Reading many match files."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from tdenvs.backgammon.formats.reading import file_content, parse_match
from tdenvs.backgammon.records import Match
from tdenvs.errors import InputError
from tdenvs.files import user_path

Complain = Callable[[InputError], object]


def find_match_files(paths: Iterable[str | os.PathLike[str]], complain: Complain) -> list[Path]:
    """Each file once: those that are named, and the match files below each folder."""
    found: dict[str, Path] = {}
    for path in map(user_path, paths):
        files = sorted(_files_below(path, complain)) if path.is_dir() else [path]
        if not files:
            complain(InputError(f"there are no .mat, .txt or .sgf files in {path}"))
        for file in files:
            found.setdefault(os.path.realpath(file), file)
    return list(found.values())


def read_matches(
    files: Iterable[Path], complain: Complain, encoding: str | None = None
) -> Iterator[tuple[Path, Match]]:
    """The files that can be read, one at a time. The faults of the others go to `complain`.

    A match that is there under one name in two formats, such as .sgf and .mat, comes once.
    """
    seen: set[tuple[Path, int]] = set()
    for file in files:
        try:
            match = parse_match(file_content(file), str(file), encoding)
        except InputError as error:
            complain(error)
            continue
        plays = hash(tuple(game.turns.results.tobytes() for game in match.games))
        if (key := (file.parent / file.stem, plays)) not in seen:
            seen.add(key)
            yield file, match


def _files_below(top: Path, complain: Complain) -> Iterator[Path]:
    def unreadable(error: OSError) -> None:
        complain(InputError(f"cannot read {error.filename}: {error.strerror}"))

    for folder, subfolders, names in os.walk(top, onerror=unreadable):
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        files = [Path(folder, name) for name in names if not name.startswith(".")]
        texts = [file for file in files if file.suffix.lower() in (".mat", ".txt", ".sgf")]
        yield from texts
        # Reading an .xg file says how to export it, which is news unless that has been done.
        exported = {file.stem for file in texts}
        yield from (f for f in files if f.suffix.lower() == ".xg" and f.stem not in exported)
