"""Find the document, then ask inside it: on files with no metadata, which resemble each other."""

import shutil

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from lastro.core import Settings
from lastro.graph import build_graph
from lastro.index import Index
from lastro.index.engines.keywords import KeywordIndex
from lastro.index.storage.catalog import Catalog
from lastro.retrievers import DenseRetriever, HybridRetriever, KeywordRetriever, RerankingRetriever
from lastro.retrievers.question.naming import name_words
from support.embeddings import WordEmbeddings
from support.roles import playing, prompts_for


def contract(party, penalty, more="", title="SERVICES AGREEMENT"):
    return f"""{title}

This Agreement is made between Harbour Lights Ltd (the "Client") and {party} (the "Supplier").

1. FEES

The Client pays each invoice within thirty days of receiving it.

2. DELAY

2.1 The penalty for late delivery is {penalty} of the order's value.

2.2 No penalty is due when the delay comes from:
(a) a strike at the port; or
(b) a flood that closes the Supplier's plant.

3. NOTICES

Notices must be sent by registered post. {more}
"""


def statute(number, name, articles):
    return f"LEI Nº {number}, DE 3 DE MAIO DE 2019\n\n{name}\n\n" + "\n\n".join(articles)


FILES = {
    "scan-001.txt": contract(
        "Quillfeather Paper Inc.", "4%", "The Supplier must insure its trucks for $2 million."
    ),
    "scan-002.txt": contract("Green Orchard Foods LLC", "7%"),
    "scan-003.txt": contract("Brontide Steel Inc.", "9%"),
    "scan-004.txt": contract("Brontide Steel Inc.", "11%", title="SUPPLY AGREEMENT"),
    "secret/scan-005.md": "---\naccess: [board]\n---\n" + contract("Nightjar Capital LLC", "13%"),
    "zephyrine/contract.txt": contract("the undersigned", "15%"),
    "handbook.md": "# Staff Handbook\n\n## Leave\n\nEmployees get 25 days of paid vacation a year.\n\n"
    "## Gifts\n\nEmployees may not accept gifts from any supplier.",
    "L7311.txt": statute(
        "7.311",
        "Lei Geral das Feiras Livres (LGFL).",
        [
            "Art. 1º As feiras funcionam aos sábados.",
            "Art. 2º O feirante deve:\nI - usar crachá;\nII - recolher o lixo:\na) orgânico;\nb) reciclável;"
            "\nIII - pesar à vista do cliente."
            "\n§ 1º O crachá é pessoal.\n§ 2º A balança será aferida todo ano.",
            "Art. 3º A licença vale por dois anos, na forma da Lei nº 9.999.",
        ],
    ),
    "L8422.txt": statute(
        "8.422",
        "Lei dos Parques.",
        [
            "Art. 1º Os parques abrem às seis horas.",
            "Art. 2º É vedado acampar.",
            "Art. 2º-A Cães usam coleira.",
        ],
    ),
}


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("named")
    for name, text in FILES.items():
        (folder / "docs" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "docs" / name).write_text(text, "utf-8")
    settings = Settings(home=folder / "home")
    Index(settings).ingest(folder / "docs")
    return settings


@pytest.fixture
def ask(settings):
    return lambda *turns, llm=None, **options: build_graph(settings, llm=llm).invoke(
        {"messages": [("user", turn) for turn in turns], **options}
    )


def cited(out):
    return sorted({citation["doc_id"] for citation in out["citations"]})


@pytest.mark.parametrize(
    ("question", "doc_id", "penalty"),
    [
        (
            "In the agreement between Harbour Lights and Quillfeather Paper, what is the penalty?",
            "scan-001.txt",
            "4%",
        ),
        ("What is the penalty for late delivery under the Quillfeather contract?", "scan-001.txt", "4%"),
        ("what is quillfeather's penalty for late delivery", "scan-001.txt", "4%"),
        ("What is the late delivery penalty of Quilfeather?", "scan-001.txt", "4%"),
        ("what is the late penalty in the contract with green orchard?", "scan-002.txt", "7%"),
        ("Qual é a multa por atraso no contrato da Green Orchard?", "scan-002.txt", "7%"),
        ("What is the penalty in the supply agreement with Brontide?", "scan-004.txt", "11%"),
        ("What is the penalty in the Zephyrine contract?", "zephyrine/contract.txt", "15%"),
    ],
)
def test_a_name_chooses_the_document_wherever_and_however_it_is_written(ask, question, doc_id, penalty):
    out = ask(question)

    assert cited(out) == [doc_id] and f"is {penalty} of" in out["answer"]
    assert "This Agreement is made" not in out["answer"]
    [step] = [step for step in out["execution"]["steps"] if step["node"] == "find_document"]
    assert step["detail"]["documents"] == [doc_id]


