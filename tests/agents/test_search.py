import numpy as np
import pytest

import plain_networks as plain
import tdagents
from tdagents.games.plays import UNFILTERED, PlayFilter
from tdagents.games.search.evaluator import NetworkEvaluator
from tdagents.games.search.expectimax import Search
from tdenvs.backgammon import Position
from tdenvs.backgammon.dice import DICE
from tdenvs.errors import InputError

GAME = Position.game
MIDDLE = Position.parse("zIZxgCbgPGYIIw")
LAST_SHOT = Position({8: 1, 2: 1}, {20: 1, 1: 14})


@pytest.fixture(scope="module")
def player():
    return tdagents.SelfPlayTD(hidden=20, seed=0).learn(episodes=3000)


def pruned(player, small):
    return Search(GAME, NetworkEvaluator(GAME, player.network, small.network))


def exhaustive(player, result, ply):
    """The chances of the side that has just played."""
    if ply == 1 or result.is_over:
        return plain.other_side(plain.chances(GAME, player.network, result.state))
    replies = (
        max(
            (exhaustive(player, play.result, ply - 1) for play in result.plays(dice)),
            key=plain.points,
        )
        for dice in DICE
    )
    return plain.other_side(GAME.roll_chances @ np.array(list(replies)))


@pytest.mark.parametrize(
    ("position", "dice", "ply"),
    [
        pytest.param(MIDDLE, (4, 4), 1, marks=pytest.mark.kernels),
        pytest.param(Position.parse("AACA/z8oVUlKKQ"), (1, 1), 1, marks=pytest.mark.kernels),
        (Position.start(), (6, 5), 2),
        (LAST_SHOT, (2, 1), 2),
        pytest.param(LAST_SHOT, (2, 1), 3, marks=pytest.mark.kernels),
    ],
)
def test_unfiltered_search_equals_the_exhaustive_one(player, position, dice, ply):
    ranking = player.rank(position, dice, ply, UNFILTERED)
    assert sorted(entry.play.result.id for entry in ranking) == sorted(
        p.result.id for p in position.plays(dice)
    )
    for entry in ranking:
        truth = exhaustive(player, entry.play.result, ply)
        wins, losses = (
            np.minimum.accumulate(side[:3]) for side in (truth, plain.other_side(truth))
        )
        np.testing.assert_allclose(entry.probabilities, [*wins, *losses[1:]], atol=2e-5)
        assert entry.equity == pytest.approx(plain.points(truth), abs=5e-5)


@pytest.mark.parametrize("ply", [1, 2, 3])
def test_a_ranking_is_in_order_and_starts_with_the_choice(ply):
    player = tdagents.load("best")
    for dice in [(4, 4), (6, 1), (3, 2)]:
        ranking = player.rank(MIDDLE, dice, ply)
        equities = [entry.equity for entry in ranking]
        assert equities == sorted(equities, reverse=True)
        assert (ranking[0].play, ranking[0].ply) == (player.choose(MIDDLE, dice, ply), ply)


def test_the_filter_leaves_weak_plays_shallow():
    player = tdagents.load("best")
    depths = [entry.ply for entry in player.rank(MIDDLE, "44", 2, PlayFilter(3, 1))]
    assert depths[:3] == [2, 2, 2]
    assert depths.count(1) > len(depths) / 2


@pytest.mark.kernels
def test_a_quick_choice_is_the_best_of_the_pruning_networks_shortlist(player, monkeypatch):
    monkeypatch.setattr("tdagents.games.search.evaluator._SHORTLISTS_AT_ONCE", 8)
    small = tdagents.SelfPlayTD(hidden=8, seed=1).learn(episodes=300)
    search = pruned(player, small)
    quick = search.unchecked.quick_best(np.tile(MIDDLE.state, (21, 1)), np.arange(21))
    for dice, result, equity in zip(DICE, quick.results, quick.equities, strict=True):
        ranking = small.rank(MIDDLE, dice)[:8]
        listed = [e.play.result for e in ranking if e.equity >= ranking[0].equity - 0.16]
        values = [plain.points(exhaustive(player, position, 1)) for position in listed]
        assert Position.from_state(result) == listed[np.argmax(values)]
        assert equity == pytest.approx(max(values), abs=5e-5)
    assert quick.equities.sum() < sum(player.rank(MIDDLE, dice)[0].equity for dice in DICE) - 1e-3
    # Neither the turn in hand nor an unfiltered search depends on the pruning network.
    for ply, keep in (1, PlayFilter()), (2, UNFILTERED):
        with_it, without = (
            s.ranked(MIDDLE.state, 7, ply, keep)[0] for s in (search, player.search)
        )
        np.testing.assert_array_equal(with_it.probabilities, without.probabilities)


