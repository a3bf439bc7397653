from datetime import date

import pytest
from langchain_core.documents import Document

from lastro.core import Settings
from lastro.core.trace import Trace, tracing
from lastro.index import Index
from lastro.retrievers import SelfQueryRetriever
from lastro.retrievers.question.constraints import read_constraints, schema
from support.embeddings import WordEmbeddings
from support.roles import playing, prompts_for

CONTRACTS = [
    ("Vale", 2023, 2_500_000, "2023-05-10"),
    ("Vale", 2023, 400_000, "2023-11-02"),
    ("Vale", 2021, 3_000_000, "2021-02-01"),
    ("São João", 2024, 90_000, "2024-03-15"),
    ("Moon Cheese Dairy Inc.", 2022, 1_200_000, "2022-07-07"),
]
APPENDIX = "# Manual\n\nAs taxas mudam.\n\n## Apêndice\n\n### Tabelas\n\nAs taxas são de 3%."


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    documents = [
        Document(
            f"A multa por atraso é de {number}%.",
            id=f"c{number}",
            metadata={
                "document_type": "contrato",
                "client": client,
                "year": year,
                "value": value,
                "signed_on": day,
            },
        )
        for number, (client, year, value, day) in enumerate(CONTRACTS)
    ]
    documents += [
        Document(
            "O vale de transporte vale por um mês.",
            id="policy",
            metadata={"document_type": "política", "uf": "SP", "seats": 4, "status": "ativo"},
        ),
        Document(APPENDIX, id="manual"),
        Document("Segredo.", id="secret", metadata={"client": "Initech", "access": "board"}),
    ]
    settings = Settings(
        home=tmp_path_factory.mktemp("home"), fields={"seats": {"aliases": ["vagas"]}, "uf": "estado"}
    )
    index = Index(settings, embeddings=WordEmbeddings())
    index.ingest(documents)
    return index