@pytest.mark.parametrize("retriever", [KeywordRetriever, DenseRetriever, HybridRetriever, RerankingRetriever])
def test_the_retrievers_keep_to_it(settings, retriever):
    search = retriever(index=Index(settings)).invoke

    assert {each.metadata["doc_id"] for each in search("penalty in the Green Orchard contract")} == {
        "scan-002.txt"
    }
    assert search("penalty in the contract with Umbrella Corp") == []
    assert search("art. 2º da LGFL")[0].page_content.startswith("Art. 2º O feirante")


def test_a_search_and_a_models_evidence_keep_to_it(ask):
    question, model = "What is the penalty in the Green Orchard contract?", playing(answer="It is 7% [3].")

    assert cited(ask(question, search_only=True)) == ["scan-002.txt"]
    ask(question, llm=model)
    [prompt] = prompts_for(model, "answer")
    assert [line for line in FILES["scan-002.txt"].splitlines() if line.strip() not in prompt] == []
    assert "4%" not in prompt and "Green Orchard Foods LLC (scan-002.txt)" in prompt


@pytest.mark.parametrize(
    ("question", "name"),
    [
        ("What is the penalty in the contract with Umbrella Corp?", "contract with Umbrella Corp"),
        ("what is the penalty in the contract with xyzzycorp?", "contract with xyzzycorp"),
        ("What is the penalty in the Brontide Aviation contract?", "Brontide Aviation contract"),
        (
            "What is the penalty in the agreement between Quillfeather and Brontide?",
            "Quillfeather and Brontide",
        ),
        ("what is the penalty in the xyzzycorp contract?", "xyzzycorp contract"),
        ("O que diz o art. 1º da Lei 9.999?", "Lei 9.999"),
        ("O que diz o art. 2º da CLT?", "CLT"),
    ],
)
def test_a_name_that_no_document_bears_is_declined_with_the_nearest(ask, question, name):
    out = ask(question)

    assert (out["execution"]["status"], out["citations"]) == ("no_evidence", [])
    assert f'{name}"' in out["answer"] and out["answer"].count("\n- ") >= 2


@pytest.mark.parametrize("name", ["Quillfeather Aviation contract", "amendment with Quillfeather"])
def test_the_nearest_is_the_one_that_bears_part_of_the_name(ask, name):
    declined, nearest, *_ = ask(f"What is the fee in the {name}?")["answer"].split("\n")

    assert f'"{name}"' in declined and "scan-001.txt" in nearest


@pytest.mark.parametrize(
    "question",
    [
        "What is the late delivery penalty for Umbrella?",
        "what is the late delivery penalty for xyzzycorp?",
        "what is xyzzycorp's penalty for late delivery?",
        "Xyzzycorp penalty for late delivery?",
        "Must Green Orchard insure its trucks?",
    ],
)
def test_another_partys_clause_never_stands_in(ask, question):
    out = ask(question)

    assert (out["execution"]["status"], out["citations"]) == ("no_evidence", [])
    assert "scan-001.txt" not in [each["doc_id"] for each in out["closest"]]


def test_an_abbreviation_for_the_kind_is_not_sought_in_the_text(ask):
    out = ask("How does the Quillfeather MSA say that notices must be sent?")

    [step] = [step for step in out["execution"]["steps"] if step["node"] == "find_document"]
    assert step["detail"]["asked"] == "How does the agreement say that notices must be sent?"
    assert "registered post" in out["answer"]


def test_a_policy_may_answer_for_a_party_that_it_never_names(ask):
    assert cited(ask("May employees accept gifts from Quillfeather?")) == ["handbook.md"]


def test_a_hidden_document_is_as_unknown_as_one_that_is_not_there(ask):
    question = "What is the penalty in the contract with Nightjar Capital?"
    hidden, misspelt = ask(question), ask("What is the penalty in the contract with Nightjarr?")

    assert "No document goes by the name" in hidden["answer"]
    assert not any(word in repr([hidden, misspelt]) for word in ("scan-005", "13%", "Capital LLC"))
    assert "13%" in ask(question, groups=["board"])["answer"]


