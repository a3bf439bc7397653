"""Check a turn's input."""

import difflib
from collections.abc import Mapping
from typing import Any, get_args

from ..core import InputError, Settings
from ..core.plain_json import plain
from ..core.text.decoding import clean
from ..index.filters import parse_filters
from ..index.versions import as_of
from .conversation import recent
from .resources import Parts
from .state import Input, Strategy, Turn

STRATEGIES: tuple[str, ...] = get_args(Strategy)
TECHNIQUES = (
    "rewrite",
    "self_query",
    "decompose",
    "multi_query",
    "hyde",
    "feedback",
    "hop",
    "parent",
    "rerank",
    "colbert",
    "compress",
    "verify",
)


def read_turn(given: Mapping[str, Any], parts: Parts) -> Turn:
    settings = parts.settings
    for key in given.get("unknown_keys", ()):
        close = difflib.get_close_matches(key.lower(), Input.__annotations__, n=1)
        fix = f"Did you mean `{close[0]}`?" if close else f"The keys are {', '.join(Input.__annotations__)}."
        raise InputError(f"The input has no key named {key!r:.80}. {fix}")
    parse_filters(given.get("filters"))
    if not isinstance(given.get("search_only"), bool | None):
        raise InputError("`search_only` must be true or false.")
    question, messages = given.get("question"), given.get("messages") or []
    if not question and messages and messages[-1].type == "human":
        question, messages = str(messages[-1].text), messages[:-1]
    groups = read_groups(given.get("groups"))
    history, recalled = recent(messages, groups, parts)
    when = as_of(given.get("as_of"))
    return Turn(
        question=_question(question, settings),
        history=history,
        recalled=recalled,
        strategy=_strategy(given.get("strategy")),
        top_k=_top_k(given.get("top_k"), settings),
        techniques=_techniques(settings.techniques) | _techniques(given.get("techniques") or {}),
        filters=plain(given.get("filters")) or None,
        groups=groups,
        as_of=when and when["periods"][0][0],
        when=when,
        search_only=given.get("search_only") or False,
    )


def _question(question: Any, settings: Settings) -> str:
    if not isinstance(question, str | None):
        raise InputError(f"`question` must be text, not {type(question).__name__}.")
    if len(question or "") > settings.max_question_characters:
        raise InputError(
            f"The question is over the limit of {settings.max_question_characters:,} characters. "
            "Shorten it, or raise LASTRO_MAX_QUESTION_CHARACTERS."
        )
    if not (question := clean(question or "").strip()):
        raise InputError("The question is empty. Write one, as `question` or as the last of `messages`.")
    return question


def _strategy(strategy: Any) -> Any:
    if strategy is not None and strategy not in STRATEGIES:
        raise InputError(f"There is no strategy {strategy!r}. Choose among {', '.join(STRATEGIES)}.")
    return strategy


def _top_k(top_k: Any, settings: Settings) -> int:
    if top_k is None:
        return settings.top_k
    if type(top_k := plain(top_k)) is not int or not 1 <= top_k <= 10_000:
        raise InputError(f"`top_k` must be a whole number from 1 to 10,000, not {top_k!r}.")
    return top_k


def _techniques(techniques: Any) -> dict[str, bool]:
    if not isinstance(techniques, Mapping) or not all(isinstance(on, bool) for on in techniques.values()):
        raise InputError('`techniques` maps names to true or false, as in {"rerank": false}.')
    for name in techniques:
        if name not in TECHNIQUES:
            raise InputError(f"There is no technique {name!r}. Choose among {', '.join(TECHNIQUES)}.")
    return dict(techniques)


def read_groups(groups: Any) -> list[str]:
    groups = [groups] if isinstance(groups, str) else plain(groups or [])
    if not isinstance(groups, list) or not all(isinstance(group, str) for group in groups):
        raise InputError('`groups` must be a list of names, such as ["finance"].')
    return [clean(group).strip() for group in groups]
