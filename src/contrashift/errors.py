"""Errors whose message is enough for the user: commands print them without a traceback."""


class ContrashiftError(Exception):
    """Base of every error that contrashift raises on purpose."""


class InputError(ContrashiftError, ValueError):
    """A file, id, option or setting cannot be used."""


class ConvergenceError(ContrashiftError, ArithmeticError):
    """Training diverged, or a solver did not reach its tolerance."""