CONTRACT = {"document_type": "contrato"}


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        (
            "contratos da Vale acima de 1 milhão assinados em 2023",
            {**CONTRACT, "client": "Vale", "value": {"$gt": 1_000_000}, "year": 2023},
        ),
        ("contratos da sao joao", {**CONTRACT, "client": "São João"}),
        ("contratos da vale", {**CONTRACT, "client": "Vale"}),
        ("CONTRATOS DA VALE", {**CONTRACT, "client": "Vale"}),
        ("Qual é a multa da Vale?", {"client": "Vale"}),
        ("What is Moon Cheese's penalty?", {"client": "Moon Cheese Dairy Inc."}),
        ("contratos da Vale ou da São João", {**CONTRACT, "client": {"$in": ["Vale", "São João"]}}),
        ("contratos exceto os da Vale e da São João", {**CONTRACT, "client": {"$nin": ["Vale", "São João"]}}),
        ("contratos que não são da Vale", {**CONTRACT, "client": {"$nin": ["Vale"]}}),
        ("contratos exceto o cliente Vale", {**CONTRACT, "client": {"$nin": ["Vale"]}}),
        ("contracts not with Vale", {**CONTRACT, "client": {"$nin": ["Vale"]}}),
        ("Se eu não pagar a Vale, qual é a multa?", {"client": "Vale"}),
        ("contratos acima de 1,5 milhão", {**CONTRACT, "value": {"$gt": 1_500_000}}),
        ("contracts over $2M", {**CONTRACT, "value": {"$gt": 2_000_000}}),
        ("contratos de até 2000 reais", {**CONTRACT, "value": {"$lte": 2000}}),
        ("contratos acima de 2000", {**CONTRACT, "value": {"$gt": 2000}}),
        ("contratos de até R$ 400.000,00", {**CONTRACT, "value": {"$lte": 400_000}}),
        ("contracts worth at least 90,000 dollars", {**CONTRACT, "value": {"$gte": 90_000}}),
        (
            "contratos entre 1 e 2 milhões de reais",
            {**CONTRACT, "value": {"$gte": 1_000_000, "$lte": 2_000_000}},
        ),
        ("contratos entre 2020 e 2022", {**CONTRACT, "year": {"$gte": 2020, "$lte": 2022}}),
        ("entre 2020 e 2022", {"year": {"$gte": 2020, "$lte": 2022}}),
        ("acima de 1,5 milhão", {"value": {"$gt": 1_500_000}}),
        ("contracts from 2020 to 2022", {**CONTRACT, "year": {"$gte": 2020, "$lte": 2022}}),
        ("contratos de 2021 e 2023", {**CONTRACT, "year": {"$in": [2021, 2023]}}),
        ("contracts since 2022", {**CONTRACT, "year": {"$gte": 2022}}),
        ("contratos antes de março de 2024", {**CONTRACT, "signed_on": {"$lt": "2024-03-01"}}),
        ("contracts signed after February 2024", {**CONTRACT, "signed_on": {"$gt": "2024-02-29"}}),
        (
            "contratos de maio de 2023",
            {**CONTRACT, "signed_on": {"$gte": "2023-05-01", "$lte": "2023-05-31"}},
        ),
        ("contratos até 02/11/2023", {**CONTRACT, "signed_on": {"$lte": "2023-11-02"}}),
        ("contratos do ano passado", {**CONTRACT, "year": date.today().year - 1}),
        ("contratos de 2019", {**CONTRACT, "year": 2019}),
        ("documentos com mais de 2 vagas", {"seats": {"$gt": 2}}),
        ("Qual é a regra em SP?", {"uf": "SP"}),
        ("Quais são as taxas, apenas no apendice?", {"header_path": "Apêndice"}),
        ("Qual é a multa da Vale Verde?", None),
        ("quanto vale a multa?", None),
        ("Vale a pena pagar a multa?", None),
        ("Qual é o valor do vale de transporte?", None),
        ("Como pedir o Vale-Refeição?", None),
        ("O que causou a crise de 2008?", None),
        ("O que aconteceu em 2008?", None),
        ("a crise de 2008", None),
        ("contratos não superiores a 1 milhão", {**CONTRACT, "value": {"$lte": 1_000_000}}),
        ("contracts not over $1M", {**CONTRACT, "value": {"$lte": 1_000_000}}),
        ("contratos de 1 milhão ou mais", {**CONTRACT, "value": {"$gte": 1_000_000}}),
        ("contratos exceto os de 2023", {**CONTRACT, "year": {"$nin": [2023]}}),
        (
            "contratos não assinados em maio de 2023",
            {**CONTRACT, "$or": [{"signed_on": {"$lt": "2023-05-01"}}, {"signed_on": {"$gt": "2023-05-31"}}]},
        ),
        (
            "contratos da Vale ou abaixo de 100 mil",
            {**CONTRACT, "$or": [{"client": "Vale"}, {"value": {"$lt": 100_000}}]},
        ),
        *(
            (question, {**CONTRACT, field: {operator: bound}})
            for question, field, operator, bound in [
                ("contracts bigger than half a million", "value", "$gt", 500_000),
                ("contracts that exceed two hundred thousand dollars", "value", "$gt", 200_000),
                ("contracts that don't exceed a million", "value", "$lte", 1_000_000),
                ("contracts no higher than 1M", "value", "$lte", 1_000_000),
                ("contracts worth 1M+", "value", "$gte", 1_000_000),
                ("contracts with a value greater than or equal to 90,000", "value", "$gte", 90_000),
                ("contracts cheaper than 100k", "value", "$lt", 100_000),
                ("Do contracts over 1 million include a penalty?", "value", "$gt", 1_000_000),
                ("contratos que ultrapassam um milhão e meio de reais", "value", "$gt", 1_500_000),
                ("contratos de valor igual ou superior a trezentos mil", "value", "$gte", 300_000),
                ("contratos que não têm valor acima de 2 milhões e 300 mil", "value", "$lte", 2_300_000),
                ("contratos de cem mil reais para cima", "value", "$gte", 100_000),
                ("contratos com valor até 2000", "value", "$lte", 2000),
                ("contracts up to 2022", "year", "$lte", 2022),
                ("contracts older than 2022", "year", "$lt", 2022),
                ("contratos de 2022 em diante", "year", "$gte", 2022),
            ]
        ),
        ("contratos de 400 mil", {**CONTRACT, "value": 400_000}),
        ("contratos entre cem e quinhentos mil", {**CONTRACT, "value": {"$gte": 100_000, "$lte": 500_000}}),
        ("Qual era a multa por atraso antes de 2022?", {"year": {"$lt": 2022}}),
        ("Qual é a multa por atraso em obras acima de dois milhões?", {"value": {"$gt": 2_000_000}}),
        ("Qual é a multa por atraso de carros fabricados antes de 2022?", None),
        ("Texto colado. " * 60 + "Qual é a multa dos contratos de 2021?", {**CONTRACT, "year": 2021}),
        ("políticas ativas", {"document_type": "política", "status": "ativo"}),
        pytest.param("contratos da Vale " * 400, None, id="pasted"),
        ("O contrato menciona a crise de 2008?", None),
        ("Como variou a temperatura entre 2020 e 2022?", None),
        ("What does the policy say about expenses over $500?", None),
        ("What is the penalty in the 2023 contracts?", {**CONTRACT, "year": 2023}),
        ("O contrato prevê multa após mais de 30 dias?", None),
        ("Despesas acima de R$ 500 precisam de aprovação?", None),
        ("Posso assinar contratos sem aprovação?", None),
        ("Qual é a multa da Initech?", None),
    ],
)
def test_the_filter_that_rules_read(index, question, expected):
    read = read_constraints(question, index.view())

    assert (read.filter, list(read.unread)) == (expected, [])


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ("Qual é a multa dos contratos acima de um zilhão?", "acima de um zilhão"),
        ("Qual é a multa dos contratos de cerca de 1 milhão?", "1 milhão"),
        ("Qual é a multa dos contratos dos últimos dois anos?", "últimos dois anos"),
        ("Qual é a multa dos contratos do primeiro semestre de 2023?", "primeiro semestre"),
        ("Qual é a multa dos contratos assinados antes da fusão?", "antes da fusão"),
        ("Qual é a multa dos contratos de 2023 com mais de 12 meses?", "mais de 12 meses"),
        ("Quais contratos têm multa por atraso acima de 2,5%?", "acima de 2,5%"),
        ("Quais contratos vencem antes de 2026?", "antes de 2026"),
        ("List the contracts with a value above the average", "above the average"),
        ("What is the penalty in contracts north of 1 million?", "1 million"),
        ("What is the penalty in the pre-2022 contracts?", "the pre-2022"),
    ],
)
def test_a_limit_that_becomes_no_filter_is_kept_and_nothing_is_searched(index, question, words):
    documents, warnings = found(SelfQueryRetriever(index=index), question)

    assert documents == set() and f'"{words}"' in warnings[0]


