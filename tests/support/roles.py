"""Script a chat model by graph step, so that a test states only the replies that it is about."""

import re

from support.scripted import ScriptedModel

OPENINGS = {
    "You prepare questions": "analyze",
    "You answer questions": "answer",
    "You are Lastro": "direct_answer",
}


def analysis(**changes):
    return {
        "needs_grounding": True,
        "language": "en",
        "standalone_question": None,
        "complexity": "simple",
    } | changes


def step_of(prompt):
    return next(step for opening, step in OPENINGS.items() if prompt.startswith(opening))


def by_step(**replies):
    """A function from a prompt's text to the reply for its step. A reply may be a function of that text."""
    replies = {"analyze": analysis()} | replies

    def reply_to(prompt):
        reply = replies.get(step_of(prompt))
        return reply(prompt) if callable(reply) else reply

    return reply_to


def text_of(messages):
    return "\n".join(message.text for message in messages)


def playing(**replies):
    reply_to = by_step(**replies)
    return ScriptedModel(lambda messages: reply_to(text_of(messages)))


def prompts_for(model, step):
    return [text for text in map(text_of, model.prompts) if step_of(text) == step]


def number_of(text, prompt):
    """The number of the source that holds `text`."""
    blocks = re.split(r"^\[Source: (\d+)\]$", prompt, flags=re.MULTILINE)[1:]
    return next(number for number, block in zip(blocks[::2], blocks[1::2], strict=True) if text in block)
