"""The account of what was repaired or skipped while reading, and why."""

from collections import Counter
from typing import Literal

Action = Literal["repaired", "skipped", "note"]

_MAX_LISTED = 100


class Tally:
    """Counts events by their reason, and remembers where each first happened.

    faults (list[str]): The place and the cause of each record that could not be read.
    """

    def __init__(self) -> None:
        self.counts: Counter[tuple[Action, str]] = Counter()
        self.first: dict[tuple[Action, str], str] = {}
        self.faults: list[str] = []

    def add(self, action: Action, reason: str, where: str = "", count: int = 1) -> None:
        if count:
            self.counts[action, reason] += count
            self.first.setdefault((action, reason), where)

    def total(self, action: Action) -> int:
        counted = sum(count for (kind, _), count in self.counts.items() if kind == action)
        return counted + len(self.faults) * (action == "skipped")

    def lines(self) -> list[str]:
        """Describe each kind of event in one line."""
        lines = []
        for (action, reason), count in sorted(self.counts.items()):
            where = self.first[action, reason]
            place = f" (first: {where})" if where else ""
            lines.append(f"{action.capitalize()}: {count:,} x {reason}{place}")
        if self.faults:
            first = f", of which the first {_MAX_LISTED} are" * (len(self.faults) > _MAX_LISTED)
            lines.append(f"Skipped: {len(self.faults):,} x record that could not be read{first}:")
            lines += (f"  {fault}" for fault in self.faults[:_MAX_LISTED])
        return lines
