"""Where a Bolt server is and who logs in, with the password kept apart."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import unquote

from ...core import SettingsError
from ...core.settings_files import export_provider_keys

# A password may hold `@`, `/` or `#` unescaped: all before the last `@` is the account.
_URL = re.compile(
    r"(?P<scheme>(?:bolt|neo4j)(?:\+s|\+ssc)?)://(?:(?P<user>[^:]*)(?::(?P<password>.*))?@)?"
    r"(?P<host>(?:[\w.-]+|\[[\da-f:]+\])(?::(?P<port>\d{1,5}))?)(?:/(?P<database>[\w.-]*))?(?P<routing>\?[\w=&.-]*)?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Login:
    url: str
    user: str
    database: str | None
    password: str = field(repr=False)


def read_login(url: str) -> Login:
    """What the URL leaves out comes from Neo4j's usual variables."""
    parts = _URL.fullmatch(url.strip())
    if parts is None or int(parts["port"] or 0) > 65535:
        raise SettingsError(
            "The setting `graph_url` (LASTRO_GRAPH_URL) is not a Bolt address. "
            "Write it like neo4j://localhost:7687, bolt://host or neo4j+s://host."
        )
    export_provider_keys()
    return Login(
        url=f"{parts['scheme'].lower()}://{parts['host']}{parts['routing'] or ''}",
        user=unquote(parts["user"] or "") or os.environ.get("NEO4J_USERNAME") or "neo4j",
        database=parts["database"] or os.environ.get("NEO4J_DATABASE") or None,
        password=unquote(parts["password"] or "") or os.environ.get("NEO4J_PASSWORD", ""),
    )
