"""One small company, in the embedded graph and on a Bolt server."""

import pytest

from lastro.core import Settings
from lastro.tools.cypher import load_graph, open_graph
from support.bolt import bolt_server

FILES = {
    "people.csv": """name:ID,born:int,set,created:date,:LABEL
Ana,1980,delete me,2020-01-31,Person;Manager
Bruno,1990,,,Person
Célia,,,,Person
""",
    "teams.csv": "name:ID,budget:float,:LABEL\nFinance,10.5,Team\nSales,,Team\n",
    "centres.csv": "code:ID,:LABEL\nC1,Cost Centre\n",
    "links.csv": """:START_ID,:END_ID,:TYPE,roles:string[]
Ana,Finance,MEMBER_OF,lead;buyer
Bruno,Finance,MEMBER_OF,
Célia,Sales,MEMBER_OF,
Ana,Finance,LEADS,
Bruno,Ana,REPORTS_TO,
Célia,Bruno,REPORTS_TO,
Finance,C1,CHARGED TO,
""",
}
CREATE = """
CREATE (a:Person:Manager {name: 'Ana', born: 1980, `set`: 'delete me', created: date('2020-01-31')}),
  (b:Person {name: 'Bruno', born: 1990}), (c:Person {name: 'Célia'}),
  (f:Team {name: 'Finance', budget: 10.5}), (s:Team {name: 'Sales'}), (k:`Cost Centre` {code: 'C1'}),
  (a)-[:MEMBER_OF {roles: ['lead', 'buyer']}]->(f), (b)-[:MEMBER_OF]->(f), (c)-[:MEMBER_OF]->(s),
  (a)-[:LEADS]->(f), (b)-[:REPORTS_TO]->(a), (c)-[:REPORTS_TO]->(b), (f)-[:`CHARGED TO`]->(k)
"""


@pytest.fixture(scope="module")
def company_home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("company")
    for name, text in FILES.items():
        (folder / name).write_text(text, "utf-8")
    load_graph(folder, Settings(home=folder / "home"))
    return folder / "home"


@pytest.fixture(scope="module")
def server():
    with bolt_server() as server:
        server.write(CREATE)
        yield server


@pytest.fixture(scope="module", params=["embedded", "bolt"])
def connect(request, company_home):
    """Opens the company's graph, with any settings."""
    url = request.getfixturevalue("server").url if request.param == "bolt" else None
    return lambda **values: open_graph(Settings(home=company_home, graph_url=url, **values))


@pytest.fixture(scope="module")
def graph(connect):
    return connect()