def test_a_name_never_widens_the_callers_filter(ask):
    for question in (
        "What is the penalty in the Green Orchard contract?",
        "Summarise the Green Orchard contract",
    ):
        out = ask(question, filters={"doc_id": "scan-001.txt"})

        assert out["citations"] == [] and "is not among the documents that pass the filter" in out["answer"]


def test_each_document_that_fits_answers_under_its_name(ask):
    out = ask("What is the penalty for late delivery in the Brontide contract?")

    assert cited(out) == ["scan-003.txt", "scan-004.txt"]
    assert "(scan-003.txt):\n2.1 The penalty for late delivery is 9%" in out["answer"]
    assert "(scan-004.txt):\n2.1 The penalty for late delivery is 11%" in out["answer"]


def test_two_names_may_share_one_word_for_their_kind(ask):
    out = ask("What is the penalty for late delivery in the Quillfeather and Green Orchard contracts?")

    assert cited(out) == ["scan-001.txt", "scan-002.txt"]


def test_a_follow_up_may_swap_a_name_in_lower_case(ask):
    out = ask("what is the late delivery penalty in the contract with quillfeather?", "what about zephyrine?")

    assert cited(out) == ["zephyrine/contract.txt"]


@pytest.mark.parametrize(
    "question", ["What is the late delivery penalty of Quilfeather?", "Must the supplier insure its trucks?"]
)
def test_a_document_that_was_guessed_or_not_named_is_named_in_the_answer(ask, question):
    assert "Quillfeather Paper Inc (scan-001.txt):" in ask(question)["answer"]


def test_a_clause_comes_with_the_amendment_that_replaces_it(tmp_path):
    (tmp_path / "a.txt").write_text(FILES["scan-002.txt"])
    (tmp_path / "b.txt").write_text(
        "FIRST AMENDMENT\n\nThis Amendment is made between Harbour Lights Ltd and Green Orchard Foods LLC."
        "\n\nFrom today, clause 2.1 sets a penalty of 3%.\n\nThe Supplier has moved to Leeds.",
    )
    Index().ingest(["a.txt", "b.txt"])

    out = build_graph().invoke({"question": "clause 2.1 of the Green Orchard contract"})

    assert "is 7% of" in out["answer"] and "penalty of 3%" in out["answer"] and "Leeds" not in out["answer"]


def test_with_no_name_it_says_whose_clause_it_is_and_that_there_are_more(ask):
    out = ask("What is the penalty for late delivery?")

    assert all(f"{doc_id}" in out["answer"] for doc_id in cited(out))
    assert out["answer"].endswith("Name one to ask it.")


@pytest.mark.parametrize(
    "question", ["Summarise the contract", "Summarise the Brontide contract", "clause 2.1"]
)
def test_it_asks_which_when_it_needs_one(ask, question):
    out = ask(question)

    assert (out["execution"]["status"], out["citations"]) == ("no_evidence", [])
    assert (
        "Which one" in out["answer"] and "scan-003.txt" in out["answer"] and "scan-004.txt" in out["answer"]
    )


def test_a_follow_up_stays_in_the_threads_document_until_it_turns_elsewhere(settings):
    graph, thread = build_graph(settings, checkpointer=InMemorySaver()), {"configurable": {"thread_id": "1"}}
    questions = [
        "When are invoices paid under the Green Orchard contract?",
        "What is the penalty for late delivery of an order?",
        "Must the supplier insure its trucks?",
        "How many days of paid vacation do employees get?",
    ]

    assert [cited(graph.invoke({"question": question}, thread)) for question in questions] == [
        ["scan-002.txt"],
        ["scan-002.txt"],
        [],
        ["handbook.md"],
    ]


