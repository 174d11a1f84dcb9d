"""Putting a question to the user: in the widget, else through `input()`, else to nobody."""

from __future__ import annotations

import asyncio
from collections.abc import Callable

from .._core import shared_loop
from .._core.transcript import Answer, Notice, Question, Transcript
from .._hosts import errands
from .._hosts.host import Host
from .._output.live.protocols import Screen
from .typed_question import ask_by_typing

_HELLO_SECONDS = 4.0
_POLL_SECONDS = 0.05
_LOOK_SECONDS = 0.25
_UNSEEN = "Stopped, since it had a question and its output was no longer on the page."


class Questioner:
    """Asks on behalf of `owner`, which `stop` stops. Unless it is `attended`, only a live widget is asked."""

    def __init__(
        self, transcript: Transcript, host: Host, owner: object, stop: Callable[[], None], *, attended: bool
    ) -> None:
        self.attended = attended
        self._transcript, self._host, self._owner, self._stop = transcript, host, owner, stop
        self._screens: list[Screen] = []
        self._pending: dict[str, tuple[Question, asyncio.Future[Answer]]] = {}
        self._patience = _HELLO_SECONDS if host.has_page else 0.0

    async def ask(self, asked: Question) -> Answer | None:
        """None where nobody can answer."""
        if await self._widget_is_live():
            answered: asyncio.Future[Answer] = asyncio.Future()
            self._pending[asked.id] = asked, answered
            self._transcript.add(asked)
            try:
                while any(screen.is_live for screen in self._screens):
                    if (await asyncio.wait([answered], timeout=_LOOK_SECONDS))[0]:
                        return answered.result()
            finally:
                del self._pending[asked.id]
                self._transcript.remove(asked)
        if any(screen.is_lost for screen in self._screens):  # a question that nobody can see would wait for ever
            self._transcript.add(Notice(_UNSEEN))
            self._stop()
            await asyncio.Future()  # the stop cancels this
        if self.attended and errands.is_awaited(self._owner):
            typing = errands.Errand(lambda: ask_by_typing(asked, self._host), self._owner, self._stop)
            answer: Answer | None = await errands.perform(typing, self._host.submit)
            return answer
        return None

    def add_screen(self, screen: Screen) -> None:
        self._screens.append(screen)

    def answer(self, question_id: str, answer: Answer) -> None:
        """From any thread. An answer that is late, empty or not on offer is ignored."""

        def deliver() -> None:
            if question_id in self._pending:
                asked, future = self._pending[question_id]
                offered = set(answer.values) <= {choice.value for choice in asked.choices}
                if offered and (answer.values or (asked.text_is_answer and answer.text)) and not future.done():
                    future.set_result(answer)

        shared_loop.call_soon(deliver)

    async def _widget_is_live(self) -> bool:
        while not any(screen.is_live for screen in self._screens):
            if not self.attended or self._patience <= 0 or (not self._screens and errands.is_blocked()):
                return False
            await asyncio.sleep(_POLL_SECONDS)
            if self._host.can_receive_clicks():
                self._patience -= _POLL_SECONDS
        return True
