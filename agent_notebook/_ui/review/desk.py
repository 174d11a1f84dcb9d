"""Which row is up, and what the page's keys and clicks do.

There is one place for all views. A label names the row that its view showed, so it is saved there whatever is up by
then. The page takes no further key until its message is acknowledged, which is after the label is on the disk.
"""

from __future__ import annotations

import logging
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from ..._core.errors import AgentError, BadInput
from ..._core.transcript import Json
from ..._measure.review.labelling import Labelling
from .controls import entered_value, value_words


class Desk:
    """Hold `lock` to read it."""

    def __init__(self, labelling: Labelling) -> None:
        self.labelling, self.lock = labelling, threading.RLock()
        self.done = labelling.done()
        self.position: int | None = self._next_open(0)  # None once every row is done
        self.turn = 0  # counts the times that a row was put up
        self.outcome, self.has_failed = "", False  # of the last action
        self.agreed: bool | None = None
        self.acknowledged: deque[str] = deque(maxlen=8)
        self._trail: list[int] = []

    def act(self, message: Json) -> None:
        actions: dict[str, Callable[[Json], None]] = {
            "label": self._label,
            "skip": self._skip,
            "note": self._note,
            "back": self._back,
            "forward": self._forward,
            "open": lambda message: self._go(message["to"]),
        }
        with self.lock:
            self.outcome, self.has_failed, self.agreed = "", False, None
            try:
                if message.get("note") is not None and message["action"] not in ("label", "skip", "note"):
                    self._note(message)
                actions[message["action"]](message)
            except (AgentError, BadInput) as error:
                self.outcome, self.has_failed = str(error), True
            except Exception as error:  # a validator in the user's schema may raise anything
                logging.getLogger("agent_notebook").debug("A review's action failed", exc_info=True)
                self.outcome, self.has_failed = f"That failed: {type(error).__name__}: {error}", True
            self.acknowledged.append(message["id"])

    def note_label(self, position: int) -> None:
        """One that was given from Python."""
        with self.lock:
            self.done = self.labelling.done()
            if position == self.position:
                self._go(self._after(position) if self.labelling.is_done(position) else position)

    def answers_at(self, position: int) -> Json:
        """The model's, as JSON. A row that failed has none."""
        answers = {}
        has_failed = bool(self.labelling.source.failed_before(position, 1))
        for name, field in self.labelling.fields.items():
            if field.answers is not None and not (has_failed and field.answers[position] is None):
                with suppress(BadInput):
                    answers[name] = field.read(field.answers[position])
        return answers

    def differing(self, position: int) -> list[str] | None:
        """The fields whose label is not the model's answer. None until every field has its label."""
        fields, labels = self.labelling.fields, self.labelling.mark_at(position).values
        if fields.keys() - labels.keys() or not (answers := self.answers_at(position)):
            return None

        def key(name: str, value: object) -> object:
            return None if value is None else fields[name].check.key(value)

        return [name for name, answer in answers.items() if key(name, answer) != key(name, labels[name])]

    def start_values(self, position: int) -> Json:
        """What the controls start on. In a sample that is never the model's answer."""
        answers = {} if self.labelling.is_random else self.answers_at(position)
        return answers | self.labelling.mark_at(position).values

    @property
    def can_go_back(self) -> bool:
        return bool(self._trail) or self.position != self.labelling.rows[0]

    @property
    def can_go_forward(self) -> bool:
        """A row of a sample is labelled or skipped, never passed over, or the sample would not be random."""
        return self.position is not None and (not self.labelling.is_random or self.labelling.is_done(self.position))

    def _label(self, message: Json) -> None:
        position, fields = message["position"], self.labelling.fields
        entries = zip(fields.values(), message["entries"], strict=True)
        values = {field.name: entered_value(field, entry) for field, entry in entries}
        self.labelling.set(position, values, message.get("note"))
        labels, differing = self.labelling.mark_at(position).values, self.differing(position)
        self.outcome = f"Saved {self._name(position)}: {'; '.join(value_words(labels[name]) for name in fields)}"
        self.agreed = None if differing is None else not differing
        self._move_on(position)

    def _skip(self, message: Json) -> None:
        position = message["position"]
        if self.labelling.fields.keys() - self.labelling.mark_at(position).values.keys():
            self.labelling.skip(position, message.get("note"))
            self.outcome = f"Skipped {self._name(position)}"
        else:
            if message.get("note") is not None:
                self._note(message)
            self.outcome = f"Kept the label of {self._name(position)}"
        self._move_on(position)

    def _note(self, message: Json) -> None:
        self.labelling.note(message["position"], message["note"])
        self.outcome = f"Saved the note on {self._name(message['position'])}"

    def _back(self, _message: Json) -> None:
        if self.can_go_back:
            rows = self.labelling.rows
            index = len(rows) if self.position is None else rows.index(self.position)
            self.position = self._trail.pop() if self._trail else rows[index - 1]
            self.turn += 1

    def _forward(self, _message: Json) -> None:
        if self.position is not None and self.can_go_forward:
            rows = self.labelling.rows
            index = rows.index(self.position) + 1
            self._go(rows[index] if index < len(rows) else self._next_open(0))

    def _move_on(self, position: int) -> None:
        self.done = self.labelling.done()
        self._go(self._after(position))

    def _go(self, position: int | None) -> None:
        if self.position is not None and self.position != position:
            self._trail.append(self.position)
        self.position = position
        self.turn += 1

    def _after(self, position: int) -> int | None:
        """A sample is labelled in its order, so that any start of it is random."""
        return self._next_open(0 if self.labelling.is_random else position + 1)

    def _next_open(self, index: int) -> int | None:
        rows, done = self.labelling.rows, set(self.done)
        return next((at for part in (rows[index:], rows[:index]) for at in part if at not in done), None)

    def _name(self, position: int) -> str:
        return f"row {self.labelling.source.label(position)}"
