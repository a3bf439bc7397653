"""From evidence to an answer with citations: quoted, or written by a chat model."""
