"""Link the words of a question to a schema and its stored values, with no chat model."""

from .prompting import describe, outline

__all__ = ["describe", "outline"]
