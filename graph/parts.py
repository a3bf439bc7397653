"""What the nodes work with, opened at first use."""

from collections.abc import Callable
from functools import cached_property
from typing import TypeVar

from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseChatModel

from ..core import Settings
from ..core.fallback import with_fallback
from ..index import Index
from ..index.view import View
from ..models.chat import Chats, open_chats
from .state import Turn

Result = TypeVar("Result")


class Parts:
    def __init__(
        self,
        settings: Settings | None,
        llm: BaseChatModel | None = None,
        llm_fast: BaseChatModel | None = None,
        embeddings: Embeddings | None = None,
    ) -> None:
        self._settings, self._llm, self._llm_fast, self._embeddings = settings, llm, llm_fast, embeddings

    @cached_property
    def settings(self) -> Settings:
        return self._settings or Settings()

    @cached_property
    def index(self) -> Index:
        return Index(self.settings, embeddings=self._embeddings)

    @cached_property
    def chats(self) -> Chats | None:
        return open_chats(self.settings, self._llm, self._llm_fast)

    def view(self, turn: Turn) -> View:
        """The index, within this caller's filters and groups."""
        return self.index.view(turn["filters"], turn["groups"])

    def either(
        self, with_model: Callable[[Chats], Result], without: Callable[[], Result], instead: str
    ) -> Result:
        """Do a step with the chat model. With none, or if it fails, do it the way that `instead` names."""
        if (chats := self.chats) is None:
            return without()
        return with_fallback(lambda: with_model(chats), without, instead, self.settings)
