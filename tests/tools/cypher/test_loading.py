from pathlib import Path

import pytest

from lastro.core import InputError, QueryError, Settings, UnavailableError
from lastro.tools.cypher import GraphReport, load_graph, open_graph
from support.company import graph_database

PEOPLE = "name:ID,born:int,:LABEL\nJoão,1980,Person\n"


def load(**files):
    Path("csv").mkdir(exist_ok=True)
    for name, content in files.items():
        Path("csv", f"{name}.CSV").write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_graph("csv", Settings())


def rows(query):
    return open_graph(Settings()).run(query)["rows"]


def test_id_spaces_types_and_labels():
    report = load(
        a=":ID(P),tags:string[],scores:int[],ok:boolean,at:datetime,x:IGNORE,from:float,:LABEL\n"
        '1,"a,b;[c]",1;2,TRUE,2024-01-31T09:30:00-03:00,x,"1,5",Person;Manager\n2,,,,,,,Person\n',
        b='id:ID(Team){id-type:long},note\n1,"two\nlines, ""quoted"" \\"\n',
        c=":START_ID(P),:END_ID(Team),:TYPE,since:date\n1,1,MANAGER,2020-02-29\n2,1,IN,\n2,1,IN,\n",
    )

    assert report == GraphReport(
        {"Manager": 1, "Person": 2, "Team": 1}, {"IN": 2, "MANAGER": 1}, total_nodes=3
    )
    assert rows("MATCH (p:Manager)-[r:MANAGER]->(t) RETURN p, r.since, t.id, t.note") == [
        [
            {
                "labels": ["Manager", "Person"],
                "properties": {
                    "tags": ["a,b", "[c]"],
                    "scores": [1, 2],
                    "ok": True,
                    "at": "2024-01-31T12:30:00",
                    "from": 1.5,
                },
            },
            "2020-02-29",
            1,
            'two\nlines, "quoted" \\',
        ]
    ]


@pytest.mark.parametrize(
    "content",
    [
        PEOPLE.replace(",", ";").replace("\n", "\r\n").encode("cp1252"),
        PEOPLE.replace(",", "\t").encode("utf-16"),
        ("Staff list\n\n" + PEOPLE.replace(",", " , ").replace("1980", "1980.0") + ",,\n\n").encode(
            "utf-8-sig"
        ),
    ],
)
def test_files_as_people_save_them(content):
    load(people=content)

    assert rows("MATCH (p:Person) RETURN p.name, p.born") == [["João", 1980]]


def test_a_bad_file_is_named_and_the_old_graph_stays():
    load(people=PEOPLE)
    for content, message in [
        (":START_ID,:END_ID,:TYPE\n\nJoão,Rui,KNOWS\n", "line 3: no node has the id 'Rui'"),
        ("name:ID,:LABEL\nJoão,Team\n", "line 2: another node has the id 'João'"),
        ('name:ID,born:int\n"A\nB",1\nRui,1.980\n', "line 4: born cannot be '1.980'"),
        ("name:ID,on:date\nRui,01/02/2024\n", "line 2: on cannot be"),
        ("name:ID,born:year\n", "line 1: .* unknown type"),
        ("name:ID,born,:LABEL\nRui,x,Person\n", "line 2: born is INTEGER"),
        ("name:ID,:LABEL\nRui,person\n", "line 2: .* only in capitals"),
        ("name:ID\nRui,extra\n", "line 2: a value has no column"),
        ('name:ID\n"Rui\nAna\n', "line 2: a quote"),
        ("name,born\nRui,1\n", "no header has an :ID"),
    ]:
        with pytest.raises(InputError, match=rf"z\.CSV[,:] {message}"):
            load(z=content)

    assert rows("MATCH (p) RETURN p.name") == [["João"]]


def test_a_folder_with_no_graph():
    with pytest.raises(InputError, match="not a folder"):
        load_graph("nowhere", Settings())
    with pytest.raises(InputError, match="no nodes"):
        load()


def test_an_open_graph_follows_the_file():
    load(people=PEOPLE)
    graph = open_graph(Settings())
    assert graph.run("MATCH (n) RETURN count(n)")["rows"] == [[1]]

    load(teams="name:ID,:LABEL\nSales,Team\n")
    assert graph.run("MATCH (t:Team) RETURN t.name")["rows"] == [["Sales"]]

    Path(".lastro/graph.ladybug").write_text("damaged")
    with pytest.raises(UnavailableError, match="load-graph"):
        graph.run("RETURN 1")


def test_columns_that_are_empty_until_the_last_row():
    body = "".join(f"p{number},,,\n" for number in range(5000))
    load(Person=f"name:ID,score:float,tags:string[],note\n{body}last,1e-7,a;b,NULL\n")

    assert rows("MATCH (p:Person) RETURN sum(p.score), collect(p.tags), collect(p.note)") == [
        [1e-7, [["a", "b"]], ["NULL"]]
    ]


def test_the_embedded_graph_says_that_it_has_no_call(tmp_path):
    with pytest.raises(QueryError, match="CALL is not supported on the embedded graph"):
        graph_database(tmp_path).run("CALL db.labels()")
