"""Check what the settings say of techniques and fields."""

from ...core import Settings, SettingsError
from ...core.trace import warn
from ...graph.turn import TECHNIQUES
from ...index.fields import leaves
from ...index.view import View


def check_techniques(settings: Settings) -> str:
    if unknown := [name for name in settings.techniques if name not in TECHNIQUES]:
        raise SettingsError(f"There is no technique {unknown[0]!r}. Choose among {', '.join(TECHNIQUES)}.")
    return ", ".join(f"{name} is {'on' if on else 'off'}" for name, on in settings.techniques.items()) + "."


def check_fields(settings: Settings, view: View | None) -> str:
    """Restricted documents count too: their fields serve those who may read them."""
    rows = view.store.catalog.descriptions() if view else []
    stored = {field for row in rows for field, _ in leaves(row.metadata)}
    shown = ", ".join(sorted(stored)[:30]) or "none"
    if missing := [name for name in settings.fields if name not in stored]:
        warn(f"No document has {', '.join(missing)}. The stored fields: {shown}.")
    return f"Described: {', '.join(settings.fields)}."
