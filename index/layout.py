"""A layout is one way to chunk and embed the documents. Its recipe is the settings that made it."""

import json
from dataclasses import asdict, dataclass, fields, replace

from ..core import Settings, SettingsError
from ..core.evidence import HEADING_SEPARATOR
from ..core.language import detect_language
from .chunking import split
from .records import Embedder, Piece, Record, Section, digest_of

CHUNKER_VERSION = 1  # raise it when the same settings give other chunks


@dataclass(frozen=True)
class Recipe:
    embedder: str
    chunk_size: int
    chunk_overlap: int
    parent_size: int
    chunker_version: int = CHUNKER_VERSION

    @classmethod
    def wanted(cls, settings: Settings, stored: "Recipe | None") -> "Recipe":
        """The stored recipe, changed only by settings that the user gave."""
        names = {field.name for field in fields(cls)} & Settings.model_fields.keys()
        if stored is None:
            return cls(**{name: getattr(settings, name) for name in names})
        given = {name: getattr(settings, name) for name in names & settings.model_fields_set}
        return replace(stored, **given, chunker_version=CHUNKER_VERSION)

    @property
    def chunking(self) -> dict[str, object]:
        return {name: value for name, value in asdict(self).items() if "embedder" not in name}

    @property
    def chunking_version(self) -> str:
        return digest_of(json.dumps(self.chunking, sort_keys=True))[:8]

    def check(self) -> None:
        """Settings checks itself, but a recipe mixes given settings with stored ones."""
        if not self.chunk_overlap < self.chunk_size <= self.parent_size:
            raise SettingsError(
                f"Set chunk_overlap < chunk_size <= parent_size; they are now {self.chunking}."
            )


@dataclass(frozen=True)
class Layout:
    id: str
    recipe: Recipe
    embedders: tuple[Embedder, ...]


def sections_of(record: Record, recipe: Recipe) -> list[Section]:
    # A document that is only a title must still be findable.
    text = record.text if record.text.strip() else str(record.metadata.get("title") or "")
    parents = split(
        text, chunk_size=recipe.chunk_size, chunk_overlap=recipe.chunk_overlap, parent_size=recipe.parent_size
    )
    sections = []
    for parent in parents:
        # Taken from its first chunk, so that a parent in mid-table has the header row too.
        body = parent.chunks[0].text + text[parent.chunks[0].end : parent.end]
        language = detect_language(body) or ("pt" if record.foreign else "en")
        metadata = with_headings(record.metadata, parent.headings)
        pieces = [Piece(chunk.text) for chunk in parent.chunks]
        sections.append(Section(record.doc_id, metadata, parent.headings, language, body, pieces))
    return sections


def with_headings(metadata: dict[str, object], headings: tuple[str, ...] | list[str]) -> dict[str, object]:
    return {**metadata, "header_path": HEADING_SEPARATOR.join(headings)} if headings else metadata
