"""A document's fields: where they come from, and how their values are typed.

They come from `front_matter`, from `sidecars` and `path_rules` (which `outside` merges with the document's
own), and from a chat model through `extraction`. All of them pass through `values`.
"""
