"""The error that learning itself can raise."""


class DivergenceError(ArithmeticError):
    """Learning blew up. The message names the step size, and the last good weights are kept."""
