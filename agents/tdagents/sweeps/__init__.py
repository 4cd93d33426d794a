"""Sweeps: agents on environments, over a grid of settings and seeds."""
