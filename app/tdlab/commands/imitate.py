"""tdlab imitate"""

from contextlib import suppress
from functools import partial
from typing import Annotated, Any

from typer import Context, Option

from tdagents.runtime.progress import progress_bar
from tdlab.commands.match_files import Encoding, Files, MatchFiles
from tdlab.commands.options import (
    AsJson,
    Hidden,
    LearnerSeed,
    Out,
    Overwrite,
    Threads,
    read_layers,
)
from tdlab.commands.runs import guarded_output
from tdlab.terminal import counted, say, show

_TEST_GAMES = 2000
_SHARE_OF_LEAD = 0.5


def imitate(
    context: Context,
    files: Files,
    name: Annotated[str | None, Option(help="Learn only from the player of this name.")] = None,
    encoding: Encoding = None,
    hidden: Hidden = None,
    epochs: Annotated[int, Option(help="Passes over the recorded plays.")] = 30,
    out: Out = None,
    overwrite: Overwrite = False,
    seed: LearnerSeed = None,
    threads: Threads = None,
    as_json: AsJson = False,
) -> int:
    """Train a backgammon player on recorded matches, as Neurogammon was."""
    from tdagents import Imitation, match
    from tdagents.games.neurogammon.choices import Choices
    from tdagents.runtime.parallel import check_threads
    from tdagents.training.task import Estimate
    from tdenvs.errors import InputError, whole_number

    epochs, threads = whole_number("--epochs", epochs, 1), check_threads(threads)
    layers: dict[str, Any] = {} if hidden is None else {"hidden": read_layers(hidden)}
    agent = Imitation("backgammon", seed=seed, **layers)
    seed = agent.seed
    output = context.with_resource(guarded_output(out, "imitation", may_replace=overwrite))
    path = output.path
    with progress_bar() as advance:
        found = MatchFiles(files, encoding)
        if path.resolve() in (file.resolve() for file in found.files):
            raise InputError(f"{path} is one of the match files: choose another --out")
        matches = [each for _, each in found]
        if not matches:
            return found.exit_status
        choices = Choices.from_matches(matches, name)

        def watch(agent: Imitation) -> None:
            advance(agent.num_timesteps / (epochs * len(choices)), f"pass {agent.num_episodes + 1}")

        try:
            agent.fit(choices, epochs, callback=watch)
        except KeyboardInterrupt:
            if agent.num_timesteps:
                agent.save(output.draft)
                say(f"Stopped in pass {agent.num_episodes + 1}, and saved {output.draft}")
            raise
        agent.save(output.draft)
        score = partial(match, "backgammon", games=_TEST_GAMES, seed=seed, threads=threads)
        random, pubeval = score(agent, "random"), score(agent, "pubeval")
        old = None
        with suppress(InputError):  # a file that holds no backgammon player sets no bar
            old = score(path.absolute(), "pubeval") if output.replaces else None
        if old is not None:
            untrained = score(Imitation(seed=seed, **layers), "pubeval").points_per_game
            new, before = (Estimate(x.points_per_game, x.standard_error) for x in (pubeval, old))
            if not new.keeps_lead(before, untrained, _SHARE_OF_LEAD):
                say(f"tdlab: the new network plays far worse than the one in {path}")
                return 1
        output.accept()
        decisions, agreement = int((choices.n_plays > 1).sum()), agent.agreement(choices)
    result: dict[str, Any] = {
        "files": len(matches),
        "faults": found.faults,
        "decisions": decisions,
        "epochs": epochs,
        "agreement": agreement,
        "win_rate_against_random": random.win_rate,
        "opponent": "pubeval",
        "points_per_game": pubeval.points_per_game,
        "standard_error": pubeval.standard_error,
        "seed": seed,
        "file": str(path),
    }
    points = f"{pubeval.points_per_game:+.3f} ± {pubeval.standard_error:.3f}"
    lines = [
        f"{counted(decisions, 'decision')} from {counted(len(matches), 'file')}, seed {seed}",
        f"It makes the recorded play in {agreement:.1%} of them",
        f"{random.win_rate:.1%} of {_TEST_GAMES:,} games won against random play",
        f"{points} points a game against pubeval",
        f"Saved {path}",
    ]
    show(result, lines, as_json)
    return found.exit_status
