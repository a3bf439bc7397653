"""Any sentence-transformers cross-encoder, behind LangChain's interface."""

from langchain_core.cross_encoders import BaseCrossEncoder

from ...core import Settings
from .defaults import ENGLISH_RERANKER, full_name
from .loading import load_network


class Reranker(BaseCrossEncoder):
    """Scores how well a passage answers a question. Loaded at first use."""

    def __init__(self, model: str = ENGLISH_RERANKER, settings: Settings | None = None) -> None:
        self.model = full_name(model)
        self._settings = settings or Settings()

    def prepare(self) -> None:
        """Download and export the model now, and not at the first question."""
        load_network("reranker", self.model, self._settings)

    def score(self, text_pairs: list[tuple[str, str]]) -> list[float]:
        """A logit for each (question, passage): about 0 is a toss-up, and higher is better."""
        if not text_pairs:
            return []
        outputs = load_network("reranker", self.model, self._settings).run(text_pairs)
        return [float(output.reshape(-1)[-1]) for output in outputs]
