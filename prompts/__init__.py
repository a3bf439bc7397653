"""Prompts as text files. A file of the same name in the `prompts` setting's folder overrides one."""

__all__: list[str] = []
