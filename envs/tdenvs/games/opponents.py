"""Whatever a user names or brings as an opponent, as a Player."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from tdenvs.arrays import Array, Floats, Ints
from tdenvs.compiled import kernel
from tdenvs.errors import InputError, one_of
from tdenvs.games.game import Game, find_game
from tdenvs.games.observations import observation_size, observe
from tdenvs.games.players import BenchmarkPlayer, Player, RandomPlayer, TrustedPlayer
from tdenvs.models import Asker


def as_player(game: Game, opponent: Any) -> Player:
    """From "random", "benchmark" or its name, a Player, or anything with `predict`."""
    if isinstance(opponent, str):
        try:
            name = one_of("opponent", opponent, ["random", "benchmark", game.benchmark])
        except InputError as error:
            raise InputError(f"{error}, or pass a player such as tdagents.load(...)") from None
        return RandomPlayer(game) if name == "random" else BenchmarkPlayer(game)
    if not isinstance(opponent, Player):
        return ModelPlayer(game, opponent)
    if not hasattr(opponent.game, "name"):
        raise InputError(f"a player's game must be a Game, not {opponent.game!r:.60}")
    if opponent.game.name != game.name:
        raise InputError(f"this player plays {opponent.game.name}, not {game.name}")
    # A learner says which of its methods does the playing, since a subclass may override any.
    player: Player = opponent.as_player() if hasattr(opponent, "as_player") else opponent
    return player


class ModelPlayer(TrustedPlayer):
    """Takes whole turns by calling a model's `predict`, as in Stable-Baselines3, for each action.

    The model is given the masks if it takes `action_masks`. An illegal action raises, and so does
    a recurrent state: the games of a batch come and go, so none could be carried.
    """

    def __init__(self, game: Game | str, model: Any, deterministic: bool = True) -> None:
        self.game = find_game(game)
        self.model, self.deterministic = model, deterministic
        if isinstance(model, type) or not callable(getattr(model, "predict", None)):
            raise InputError(
                f"a player is a name, a tdagents player or a model with predict, not {model!r:.60}"
            )
        self._asker = Asker(model)
        space = getattr(model, "observation_space", None)
        self._takes_dicts = isinstance(space, spaces.Dict) and "observation" in space.spaces
        name, shape = self._shown()
        if (observed := observed_shape(model)) not in (None, shape):
            raise InputError(
                f"this model takes observations of shape {observed}, but those of {name} have "
                f"shape {shape}"
            )

    def _shown(self) -> tuple[str, tuple[int, ...]]:
        """What the model plays, and the shape of an observation."""
        return self.game.name, (observation_size(self.game),)

    def _play(self, states: Array, rolls: Ints, draws: Floats) -> Array:
        return self._take_turns(states, rolls, lambda _, *seen: self._legal_actions(*seen))

    def _take_turns(
        self, states: Array, rolls: Ints, choose: Callable[[Ints, Floats, Array], Ints]
    ) -> Array:
        """`choose` gives the actions of the turns that go on, from their observations and masks."""
        game, states, lefts = self.game, states.copy(), self.game.dice_left[rolls]
        while len(playing := np.flatnonzero(lefts)):
            actions = choose(playing, *show_turns(game, states, lefts, playing))
            _act(game, states, lefts, playing, actions)
        return states

    def _legal_actions(self, observations: Floats, masks: Array) -> Ints:
        n = len(masks)
        rows = 0 if n == 1 else slice(None)  # a model that knows no batches can still play one game
        seen: Any = observations[rows]
        if self._takes_dicts:
            seen = {"observation": seen, "action_mask": masks[rows].copy()}
        answer, memory = self._asker.ask(seen, self.deterministic, masks[rows])
        actions, who = np.ravel(answer), type(self.model).__name__
        if memory is not None:
            raise InputError(
                f"{who} is recurrent, and an opponent is given no state: let it take the "
                "learner's seat in an environment, and play the other side against it"
            )
        if len(actions) != n or actions.dtype.kind not in "iu":
            raise InputError(f"{who}.predict must give {n} integer action(s), not {answer!r:.60}")
        is_chosen = np.arange(masks.shape[1]) == actions[:, None]
        is_legal = (is_chosen & (masks != 0)).any(axis=1)
        if not is_legal.all():
            first = is_legal.argmin()
            hint = "" if self._asker.takes_masks else "; its predict takes no action_masks"
            raise InputError(
                f"the opponent {who} chose the illegal action {actions[first]}, not one of "
                f"{np.flatnonzero(masks[first]).tolist()}{hint}"
            )
        return actions.astype(np.int64)


def observed_shape(model: Any) -> tuple[int, ...] | None:
    """That of a model's observations, if it says. A space with no shape has ()."""
    space = getattr(model, "observation_space", None)
    if isinstance(space, spaces.Dict):
        space = space.spaces.get("observation", space)
    return space.shape or () if isinstance(space, spaces.Space) else None


def show_turns(game: Game, states: Array, lefts: Ints, which: Ints) -> tuple[Floats, Array]:
    """The observations and the masks of some turns in progress."""
    observations = np.zeros((len(which), observation_size(game)), np.float32)
    masks = np.zeros((len(which), game.n_actions), np.int8)
    _look(game, states, lefts, which, observations, masks)
    return observations, masks


@kernel
def _look(
    game: Game, states: Array, lefts: Ints, playing: Ints, observations: Floats, masks: Array
) -> None:
    for k, i in enumerate(playing):
        observe(game, states[i], lefts[i], observations[k])
        if lefts[i]:
            game.legal_actions(states[i], lefts[i], masks[k])


@kernel
def _act(game: Game, states: Array, lefts: Ints, playing: Ints, actions: Ints) -> None:
    for k, i in enumerate(playing):
        lefts[i] = game.act(states[i], lefts[i], actions[k])
