"""Everything that can be configured, and where it is read from.

The first of these that gives a value wins: an argument, the variable LASTRO_<FIELD>, .env, lastro.toml,
and the default.
"""

import difflib
import hashlib
import io
import json
import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from dotenv import dotenv_values
from platformdirs import user_cache_path
from pydantic import BaseModel, Field, SecretStr, ValidationError, field_validator, model_validator
from pydantic_settings import (
    BaseSettings,
    InitSettingsSource,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
)
from pydantic_settings import SettingsError as UnreadableVariableError

from .errors import InputError, SettingsError
from .text.decoding import decode

PREFIX = "LASTRO_"


class FieldNote(BaseModel, frozen=True, extra="forbid"):
    """What a user says about a metadata field, for self-query. A plain string is its description."""

    description: str = ""
    aliases: tuple[str, ...] = ()
    type: Literal["text", "number", "date", "boolean", "list"] | None = (
        None  # what extraction should look for
    )

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, given: Any) -> Any:
        return {"description": given} if isinstance(given, str) else given


class SavedQuery(BaseModel, frozen=True, extra="forbid"):
    """A query that the user wrote, and the questions that it answers."""

    description: str
    questions: tuple[str, ...] = Field(min_length=1)
    sql: str | None = None
    cypher: str | None = None

    @model_validator(mode="after")
    def _has_one_query(self) -> Self:
        if bool(self.sql) == bool(self.cypher):
            raise ValueError("a saved query needs either `sql` or `cypher`")
        return self


class ApiKey(BaseModel, frozen=True, extra="forbid"):
    """A key to the server, given as it is or as its SHA-256, and the groups of whoever holds it."""

    key: SecretStr | None = Field(None, min_length=16)
    sha256: str | None = Field(None, pattern="^[0-9a-fA-F]{64}$")
    groups: tuple[str, ...] = ()
    write: bool = False  # whether it may upload documents, and remove uploaded ones

    @model_validator(mode="after")
    def _has_one_secret(self) -> Self:
        if bool(self.key) == bool(self.sha256):
            raise ValueError("a key needs either `key` or `sha256`")
        return self

    @property
    def digest(self) -> str:
        return (
            hashlib.sha256(self.key.get_secret_value().encode()).hexdigest()
            if self.key
            else str(self.sha256).lower()
        )


