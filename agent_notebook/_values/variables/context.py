"""Everything about the kernel that goes along with a prompt."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ..._core.transcript import Context, Image, Json
from ..sent.content import content_block, within_one_request
from ..sent.image_sizes import LONG_EDGE
from .describe import describe
from .listing import Listing


@dataclass(frozen=True)
class _Outlined(Context):
    """A context that keeps its outlines apart, so that those which the model has can be left out."""

    listing: Listing = field(default_factory=Listing)
    rest: Context | None = None


def words_in(prompt: str) -> set[str]:
    return set(re.findall(r"[^\W\d]\w*", prompt))


def gather(
    prompt: str, namespace: Mapping[str, Any], inputs: Mapping[str, Any], error: str, long_edge: int = LONG_EDGE
) -> Context | None:
    """`long_edge` is the size at which the model sees images."""
    described = [describe(name, value, long_edge) for name, value in inputs.items()]
    sections, summary = [f"Attached input {it.text}" for it in described], [it.extent for it in described]
    images = within_one_request([item for it in described for item in it.media])
    if error:
        sections.append(f"The cell that ran just before failed. Its source:\n{error}")
        summary.append("the last error")
    rest = Context(", ".join(summary), _block("\n\n".join(sections)), images) if sections else None
    listing = Listing.of(namespace, first=words_in(prompt), attached=set(inputs))
    return _outlined(listing, rest) if listing.lines else rest


def without_known(context: Context | None, known: Mapping[str, str]) -> Context | None:
    """`context`, for a model that already has the outlines in `known`."""
    if isinstance(context, _Outlined):
        return _joined(context.listing, known, context.rest)
    return _joined(Listing(), known, context)


def all_outlines(context: Context | None) -> str:
    """For a model that loses its earlier messages in mid-turn. The CLI wraps it in a tag that data must not end."""
    if not isinstance(context, _Outlined):
        return ""
    _, text = replace(context.listing, attached=frozenset()).news({})
    return _block(f"As they were when the latest message was sent:\n{text}".replace("<", "&lt;"))


def _joined(listing: Listing, known: Mapping[str, str], rest: Context | None) -> Context | None:
    summary, text = listing.news(known)
    if not text:
        return rest
    if rest is None:
        return Context(summary, _block(text))
    # Outlines go first, where no value or cell can put text of its own.
    return Context(f"{summary}, {rest.summary}", f"{_block(text)}\n{rest.text}", rest.images)


def _outlined(listing: Listing, rest: Context | None) -> Context:
    whole = _joined(listing, {}, rest) or Context("", "")
    return _Outlined(whole.summary, whole.text, whole.images, listing, rest)


def with_section(context: Context | None, summary: str, text: str, images: Sequence[Image] = ()) -> Context:
    """For what is known only once the turn has its place in the conversation."""
    if isinstance(context, _Outlined):
        return _outlined(context.listing, with_section(context.rest, summary, text, images))
    if context is None:
        return Context(summary, _block(text), [*images])
    return Context(f"{context.summary}, {summary}", f"{context.text}\n{_block(text)}", [*context.images, *images])


def message_content(prompt: str, context: Context | None, pieces: Sequence[str | Image] = ()) -> str | list[Json]:
    """The prompt is a block of its own, exactly as typed. `pieces`, if there are any, go in its place."""
    if context is None and not pieces:
        return prompt
    parts: list[str | Image] = [context.text, *context.images] if context else []
    parts += pieces or [prompt]
    return [{"type": "text", "text": part} if isinstance(part, str) else content_block(part) for part in parts]


def _block(text: str) -> str:
    from_data = re.sub(r"(?i)<(?=\s*/?\s*notebook_context)", "&lt;", re.sub(r"\x1b\[[0-9;]*m", "", text))
    return f"<notebook_context>\n{from_data}\n</notebook_context>"