@pytest.mark.parametrize(
    ("question", "text"),
    [
        ("Liste os contratos da Vale de 2023", ""),
        ("How many contracts are there with value over 1 million?", ""),
        ("Qual é a multa dos contratos acima de 1 milhão?", "Qual é a multa dos contratos?"),
        ("Qual o valor dos contratos de 2023?", "Qual o valor dos contratos?"),
        ("How much does Moon Cheese pay?", "How much does Moon Cheese pay?"),
        ("What is the penalty in the Vale contract?", "What is the penalty in the contract?"),
    ],
)
def test_what_is_left_to_search_for(index, question, text):
    assert read_constraints(question, index.view()).text == text


def found(retriever, question):
    with tracing(Trace()) as trace:
        return {document.metadata["doc_id"] for document in retriever.invoke(question)}, trace.warnings


def test_the_retriever_works_alone_and_within_the_callers_filter(index):
    assert found(SelfQueryRetriever(index=index), "multa da Vale em 2023")[0] == {"c0", "c1"}
    assert found(SelfQueryRetriever(index=index, filters={"client": "São João"}), "multa da Vale")[0] == set()


def test_a_section_holds_its_subsections(index):
    [document] = SelfQueryRetriever(index=index).invoke("taxas apenas no Apêndice")

    assert "3%" in document.page_content


