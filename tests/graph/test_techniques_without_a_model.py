import pytest
from langgraph.checkpoint.memory import InMemorySaver

MEALS = "Qual é o teto para refeições?"


def detail(out, node):
    return next(step["detail"] for step in out["execution"]["steps"] if step["node"] == node)


def cited(out):
    return list(dict.fromkeys(citation["doc_id"] for citation in out["citations"]))


def test_an_easy_question_pays_for_no_technique(handbook):
    out = handbook().invoke({"question": MEALS})

    assert (out["execution"]["strategy"], out["execution"]["techniques"]) == ("simple_rag", ["rerank"])
    assert detail(out, "route")["reason"]
    assert out["execution"]["groundedness"] == {"score": 1, "checks": ["quotation"]}


@pytest.mark.parametrize(
    "name", ["rewrite", "self_query", "decompose", "feedback", "hop", "parent", "compress"]
)
def test_a_forced_technique_runs_and_shows(handbook, name):
    out = handbook().invoke({"question": MEALS, "techniques": {name: True}})

    assert name in out["execution"]["techniques"]
    assert "R$ 120,00" in out["answer"]


def test_colbert_can_take_the_cross_encoders_place(over):
    graph = over({"a": "The canteen serves lunch at noon.", "b": "The garage closes at noon."})
    out = graph.invoke({"question": "When is lunch?", "techniques": {"colbert": True, "rerank": False}})

    assert (out["execution"]["techniques"], cited(out)[0]) == (["colbert"], "a")


@pytest.mark.parametrize("name", ["hyde", "multi_query", "verify"])
def test_one_that_needs_a_model_says_so(handbook, name):
    out = handbook().invoke({"question": MEALS, "techniques": {name: True}})

    assert f"`{name}` needs a chat model" in out["execution"]["warnings"][0]
    assert name not in out["execution"]["techniques"] and "R$ 120,00" in out["answer"]


@pytest.mark.parametrize(
    ("name", "question"),
    [
        ("self_query", "Qual é a multa da Tatu Orbital?"),
        ("decompose", "Qual é o teto para refeições e quantos dias de férias eu tenho?"),
        ("hop", "What is the notice period of the amendment?"),
        ("rewrite", "Can I work remtoely?"),
    ],
)
def test_the_router_picks_it_and_it_can_be_switched_off(handbook, name, question):
    def techniques(graph, **given):
        return graph.invoke({"question": question, **given})["execution"]["techniques"]

    assert name in techniques(handbook())
    assert name not in techniques(handbook(), techniques={name: False})
    assert name not in techniques(handbook(techniques={name: False}))


def test_each_part_of_a_compound_question_is_answered_or_said_to_be_missing(handbook):
    out = handbook().invoke(
        {"question": f"{MEALS} Quantos dias de férias eu tenho? Quem ganhou a Copa de 1970?"}
    )

    assert out["execution"]["strategy"] == "enriched_rag"
    assert "R$ 120,00" in out["answer"] and "30 dias de férias" in out["answer"]
    assert out["answer"].endswith("Não encontrei nada sobre: Quem ganhou a Copa de 1970?")
    assert [request["hits"] for request in detail(out, "retrieve")["searches"][1:]] == [4, 4, 4]
    assert detail(out, "synthesize")["passages"] == 10


def test_every_sub_query_keeps_a_place_however_few_there_are(handbook):
    question = f"{MEALS} How much is the home office allowance?"
    out = handbook().invoke({"question": question, "search_only": True, "top_k": 2})

    assert set(cited(out)) == {"politicas/refeicoes.md", "policies/remote-work.md"}


FILLER = {
    f"note{n}": f"Visitors to site {n} may bring guests, and must sign the visitor book." for n in range(12)
}


@pytest.mark.parametrize(
    ("pointer", "fields", "target"),
    [
        ("see the Badge Rules", {}, {"title": "Badge Rules"}),
        ("see [this](b.md)", {}, {}),
        ("see norm HR-2024-12", {}, {"number": "HR-2024-12"}),
        ("ask us", {"related_entities": ["Badge Rules"]}, {"title": "Badge Rules"}),
    ],
)
def test_a_hop_follows_titles_links_codes_and_entities(over, pointer, fields, target):
    source = (f"Visitors to the Kestrel laboratory: {pointer}.", fields)
    graph = over({"a.md": source, "b.md": ("An escort and a red lanyard are required.", target), **FILLER})
    search = {
        "question": "What must visitors to the Kestrel laboratory bring?",
        "search_only": True,
        "top_k": 3,
    }

    assert cited(graph.invoke(search))[:2] == ["a.md", "b.md"]
    assert "b.md" not in cited(graph.invoke(search | {"techniques": {"hop": False}}))


