"""From a file, or its bytes, to a match."""

import io
import warnings

import chardet

from tdenvs.backgammon.formats.mat_reader import read_mat
from tdenvs.backgammon.formats.sgf_reader import SGF_START, read_sgf
from tdenvs.backgammon.records import Match
from tdenvs.errors import InputError
from tdenvs.files import PathLike, user_path

LARGEST_FILE = 20_000_000
# A name or two is too little text to tell the Latin code pages apart, so only one is offered.
_ENCODINGS = "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp1251", "cp1253"
_EXPORT = "export the match as .mat, .txt or .sgf"


def read_match(path: PathLike, encoding: str | None = None) -> Match:
    """Read a .mat, .txt or .sgf file, and check every play. Each of its `faults` is a warning."""
    match = parse_match(file_content(path), str(path), encoding)
    for fault in match.faults:
        warnings.warn(fault, stacklevel=2)
    return match


def file_content(path: PathLike) -> bytes:
    try:
        with user_path(path).open("rb") as file:
            return file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def parse_match(content: bytes, name: str = "the match", encoding: str | None = None) -> Match:
    """A match from a file's bytes. `name` is only for messages. The caller shows its `faults`."""
    if not isinstance(content, bytes | bytearray):
        raise InputError(f"expected the bytes of a match file, not {content!r:.60}")
    if len(content) > LARGEST_FILE:
        raise InputError(f"{name} is over 20 MB, which is too large for a match file")
    if content.startswith(b"RGMH"):
        raise InputError(
            f"{name} is in eXtreme Gammon's own binary format: open it there, and use "
            "File > Export to save the match as text (.mat or .txt)"
        )
    text = _decoded(content, name, encoding).removeprefix("\ufeff")
    if SGF_START.search(text):
        match = read_sgf(text, name)
    else:
        match = read_mat(io.StringIO(text, newline=None), name)
    if not match.games:
        raise InputError(f"{name} has no game that starts with 'Game 1': {_EXPORT}")
    return match


def check_encoding(encoding: str) -> str:
    try:
        "".encode(encoding)
    except (LookupError, TypeError, ValueError):
        raise InputError(
            f"unknown encoding {encoding!r:.40}: give one such as utf-8, cp1251 or shift_jis"
        ) from None
    return encoding


def _decoded(content: bytes, name: str, encoding: str | None) -> str:
    if encoding is not None:
        try:
            return content.decode(check_encoding(encoding))
        except UnicodeError as error:
            raise InputError(f"{name} is not in the encoding {encoding}: {error}") from None
    found = chardet.detect(content, include_encodings=_ENCODINGS, max_bytes=LARGEST_FILE)
    if found["encoding"] is None:
        raise InputError(f"{name} is a binary file: {_EXPORT}")
    return content.decode(found["encoding"], errors="replace")