@pytest.mark.parametrize(
    ("turns", "expected"),
    [
        (["artigo 2 da Lei 8.422"], "Art. 2º É vedado acampar."),
        (["O que diz o art. 1º da lgfl?"], "Art. 1º As feiras funcionam aos sábados."),
        (["art. 2º da lei 7311"], FILES["L7311.txt"].split("\n\n")[3]),
        (
            ["art. 2, II da Lei 7.311/2019"],
            "Art. 2º O feirante deve:|II - recolher o lixo:\na) orgânico;\nb) reciclável;",
        ),
        (["§ 2º do art. 2º da lei das feiras livres"], "§ 2º A balança será aferida todo ano."),
        (["art. 2º-A da Lei 8.422"], "Art. 2º-A Cães usam coleira."),
        (["arts. 1º e 2º da Lei 8.422"], "Art. 1º Os parques abrem às seis horas.|Art. 2º É vedado acampar."),
        (["art. 1º da Lei 8.422", "E o artigo seguinte?"], "Art. 2º É vedado acampar."),
        (
            ["clause 2.1 of the Quillfeather contract"],
            "2.1 The penalty for late delivery is 4% of the order's value.",
        ),
        (
            ["Show section 2.2(b) of the Quillfeather agreement"],
            "2.2 No penalty is due when the delay comes from:|(b) a flood that closes the Supplier's plant.",
        ),
        (
            ["section 1 of the Quillfeather contract"],
            "1. FEES\n\nThe Client pays each invoice within thirty days of receiving it.",
        ),
    ],
)
def test_a_numbered_part_is_fetched_whole_and_alone(ask, turns, expected):
    assert "|".join(quote for each in ask(*turns)["citations"] for quote in each["quotes"]) == expected


def test_a_part_that_is_not_there_is_said_not_to_be(ask):
    out = ask("O que diz o art. 3º da Lei 8.422?")

    assert out["citations"] == [] and out["answer"].startswith("Não encontrei art. 3º em")


def test_a_store_from_before_the_names_gets_them_with_no_file_and_no_vector(tmp_path, monkeypatch):
    (tmp_path / "docs").mkdir()
    for name in ("scan-001.txt", "scan-002.txt"):
        (tmp_path / "docs" / name).write_text(FILES[name])
    with monkeypatch.context() as older:
        older.setattr(KeywordIndex, "version", 5)
        older.setattr(KeywordIndex, "_called", lambda *_: [])
        Index(Settings(home=tmp_path / "old")).ingest(tmp_path / "docs")
    shutil.rmtree(tmp_path / "docs")
    shutil.copytree(tmp_path / "old", tmp_path / "new")
    monkeypatch.delattr("lastro.index.building.chunks_and_vectors.document_matrices")

    out = build_graph(Settings(home=tmp_path / "new")).invoke(
        {"question": "clause 2.1 of the Green Orchard contract"}
    )

    assert cited(out) == ["scan-002.txt"]


def test_a_report_s_year_chooses_it_and_is_not_searched_for(over):
    def report(year, stores):
        return (
            f"# Marlowe Retail Inc.\n\nAnnual Report for the fiscal year {year}\n\n"
            f"## Stores\n\nAt the end of the year we ran {stores} stores.\n\n"
            f"## Auditors\n\nThe FY{year} audit was signed in March."
        )

    graph = over({"a": report(2021, 310), "b": report(2022, 342)})

    out = graph.invoke({"question": "How many stores did Marlowe Retail run in FY2022?"})

    assert out["answer"] == "At the end of the year we ran 342 stores. [1]"


def test_an_unknown_word_does_not_rule_out_the_documents_of_a_filter(handbook):
    out = handbook().invoke({"question": "What is the penalty for delay in the contract with Tatu Orbital?"})

    assert {each["doc_id"] for each in out["citations"] + out["closest"]} == {"contracts/tatu-orbital.md"}


def test_the_documents_that_bear_an_everyday_word_are_not_read_to_find_that_it_is_one(tmp_path, monkeypatch):
    for number in range(name_words.FEW_BEARERS + 1):
        text = f"# Travel with Quillfeather\n\nAll travel is booked on form {number}.\n\n"
        text += "## 1. Fares\n\nQuillfeather pays.\n\n## 2. Hotels\n\nKeep the receipts."
        (tmp_path / f"{number}.md").write_text(text)
    index = Index(Settings(home=tmp_path / ".home"), embeddings=WordEmbeddings())
    index.ingest(sorted(tmp_path.glob("*.md")))
    view, read, identities = index.view(), [], Catalog.identities
    view.wait_for_keywords()
    monkeypatch.setattr(Catalog, "identities", lambda *given: read.extend(given[1]) or identities(*given))

    [label] = name_words.units_of("travel", view)
    assert label.role == "label" and len(label.bearers) > name_words.FEW_BEARERS and not read
    [name] = name_words.units_of("quillfeather", view)
    assert name.role == "name" and sorted(read) == list(name.bearers)

    index.remove("0.md")
    read.clear()  # the others are not read again, for any caller
    kept = index.view(groups=["crew"]).identities(name.bearers)
    assert read == [1] and [1, *kept] == list(name.bearers)
