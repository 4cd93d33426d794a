"""How far `tdlab review` agrees with GNU Backgammon's own analysis, with both at our 3-ply.

    python benchmarks/review_agreement.py MATCHES ANALYSES [--turns 10000] [--seed 0]

The matches are drawn at random from the folder MATCHES. GNU Backgammon's analyses are slow, so
they are kept in the folder ANALYSES, and are made only once.
"""

import json
import subprocess
from pathlib import Path
from typing import Any

import numpy as np

from commands import gnubg
from tdenvs.backgammon import Match, read_match
from tdenvs.backgammon.formats.folders import find_match_files

# Its default analysis is cubeful, at its 2-ply.
_SCRIPT = """
import json, gnubg
for command in "set threads 1", "set display off", {importing!r}, "analyse match":
    gnubg.command(command)
with open({out!r}, "w") as file:
    json.dump(gnubg.match(analysis=1, statistics=1, boards=1), file)
"""


def sample(folder: Path, turns: int, seed: int) -> dict[Path, Match]:
    files, matches = find_match_files([folder], print), {}
    for n in np.random.default_rng(seed).permutation(len(files)):
        matches[files[n]] = match = read_match(files[n])
        if (turns := turns - sum(len(game.turns) for game in match.games)) <= 0:
            break
    return matches


def peer_analysis(file: Path, folder: Path) -> Any:
    out, script = folder / f"{file.stem}.json", folder / "analyse.py"
    if not out.exists():
        script.write_text(_SCRIPT.format(importing=f'import mat "{file}"', out=str(out)))
        command = [*gnubg(), "--python", str(script)]
        subprocess.run(command, env={"HOME": str(folder)}, capture_output=True, check=True)
    return json.loads(out.read_text())
