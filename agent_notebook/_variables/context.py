"""Everything about the kernel that goes along with a prompt."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from .._limits import plural
from .._transcript import Context, Image, Json
from .describe import describe, extent
from .media import check_total, content_block
from .outline import listing, user_variables


def words_in(prompt: str) -> set[str]:
    return set(re.findall(r"[^\W\d]\w*", prompt))


def gather(prompt: str, namespace: Mapping[str, Any], inputs: Mapping[str, Any], error: str) -> Context | None:
    variables = {name: value for name, value in user_variables(namespace).items() if name not in inputs}
    sections, summary, images = [], [], []
    for name, value in inputs.items():
        text, image = describe(name, value)
        sections.append(f"Attached input {text}")
        images += [image] if image else []
    check_total(images)
    if inputs:
        summary.append(
            ", ".join(extent(name, value, text) for (name, value), text in zip(inputs.items(), sections, strict=True))
        )
    if variables:
        sections.append("\n".join(["Variables (no values):", *listing(variables, words_in(prompt))]))
        summary.append(f"{'outline' if len(variables) == 1 else 'outlines'} of {plural(len(variables), 'variable')}")
    if error:
        sections.append(f"The cell that ran just before failed. Its source:\n{error}")
        summary.append("the last error")
    return Context(", ".join(summary), _block("\n\n".join(sections)), images) if sections else None


def with_section(context: Context | None, summary: str, text: str, images: Sequence[Image] = ()) -> Context:
    """For what is known only once the turn has its place in the conversation."""
    if context is None:
        return Context(summary, _block(text), [*images])
    return Context(f"{context.summary}, {summary}", f"{context.text}\n{_block(text)}", [*context.images, *images])


def message_content(prompt: str, context: Context | None) -> str | list[Json]:
    """The prompt is a block of its own, exactly as typed."""
    if context is None:
        return prompt
    media = map(content_block, context.images)
    return [{"type": "text", "text": context.text}, *media, {"type": "text", "text": prompt}]


def _block(text: str) -> str:
    from_data = re.sub(r"(?i)<(?=\s*/?\s*notebook_context)", "&lt;", re.sub(r"\x1b\[[0-9;]*m", "", text))
    return f"<notebook_context>\n{from_data}\n</notebook_context>"
