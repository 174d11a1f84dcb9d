"""The progress of a map or a comparison, kept up to date on a `Page`."""

from __future__ import annotations

import copy
import time
from collections.abc import Callable

from ..._core.limits import cut, one_line, plural
from ..._core.progress import BATCH_ENGINE, SUGGESTED_PACK, JobTranscript, Progress
from ..._core.transcript import STALLED, Context, Notice, Summary, Transcript, Update
from .calls import icon_html
from .compare_view import CompareView
from .footer import SCRIPTED, state_label
from .map_table import MapTable
from .page import Page
from .parts import (
    ROOT,
    button_html,
    clock,
    context_html,
    dollars,
    failure_html,
    fold_html,
    footer_html,
    list_html,
    notice_html,
    prompt_html,
    row_frame,
    seconds,
)
from .questions import question_html
from .request_fold import request_html
from .run_view import RunView
from .safe import escape

_SHARE_WORTH_PACKING, _USD_WORTH_PACKING = 0.2, 0.1  # the least saving that a sample's footer mentions


class MapView:
    def __init__(
        self, transcript: JobTranscript, progress: Progress, page: Page, changed: Callable[[Update], None]
    ) -> None:
        self._transcript, self._progress, self._page = transcript, progress, page
        self._failures_shown = 0
        self._request_drawn: tuple[object, ...] = ()
        board = transcript.board
        kind = "map" if not board else "improvement" if board.search else "comparison"
        page.put("m", "", ROOT.format(f"Agent {kind}"))
        for block in transcript.blocks:
            if isinstance(block, Context):
                page.put("context", "m", context_html(block))
        page.put("request", "m", "<div></div>")
        page.put("bar", "m", "<div></div>")
        page.put("batch", "m", "<div></div>")
        self._body = CompareView(board, page, "c", "m", changed) if board else MapTable(page, "results", "m")
        transcript.watch(changed)

    def refresh(self) -> bool:
        transcript, page = self._transcript, self._page
        with transcript.lock:
            summary, progress = copy.copy(transcript.summary), copy.copy(self._progress)
            blocks, questions = transcript.blocks.copy(), transcript.questions.copy()
        running = summary.status == "running"
        if (request := (progress.shown_row, "CLI" in summary.engine, running)) != self._request_drawn:
            self._request_drawn = row, used_cli, _ = request
            page.put("request", "m", request_html(row, used_cli=used_cli, running=running))
        page.put("bar", "m", _bar_html(progress, running=running))
        page.put("batch", "m", notice_html(Notice(progress.batch.words)) if progress.batch else "<div></div>")
        self._body.show(progress)
        page.put("failures", "m", _failures_html(progress))
        for number, (label, failed) in list(enumerate(progress.failures))[self._failures_shown :]:
            page.put(f"x{number}_", "failures", _failed_row_html(label, failed))
            RunView(failed, page, key=f"x{number}r", parent=f"x{number}_").refresh()
        self._failures_shown = len(progress.failures)
        notices = "".join(notice_html(block) for block in blocks if isinstance(block, Notice))
        page.put("notices", "m", f"<div>{notices}{''.join(map(question_html, questions))}</div>")
        page.put("error", "m", failure_html(summary))
        label = "Waiting for you" if questions else job_label(summary, progress)
        look: str = summary.status
        if look == "done":
            look = "partial" if progress.failed else "stale" if summary.stale else look
        stop = _buttons_html(progress) if running else ""
        page.put("foot", "m", footer_html(look, label, map_facts(summary, progress, is_waiting=bool(questions)), stop))
        return running


def job_label(summary: Summary, progress: Progress) -> str:
    if summary.status != "done" or not progress.failed:
        return state_label(summary)
    label = f"Done, but {plural(progress.failed, progress.unit)} failed"
    return f"{label} and others may be out of date" if summary.stale else label


def map_counts(progress: Progress, *, running: bool) -> list[str]:
    left = progress.total - progress.done - progress.failed - progress.left_in_batch
    unchecked = ", their tool calls not re-checked" if progress.has_tools else ""
    counts = [
        f"{progress.done:,} of {plural(progress.total, progress.unit)} done",
        f"{progress.replayed:,} replayed{unchecked}" if progress.replayed else "",
        f"{progress.failed:,} failed" if progress.failed else "",
        f"exploded to {plural(progress.total + progress.extra_rows, 'row')}"
        if progress.extra_rows and not running
        else "",
        f"{progress.left_in_batch:,} still in a batch" if progress.left_in_batch else "",
        f"{left:,} not run" if left and not running else "",
    ]
    if progress.full_length > progress.total and progress.seed is None:
        counts.append(f"limited to the first of {progress.full_length:,}")
    elif progress.full_length > progress.total:
        counts.append(f"sampled from {progress.full_length:,} with seed {progress.seed}")
    return list(filter(None, counts))


