"""`AskUserQuestion`: the model's own questions, with choices."""

from __future__ import annotations

from .._limits import one_line
from .._transcript import Choice, Json, Question
from .tool import GIST_CHARS, AskUser, Decision, Tool


class AskUserQuestion(Tool):
    def gist(self, arguments: Json) -> str:
        try:
            return one_line(str(arguments["questions"][0]["question"]), GIST_CHARS)
        except (LookupError, TypeError):
            return super().gist(arguments)

    async def put_to_user(self, arguments: Json, ask: AskUser) -> Decision:
        answers = {}
        for item in arguments.get("questions", ()):
            question = Question(
                item["question"],
                [Choice(o["label"], o["label"], o.get("description", "")) for o in item.get("options", ())],
                text_label="Your own answer",
                text_is_answer=True,
                multiple=bool(item.get("multiSelect")),
            )
            answer = await ask(question)
            answers[item["question"]] = ", ".join(filter(None, [*answer.values, answer.text]))
        return Decision(True, input={**arguments, "answers": answers})


ASK_USER = AskUserQuestion(
    "AskUserQuestion", asks="its own question", on_replay="nothing to check", may_change="nothing"
)
