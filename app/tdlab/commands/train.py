"""tdlab train"""

import math
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option

from tdagents.runtime.progress import progress_bar
from tdlab.commands.options import (
    AsJson,
    Cluster,
    Hidden,
    LearnerSeed,
    Out,
    Overwrite,
    known_game,
    on_cluster,
    read_layers,
)
from tdlab.commands.runs import guarded_output, latest_path
from tdlab.terminal import say, show

if TYPE_CHECKING:
    from tdagents.training.run import TrainingRun
    from tdagents.training.task import Task
    from tdlab.commands.train_environment import EnvironmentSetup
    from tdlab.commands.train_game import GameSetup

    Setup = GameSetup | EnvironmentSetup

Name = Annotated[
    str,
    Argument(
        metavar="GAME_OR_ENV",
        help="backgammon, othello, tictactoe, openspiel:NAME or FILE.py; "
        "or a Gymnasium id, such as CartPole-v1 or module:id.",
    ),
]
AgentName = Annotated[
    str | None,
    Option(
        help="For an environment: ActorCritic, QLambda or SarsaLambda, or the tabular QLearning, "
        "Sarsa, ExpectedSarsa or DoubleQLearning."
    ),
]


def train(
    context: Context,
    name: Name,
    games: Annotated[int | None, Option(help="Games in all: 300,000 for backgammon.")] = None,
    steps: Annotated[int | None, Option(help="Steps in all, in an environment: 200,000.")] = None,
    minutes: Annotated[float | None, Option(help="Stop after this long instead.")] = None,
    agent: AgentName = None,
    preset: Annotated[str | None, Option(help="quick, best, td-gammon-1.0, -2.0 or -2.1.")] = None,
    hidden: Hidden = None,
    activation: Annotated[str | None, Option(help="sigmoid, tanh, relu or smooth-relu.")] = None,
    memory: Annotated[bool, Option("--memory", help="Give the agent recurrent units.")] = False,
    outputs: Annotated[str | None, Option(help="For a game: points, or win alone.")] = None,
    learning_rate: Annotated[float | None, Option(help="The step size, α.")] = None,
    gamma: Annotated[float | None, Option(help="The discount in an environment, γ.")] = None,
    lam: Annotated[float | None, Option(help="The trace decay, λ.")] = None,
    exploration: Annotated[float | None, Option(help="The share of random moves.")] = None,
    update: Annotated[str | None, Option(help="Change weights each game, or each move.")] = None,
    out: Out = None,
    video: Annotated[Path | None, Option(help="An MP4 file for an episode at the end.")] = None,
    resume: Annotated[
        bool, Option("--resume", help="Carry on from the --out file, or the last run.")
    ] = False,
    overwrite: Overwrite = False,
    checkpoint_seconds: Annotated[float, Option(help="How often the file is saved.")] = 30,
    seed: LearnerSeed = None,
    threads: Annotated[int | None, Option(help="For a game: one for each core, up to 4.")] = None,
    cluster: Cluster = None,
    as_json: AsJson = False,
) -> int:
    """Learn a game by self-play, or a Gymnasium environment. It leaves a learning curve too."""
    from tdagents.core.agent import UNLIMITED
    from tdagents.training.run import TrainingRun
    from tdenvs.errors import InputError, positive_number, whole_number
    from tdenvs.files import user_path
    from tdenvs.games.game import game_names
    from tdenvs.python_games import is_python_game

    given = _given(
        hidden=None if hidden is None else read_layers(hidden),
        activation=activation,
        memory=memory or None,
        outputs=outputs,
        learning_rate=learning_rate,
        gamma=gamma,
        lam=lam,
        exploration=exploration,
        update=update,
        seed=seed,
        threads=threads,
    )
    setup: Setup
    as_typed = name
    if is_python_game(name) or name in game_names():
        from tdlab.commands.train_game import GameSetup

        name = known_game(name)
        unused = _given(steps=steps, agent=agent, memory=memory or None, gamma=gamma, video=video)
        for option in unused:
            raise InputError(f"--{option} is for environments, and {name} is a game: leave it out")
        if cluster is not None and is_python_game(name):
            raise InputError(f"{name} has Python rules and trains on one core: leave out --cluster")
        setup, unit, length, film = GameSetup(name, preset, given), "games", games, None
    else:
        from tdlab.commands.train_environment import EnvironmentSetup

        setup = environment = context.with_resource(EnvironmentSetup(name, agent, given))
        for option in _given(
            games=games,
            preset=preset,
            outputs=outputs,
            update=update,
            threads=threads,
            cluster=cluster,
        ):
            raise InputError(f"--{option} is for games, and {name} is an environment: leave it out")
        unit, length, film = "steps", steps, video and environment.video(user_path(video))
    if length is not None and minutes is not None:
        raise InputError(f"give --{unit} or --minutes, not both")
    if resume and overwrite:
        raise InputError("give --resume or --overwrite, not both")
    seconds = math.inf if minutes is None else 60 * positive_number("--minutes", minutes)
    length = setup.length if length is None else whole_number(f"--{unit}", length, 1, UNLIMITED)
    positive_number("--checkpoint-seconds", checkpoint_seconds)

    context.with_resource(on_cluster(cluster))
    task: Task
    if resume:
        out = out or latest_path(name)
        if not out.exists():
            raise InputError(
                f"there is no network in {out} to resume: leave out --resume to start afresh"
            )
    else:
        task = setup.fresh()
    output = context.with_resource(guarded_output(out, name, may_replace=resume or overwrite))
    path = output.path
    if resume:
        task = _resumed(setup, path)
    notes = task.agent.notes
    plot = path.with_suffix(".png") if path.suffix == ".safetensors" else Path(f"{path}.png")
    _claim(context, plot, "--out", overwrite or "curve" in notes)  # then an earlier run drew it
    if film:
        place = str(film.path.resolve())
        _claim(context, film.path, "--video", overwrite or notes.get("video") == place)
        notes["video"] = place
    total = UNLIMITED if minutes else length or notes.get(unit) or task.usual_length
    total = max(min(total, task.longest), task.done)
    if not minutes:
        notes[unit] = total
    # Settings from before a --resume are kept.
    options = notes.get("options", {}) | given | {"seed": task.agent.seed}
    options = notes["options"] = options | setup.options(task.agent)
    notes["command"] = _command(
        as_typed, options | ({"minutes": minutes} if minutes else {unit: total})
    )

    run = TrainingRun(task, output, total, seconds, checkpoint_seconds)
    say(f"Training {path}: {notes['command']}")
    if not _watch(run):
        _report(run, {}, as_json)
        return 130
    if output.latest != path:
        say(f"tdlab: the new network plays far worse than the one in {path}")
        return 1
    run.plot(plot)
    if film:
        film.record(task.agent)
    _report(run, _given(plot=plot, video=film and film.path), as_json)
    return 0


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _resumed(setup: "Setup", path: Path) -> "Task":
    from tdenvs.errors import InputError

    # Another machine has other cores, and a run that diverged needs a smaller step.
    changes = _given(**{name: setup.settings.get(name) for name in ("threads", "learning_rate")})
    task = setup.resumed(path, changes)
    for name, value in setup.settings.items():
        if (saved := task.agent.settings.get(name)) != value:
            raise InputError(
                f"{path} was trained with {name} {saved}, not {value}: "
                "leave that option out, or choose another --out"
            )
    return task


