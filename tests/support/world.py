"""Tickets with rules to discover: a model that follows only the rules in its prompt, and a teacher that finds them."""

import json
import re

import pandas as pd

from agent_notebook.testing import structured

SCHEMA = "urgent: bool"
PROMPT = "Is it urgent?\nTicket: {text}"
TOPICS = {"invoice": False, "login": False, "smoke": True, "sparks": True, "outage": True}


def tickets(count=100):
    topics = [list(TOPICS)[number % len(TOPICS)] for number in range(count)]
    texts = [f"number {number} is a ticket about {topic}" for number, topic in enumerate(topics)]
    return pd.DataFrame({"text": texts, "gold": list(map(TOPICS.get, topics)), "email": "private@example.com"})


def is_lesson(request):
    return "You improve a prompt" in request.text


def numbers_in(request):
    return set(map(int, re.findall(r"number (\d+) is", request.prompt)))


def student(request):
    rules, _, ticket = request.prompt.rpartition("Ticket:")
    return [structured({"urgent": any(word in ticket for word in re.findall(r"(\w+) is urgent\.", rules))})]


def lesson_in(request):
    """The prompt, and the rows that the teacher is shown."""
    prompt = re.search(r"(?s)```\n(.*?)\n```", request.prompt)[1]
    return prompt, [json.loads(line) for line in request.prompt.splitlines() if line.startswith('{"input"')]


def teacher(request):
    """It adds the rule for the worst row."""
    prompt, rows = lesson_in(request)
    return f"Here it is.\n```text\n{rows[0]['input']['text'].split()[-1]} is urgent.\n{prompt}\n```"


def world(teach=teacher, answer=student):
    return lambda request: teach(request) if is_lesson(request) else answer(request)
