"""How each variant is asked: the options that hold for it, and the records that are its own."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

from .._claude.endpoint import base_url
from .._core.errors import BadInput
from .._core.transcript import Json
from .._records.dependencies import asking_key, source_of, tuning_of
from .._requests.settings import check_amount
from .._rows.asking import Asking
from .._rows.prompts import Prompts
from .._rows.trial import lowest_budget
from .variants import Variant


@dataclass
class Contender:
    """What the repeats of a variant share."""

    number: int
    variant: Variant
    asking: Asking
    prompts: Prompts
    apart: tuple[str, ...] = ()  # added to the key of its records

    @property
    def question(self) -> tuple[str, str]:
        """What is asked of which model, whether packed or not."""
        request = self.asking.request
        return self.variant.prompt, asking_key(request.settings, request.schema.source if request.schema else None)


def budget_for(variants: list[Variant], options: Json, overrides: Json) -> float | None:
    """One for the whole comparison: the call's, or else the lowest that any of its agents has."""
    given = [overrides] if "max_budget_usd" in overrides else [options, *(it.agent or {} for it in variants)]
    for its in given:
        check_amount(its.get("max_budget_usd"), "max_budget_usd")
    return lowest_budget(*given)


def agent_options_for(variant: Variant, options: Json) -> Json:
    """`options` are the comparison's. If it may only replay, no other agent may spend."""
    if variant.agent is None:
        return options
    cache = options.get("cache")
    return variant.agent | {"cache": cache if cache == "only" else variant.agent.get("cache") or cache}


def keep_apart(contenders: list[Contender]) -> None:
    """Two that would share records are refused if they ask alike. Otherwise they differ only in their agents."""
    sharing: dict[tuple[tuple[str, str], int], list[Contender]] = defaultdict(list)
    for it in contenders:
        sharing[it.question, it.asking.pack].append(it)
    for group in (group for group in sharing.values() if len(group) > 1):
        names: dict[str, str] = {}
        for it in group:
            settings, name = it.asking.request.settings, it.variant.name
            way = repr([source_of(settings.environ), base_url(settings.environ), sorted(tuning_of(settings).items())])
            if way in names:
                same = f"{names[way]!r} and {name!r} are the same prompt, asked in the same way."
                raise BadInput(f"{same} To ask it twice, use --repeats 2.")
            names[way] = name
            # The cache mode "only" takes any server's records, and all scripted models count as one server.
            it.apart = () if it.variant.agent is None else (f"variant {name}",)
    for it in contenders:  # other sizes of pack share their records, unless it is the size that is compared
        if it.asking.pack > 1 and any(1 < its.asking.pack != it.asking.pack for its in twins_of(it, contenders)):
            it.apart += (f"pack {it.asking.pack}",)


def twins_of(contender: Contender, contenders: list[Contender]) -> list[Contender]:
    return [it for it in contenders if it is not contender and it.question == contender.question]
