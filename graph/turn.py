"""Check a turn's input, and fill in its defaults."""

import difflib
from collections.abc import Mapping
from typing import Annotated, Any, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from ..core import InputError, Settings
from ..core.plain_json import plain
from ..core.text.decoding import clean
from ..core.trace import warn
from ..index.filters import parse_filters
from ..index.index import EmptyIndexError
from ..index.library import visible_documents
from ..index.versions import as_of
from ..retrievers.techniques import TECHNIQUES
from .conversation import recent
from .resources import Resources
from .state import Input, Strategy, Turn

STRATEGIES: tuple[str, ...] = get_args(Strategy)

Group = Annotated[str, AfterValidator(lambda name: clean(name).strip())]
Groups = Annotated[list[Group], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)]


class Options(BaseModel):
    """The input's simple keys. Each description completes the error "`key` must be ..."."""

    model_config = ConfigDict(strict=True)

    question: str = Field("", description="text")
    strategy: Strategy | None = Field(None, description=f"one of {', '.join(STRATEGIES)}")
    top_k: int | None = Field(None, ge=1, le=10_000, description="a whole number from 1 to 10,000")
    techniques: dict[str, bool] = Field(
        {}, description='a map of names to true or false, as in {"rerank": false}'
    )
    documents: list[str] | None = Field(None, min_length=1, description="a list of one digest or more")
    groups: Groups = Field([], description='a list of names, such as ["finance"]')
    search_only: bool = Field(False, description="true or false")


def read_options(given: Mapping[str, Any]) -> Options:
    values = {key: plain(given[key]) for key in Options.model_fields if given.get(key) is not None}
    try:
        return Options(**values)
    except ValidationError as error:
        key = str(error.errors()[0]["loc"][0])
        raise InputError(
            f"`{key}` must be {Options.model_fields[key].description}, not {given[key]!r:.80}."
        ) from None


def groups_in(given: Mapping[str, Any]) -> list[str]:
    """Groups that cannot be read give no access. `read_turn` reports them."""
    try:
        return read_options({"groups": given.get("groups")}).groups
    except InputError:
        return []


def read_turn(given: Mapping[str, Any], resources: Resources) -> Turn:
    for key in given.get("unknown_keys", ()):
        close = difflib.get_close_matches(key.lower(), Input.__annotations__, n=1)
        fix = f"Did you mean `{close[0]}`?" if close else f"The keys are {', '.join(Input.__annotations__)}."
        raise InputError(f"The input has no key named {key!r:.80}. {fix}")
    settings, options, when = resources.settings, read_options(given), as_of(given.get("as_of"))
    parse_filters(given.get("filters"))
    techniques = settings.techniques | options.techniques
    if unknown := [name for name in techniques if name not in TECHNIQUES]:
        raise InputError(f"There is no technique {unknown[0]!r}. Choose among {', '.join(TECHNIQUES)}.")

    question, messages = options.question, given.get("messages") or []
    if not question and messages and messages[-1].type == "human":
        question, messages = str(messages[-1].text), messages[:-1]
    history, recalled = recent(messages, options.groups, resources)
    if options.documents:
        _warn_of_missing(options.documents, options.groups, resources)
    return Turn(
        question=_checked_question(question, settings),
        history=history,
        recalled=recalled,
        strategy=options.strategy,
        top_k=options.top_k or settings.top_k,
        techniques=techniques,
        filters=plain(given.get("filters")) or None,
        documents=options.documents,
        groups=options.groups,
        as_of=when and when["periods"][0][0],
        when=when,
        search_only=options.search_only,
    )


def _warn_of_missing(digests: list[str], groups: list[str], resources: Resources) -> None:
    """A document that the caller may not see counts as missing, so that the two cannot be told apart."""
    try:
        missing = set(digests) - visible_documents(resources.index.view(groups=groups)).keys()
    except EmptyIndexError:
        missing = set(digests)
    if missing:
        warn(f"Chosen documents that have changed or are gone, and were not read: {len(missing)}.")


def _checked_question(question: str, settings: Settings) -> str:
    if len(question) > settings.max_question_characters:
        raise InputError(
            f"The question is over the limit of {settings.max_question_characters:,} characters. "
            "Shorten it, or raise LASTRO_MAX_QUESTION_CHARACTERS."
        )
    if not (question := clean(question).strip()):
        raise InputError("The question is empty. Write one, as `question` or as the last of `messages`.")
    return question
