"""Front ends send keys of their own, which are ignored. One that was meant for Lastro must not be."""

import re
from collections.abc import Mapping
from typing import Any

from ...core.text import fold
from .shapes import Options

# Each option's other spellings, as `_bare` gives them. Case, marks and one slip of the hand are allowed for.
_SPELLINGS = {
    "filters": ("filters", "filter", "filtros", "filtro", "metadatafilter", "searchfilter", "where"),
    "as_of": ("asof", "asofdate", "asat"),
    "top_k": ("topk",),
    "strategy": ("strategy", "strategies", "estrategia"),
    "techniques": ("techniques", "technique", "tecnicas"),
    "groups": ("groups", "group", "grupos"),
}
_NEIGHBOURS = {"topp", "topa", "topn", "stop"}  # sampling options that are as near to `top_k`


def check_keys(body: Mapping[str, Any]) -> None:
    for key in sorted(body.keys() - Options.model_fields.keys()):
        if (meant := _meant(key)) == "groups":
            raise ValueError(f"a caller's groups come from its API key, so leave `{key}` out")
        if meant:
            raise ValueError(f"there is no option `{key}`, so it would be ignored. Write `{meant}`")
        inner = body[key] if _bare(key) in ("extrabody", "lastro", "modelkwargs", "options") else None
        if key == "metadata" and isinstance(body[key], dict):  # its own values are plain text
            inner = {name: value for name, value in body[key].items() if isinstance(value, dict)}
        for meant in filter(None, map(_meant, inner if isinstance(inner, dict) else ())):
            if (key, meant) != ("options", "top_k"):  # there it is Ollama's, for sampling
                raise ValueError(f"`{meant}` would be ignored inside `{key}`. Options go beside `messages`")


def _meant(key: str) -> str | None:
    if (bare := _bare(key)) in _NEIGHBOURS:
        return None
    if bare.endswith(("filter", "filters")):
        return "filters"
    return next((name for name, forms in _SPELLINGS.items() if any(_is_near(bare, f) for f in forms)), None)


def _bare(key: str) -> str:
    return re.sub(r"[\W_]", "", fold(key))


def _is_near(key: str, form: str) -> bool:
    """Whether one letter added, dropped, changed or moved makes the one the other."""

    def shortened(word: str) -> set[str]:
        return {word, *(word[:at] + word[at + 1 :] for at in range(len(word)))}

    return abs(len(key) - len(form)) <= 1 and len(key) > 3 and not shortened(key).isdisjoint(shortened(form))