class Settings(BaseSettings):
    """Everything that can be configured. docs/settings.md describes each field."""

    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, frozen=True, extra="forbid")

    # Storage
    home: Path = Path(".lastro")
    catalog_url: str | None = Field(None, repr=False)
    chroma_url: str | None = Field(None, repr=False)
    cache: Path = Field(default_factory=lambda: user_cache_path("lastro"))

    # Reading and chunking
    date_order: Literal["day_first", "month_first"] = "day_first"
    ocr_languages: str = "por+eng"
    ocr_pictures: int = Field(200, ge=0)
    metadata: dict[str, dict[str, Any]] = {}
    extract: bool = False
    chunk_size: int = Field(600, ge=50)
    chunk_overlap: int = Field(100, ge=0)
    parent_size: int = Field(4000, ge=50)
    chunk_unit: Literal["characters", "tokens"] = "characters"
    chunking: Literal["structure", "semantic"] = "structure"
    summaries: bool = False
    doc2query: int = Field(0, ge=0, le=20)

    # Encoders
    embedder: str = "auto"
    extra_embedders: Annotated[tuple[str, ...], NoDecode] = ()
    embedder_base_url: str | None = Field(None, repr=False)
    embedder_api_key: SecretStr | None = Field(None, repr=False)
    reranker: str = "auto"
    colbert_model: str = "colbert-ir/colbertv2.0"
    colbert_index: bool = False
    page_encoder: str = "none"
    int8: bool = True

    # Retrieval
    top_k: int = Field(5, ge=1)
    rrf_k: int = Field(10, ge=0)
    rerank_depth: int = Field(10, ge=1)
    evidence_threshold: float = -1.0
    filter_mode: Literal["before", "after"] = "before"
    exact_search_chunks: int = Field(20_000, ge=0)

    # Techniques
    techniques: dict[str, bool] = {}
    fields: dict[str, FieldNote] = {}
    glossary: dict[str, str] = {}
    hyde_passages: int = Field(1, ge=1, le=5)
    hyde_mode: Literal["mean", "separate"] = "mean"
    hyde_with_question: bool = True
    compression: Literal["extractive", "abstractive", "selective"] = "extractive"
    synthesis: Literal["auto", "stuff", "map_reduce", "refine"] = "auto"

    # The SQL database and the graph
    sql_url: str | None = Field(None, repr=False)
    sql_tables: Annotated[tuple[str, ...], NoDecode] = ()
    sql_columns: dict[str, tuple[str, ...]] = {}
    graph_url: str | None = Field(None, repr=False)
    graph_unhidden: Annotated[tuple[str, ...], NoDecode] = ()
    sql_groups: Annotated[tuple[str, ...], NoDecode] = ()
    graph_groups: Annotated[tuple[str, ...], NoDecode] = ()
    queries: tuple[SavedQuery, ...] = ()
    sample_rows: int = Field(5000, ge=0)
    send_samples: bool = True
    schema_seconds: float = Field(3600, ge=0)

    # Chat models
    llm: str = "none"
    llm_fast: str | None = None
    llm_base_url: str | None = Field(None, repr=False)
    llm_api_key: SecretStr | None = Field(None, repr=False)
    llm_retries: int = Field(2, ge=0)
    llm_wait: float | None = Field(None, ge=0)
    llm_window: int | None = Field(None, ge=512)
    llm_images: bool | None = None
    evidence_tokens: int = Field(3000, ge=100)
    answer_tokens: int = Field(800, ge=16)
    reasoning_tokens: int = Field(4000, ge=0)
    prompts: Path | None = None
    fallbacks: bool = True

    # Serving and history
    api_keys: dict[str, ApiKey] = Field({}, repr=False)
    serve_originals: bool = True
    log_runs: bool = True
    keep_days: float = Field(30, gt=0)

    # Limits
    max_request_kilobytes: int = Field(256, ge=1)
    max_concurrent_runs: int = Field(8, ge=1)
    max_waiting_runs: int = Field(64, ge=0)
    max_question_characters: int = Field(8000, ge=1)
    max_file_megabytes: float = Field(200, gt=0)
    max_unpacked_megabytes: float = Field(1000, gt=0)
    read_timeout: float = Field(300, gt=0)
    max_listed_documents: int = Field(50, ge=1)
    max_rows: int = Field(200, ge=1)
    query_timeout: float = Field(15, gt=0)
    max_hops: int = Field(3, ge=0)
    max_llm_calls: int = Field(16, ge=0)
    llm_timeout: float = Field(60, gt=0)

    @property
    def candidates(self) -> int:
        """How many passages a search keeps. An escalation reranks twice as many as usual."""
        return 2 * self.rerank_depth

    @property
    def deepest(self) -> int:
        """How many passages the reranker reads when the best one is from a long document."""
        return 3 * self.rerank_depth

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise SettingsError(" ".join(map(_explain, error.errors()))) from None
        except UnreadableVariableError as error:
            raise SettingsError(
                f"A LASTRO_ variable that holds a list or a map must be JSON: {error}."
            ) from None

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        files = (InitSettingsSource(settings_cls, values) for values in (read_dotenv(), read_toml()))
        return init_settings, env_settings, *files

    @field_validator(
        "api_keys", "sql_columns", "techniques", "fields", "glossary", "metadata", "queries", mode="before"
    )
    @classmethod
    def _read_json(cls, given: Any) -> Any:
        """Decode the JSON of a value in .env. pydantic does this itself only for the environment."""
        return json.loads(given) if isinstance(given, str) else given

    @field_validator("home", "cache", "prompts")
    @classmethod
    def _anchor(cls, path: Path | None) -> Path | None:
        """Make a path absolute, so that a later change of directory does not move it."""
        return path and Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111 (Path's own may raise)

    @field_validator(
        "extra_embedders", "sql_tables", "sql_groups", "graph_groups", "graph_unhidden", mode="before"
    )
    @classmethod
    def _split_names(cls, names: Any) -> Any:
        """An empty variable counts as unset, so `none` stands for the empty list."""
        if not isinstance(names, str):
            return names
        return [name for name in map(str.strip, names.split(",")) if name.lower() not in ("", "none")]

    @field_validator("page_encoder")
    @classmethod
    def _anchor_folder(cls, name: str) -> str:
        """The index keeps this name, and must find the folder from any directory."""
        if name.strip().lower() in ("", "none"):
            return "none"
        folder = os.path.realpath(os.path.expanduser(name))  # noqa: PTH111
        return folder if os.path.isdir(folder) else name  # noqa: PTH112

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        if "chunk_overlap" in self.model_fields_set and self.chunk_overlap >= self.chunk_size:
            raise ValueError("chunk_overlap must be smaller than chunk_size")
        if self.parent_size < self.chunk_size:
            raise ValueError("parent_size must be at least chunk_size")
        if len({key.digest for key in self.api_keys.values()}) < len(self.api_keys):
            raise ValueError("two entries of api_keys have the same key")
        return self


def _explain(problem: Any) -> str:
    """One of pydantic's errors, as a sentence that names the setting."""
    if not problem["loc"]:
        return f"Wrong settings: {problem['msg'].removeprefix('Value error, ')}."
    name = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden" and problem["loc"][0] != "api_keys":
        close = difflib.get_close_matches(name, Settings.model_fields, n=1)
        fix = f"Did you mean `{close[0]}`?" if close else "Remove it from the call, .env or lastro.toml."
        return f"There is no setting named `{name}`. {fix}"
    variable = PREFIX + str(problem["loc"][0]).upper()
    field = Settings.model_fields.get(str(problem["loc"][0]))
    if field and not field.repr:  # the value may be a secret, and so may a key within it
        return f"The setting `{problem['loc'][0]}` ({variable}) is wrong. {problem['msg']}."
    return f"The setting `{name}` ({variable}) cannot be {problem['input']!r}. {problem['msg']}."


def read_toml() -> dict[str, Any]:
    """The contents of lastro.toml in the working directory. It is empty if there is no such file."""
    try:
        return tomllib.loads(_text("lastro.toml"))
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(
            f"lastro.toml is not valid TOML: {error}. Text needs quotes: 'single' ones for a Windows path."
        ) from None


def read_dotenv() -> dict[str, str]:
    """The settings in the working directory's .env, by their names in Settings."""
    return {
        name.upper().removeprefix(PREFIX).lower(): value
        for name, value in _dotenv().items()
        if name.upper().startswith(PREFIX)
    }


def export_provider_keys() -> None:
    """Put .env's other variables, such as OPENAI_API_KEY, where providers' clients look for them."""
    for name, value in _dotenv().items():
        if not name.upper().startswith(PREFIX):
            os.environ.setdefault(name, value)


def _dotenv() -> dict[str, str]:
    return {name: value for name, value in dotenv_values(stream=io.StringIO(_text(".env"))).items() if value}


def _text(name: str) -> str:
    path = Path(name)
    try:
        return decode(path.read_bytes()) if path.is_file() else ""
    except (OSError, InputError) as error:
        raise SettingsError(f"Cannot read {name}: {error}") from None


def make_home(home: Path) -> None:
    """Make the folder where everything is stored, and keep it out of git."""
    if not home.exists():
        home.mkdir(parents=True, exist_ok=True)
        (home / ".gitignore").write_text("*\n")  # it holds the documents' text, and samples of databases
