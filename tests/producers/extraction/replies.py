"""Replies for the scripted model, for each step of extraction."""

import json

from daicho.models.llm.prompts import POINTS


def drafts(*memories):
    return {"memories": list(memories)}


def draft(content, quote, turns=(1,), when="", upcoming=False):
    return {"turns": list(turns), "quote": quote, "content": content, "when": when, "upcoming": upcoming}


def checks(verdict="passed", failing=(), correction=""):
    """The same check of every candidate."""
    check = {point: point not in failing for point in POINTS} | {"verdict": verdict, "correction": correction}
    return lambda call: {"checks": [{"id": each["id"], **check} for each in json.loads(call.data)["candidates"]]}


def labels(**fields):
    """The same label for every memory."""
    label = {"repeats": False, "type": "fact", "key": "", "summary": "", "questions": []} | fields
    return lambda call: {"labels": [{"id": each["id"], **label} for each in json.loads(call.data)["memories"]]}
