"""The backgammon board in the browser: the game, its server and its page."""
