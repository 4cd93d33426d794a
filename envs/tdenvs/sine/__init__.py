"""Tracking the amplitude of a sine wave from one sample at a time."""

from tdenvs.sine.env import SineAmplitudeEnv
from tdenvs.sine.vector import SineAmplitudeVectorEnv
from tdenvs.sine.wave import Wave, to_action, to_amplitude

__all__ = ["SineAmplitudeEnv", "SineAmplitudeVectorEnv", "Wave", "to_action", "to_amplitude"]
