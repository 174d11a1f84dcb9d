"""What is compared: each prompt on each model."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from .._core.errors import BadInput
from .._core.limits import PROMPT_CHARS, REPEATS
from .._requests.settings import check_prompt

_RULE = re.compile(r"(?m)^[ \t]*(?:-{3,}|—-*)[ \t]*(?P<name>[^\s|-][^\r\n|]*?)??[ \t-]*(?:\r?\n|\r?\Z)")


@dataclass(frozen=True)
class Variant:
    name: str  # of its prompt
    prompt: str
    model: str | None
    label: str  # what tells it from the others


def split_prompts(cell: str) -> dict[str, str]:
    """A line `--- name` opens each prompt. A bare `---` is Markdown inside a prompt, and stays."""
    rules = [rule for rule in _RULE.finditer(cell) if rule["name"] and not _is_sentence(rule[0])]
    if not rules:
        if _RULE.search(cell):
            raise BadInput("A line of dashes needs a name, and nothing after it, to open a prompt, as in: --- short")
        return {"prompt": _trimmed(cell)}
    if cell[: rules[0].start()].strip():
        raise BadInput("There is text above the first prompt's name. Give it a line of its own, as in: --- short")
    prompts = {}
    for rule, end in zip(rules, [*(rule.start() for rule in rules[1:]), len(cell)], strict=True):
        name = rule["name"].removesuffix(":").strip("\"'“”‘’ ")
        if name in prompts:
            raise BadInput(f"Two prompts are named {name!r}. Rename one.")
        prompts[name] = _trimmed(cell[rule.end() : end])
    return prompts


def _is_sentence(line: str) -> bool:
    """A dash may open a quotation, and `--- TEXT ---` fences data; neither names a prompt."""
    return "{" in line or line.rstrip().endswith("--") or (line.lstrip().startswith("—") and len(line.split()) > 2)


def _trimmed(prompt: str) -> str:
    return prompt.replace("\r\n", "\n").strip()


def variants_of(prompts: Any, models: Any, default_model: str | None) -> list[Variant]:
    named = _named_prompts(prompts)
    chosen = [default_model] if models is None else _listed_models(models)

    def label(name: str, model: str | None) -> str:
        if len(chosen) == 1:
            return name
        return str(model) if len(named) == 1 else f"{name} on {model}"

    return [Variant(name, prompt, model, label(name, model)) for name, prompt in named.items() for model in chosen]


def check_size(repeats: int, rubric: object) -> None:
    if repeats > REPEATS:
        raise BadInput(f"repeats is {repeats:,}; the limit is {REPEATS}. For a surer score, compare on more rows.")
    if isinstance(rubric, str) and len(rubric) > PROMPT_CHARS:
        raise BadInput(f"The rubric has {len(rubric):,} characters; the limit is {PROMPT_CHARS:,}. Shorten it.")


def _named_prompts(prompts: Any) -> dict[str, str]:
    if isinstance(prompts, str):
        prompts = {"prompt": prompts}
    elif isinstance(prompts, list | tuple):
        prompts = {f"prompt {number}": prompt for number, prompt in enumerate(prompts, 1)}
    if not isinstance(prompts, Mapping) or not prompts:
        raise BadInput("prompts takes a dict of names and prompts, a list of prompts, or one prompt.")
    names: dict[str, str] = {}
    for name, prompt in prompts.items():
        if not isinstance(prompt, str) or not prompt.strip():
            raise BadInput(f"The prompt {name!r} is empty, or is not text. Write it, or leave it out.")
        if check_prompt(prompt) in names:
            raise BadInput(f"{names[prompt]!r} and {name!r} are the same prompt. To ask it twice, use --repeats 2.")
        names[prompt] = str(name)
    return {name: prompt for prompt, name in names.items()}


def _listed_models(models: Any) -> list[str | None]:
    listed = [models] if isinstance(models, str) or not isinstance(models, Iterable) else list(models)
    if not listed or not all(isinstance(model, str) and model.strip(", ") for model in listed):
        raise BadInput("models takes names, as in models=['haiku', 'sonnet'].")
    names = [name.strip() for model in listed for name in model.split(",") if name.strip()]
    first_spellings: dict[str, str] = {}
    for name in names:
        first_spellings.setdefault(name.casefold(), name)
    return list(first_spellings.values())