def proposing(*conditions):
    keys = ("field", "operator", "values")
    return playing(
        self_query={
            "search_text": "multa",
            "conditions": [dict(zip(keys, each, strict=True)) for each in conditions],
        }
    )


def test_a_models_values_are_matched_to_the_stored_ones_and_their_types(index):
    model = proposing(
        ("client", "eq", ["sao joao", "VALE"]), ("year", "gte", ["2023"]), ("value", "lt", [500000.0])
    )

    assert found(SelfQueryRetriever(index=index, llm=model), "multa") == ({"c1", "c3"}, [])
    [prompt] = prompts_for(model, "self_query")
    assert "- uf (text, estado): SP" in prompt and "from 90000 to 3000000" in prompt
    assert "Initech" not in prompt


@pytest.mark.parametrize(
    ("invented", "cause"),
    [
        (("region", "eq", ["south"]), "no document has that field"),
        (("document_type", "eq", ["memo"]), "no document has the value"),
        (("value", "near", ["5"]), "no condition"),
        (("value", "gt", ["a lot"]), "not a number"),
        (("signed_on", "lt", ["spring"]), "not a date"),
        (("uf", "gt", ["A"]), "no numbers or dates"),
        (("access", "eq", ["board"]), "no document has that field"),
    ],
)
def test_a_models_condition_that_cannot_be_applied_finds_nothing(index, invented, cause):
    model = proposing(("client", "eq", ["Vale"]), invented)

    documents, warnings = found(SelfQueryRetriever(index=index, llm=model), "multa da Vale na crise de 2008")

    assert documents == set()
    assert cause in warnings[0]


@pytest.mark.parametrize(
    "topic", [("year", "eq", ["2008"]), ("crisis", "gt", [2008]), ("cause", "eq", ["atraso"])]
)
def test_a_models_condition_that_is_the_subject_is_only_dropped(index, topic):
    model = proposing(("client", "eq", ["Vale"]), topic)

    documents, [warning] = found(SelfQueryRetriever(index=index, llm=model), "multa da Vale na crise de 2008")

    assert documents == {"c0", "c1", "c2"} and "dropped" in warning


@pytest.mark.parametrize("conditions", [[], [("client", "eq", ["Vale"])], [("price", "gt", [2_600_000])]])
def test_a_limit_that_a_model_misses_is_read_by_rule(index, conditions):
    retriever = SelfQueryRetriever(index=index, llm=proposing(*conditions))

    assert found(retriever, "multa dos contratos acima de 2,6 milhões")[0] == {"c2"}


def test_a_model_may_keep_to_a_section(index):
    model = proposing(("header_path", "eq", ["apendice"]))

    [document] = SelfQueryRetriever(index=index, llm=model).invoke("taxas")

    assert "3%" in document.page_content


def test_a_models_year_or_month_stands_for_all_its_days(index):
    model = proposing(("signed_on", "eq", ["2021", "2023-11"]))

    assert found(SelfQueryRetriever(index=index, llm=model), "multa") == ({"c1", "c2"}, [])


def test_the_askers_own_unknown_value_matches_nothing(index):
    model = proposing(("client", "eq", ["Petrobras"]))

    assert found(SelfQueryRetriever(index=index, llm=model), "multa da Petrobras") == (set(), [])


def test_a_value_is_spelt_once_and_read_only_for_those_who_can_see_it_now(tmp_path, monkeypatch):
    index, spelt, forms = Index(Settings(home=tmp_path), embeddings=WordEmbeddings()), [], schema._forms
    monkeypatch.setattr(schema, "_forms", lambda value: spelt.append(value) or forms(value))

    def named(client, *groups):
        return read_constraints(f"What is the fee for {client}?", index.view(groups=list(groups))).filter

    index.ingest(Document("Fees.", id="open", metadata={"client": "Acme"}))
    index.ingest(Document("Fees.", id="secret", metadata={"client": "Initech", "access": "board"}))
    assert named("Initech", "board") == {"client": "Initech"} and not named("Initech")
    index.ingest(Document("Fees.", id="open", metadata={"client": "Globex"}))
    assert named("Globex") == {"client": "Globex"} and not named("Acme")
    assert spelt == ["Acme", "Initech", "Globex"]
