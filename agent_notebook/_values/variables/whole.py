"""The marks on inputs that are sent whole, as with `-i NAME:all` and `-i NAME:200`."""

from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Whole:
    """An attached value of which the model gets everything instead of a sample."""

    value: object


@dataclass(frozen=True, eq=False)
class RandomRows(Whole):
    """Its `value` has only the rows that were drawn. The other fields are about what they were drawn from."""

    positions: list[int]
    total: int
    outline: str
