"""How a long job tells of its progress."""

from collections.abc import Callable

type Report = Callable[[str, float, str], None]
"""Called with an activity, the share of it that is done, and a remark."""


def silent(activity: str, done: float, remark: str) -> None:
    """A `Report` for when nobody is watching."""
