"""The chat models with their prompts, or the lack of them."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import TypeVar

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage
from pydantic import BaseModel

from .. import prompts
from ..core import InputError, ModelError, Settings, SettingsError
from ..core.fallback import with_fallback
from ..core.text.decoding import decode
from ..core.trace import has_given_up_on, model_served, start_over, told, warn
from .chat import Chats

# Fill a prompt file's {placeholders}.


_BUILT_IN = Path(prompts.__file__).parent
_USER_PART = re.compile(r"^--- *user *--- *$", re.MULTILINE)
_PLACEHOLDER = re.compile(r"\{([a-z_]+)\}")


def render(name: str, settings: Settings, **values: object) -> list[BaseMessage]:
    """The system and user messages of a prompt. Values go in once, so braces inside them stay text."""
    values["today"] = date.today().isoformat()
    template = _template(name, settings)
    if unknown := set(_PLACEHOLDER.findall(template)) - values.keys():
        raise SettingsError(
            f"The prompt {name}.txt uses {{{min(unknown)}}}. It may use: {', '.join(values)}."
        )
    *system, user = (
        _PLACEHOLDER.sub(lambda match: str(values[match[1]]), part.strip())
        for part in _USER_PART.split(template, maxsplit=1)
    )
    return [*map(SystemMessage, system), HumanMessage(user)]


def prompt_names() -> list[str]:
    return sorted(file.name for file in _BUILT_IN.glob("*.txt"))


def _template(name: str, settings: Settings) -> str:
    if folder := settings.prompts:
        if not folder.is_dir():
            raise SettingsError(f"LASTRO_PROMPTS names {folder}, which is not a folder.")
        try:
            return decode((folder / f"{name}.txt").read_bytes())
        except FileNotFoundError:
            pass  # only some prompts need be overridden
        except (OSError, InputError) as error:
            raise SettingsError(f"Cannot read the prompt {name}.txt in {folder}: {error}") from None
    return (_BUILT_IN / f"{name}.txt").read_text("utf-8")


Result = TypeVar("Result")
Schema = TypeVar("Schema", bound=BaseModel)

SMALL_STEP_TOKENS = 600
MOST_EVIDENCE_TOKENS = 16_000  # a contract of some twenty pages; each question pays for them
RESERVED_CALLS = 2  # of a run's budget, for the answer and its check


@dataclass(frozen=True)
class Assistant:
    settings: Settings
    chats: Chats | None

    @property
    def evidence_tokens(self) -> int:
        """The setting; or where that is left alone, a good part of a window that is known."""
        window = self.chats and self.chats.main.window
        if not window or "evidence_tokens" in self.settings.model_fields_set:
            return self.settings.evidence_tokens
        return min(window // 2, MOST_EVIDENCE_TOKENS)

    def either(
        self,
        with_model: Callable[[], Result],
        without: Callable[[], Result],
        instead: str,
        *,
        is_answer: bool = False,
    ) -> Result:
        """Do a step with the chat model. With none, or if it fails, do it the way that `instead` names.

        If the main model is down, or fails at the answer itself, the whole run starts over without it.
        """
        if (chats := self.chats) is None:
            return without()

        def attempt() -> Result:
            model_served(well=is_answer)  # an answer is said while it is written, before this can know
            try:
                result = with_model()
            except ModelError as error:
                if self.settings.fallbacks and (is_answer or has_given_up_on(chats.main.name)):
                    start_over(told(error))
                raise
            model_served(well=True)
            return result

        return with_fallback(attempt, without, instead, self.settings)

    def only_with_model(self, technique: str, with_model: Callable[[], Result], unchanged: Result) -> Result:
        """The same, for a technique that has no model-free way."""
        if self.chats is None:
            warn(f"`{technique}` needs a chat model, so it did not run. Set LASTRO_LLM.")
        return self.either(with_model, lambda: unchanged, f"`{technique}` did not run.")

    def structured(
        self, prompt: str, schema: type[Schema], tokens: int = SMALL_STEP_TOKENS, **values: object
    ) -> Schema:
        """A small step, on the fast model."""
        return self._chats.fast.structured(render(prompt, self.settings, **values), schema, max_tokens=tokens)

    def careful(self, prompt: str, schema: type[Schema], tokens: int, **values: object) -> Schema:
        """A step that decides what the answer can be, on the main model."""
        return self._chats.main.structured(render(prompt, self.settings, **values), schema, max_tokens=tokens)

    def text(self, prompt: str, temperature: float, tokens: int, **values: object) -> str:
        messages = render(prompt, self.settings, **values)
        return self._chats.fast.text(messages, max_tokens=tokens, temperature=temperature).strip()

    def answer(self, prompt: str, **values: object) -> Iterator[str]:
        """What the user will read, from the main model, in pieces."""
        messages = render(prompt, self.settings, **values)
        return self._chats.main.stream(messages, max_tokens=self.settings.answer_tokens)

    @property
    def _chats(self) -> Chats:
        if self.chats is None:
            raise SettingsError("This step needs a chat model. Pass `llm`, or set LASTRO_LLM.")
        return self.chats
