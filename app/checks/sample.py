"""The checks' own tiny corpus. No model can know its answers without reading it."""

from langchain_core.documents import Document

from ...core.settings import FieldNote

QUESTION = "How many keys does the Tern Island lighthouse keep in its safe?"
ANSWER = "The Tern Island lighthouse keeps 37 keys in its safe."
ASIDE = "The ferry to the mainland does not sail when there is fog."
UNANSWERED = "What is the fare of the ferry to the mainland?"
FACT = "37"
FIELDS = {"keys": FieldNote(description="How many keys the safe holds", type="number")}
YEAR = 2021
FILTERED = f"In the documents of the year {YEAR}, how many keys does the Tern Island lighthouse keep?"
KEEPER = "Valdoro"
TWO_STEPS = "Who is the keeper of the Tern Island lighthouse, and in which town was that person born?"
SHIPS = "How many ships passed Tern Island in all, and how many keys does its lighthouse keep?"
SHIPS_IN_ALL = 61
DATABASE = """
CREATE TABLE passages (island TEXT, day DATE, ships INTEGER);
INSERT INTO passages VALUES
    ('Tern Island', '2021-05-01', 19), ('Tern Island', '2021-05-02', 42), ('Gull Rock', '2021-05-01', 7);
"""

DOCUMENTS = (
    Document(ANSWER, metadata={"year": YEAR}),
    Document(f"# Ferry\n\n{ASIDE}\n\n# Mail\n\nThe mail boat comes on Fridays.", metadata={"year": 2019}),
    Document(f"The keeper of the Tern Island lighthouse is Ines {KEEPER}.", metadata={"year": 2019}),
    Document(f"Ines {KEEPER} was born in Port Sorrel.", metadata={"year": 2019}),
)
