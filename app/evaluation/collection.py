"""Questions, with what is known to answer them."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Label:
    """Where the answer stands: a piece of a document's text, or its page."""

    text: str
    document: str | None = None  # None: in any
    page: int | None = None  # its position in the file, from 1


@dataclass(frozen=True)
class Query:
    """Only its text reaches the graph."""

    id: str
    text: str
    grades: dict[str, int]  # by doc_id; above 0 is relevant
    answers: tuple[str, ...] = ()
    evidence: tuple[Label, ...] = ()

    @property
    def is_answerable(self) -> bool:
        return bool(self.answers) or self.is_located

    @property
    def is_located(self) -> bool:
        """Whether a search for it can be scored."""
        return bool(self.grades or self.evidence)

    @property
    def relevant(self) -> list[str]:
        return [name for name, grade in self.grades.items() if grade > 0]


@dataclass(frozen=True)
class Collection:
    name: str
    split: str | None
    corpus: Path | None  # None: the questions are about the user's own index
    queries: list[Query]
