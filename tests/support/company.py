"""A small company's database and graph, for the tests of linking, look-ups and routing."""

import sqlite3
from contextlib import closing

from lastro.core import Settings
from lastro.tools.cypher import load_graph, open_graph
from lastro.tools.sql.database import SQLDatabase

SQL = """
CREATE TABLE departments (id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE employees (
    id INTEGER PRIMARY KEY, name TEXT, phone TEXT, hire_date DATE, city TEXT,
    department_id INTEGER REFERENCES departments (id), manager_id INTEGER REFERENCES employees (id)
);
CREATE TABLE expenses (
    id INTEGER PRIMARY KEY, employee_id INTEGER REFERENCES employees (id),
    category TEXT, status TEXT, amount NUMERIC, spent_on DATE
);
CREATE TABLE projects (id INTEGER PRIMARY KEY, title TEXT);
CREATE TABLE "Project Staff" (
    project_id INTEGER REFERENCES projects (id), employee_id INTEGER REFERENCES employees (id),
    PRIMARY KEY (project_id, employee_id)
);
INSERT INTO departments VALUES (1, 'Finance'), (2, 'Legal');
INSERT INTO employees VALUES
    (1, 'Ana Souza', '555-01', '2019-03-01', 'São Paulo', 1, NULL),
    (2, 'João Lima', '555-02', '2021-06-15', 'Recife', 1, 1),
    (3, 'Pat O''Neil', '555-03', '2023-01-09', 'Recife', 2, 2),
    (4, 'João Reis', '555-04', '2024-02-01', 'Natal', 2, 2);
INSERT INTO expenses VALUES
    (1, 1, 'meal', 'paid', 80, '2024-03-04'), (2, 1, 'hotel', 'paid', 1600, '2024-03-05'),
    (3, 2, 'meal', 'rejected', 150, '2024-04-10'), (4, 1, 'meal', 'paid', 40, '2023-12-01');
INSERT INTO projects VALUES (1, 'The Lighthouse'), (2, 'Legal');
INSERT INTO "Project Staff" VALUES (1, 1), (1, 3), (2, 2);
"""
GRAPH = {
    "people.csv": "name:ID,born:int,:LABEL\nRita Vaz,1961,Person\nIvo Paz,1975,Person\nLia Luz,1990,Person\n",
    "movies.csv": "title:ID,released:int,:LABEL\nThe Harbour,1999,Movie\nThe Harbour Again,2003,Movie\n",
    "links.csv": ":START_ID,:END_ID,:TYPE\nRita Vaz,The Harbour,DIRECTED\nIvo Paz,The Harbour,ACTED_IN\n"
    "Lia Luz,The Harbour Again,DIRECTED\nLia Luz,The Harbour,WROTE\n"
    "Lia Luz,Ivo Paz,FOLLOWS\nIvo Paz,Rita Vaz,FOLLOWS\n",
}


def sql_database(folder, script=SQL, **settings):
    with closing(sqlite3.connect(folder / "company.sqlite")) as connection:
        connection.executescript(script)
    return SQLDatabase(Settings(home=folder, sql_url=f"sqlite:///{folder / 'company.sqlite'}", **settings))


def graph_database(folder, files=GRAPH, **settings):
    (folder / "csv").mkdir()
    for name, text in files.items():
        (folder / "csv" / name).write_text(text, "utf-8")
    load_graph(folder / "csv", settings := Settings(home=folder, **settings))
    return open_graph(settings)
