"""What is substantially a restricted document is held back, and what only shares its wording is not."""

import json
from pathlib import Path

import docx
import pytest
from langchain_core.documents import Document

from lastro.index import Index
from support.embeddings import doc_ids, searchable

PLAN = [
    "The board will close the Olinda plant before the winter, and has told nobody outside this room.",
    "Its forty workers are to be offered posts at the harbour depot, on the wages that they earn today.",
    "Those who refuse get a severance of 27300 each, paid in three parts over the following year.",
    "The presses go to a buyer in Chile, who has asked that the price stay out of the newspapers.",
    "The union will hear of it one week before the announcement, and the mayor on the same morning.",
    "Until then, orders are taken as usual, so that no customer has cause to wonder about deliveries.",
]
TEXT = "\n\n".join(PLAN)
FILLER = " ".join(f"Locker {number} stands beside window {number + 500}." for number in range(100))
STAFF = [(f"Person{letter} Silva", 18400 + 7 * number) for number, letter in enumerate("abcdefgh")]


def contract(party, fee):
    return f"""# Services Agreement

This Agreement is made between Harbour Lights Ltd and {party}, who agree on the terms below.

The client pays a monthly fee of {fee} for the services, within thirty days of receiving each invoice.

Either party may end this agreement by giving written notice to the other at its registered address.

Neither party is liable for a delay that comes from a flood, a strike or an order of the government.

Any dispute that the parties cannot settle in good faith goes to the courts of the client's own city.
"""


@pytest.fixture
def ingest(embeddings, write):
    """Gives the names of the files that were held back."""
    write("lastro.toml", '[metadata."board/**"]\naccess = "board"')
    write("docs/lunch.md", "Lunch is served at noon.")

    def ingest(sources="docs"):
        report = Index(embeddings=embeddings).ingest(sources)
        assert all("held back" in report.skipped[path] for path in report.unreadable)
        return sorted(Path(path).name for path in report.unreadable)

    return ingest


def public_text(index):
    return " ".join(found["passage"] for found in searchable(index))


@pytest.mark.parametrize("fate", ["arrives", "stays", "leaves", "left", "was removed", "was rewritten"])
def test_a_copy_in_any_shape_is_held_back_whatever_became_of_its_original(ingest, index, write, fate):
    original = write("docs/board/plan.md", TEXT)
    if fate != "arrives":
        ingest()
    if fate == "was removed":
        index.remove(original)
    if fate == "was rewritten":
        original.write_text("Nothing is planned.")
    elif fate not in ("arrives", "stays"):
        original.unlink()
    if fate in ("left", "was rewritten"):
        ingest()

    word = docx.Document()
    for sentence in PLAN:
        word.add_paragraph(sentence)
    word.save("docs/saved.docx")
    copies = {
        "edited.md": TEXT.replace("winter", "spring").replace("Chile", "Peru") + "\n\nRead by the lawyers.",
        "shouted.txt": TEXT.upper().replace(", ", ",\n"),
        "shuffled.html": "".join(f"<p>{sentence}</p>" for sentence in reversed(PLAN)),
        "pasted.md": f"{FILLER}\n\n{TEXT}\n\nThe end.",
        "cut.md": f"# Note\n\n{PLAN[2]}",
        "line.jsonl": json.dumps({"text": TEXT}),
    }
    for name, text in copies.items():
        write(f"docs/{name}", text)
    write("docs/lockers.md", f"{FILLER} The union will hear of it.")
    assert ingest() == sorted([*copies, "saved.docx"])
    assert set(doc_ids(index)) == {"lockers.md", "lunch.md"}


def test_a_long_passage_is_held_back_between_two_longer_texts(ingest, write):
    steps = [f"Safe {number} opens with key {number + 700}." for number in range(200)]
    write("docs/board/safes.md", " ".join(steps))
    write("docs/passage.md", " ".join([FILLER, *steps[:40]]))
    write("docs/phrases.md", " ".join(f"{step} {FILLER[:150]}" for step in steps[:40]))
    assert ingest() == ["passage.md"]


def test_a_table_is_known_in_another_order_and_format(ingest, write):
    write("docs/board/pay.csv", "name,pay\n" + "".join(f"{name},{pay}\n" for name, pay in STAFF))
    rows = "".join(f"| {name} | {pay:,}.00 |\n" for name, pay in reversed(STAFF))
    write("docs/pay.md", f"| Who | Pay |\n| --- | --- |\n{rows}")
    assert ingest() == ["pay.md"]


@pytest.mark.parametrize("is_gone_first", [False, True])
def test_a_table_is_known_with_other_columns_and_a_list_of_its_names_is_not(ingest, write, is_gone_first):
    def table(header, row):
        return header + "\n" + "".join(row.format(name=name, pay=pay) + "\n" for name, pay in STAFF)

    write("docs/board/pay.csv", table("name,post,area,pay", "{name},Analyst,Sales,{pay}"))
    ingest()
    Path("docs/board/pay.csv").unlink()
    if is_gone_first:
        ingest()
    write("docs/fewer.csv", table("name,post,pay", "{name},Analyst,{pay}"))
    write("docs/more.csv", table("name,city,post,floor,pay", "{name},Santos,Analyst,3,{pay}"))
    write("docs/turned.csv", table("pay,name", "{pay},{name}"))
    write("docs/rooms.csv", table("name,room", "{name},204"))

    assert ingest() == ["fewer.csv", "more.csv", "turned.csv"]


