"""A comparison's arguments, checked and laid out before anything is spent."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from .._core.errors import BadInput
from .._core.progress import ERROR_COLUMN
from .._core.transcript import Json, Notice
from .._hosts.host import Host
from .._requests.settings import check_amount, check_count
from .._rows.asking import Asking
from .._rows.job import MapArguments
from .._rows.results import result_columns
from .._rows.scheduler import Rules
from .._rows.source import Source
from .._rows.spending import Spending
from .._rows.template import Template
from .._values.tables.schema import Schema, parse_schema
from . import leaks
from .contenders import Contender, agent_options_for, budget_for, keep_apart
from .design import Design
from .fields import Fields
from .from_review import labelled_rows, review_columns, review_notices
from .metrics import metric_for
from .scorers import ScoreFunction
from .variants import Variant, check_size, variants_of

_WITHOUT_A_FRAME = "Answer the user's request. Your reply is shown as Markdown."
_MOST_STREAMS = 8
_ONLY_FOR_MAPS = {
    "batch": "Compare on a sample, then run the leader as a batch: agent.map(frame, **trial.best, batch=True).",
    "explode": "A row is scored as a whole, so give the schema a field that holds a list.",
}


@dataclass(frozen=True)
class Contest:
    """What a comparison takes besides the arguments of a map."""

    prompts: Any
    models: Any = None
    truth: Any = None
    score: Any = None
    judge: Any = None
    repeats: int = 1
    concurrency: int | None = None  # by default a map's; with no frame, enough for every answer to stream
    metric: Any = None
    options_of: Callable[[Any], Json] = dict  # for rows, of an agent that a variant names


class Plan:
    def __init__(self, contest: Contest, arguments: MapArguments, agent_options: Json, host: Host) -> None:
        options = agent_options | arguments.overrides
        limit, confirm_usd = arguments.limit, arguments.confirm_usd
        has_frame = arguments.frame is not None
        _check(contest, arguments, options, limit, confirm_usd)
        variants = variants_of(contest.prompts, contest.models, options.get("model"), contest.options_of)
        budget = {"max_budget_usd": budget_for(variants, options, arguments.overrides)}
        self.options = options | budget  # the judge's too
        whole = Source(arguments.frame if has_frame else [""], None, "pandas")
        if not len(whole):
            raise BadInput("The input has no rows. Give it some.")
        self.schemas = schemas = _schemas(variants, arguments.schema)
        fields, columns = Fields(_distinct(variants, schemas)), whole.columns if has_frame else []
        truths = {} if contest.truth is None else fields.truth_columns(contest.truth, columns)
        self.held_out = held_out = tuple(dict.fromkeys(truths.values()))
        labelled = labelled_rows(whole, held_out)
        source = Source(whole.frame, limit, "pandas", arguments.sample, arguments.seed, arguments.among or labelled)
        self._review_notices = [*review_notices(source, len(whole) - len(labelled))] if labelled else []
        hidden = {*held_out, *(review_columns(whole) if labelled else ())}
        open_columns = [column for column in columns if column in source.data_columns and column not in hidden]
        variables = options.get("namespace") or host.namespace or ()
        templates = [
            Template(it.prompt, columns, open_columns, subject=_subject(it, variants), variables=variables)
            for it in variants
        ]
        for variant, template in zip(variants, templates, strict=True) if held_out else ():
            leaks.check_prompt(variant, template, held_out)
        self.function = None if contest.score is None else ScoreFunction(contest.score, source if has_frame else None)
        score_name = self.function.name if self.function else "" if contest.judge is None else "Model-judged"
        used = list(dict.fromkeys(column for template in templates for column in template.columns))
        truth = fields.read_truth(truths, source) if truths else None
        metric = metric_for(contest.metric, truth, fields.kinds)
        if truth:
            score_name = (
                "Matches" if metric.name == "accuracy" else f"{metric.title} against"
            ) + f" {', '.join(held_out)}"
        self.design = Design(
            variants,
            contest.repeats,
            source,
            columns,
            used,
            set(used).difference(*(template.content_columns for template in templates)),
            fields.kinds,
            fields.shared,
            truth,
            metric,
            score_name,
            None if arguments.sample is None else arguments.seed,
            is_judged=contest.judge is not None,
        )
        inputs, system = arguments.inputs or {}, () if has_frame else (_WITHOUT_A_FRAME,)
        self.contenders: list[Contender] = []
        for number, (variant, template, schema) in enumerate(zip(variants, templates, schemas, strict=True)):
            own = {name: value for name, value in variant.own.items() if name not in ("schema", "pack")} | {
                "model": variant.model
            }
            its_options = agent_options_for(variant, options) | own | budget
            asking = Asking(
                its_options,
                schema,
                inputs,
                arguments.executor,
                host,
                *system,
                pack=variant.own.get("pack", arguments.pack),
            )
            if asking.pack > 1 and not has_frame:
                raise BadInput("pack needs a frame. Name one, as in %%agent_compare reviews.")
            self.contenders.append(
                Contender(number, variant, asking, asking.prompts(source, template, trims=has_frame))
            )
            if held_out:
                leaks.check_tools(asking)
        keep_apart(self.contenders)
        if held_out:
            leaks.check_inputs(inputs, self.design, held_out)
        asking = self.contenders[0].asking
        streams = None if has_frame else min(len(variants) * contest.repeats, _MOST_STREAMS)
        concurrency = contest.concurrency or streams
        self.rules = Rules(concurrency, Spending(asking.budget_usd, confirm_usd), asking.request.settings.cache)
        self._templates = templates

    def needs_holding_out(self, variant: int) -> bool:
        """Whether a plain map of this variant would send the truth, or find its columns' names taken."""
        is_taken = not {*result_columns(self.schemas[variant]), ERROR_COLUMN}.isdisjoint(self.held_out)
        return bool(self.held_out) and (is_taken or self._templates[variant].sends_whole_row)

    def left_out_of_a_map(self, variant: int) -> list[str]:
        """The columns that a plain map would send and this variant does not, or whose names it would find taken."""
        template, source = self._templates[variant], self.design.source
        in_the_way = set(result_columns(self.schemas[variant])).intersection(source.taken_names)
        in_the_way |= {ERROR_COLUMN} if in_the_way else set()  # of the earlier map that filled them
        in_the_way |= set(source.data_columns) if template.sends_whole_row else set()
        return [name for name in self.design.columns if name in in_the_way and name not in template.columns]

    def notices(self) -> Iterator[Notice]:
        design = self.design
        yield from self._review_notices
        # A score's own truth may be among the columns, where it cannot be held out.
        may_leak = bool(design.score_name) and not design.truth and len(design.columns) > 1
        for template in {it.name: its for it, its in zip(design.variants, self._templates, strict=True)}.values():
            yield from template.notices(warning=may_leak)
        if any(schema and schema.is_item_of_list for schema in self.schemas):
            yield Notice("A list schema gives one item for each row. For several, use a field that holds a list.", True)


