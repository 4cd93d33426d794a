"""Players of games: evaluation, search, self-play, matches and rollouts."""