def test_states_and_rolls_may_be_of_any_layout(player):
    states, rolls = np.tile(MIDDLE.state, (42, 1)), np.arange(21)
    awkward = np.asfortranarray(states.astype(int))[::2], rolls.astype(np.int8)
    np.testing.assert_array_equal(
        player.play(*awkward, None), player.play(states[:21], rolls, None)
    )
    with pytest.raises(InputError, match=r"rolls must be an array of shape \(42,\)"):
        player.play(states, rolls, None)


def test_a_batch_is_searched_as_its_members_are(player, monkeypatch):
    monkeypatch.setattr("tdagents.games.search.expectimax._MAX_LISTED", 500)
    together = player.at_ply(2).play(np.tile(MIDDLE.state, (21, 1)), np.arange(21), None)
    assert list(map(Position.from_state, together)) == [
        player.choose(MIDDLE, d, 2).result for d in DICE
    ]


def test_a_winning_play_has_its_exact_value(player):
    (entry,) = player.rank(Position({1: 1}, {24 - 1: 1, 6: 14}), "21")
    assert (entry.equity, entry.probabilities) == (3, (1, 1, 1, 0, 0))


def test_bad_questions(player):
    for arguments, cause in [
        ((MIDDLE, "44", 5), "ply"),
        ((MIDDLE, "44", 0), "ply"),
        ((MIDDLE, "47"), "dice"),
        ((MIDDLE.id, "44"), "Position.parse"),
        ((Position({6: 1}, {}), "44"), "over"),
    ]:
        for ask in (player.choose, player.rank):
            with pytest.raises(InputError, match=cause):
                ask(*arguments)
    with pytest.raises(InputError, match="plays tictactoe"):
        tdagents.SelfPlayTD("tictactoe").choose(MIDDLE, "44")


@pytest.mark.kernels
def test_plays_are_the_same_when_those_with_no_rival_go_unvalued(player):
    small = tdagents.SelfPlayTD(hidden=8, seed=1).learn(episodes=300)
    on_the_bar = Position({25: 1, 6: 14}, {1: 2, 2: 2, 3: 2, 4: 2, 6: 7})
    states = np.repeat([MIDDLE.state, on_the_bar.state, LAST_SHOT.state], 21, axis=0)
    rolls = np.arange(len(states)) % 21
    for choose in player.search.unchecked.best, pruned(player, small).unchecked.quick_best:
        unvalued = choose(states, rolls, value_all=False)
        np.testing.assert_array_equal(unvalued.results, choose(states, rolls).results)


@pytest.mark.kernels
def test_any_compiled_game_is_chosen_ranked_and_valued():
    player = tdagents.SelfPlayTD("tictactoe", seed=0)  # untrained, so only the search can tell
    win = player.choose("XX./OO./...")
    assert (str(win), win.action, player.value(win.result)) == ("c1", 2, -1)
    assert str(win.result).startswith("X X X\nO O .")
    ranking = player.rank("XX./.O./...", ply=2, keep=UNFILTERED)
    assert [entry.play.action for entry in ranking if entry.equity > -1] == [2]
    assert sorted(entry.play.action for entry in ranking) == [2, 3, 5, 6, 7, 8]
    assert player.choose([1, 1, 0, 2, 2] + [0] * 59) == win
    assert player.rollout(win).equity == 1
    for arguments, cause in [
        (("XXX/OO./...",), "over"),
        (("XXX/X../...",), "impossible"),
        (("XX./OO./...", (3, 1)), "no dice"),
        ((np.zeros(9, int),), "shape"),
        (([7] * 64,), "impossible"),
    ]:
        for ask in player.choose, player.rank:
            with pytest.raises(InputError, match=cause):
                ask(*arguments)
