"""Does each step that needs judgement: by the chat model if there is one, and otherwise by rule.

A step gives both ways to `Assistant.either`. So a run whose model fails does just what a run with none does.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from pydantic import BaseModel

from ..core import ModelError, Settings, SettingsError
from ..core.fallback import with_fallback
from ..core.trace import for_caller, has_given_up_on, model_served, start_over, warn
from .chat import Chats
from .prompting import render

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
    def has_model(self) -> bool:
        return self.chats is not None

    @property
    def evidence_tokens(self) -> int:
        """How much evidence a prompt may hold: half of the model's window, unless the user set a size."""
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
        """Do a step with the chat model, or `without` it. If it fails, the warning ends with `instead`.

        If the main model is down, or fails at the answer itself, the whole run starts over without it.
        """
        if (chats := self.chats) is None:
            return without()

        def attempt() -> Result:
            # An answer is streamed while it is written, so the model must count as working beforehand.
            model_served(well=is_answer)
            try:
                result = with_model()
            except ModelError as error:
                if self.settings.fallbacks and (is_answer or has_given_up_on(chats.main.name)):
                    start_over(for_caller(error))
                raise
            model_served(well=True)
            return result

        return with_fallback(attempt, without, instead, self.settings)

    def only_with_model(self, technique: str, with_model: Callable[[], Result], unchanged: Result) -> Result:
        """The same, for a technique that has no way to work without a model."""
        if not self.has_model:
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
