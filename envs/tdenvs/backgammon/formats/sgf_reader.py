"""Reading GNU Backgammon's .sgf files. White is side 0, as it is the left column of a .mat file."""

import re
from collections import Counter
from dataclasses import replace

from sgfmill import sgf_grammar

from tdenvs.backgammon.dice import ROLL_OF
from tdenvs.backgammon.formats import written_plays
from tdenvs.backgammon.formats.score_sheet import Remark, Sheet
from tdenvs.backgammon.formats.transcript import RefusedError, Transcript
from tdenvs.backgammon.position import Position
from tdenvs.backgammon.records import Match
from tdenvs.backgammon.rules import BAR, OFF
from tdenvs.errors import InputError

SGF_START = re.compile(r"^[ \t]*\(\s*;\s*[A-Z]{1,2}\[", re.MULTILINE)
_NEXT_GAME = re.compile(rb"(?=\(\s*;\s*(?:FF|GM)\[)")
_PLAY = re.compile(r"([1-6])([1-6])((?:[a-z][a-z]){0,4})")
_RESULT = re.compile(r"([WB])\+(\d{0,9})", re.IGNORECASE)
_TAGS = {"PC": "Site", "EV": "Event", "RO": "Round", "DT": "EventDate", "AN": "Transcriber"}
_KNOWN_RULES = {"", "Crawford", "CrawfordGame", "Jacoby", "NoCube"}
_USED = {
    *_TAGS,
    *["GM", "AP", "MI", "RU", "RE", "PW", "PB", "W", "B", "AE", "AW", "AB", "CV", "CP"],
}

Node = dict[str, list[str]]


def read_sgf(text: str, source: str) -> Match:
    transcript = Transcript(source, "move")
    # Each game is parsed alone, so that damage to one leaves the others.
    for part in _NEXT_GAME.split(text.encode(errors="replace")):
        if b"(" not in part or b";" not in part:
            continue
        try:
            for tree in sgf_grammar.parse_sgf_collection(part):
                _read_game(transcript, list(map(_node, sgf_grammar.main_sequence_iter(tree))))
        except RefusedError as error:
            raise InputError(f"{source}: {error}") from None
        except ValueError as error:
            number = transcript.games[-1].number + 1 if transcript.games else 1
            problem = f"the SGF is damaged ({str(error).rpartition(': ')[2]}); the game is left out"
            transcript.note(number, Remark(0, problem, is_loss=True))
    match = transcript.finish()
    games = [replace(game, turns=replace(game.turns, lines=())) for game in match.games]
    return replace(match, games=games)


def _node(properties: dict[str, list[bytes]]) -> Node:
    return {
        name: [sgf_grammar.simpletext_value(value).decode() for value in values]
        for name, values in properties.items()
        if name in _USED
    }


def _read_game(transcript: Transcript, nodes: list[Node]) -> None:
    sheet = _start_game(transcript, nodes[0])
    move = 0
    try:
        for node in nodes:
            _set_up(sheet, node)
            for side, colour in enumerate("WB"):
                if colour in node:
                    _add_move(sheet, move := move + 1, side, node[colour][0].strip().lower())
    except InputError as error:
        sheet.cut(move, str(error))
    if result := _RESULT.match(nodes[0].get("RE", [""])[0]):
        sheet.winner, sheet.points = "WB".index(result[1].upper()), int(result[2] or 0)
    transcript.end_game()


def _start_game(transcript: Transcript, node: Node) -> Sheet:
    root = {name: values[0] for name, values in node.items()}
    if root.get("GM", "").strip() != "6":
        raise RefusedError("this SGF file holds another game than backgammon, which is GM[6]")
    rules = set(root.get("RU", "").split(":"))
    for rule in rules - _KNOWN_RULES:
        if "gammon" in rule:
            transcript.add_tag("Variation", rule)
    about = dict(re.findall(r"\b(\w+):(\d{1,9})\b", " ".join(node.get("MI", []))))
    transcript.length = int(about.get("length", 0))
    tags = {tag: root[name] for name, tag in _TAGS.items() if name in root}
    # GNU Backgammon names each rule that is in force. Another program may name none.
    if "RU" in root or root.get("AP", "").startswith("GNU"):
        rule = "Crawford" if transcript.length else "Jacoby"
        tags[rule] = "On" if any(each.startswith(rule) for each in rules) else "Off"
    for tag, value in (tags | ({"CubeLimit": "1"} if "NoCube" in rules else {})).items():
        if transcript.tags.get(tag) != value:
            transcript.add_tag(tag, value)
    return transcript.start_game(
        int(about.get("game", len(transcript.games))) + 1,
        (root.get("PW", ""), root.get("PB", "")),
        (int(about.get("ws", 0)), int(about.get("bs", 0))),
    )


def _add_move(sheet: Sheet, move: int, side: int, text: str) -> None:
    if sheet.winner is not None:
        raise InputError("the game goes on after its end")
    if text in ("double", "beaver", "raccoon"):
        sheet.offer(side)
    elif text in ("take", "drop"):
        sheet.answer(side, text == "take")
    elif found := _PLAY.fullmatch(text):
        points = [_point(side, letter) for letter in found[3]]
        written = " ".join(f"{a}/{b}" for a, b in zip(points[::2], points[1::2], strict=True))
        roll = ROLL_OF[int(found[1]), int(found[2])]
        sheet.add_roll(move, side, roll, written_plays.read_hops(written), written)
    else:
        raise InputError(f"cannot read the move {text[:60]!r}")


def _set_up(sheet: Sheet, node: Node) -> None:
    """An edit of the board, which clears it and names each checker, or of the cube."""
    if node.keys() & {"AE", "AW", "AB"}:
        if sheet.rolled and node.get("AE") != ["a:y"]:
            raise InputError("a part of the board is changed by hand")
        board = [
            Counter(_point(side, letter) for letter in node.get(name, []) if letter != "z")
            for side, name in enumerate(("AW", "AB"))
        ]
        if (position := Position(*board)) != Position.start() or sheet.rolled:
            sheet.set_up[len(sheet.rolled)] = position
    if "CV" in node and re.fullmatch(r"\d{1,5}", node["CV"][0]):
        sheet.set_cube(int(node["CV"][0]), sheet.first_cube[1])
    if "CP" in node:
        sheet.set_cube(sheet.cube, {"w": 0, "b": 1}.get(node["CP"][0].lower()))


def _point(side: int, letter: str) -> int:
    """The letters a to x are White's points 1 to 24, y is the bar, and z is off."""
    if len(letter) != 1 or not "a" <= letter <= "z":
        raise InputError(f"{letter[:20]!r} is not a point")
    point = ord(letter) - ord("a") + 1
    return {"y": BAR, "z": OFF}.get(letter, BAR - point if side else point)