def map_facts(summary: Summary, progress: Progress, *, is_waiting: bool = False) -> list[str]:
    """While the job waits for the user it has no speed, and its question gives the projected cost."""
    now = time.monotonic() if summary.duration is None else summary.started + summary.duration
    facts = [SCRIPTED if summary.scripted else summary.model or "", summary.engine]
    facts.append(clock(now - summary.started) if summary.duration is None else seconds(summary.duration))
    if progress.asked and summary.engine != BATCH_ENGINE and not is_waiting:
        rate = progress.asked / max(now - progress.asking_since, 1e-3)
        facts.append(_rate(rate, "rows" if progress.unit == "row" else "requests", digits=1))
        if summary.duration is None and not summary.activity.startswith(STALLED):
            facts.append(f"{clock((progress.to_ask + progress.to_ask_later - progress.asked) / rate)} left")
    if summary.in_flight and summary.duration is None and not is_waiting:
        facts.append(f"{summary.in_flight} in flight")
    if summary.allowed_rate:
        facts.append(f"rate limit about {_rate(summary.allowed_rate, 'requests', digits=0)}")
    return [*facts, *_cost_facts(summary, progress, is_waiting=is_waiting)]


def _rate(per_second: float, things: str, *, digits: int) -> str:
    if per_second >= (0.1 if digits else 5):
        return f"{per_second:.{digits}f} {things}/s"
    return f"{per_second * 60:.{digits}f} {things}/min"


def _cost_facts(summary: Summary, progress: Progress, *, is_waiting: bool) -> list[str]:
    spent = summary.cost_usd or 0.0
    if progress.batch or progress.left_in_batch:
        return [f"est. {dollars(spent)} before this batch" if spent else "cost not known yet"]
    if summary.unpriced:
        unknown = f"cost of {plural(summary.unpriced, 'request')} unknown"
        return [f"est. {dollars(spent)}", unknown] if spent else ["cost unknown"]
    facts = [f"est. {dollars(spent)}"]
    answered = min(progress.asked, progress.done - progress.replayed)  # rows that failed show no usual cost
    if answered > 0 and summary.duration is None and not is_waiting:
        facts = [f"est. {dollars(spent)} of about {dollars(progress.projected(spent))}"]
    elif answered > 0 and summary.duration is not None and progress.full_length > progress.total:
        whole = (spent - progress.check_usd) / answered * progress.full_length + progress.check_usd
        facts.append(f"about {dollars(whole)} for all rows")
        if progress.packing_saves >= _SHARE_WORTH_PACKING and whole * progress.packing_saves >= _USD_WORTH_PACKING:
            facts.append(f"--pack {SUGGESTED_PACK} would save about {dollars(whole * progress.packing_saves)}")
    if summary.saved_usd > 0:
        facts.append(f"prompt cache saved {dollars(summary.saved_usd)}")
    return facts


def _buttons_html(progress: Progress) -> str:
    if progress.batch is None:
        return button_html("Stop", "stop")
    cancel = button_html("Cancel batch", "cancel_batch") if progress.batch.can_cancel else ""
    return cancel + button_html("Stop waiting", "stop")


def _bar_html(progress: Progress, *, running: bool) -> str:
    first, *rest = map_counts(progress, running=running)
    shares = ((progress.done, "#2b7de9"), (progress.failed, "#e5484d"))
    bars = "".join(
        f'<div style="width:{n / (progress.total or 1):.1%};background:{colour}"></div>' for n, colour in shares
    )
    values = f'aria-valuemax="{progress.total}" aria-valuenow="{progress.done + progress.failed}"'
    return (
        f"<div><b>{first}</b> <span class=anb-caption>{''.join(f' · {count}' for count in rest)}</span>"
        f'<div class=anb-bar role=progressbar aria-label="Rows" {values} style="display:flex;height:6px">'
        f"{bars}</div></div>"
    )


def _failures_html(progress: Progress) -> str:
    if not progress.failures:
        return "<div data-slot></div>"
    rest = "agent_error" if progress.unit == "row" else "the comparison's rows"
    shown = f", {len(progress.failures):,} shown; see {rest}" if progress.failed > len(progress.failures) else ""
    return list_html(plural(progress.failed, f"failed {progress.unit}") + shown, "anb-many")


def _failed_row_html(label: str, failed: Transcript) -> str:
    reason = one_line(failed.summary.failure.message, 200) if failed.summary.failure else ""
    summary = f"{icon_html('failed')} <b>Row {escape(label)}</b> <span class=anb-gist>{escape(reason)}</span>"
    return row_frame("failed", fold_html(summary, f"{prompt_html(cut(failed.prompt, 2000))}<div data-slot></div>"))
