"""The mark on an input that is sent whole, as with `-i NAME:all`."""

from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Whole:
    """An attached value of which the model gets everything instead of a sample."""

    value: object
