"""What the nodes work with, opened at first use."""

from collections.abc import Sequence
from functools import cached_property

from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseChatModel

from ..core import Settings, SettingsError
from ..core.trace import is_without_model
from ..index import Index
from ..index.index import EmptyIndexError
from ..index.provenance import Reach
from ..index.view import View
from ..models.assistant import Assistant
from ..models.chat import open_chats
from ..tools.attached import SOURCES, Databases
from .state import Turn


class Parts:
    def __init__(
        self,
        settings: Settings | None,
        llm: BaseChatModel | None = None,
        llm_fast: BaseChatModel | None = None,
        embeddings: Embeddings | None = None,
    ) -> None:
        if not isinstance(settings, Settings | None):
            raise SettingsError("Pass settings as a Settings object: build_graph(Settings(top_k=8)).")
        self._settings, self._llm, self._llm_fast, self._embeddings = settings, llm, llm_fast, embeddings

    @cached_property
    def settings(self) -> Settings:
        return self._settings or Settings()

    @cached_property
    def index(self) -> Index:
        return Index(self.settings, embeddings=self._embeddings)

    @property
    def assistant(self) -> Assistant:
        return Assistant(self.settings, None) if is_without_model() else self._assistant

    @cached_property
    def _assistant(self) -> Assistant:
        return Assistant(self.settings, open_chats(self.settings, self._llm, self._llm_fast))

    @cached_property
    def databases(self) -> Databases:
        return Databases(self.settings)

    def documents(self, turn: Turn) -> View | None:
        """The view, or None if the index is empty: for steps that can do without documents."""
        try:
            return self.view(turn)
        except EmptyIndexError:
            return None

    def view(self, turn: Turn) -> View:
        """The index, within this caller's filters, groups and date."""
        return self.index.view(turn["filters"], turn["groups"], turn["when"])

    def reach(self, groups: Sequence[str]) -> Reach:
        return self.index.reach(groups, [name for name in SOURCES if self.databases.may_read(name, groups)])