def test_a_hop_follows_a_rare_name_that_no_title_has(over):
    offices = {f"n{n}": f"The manager of warehouse {n} has an office there." for n in range(12)}
    graph = over(
        {
            "a": "The Kestrel warehouse is managed by Odile Marchand.",
            "b": "Odile Marchand's office is in Lyon.",
            **offices,
        }
    )

    out = graph.invoke({"question": "Where is the office of the Kestrel manager?", "search_only": True})

    assert "b" in cited(out) and "b" in detail(out, "follow_up")["reached"]


def test_a_two_step_answer_quotes_both_steps(handbook):
    out = handbook().invoke({"question": "What is the notice period of the amendment?"})

    assert "remain those of contract CL-2024-007" in out["answer"] and "90 days" in out["answer"]


def test_no_technique_reaches_a_restricted_document(over):
    secret = (
        "The vault code is xylophone, says Odile Marchand.",
        {"title": "Vault Rules", "access": "board", "client": "Initech"},
    )
    graph = over({"open": "For the vault code, see the Vault Rules or ask Odile Marchand.", "secret": secret})
    everything = dict.fromkeys(
        ["rewrite", "self_query", "decompose", "feedback", "hop", "parent", "compress"], True
    )

    for question in (
        "What is the vault code?",
        "xylophnoe",
        "List all documents",
        "Summarise the Vault Rules",
    ):
        shown = repr(graph.invoke({"question": question, "techniques": everything}))
        assert not any(word in shown for word in ("xylophone", "Initech", "secret"))


def test_a_follow_up_is_completed_from_the_conversation(handbook):
    graph, thread = handbook(checkpointer=InMemorySaver()), {"configurable": {"thread_id": "1"}}
    graph.invoke({"question": "Quantos dias de férias eu tenho?"}, thread)

    interns = graph.invoke({"question": "E para estagiários?"}, thread)
    nobody = graph.invoke({"question": "E para terceirizados?"}, thread)

    assert "15 dias de recesso" in interns["answer"] and "30 dias" not in interns["answer"]
    assert nobody["execution"]["status"] == "no_evidence"


def test_the_glossary_comes_from_the_settings(handbook):
    out = handbook(glossary={"HOA": "home office allowance"}).invoke({"question": "How much is the HOA?"})

    assert "R$ 150" in out["answer"]


def test_weak_evidence_escalates_once(handbook):
    out = handbook().invoke({"question": "What is the boiling point of lead?"})
    forced = handbook().invoke({"question": "What is the boiling point of lead?", "strategy": "simple_rag"})

    assert [step["detail"].get("step") for step in out["execution"]["steps"]].count("escalation") == 1
    assert (out["execution"]["strategy"], out["execution"]["status"]) == ("enriched_rag", "no_evidence")
    assert forced["execution"]["strategy"] == "simple_rag"


CLIENTS = {
    "acme": ("Delivery takes ten days.", {"client": "Acme"}),
    "globex": ("The penalty for delay is 5%.", {"client": "Globex"}),
    "gifts": "Employees may not accept gifts from any client.",
}


def test_escalation_adds_general_documents_and_says_so_but_never_another_clients(over):
    graph = over(CLIENTS)

    gifts = graph.invoke({"question": "May employees accept gifts from Acme?"})
    penalty = graph.invoke({"question": "What is the penalty for delay of Acme?"})

    assert cited(gifts) == ["gifts"] and "also draws on general documents" in gifts["answer"]
    assert penalty["answer"] == "I found nothing that answers this in the documents with client = Acme."


def test_the_question_cannot_widen_the_callers_filter(over):
    out = over(CLIENTS).invoke({"question": "What is the penalty of Globex?", "filters": {"client": "Acme"}})

    assert (out["answer"], out["citations"]) == (
        "No document matches the filter client = Acme, client = Globex.",
        [],
    )


def test_a_filter_after_the_search_still_holds(handbook):
    search = {"question": MEALS, "filters": {"year": 2023}, "search_only": True}

    assert cited(handbook(filter_mode="after").invoke(search)) == ["contracts/tatu-orbital.md"]