def test_an_employee_s_contract_goes_in_though_another_s_names_the_same_employer(ingest, write):
    text = (
        "O empregado {} é contratado pela Empresa Aurora.\n\nO salário mensal é de R$ {}, pago até o quinto "
        "dia útil.\n\nA jornada é de quarenta horas semanais, de segunda a sexta-feira."
    )
    write("docs/board/rui.md", text.format("Rui Tavares", "23.500"))
    write("docs/lia.md", text.format("Lia Souto", "7.100"))
    write("docs/raised.md", text.format("Rui Tavares", "25.000"))

    assert ingest() == ["raised.md"]


@pytest.mark.parametrize("text", [TEXT, f"{FILLER}\n\n{PLAN[2]}"], ids=["overwritten", "added to"])
def test_a_public_file_that_gains_restricted_text_stays_as_it_was(ingest, index, write, text):
    write("docs/board/plan.md", TEXT)
    write("docs/lockers.md", FILLER)
    ingest()
    before = public_text(index)
    write("docs/lockers.md", text)
    assert ingest() == ingest() == ["lockers.md"] and public_text(index) == before
    write("docs/lockers.md", "The lockers are gone.")
    assert ingest() == [] and "are gone" in public_text(index)


def test_a_copy_of_a_file_that_restricts_itself_needs_a_word_from_outside(ingest, index, write):
    write("docs/plan.md", f"---\naccess: board\n---\n{TEXT}")
    write("docs/copy.md", f"---\npublic: true\n---\n{TEXT}")
    assert ingest() == ["copy.md"]
    write("docs/copy.md.meta.yaml", "public: true")
    assert ingest() == [] and "copy.md" in doc_ids(index)


@pytest.mark.parametrize("is_withdrawn_first", [False, True])
def test_a_file_is_opened_by_taking_its_access_away(ingest, index, write, is_withdrawn_first):
    write("docs/plan.md", f"---\naccess: board\n---\n{TEXT}")
    ingest()
    if is_withdrawn_first:
        index.ingest(write("docs/plan.md", f"---\naccess:\n---\n{TEXT}"))
    write("docs/plan.md", TEXT)
    assert ingest() == [] and "27300" in public_text(index)


def test_what_was_public_before_may_be_edited_and_renamed(ingest, index, write):
    write("docs/plan.md", TEXT)
    ingest()
    write("docs/board/plan.md", TEXT)
    ingest()
    write("docs/plan.md", f"{TEXT}\n\nSee you there.")
    assert ingest() == []
    Path("docs/plan.md").rename("docs/news.md")
    assert ingest() == [] and "news.md" in doc_ids(index)


def test_a_copy_that_comes_as_its_original_is_restricted_is_held_back(ingest, write):
    write("docs/plan.md", TEXT)
    ingest()
    write("docs/plan.md.meta.yaml", "access: board")
    write("docs/copy.md", TEXT)
    assert ingest() == ["copy.md"]


def test_templates_and_other_parties_contracts_go_in_and_the_restricted_one_does_not(ingest, write):
    secret = contract("Nightjar Capital LLC", "$91,000")
    write("docs/board/nightjar.md", secret)
    write("docs/template.md", contract("[SUPPLIER]", "[FEE]"))
    write("docs/orchard.md", contract("Green Orchard Foods LLC", "$4,000"))
    write("docs/unnamed.md", contract("[SUPPLIER]", "$91,000"))
    assert ingest() == ["unnamed.md"]
    write("docs/brontide.md", contract("Brontide Steel Inc.", "$7,500"))
    write("docs/copy.md", secret.replace("thirty", "sixty"))
    write("docs/fee.md", secret.split("\n\n")[2])
    assert ingest() == ["copy.md", "fee.md", "unnamed.md"]


def test_an_earlier_version_and_a_form_filled_for_another_go_in(ingest, write):
    letter = (
        "We are glad to offer {} a post in our office, at a salary of {} a month, from the day of signing."
    )
    write("docs/board/offer.md", letter.format("Zuleide Prado", 18400))
    write("docs/offer.md", letter.format("NAME", "AMOUNT"))
    for folder, version in (("", 1), ("board/", 2), ("", 3)):
        write(f"docs/{folder}plan-{version}.md", f"---\ndoc_id: plan\nversion: {version}\n---\n{TEXT}")
    assert ingest() == ["plan-3.md"]


def test_documents_and_single_lines_are_held_back_too(ingest, index, write):
    ingest(["docs", Document(TEXT, id="plan", metadata={"access": "board"})])
    lines = [{"_id": "a", "text": "Parking is free."}, {"_id": "b", "text": PLAN[2]}]
    write("docs/notes.jsonl", "\n".join(map(json.dumps, lines)))
    given = [Document(TEXT, id="copy"), Document(PLAN[0], metadata={"source": "https://wiki.example/page"})]
    assert ingest(["docs", *given]) == ["copy", "notes.jsonl", "page"]
    assert doc_ids(index) == ["a", "lunch.md"]
    assert ingest(Document(TEXT, id="copy", metadata={"public": True})) == []