def _schemas(variants: list[Variant], common: Any) -> list[Schema | None]:
    """For each variant."""
    parsed = None if common is None else parse_schema(common, one_row=True)
    own: dict[str, Schema] = {}
    for variant in variants:
        try:
            if "schema" in variant.own and variant.name not in own:
                own[variant.name] = parse_schema(variant.own["schema"], one_row=True)
        except BadInput as error:
            raise BadInput(f"For {variant.name!r}: {error}") from None
    return [own.get(variant.name, parsed) for variant in variants]


def _distinct(variants: list[Variant], schemas: list[Schema | None]) -> dict[str, Schema | None]:
    found: dict[str, Schema | None] = {}
    for variant, schema in zip(variants, schemas, strict=True):
        if not any(schema is it for it in found.values()):
            found[variant.name] = schema
    return found


def _subject(variant: Variant, variants: list[Variant]) -> str:
    return "The prompt" if all(it.name == variant.name for it in variants) else f"The prompt {variant.name!r}"


def _check(contest: Contest, arguments: MapArguments, options: Json, limit: Any, confirm_usd: Any) -> None:
    check_amount(confirm_usd, "confirm_usd")
    check_count(1 if contest.concurrency is None else contest.concurrency, "concurrency")
    check_count(contest.repeats, "repeats")
    check_size(contest.repeats, contest.judge)
    check_count(1 if limit is None else limit, "limit")
    for name, fix in _ONLY_FOR_MAPS.items():
        if options.pop(name, False):
            raise BadInput(f"{name} does not go with a comparison. {fix}")
    given = [name for name in ("truth", "score", "judge") if getattr(contest, name) is not None]
    if len(given) > 1:
        raise BadInput(f"A comparison has one score. Keep either {given[0]} or {given[1]}.")
    if arguments.frame is None:
        for name, value in (("truth", contest.truth), ("sample", arguments.sample), ("limit", limit)):
            if value is not None:
                raise BadInput(f"{name} needs a frame. Name one, as in %%agent_compare reviews.")