def test_a_list_comes_from_the_catalog_and_says_when_it_is_cut(over):
    documents = {
        f"c{n}": (f"Terms {n}.", {"document_type": "contract", "year": 2023 + n // 12}) for n in range(15)
    }
    question = {"question": "List the contracts of 2023"}

    whole, cut = over(documents).invoke(question), over(documents, max_listed_documents=3).invoke(question)

    assert cited(whole) == [f"c{n}" for n in range(12)]
    assert cut["answer"].startswith("Found 12, with year = 2023, document_type = contract:")
    assert cut["answer"].endswith("[3]\n\nThese are the first 3.")


UNTYPED = {
    "a": ("# Service Agreement\n\nAcme pays monthly.", {"year": 2023}),
    "b": ("# Lease Agreement\n\nThe rent is due on the fifth.", {"year": 2024}),
    "c": ("# Contrato de Fusão\n\nA Initech compra a Globex.", {"year": 2024, "access": "board"}),
    "law": ("# Consumer Act\n\nContracts that waive a refund are void.", {"valid_from": "2020-01-01"}),
    "old": ("# Trade Act\n\nFairs are held in May.", {"valid_to": "2019-12-31"}),
    "leave": ("# Leave\n\nStaff rest for thirty days.", {"year": 2023, "document_type": "policy"}),
}


def test_a_kind_that_no_field_gives_is_listed_by_what_documents_call_themselves(over):
    graph = over(UNTYPED)

    for question, options, expected in [
        ("List the contracts", {}, ["a", "b"]),
        ("Quais são os nossos contratos?", {"groups": ["board"]}, ["a", "b", "c"]),
        ("¿Qué contratos tenemos?", {"filters": {"year": 2024}}, ["b"]),
        ("List the agreements of 2023", {}, ["a"]),
        ("List the lease agreements and the policies", {}, ["b", "leave"]),
        ("Which laws are in force?", {}, ["law"]),
        ("List the laws", {"as_of": "2018-06-01"}, ["old"]),
        ("List the invoices", {}, []),
        ("List the laws", {"filters": {"year": 2024}}, []),
    ]:
        out = graph.invoke({"question": question, **options})
        assert cited(out) == expected and "`document_type`" in out["answer"], question
        assert out["execution"]["status"] == ("answered" if expected else "no_evidence")
        assert detail(out, "list_documents")["documents"] == len(expected)

    for question in ("List the policies", "Quais são as nossas políticas?", "List the policy documents"):
        out = graph.invoke({"question": question})
        assert cited(out) == ["leave"] and "document_type = policy" in out["answer"], question
    for question in ("Which contracts are void under the law?", "List the laws in the contracts"):
        assert detail(graph.invoke({"question": question}), "retrieve")


def test_a_list_of_contracts_is_narrowed_by_their_titles_and_parties(over):
    parties = "This agreement is made between Ipe Ltd and {} Ltd. Disputes go to arbitration."
    graph = over(
        {
            "a": (f"# Master Services Agreement\n\n{parties.format('Falcon')}", {"public": True}),
            "b": (f"# Software Licence Agreement\n\n{parties.format('Granite')}", {"public": True}),
            "c": (f"# Arbitration Agreement\n\n{parties.format('Granite')}", {"access": "board"}),
            "d": ("# Contrato de Aluguel\n\nO aluguel vence no dia cinco.", {}),
        }
    )

    for question, groups, expected in [
        ("List the service contracts", [], ["a"]),
        ("Which contracts do we have with Granite?", [], ["b"]),
        ("Quais contratos temos com a Granite?", ["board"], ["b", "c"]),
        ("Show our licence agreements with Granite", ["board"], ["b"]),
        ("Liste os contratos de locação", [], ["d"]),
        ("Liste os contratos de confidencialidade", [], []),
    ]:
        out = graph.invoke({"question": question, "groups": groups})
        assert cited(out) == expected and detail(out, "list_documents"), question
    for question in (
        "List the contracts with arbitration",
        "Which contracts are not with Granite?",
        "What is the arbitration in contracts with Granite?",
        "How much are the contracts with Granite?",
    ):
        assert detail(graph.invoke({"question": question, "groups": ["board"]}), "retrieve"), question


def test_a_question_that_shows_no_language_is_answered_in_that_of_the_documents(over):
    graph = over({"a": "O aluguel da loja vence no dia cinco de cada mês, e não pode ser parcelado."})

    assert graph.invoke({"question": "Liste as atas"})["answer"].startswith("Não encontrei")


def test_documents_with_no_dates_are_listed_as_such_and_no_text_stands_in(over):
    graph = over(
        {
            "a": ("# Service Agreement\n\nAcme pays monthly.", {}),
            "b": ("# Contrato de Locação\n\nO aluguel vence no dia cinco.", {}),
            "cars": ("# Car Rental Policy\n\nBook a small car.", {}),
            "law": ("# Consumer Act\n\nThe contracts in force have expired or are valid under this act.", {}),
        }
    )

    for question in ("Which contracts are in force?", "What contracts are still valid?"):
        out = graph.invoke({"question": question})
        assert cited(out) == ["a", "b"] and out["answer"].count("(dates unknown)") == 2, question
    out = graph.invoke({"question": "Which contracts have expired?"})
    assert out["execution"]["status"] == "no_evidence" and "no dates of validity" in out["answer"]
    assert cited(graph.invoke({"question": "List the leases"})) == ["b"]


def test_a_filter_from_the_question_that_matches_nothing_is_said_to(handbook):
    out = handbook().invoke({"question": "Qual é a multa dos contratos de 2019?"})

    assert out["answer"].startswith("Nenhum documento corresponde ao filtro year = 2019")


def test_a_summary_goes_through_the_named_document_and_says_what_it_is(handbook):
    out = handbook().invoke({"question": "Summarise contract CL-2024-007"})

    assert cited(out) == ["contracts/moon-cheese.md"] and len(out["citations"]) == 5
    assert "A summary needs a chat model" in out["answer"]
    assert (
        handbook().invoke({"question": "Summarise the Zebra Charter"})["execution"]["status"] == "no_evidence"
    )


def contract(client, number, fine, day):
    text = f"# Contrato {number}\n\n## Multa\n\nA multa por atraso é de {fine}% ao mês.\n\n## Pagamento\n\n"
    fields = {"tipo": "contrato", "cliente": client, "numero": number, "cidade": "Recife", "valor": 2_000_000}
    return f"{text}A {client} pagará em 30 dias.", fields | {"data_assinatura": day}


COMPANY = {
    "vale": contract("Vale", "CT-2023-014", 2, "2023-03-01"),
    "natura": contract("Natura", "CT-2024-002", 4, "2024-05-01"),
    "aditivo": "Este aditivo altera o contrato CT-2023-014. A multa por atraso passa a ser de 7% ao mês.",
    "compras": (
        "Contratos acima de R$ 1 milhão são aprovados pela diretoria. "
        "A diária de hotel em Recife é de R$ 300.",
        {"tipo": "política", "ano": 2023},
    ),
}


@pytest.mark.parametrize(
    ("turns", "present", "absent"),
    [
        (["contratos da Vale acima de 1 milhão assinados em 2023"], ["Encontrei 1"], []),
        (["Qual a multa da Natura?"], ["4%"], ["7%", "2%"]),
        (["Qual a multa do contrato da Vale?", "E da Natura?"], ["4%"], ["2%"]),
        (
            ["Qual a multa do contrato da Vale?", "E da Natura?", "E o pagamento?"],
            ["Natura pagará"],
            ["Vale"],
        ),
        (["Compare a multa da Vale e da Natura"], ["2%", "4%"], []),
        (["Qual a multa do contrato CT-2023-014?"], ["2%", "7%"], ["4%"]),
        (["Qual a multa por atraso?"], ["vale:\nA multa por atraso é de 2%", "natura:\n"], []),
        (["Quem aprova contratos acima de R$ 1 milhão?"], ["diretoria"], ["documentos gerais"]),
        (["Qual a diária de hotel em Recife?"], ["R$ 300"], ["documentos gerais"]),
        (["Resuma os contratos de Recife"], ["2%", "4%"], []),
        (["Qual a multa, apenas no Anexo?"], ["Nenhum documento"], ["%"]),
    ],
)
def test_questions_about_a_companys_contracts(over, turns, present, absent):
    answer = over(COMPANY).invoke({"messages": [("user", turn) for turn in turns]})["answer"]

    assert [text for text in present if text not in answer] == [], answer
    assert [text for text in absent if text in answer] == [], answer


def test_a_hop_runs_only_if_a_reference_leads_somewhere(over):
    def steps(text):
        graph = over({"trips": text, "hotels": ("Six hundred a night.", {"title": "Hotel Rules"})})
        out = graph.invoke({"question": "What is the lodging ceiling for trips?", "search_only": True})
        return [step["detail"].get("step") for step in out["execution"]["steps"]]

    assert "hop" not in steps("Trips have a limit on lodging.")
    assert "hop" in steps("Trips have a limit on lodging, in the Hotel Rules.")
