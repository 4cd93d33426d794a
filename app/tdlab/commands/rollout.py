"""tdlab rollout"""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from tdlab.commands import advice
from tdlab.commands.options import AsJson, Cluster, Seed, Threads, on_cluster
from tdlab.terminal import run_until_stopped, show

if TYPE_CHECKING:
    from tdagents.games.search.rollouts import RolloutResult


def rollout(
    words: advice.PositionAndDice,
    player: advice.PlayerName = "best",
    games: Annotated[int, Option(help="For each play. Multiples of 36 are best.")] = 1296,
    top: Annotated[int, Option(min=1, help="How many of the best plays to roll out.")] = 3,
    ply: Annotated[
        int | None, Option(help="The depth at which the games are played: 1 to 4.")
    ] = None,
    reduce_variance: Annotated[bool, Option(help="Take out the luck: slower, far surer.")] = True,
    cubeless: advice.Cubeless = False,
    seed: Seed = 0,
    threads: Threads = None,
    cluster: Cluster = None,
    as_json: AsJson = False,
) -> int:
    """Play a backgammon position out many times: each of its best plays, or its cube decision."""
    from tdagents.games.backgammon.cube_decision import CubeDecision

    question = advice.read_question(words, cubeless)
    position, dice, state, _ = question
    adviser, depth = advice.find_adviser(player, ply, usual_ply=1)
    options = {"ply": depth, "reduce_variance": reduce_variance, "seed": seed, "threads": threads}
    is_about_cube = state and not dice and not question.why_no_double
    subjects: list[tuple[str, dict[str, Any]]] = [("X on roll", {})]

    def work(callback: Any) -> None:
        if is_about_cube:
            adviser.cube_rollouts(position, state, games, callback=callback, **options)
        elif dice is None:
            adviser.rollout(position, games, state, callback=callback, **options)
        else:
            ranking = adviser.rank(position, dice, 3 if state else 2, state=state)
            plays = [entry.play for entry in ranking[:top]]
            subjects[:] = [
                (advice.play_text(p), {"play": str(p), "result": p.result.id}) for p in plays
            ]
            adviser.rollouts(plays, games, state, callback=callback, **options)

    with on_cluster(cluster):
        results, stopped = run_until_stopped(
            work, lambda now: (now[0].games / games, f"{now[0].games:,} games")
        )
    if state and is_about_cube:
        kept, taken = results
        decision = CubeDecision(kept.equity, taken.equity, 1.0, kept.probabilities, state.beavers)
        errors = [result.standard_error for result in results]
        answer, lines = advice.cube_answer(decision, state, errors)
        answer |= {"games": kept.games, "equity": decision.equity}
        answer |= {"standard_error": errors[decision.should_double], "standard_errors": errors}
    else:
        rows, lines = _ranking(subjects, results)
        answer = rows[0] if dice is None else {"games": results[0].games, "plays": rows}
        if state and not dice:
            lines += ["", f"No double is allowed: {question.why_no_double}."]
    how = f"{results[0].games:,} games each, played by {player} at {depth}-ply, seed {seed}."
    about = {"player": player, "ply": depth, "seed": seed, "interrupted": stopped}
    show(question.facts() | about | answer, [*question.heading(), how, "", *lines], as_json)
    return 130 if stopped else 0


def _ranking(
    subjects: list[tuple[str, dict[str, Any]]], results: "list[RolloutResult]"
) -> tuple[list[dict[str, Any]], list[str]]:
    ranking = sorted(zip(subjects, results, strict=True), key=lambda pair: -pair[1].equity)
    width = max(len(name) for name, _ in subjects)
    rows, lines = [], [f"    {'':<{width}}  equity          {advice.CHANCES_HEADING}"]
    for number, ((name, facts), result) in enumerate(ranking, 1):
        lines.append(
            f"{number:>2}. {name:<{width}}  {result.equity:+z.3f} ± {result.standard_error:.3f}  "
            + advice.probabilities_text(result.probabilities)
        )
        rows.append(facts | asdict(result) | {"probabilities": result.probabilities._asdict()})
    return rows, lines