def _claim(context: Context, file: Path, option: str, may_replace: bool) -> None:
    """Hold a file that is written at the end of the run."""
    from tdenvs.errors import InputError
    from tdenvs.files import locked

    context.with_resource(locked(file))
    if file.exists() and not may_replace:
        raise InputError(f"{file} exists: move it, or choose another {option}")


def _command(name: str, options: dict[str, Any]) -> str:
    """The command that repeats the run."""
    words = ["tdlab", "train", name]
    for option, value in options.items():
        text = (",".join(map(str, value)) or "none") if option == "hidden" else str(value)
        words += [f"--{option.replace('_', '-')}"] + [text] * (value is not True)
    return shlex.join(words)


def _watch(run: "TrainingRun") -> bool:
    """Run it with a progress bar and a line for each score. False if Ctrl-C stopped it."""
    task, told = run.task, len(run.curve)
    with progress_bar() as advance:

        def watch(run: "TrainingRun") -> None:
            nonlocal told
            speed = f"{run.speed:,.0f} {task.unit}/s"
            for point in run.curve[told:]:
                score = f"{point.score:{task.sign}.2f} ± {point.standard_error:.2f} {task.measure}"
                say(f"{point.done:>11,} {task.unit}  {score}" + f"  {speed}" * (point.done > 0))
            told = len(run.curve)
            advance(run.share_done, f"{task.done:,} {task.unit}, {speed}")

        try:
            run.run(watch)
        except KeyboardInterrupt:
            if not run.is_saved:
                raise
            return False
    return True


def _report(run: "TrainingRun", pictures: dict[str, Path], as_json: bool) -> None:
    """A run that was stopped has no pictures."""
    from tdagents.training.task import Estimate

    task, last, file = run.task, run.curve[-1], run.output.latest
    lines = [f"{task.done:,} {task.unit}, at {run.speed:,.0f} {task.unit}/s"]
    if pictures:
        *first, final = map(str, [file, *pictures.values()])
        lines += [
            f"{last.score:{task.sign}.3f} ± {last.standard_error:.3f} {task.measure}",
            f"Saved {', '.join(first)} and {final}",
        ]
    else:
        again = shlex.join(["--resume", "--out", str(file)])
        lines += [f"Stopped, and saved {file}. To carry on, train with {again}"]
    result = task.facts(Estimate(last.score, last.standard_error)) | {
        "standard_error": last.standard_error,
        task.unit: task.done,
        f"{task.unit}_per_second": run.speed,
        "cpu_seconds": task.cpu_seconds,
        "seed": task.agent.seed,
        "file": str(file),
        "plot": None,
        "interrupted": not pictures,
    }
    show(result | {name: str(path) for name, path in pictures.items()}, lines, as_json)
