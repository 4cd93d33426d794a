"""The cube and match play: match equity, cubeful search and rollouts, and other engines."""
