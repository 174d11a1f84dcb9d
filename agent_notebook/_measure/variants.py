"""What is compared: each prompt, with any settings of its own, on each model."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from .._core.errors import BadInput, did_you_mean
from .._core.limits import PROMPT_CHARS, REPEATS
from .._core.transcript import Json
from .._requests.settings import check_prompt

_OWN = ("model", "effort", "system_prompt", "schema", "pack")  # each is an argument of a map too
_KEYS = ("prompt", *_OWN, "agent")
_AS_FLAGS = {"system": "system_prompt", "using": "agent"}


@dataclass(frozen=True)
class Variant:
    name: str  # of its prompt
    prompt: str
    model: str | None
    label: str  # what tells it from the others
    own: Json = field(default_factory=dict)  # the settings that it was given by itself
    agent: Json | None = field(default=None, repr=False)  # the options of an agent of its own

    @property
    def has_own_model(self) -> bool:
        agent = self.agent or {}
        return bool(self.model or (agent.get("env") or {}).get("ANTHROPIC_MODEL"))


def variants_of(
    prompts: Any, models: Any, default_model: str | None, options_of: Callable[[Any], Json]
) -> list[Variant]:
    """One that names its model, or whose agent does, runs once. `options_of` reads an agent."""
    named: list[Variant] = []
    for name, given in _by_name(prompts).items():
        named.append(_variant(str(name), given, named[-1].prompt if named else None, options_of))
    listed = None if models is None else _listed_models(models)
    if listed and all(it.has_own_model for it in named):
        raise BadInput(f"Every variant has a model of its own, so none would run on {listed[0]}. Leave that out.")
    variants = []
    for it in named:
        if it.has_own_model or (it.agent is not None and not listed):
            variants.append(it)
            continue
        for model in (chosen := listed or [default_model]):
            label = it.name if len(chosen) == 1 else str(model) if len(named) == 1 else f"{it.name} on {model}"
            variants.append(replace(it, model=model, label=label))
    return variants


def check_size(repeats: int, rubric: object) -> None:
    if repeats > REPEATS:
        raise BadInput(f"repeats is {repeats:,}; the limit is {REPEATS}. For a surer score, compare on more rows.")
    if isinstance(rubric, str) and len(rubric) > PROMPT_CHARS:
        raise BadInput(f"The rubric has {len(rubric):,} characters; the limit is {PROMPT_CHARS:,}. Shorten it.")


def _by_name(prompts: Any) -> Mapping[Any, Any]:
    if isinstance(prompts, str):
        prompts = {"prompt": prompts}
    elif isinstance(prompts, list | tuple):
        prompts = {f"prompt {number}": prompt for number, prompt in enumerate(prompts, 1)}
    if not isinstance(prompts, Mapping) or not prompts:
        raise BadInput("prompts takes a dict of names and prompts, a list of prompts, or one prompt.")
    if "prompt" in prompts and (keys := [key for key in prompts if key in (*_KEYS[1:], *_AS_FLAGS)]):
        example = f"{{'mine': {{'prompt': ..., {keys[0]!r}: ...}}}}"
        raise BadInput(f"prompts has one variant's settings in place of names. Give it a name, as in {example}.")
    return prompts


def _variant(name: str, given: Any, above: str | None, options_of: Callable[[Any], Json]) -> Variant:
    own = _settings(name, given) if isinstance(given, Mapping) else {"prompt": given}
    if own and "prompt" not in own and above is None:
        raise BadInput(f"{name!r} has no prompt, and there is none above it to reuse. Write the prompt there.")
    prompt = own.pop("prompt", above if own else None)
    if not isinstance(prompt, str) or not prompt.strip():
        raise BadInput(f"The prompt {name!r} is empty, or is not text. Write it, or leave it out.")
    agent = options_of(own.pop("agent")) if "agent" in own else None
    model = own.pop("model", (agent or {}).get("model"))
    if isinstance(model, list | tuple) or "," in str(model):
        raise BadInput(f"{name!r} can have only one model of its own. Add a variant for each of the others.")
    return Variant(name, check_prompt(prompt), model, name, own, agent)


def _settings(name: str, given: Mapping[Any, Any]) -> Json:
    own: Json = {}
    for typed, value in given.items():
        if (key := _AS_FLAGS.get(typed, typed)) not in _KEYS:
            hint = did_you_mean(str(typed), _KEYS) or f" It can have {', '.join(_KEYS)}."
            raise BadInput(f"The variant {name!r} cannot have its own {typed!r}.{hint}")
        if key in own:
            raise BadInput(f"The variant {name!r} gives {key} twice. Keep one.")
        if value is not None or key == "prompt":
            own[key] = value
    return own


def _listed_models(models: Any) -> list[str | None]:
    listed = [models] if isinstance(models, str) or not isinstance(models, Iterable) else list(models)
    if not listed or not all(isinstance(model, str) and model.strip(", ") for model in listed):
        raise BadInput("models takes names, as in models=['haiku', 'sonnet'].")
    names = [name.strip() for model in listed for name in model.split(",") if name.strip()]
    first_spellings: dict[str, str] = {}
    for name in names:
        first_spellings.setdefault(name.casefold(), name)
    return list(first_spellings.values())
