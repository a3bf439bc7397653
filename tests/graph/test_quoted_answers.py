import re

import pytest


@pytest.mark.parametrize(
    ("question", "expected", "doc_id"),
    [
        ("Qual é o teto para refeições?", "R$ 120,00", "politicas/refeicoes.md"),
        ("qual o teto para refeicao", "R$ 120,00", "politicas/refeicoes.md"),
        ("Qual é a diária máxima de hotel no interior?", "| Interior | R$ 300,00 |", "politicas/viagens.md"),
        ("A empresa reembolsa multas de trânsito?", "A empresa não reembolsa:", "politicas/refeicoes.md"),
        ("How much is the home office allowance?", "R$ 150", "policies/remote-work.md"),
        ("How long is maternity leave?", "180 dias", "politicas/ferias.md"),
    ],
)
def test_the_answer_is_exact_quotes_each_with_its_marker(handbook, question, expected, doc_id):
    out = handbook().invoke({"question": question})

    assert expected in out["answer"]
    assert out["citations"][0]["doc_id"] == doc_id
    rest = out["answer"]
    for citation in out["citations"]:
        assert f"[{citation['id']}]" in out["answer"]
        for quote in citation["quotes"]:
            assert quote in citation["passage"]
            rest = rest.replace(quote, "")
    assert re.fullmatch(r"(\s|\[\d\])+", rest)


@pytest.mark.parametrize(
    ("question", "reply"),
    [
        ("Quem ganhou a Copa de 1970?", "Não encontrei"),
        ("What is the boiling point of lead?", "I found nothing"),
    ],
)
def test_nothing_fits(handbook, question, reply):
    out = handbook().invoke({"question": question})

    assert (out["execution"]["status"], out["citations"]) == ("no_evidence", [])
    assert out["answer"].startswith(reply)


def test_a_filter_that_matches_nothing_is_named_with_a_hint(handbook):
    out = handbook().invoke(
        {"question": "What is the fee?", "filters": {"client": "Tatu Orbitl", "yeer": 2023}}
    )

    assert out["execution"]["status"] == "no_evidence"
    assert "No document matches the filter" in out["answer"]
    assert "Did you mean Tatu Orbital?" in out["execution"]["warnings"][0]
    assert "no document has the field `yeer`" in out["execution"]["warnings"][1].lower()


@pytest.mark.parametrize("field", ["Client", "cliente"])
def test_an_exclusion_by_a_misspelt_field_is_refused(handbook, field):
    out = handbook().invoke({"question": "What is the fee?", "filters": {field: {"$ne": "Tatu Orbital"}}})

    assert (out["execution"]["status"], out["citations"]) == ("failed", [])
    assert out["answer"].endswith("Did you mean `client`?")


def test_a_quote_never_starts_in_mid_sentence(over):
    sentence = f"It is not true, {'whatever anyone may say, ' * 9}that visitors may park in the garage."
    out = over({"parking": sentence}, chunk_size=120, chunk_overlap=30).invoke(
        {"question": "May visitors park in the garage?"}
    )

    assert out["citations"][0]["quotes"] == [sentence]


def test_a_documents_own_brackets_do_not_pass_for_markers(over):
    out = over({"paper": "Otters sleep eleven hours a day [2]."}).invoke(
        {"question": "How long do otters sleep?"}
    )

    assert out["answer"] == "Otters sleep eleven hours a day (2). [1]"
    assert out["citations"][0]["quotes"] == ["Otters sleep eleven hours a day [2]."]


def test_only_the_rows_asked_about_are_quoted_under_one_header(handbook):
    def answer(question):
        return handbook().invoke({"question": question})["answer"]

    assert "R$ 420,00" not in answer("Qual a diária de hotel em São Paulo?")
    assert answer("Qual a diária no interior e no exterior?").endswith(
        "| --- | --- |\n| Interior | R$ 300,00 |\n| Exterior | US$ 190,00 | [1]"
    )


def test_a_row_far_down_a_long_table_is_quoted_with_its_header(over):
    rows = "".join(f"| Depot {number} | {number} tonnes |\n" for number in range(300))
    graph = over({"stock": f"# Stock\n\n| Place | Capacity |\n| --- | --- |\n{rows}| Recife | 77 tonnes |\n"})

    answer = graph.invoke({"question": "What is the capacity of Recife?"})["answer"]

    assert answer.startswith("| Place | Capacity |\n| --- | --- |\n| Recife | 77 tonnes | [1]")


@pytest.mark.parametrize(
    "question", ["C++", 'a:b "(', "AND OR NOT", "{x} {question} %s", "?!", "\ud800 oi?", "x " * 4000]
)
def test_any_text_is_a_question(handbook, question):
    assert handbook().invoke({"question": question})["execution"]["status"] in ("answered", "no_evidence")


def test_without_its_reranker_it_still_answers_and_says_so(handbook, tmp_path):
    out = handbook(reranker=str(tmp_path), int8=False).invoke({"question": "Qual é o teto para refeições?"})

    assert "R$ 120,00" in out["answer"]
    assert "rerank" not in out["execution"]["techniques"]
    assert any("not reranked" in warning for warning in out["execution"]["warnings"])


GUIDE = """# Office guide

**Is there parking?**
No. Use the garage across the street.

**Are dogs allowed?**

Only on Fridays.

## VPN

Connecting to the VPN takes three steps.

1. Install the client.
2. Import your profile.
3. Press Connect.

If the tunnel hangs, restart it with:

```sh
# as root
systemctl restart wg[1]
```
"""


@pytest.mark.parametrize(
    ("question", "opening"),
    [
        ("Is there parking?", "**Is there parking?**\nNo. Use the garage across the street. [1]"),
        ("Are dogs allowed?", "**Are dogs allowed?**\n\nOnly on Fridays. [1]"),
        (
            "How do I connect to the VPN?",
            GUIDE[GUIDE.index("Connecting") : GUIDE.index("\n\nIf the")] + " [1]",
        ),
        ("How do I restart the tunnel?", GUIDE[GUIDE.index("If the") :] + "[1]"),
    ],
)
def test_what_makes_sense_only_together_is_quoted_together(over, question, opening):
    assert opening in over({"guide": GUIDE}).invoke({"question": question})["answer"]


def test_a_name_that_no_document_has_is_pointed_out(handbook):
    out = handbook().invoke({"question": "Qual é a diária de hotel em Curitiba?"})

    assert "No document mentions Curitiba" in out["execution"]["warnings"][0]


def test_an_unknown_name_of_two_words_is_pointed_out_once(handbook):
    out = handbook().invoke({"question": "Qual é a diária de hotel em Foz Iguaçu?"})

    assert [warning.split(",")[0] for warning in out["execution"]["warnings"]] == [
        "No document mentions Foz Iguaçu"
    ]


def test_what_is_said_of_another_unit_is_not_quoted(over):
    graph = over({f"{n}": f"The inspection of unit U{n} found {n % 50} defects." for n in (241, 247, 251)})

    known, unknown = (
        graph.invoke({"question": f"How many defects were found in unit {name}?"})
        for name in ("u247", "U243")
    )

    assert known["answer"] == "The inspection of unit U247 found 47 defects. [1]"
    assert unknown["execution"]["status"] == "no_evidence"


@pytest.mark.parametrize(("written", "asked"), [("FY2023", "FY23"), ("FY09", "FY2009"), ("Q0042", "Q42")])
def test_a_shorter_spelling_is_not_another_identifier(over, written, asked):
    graph = over({"report": f"The travel budget for {written} was 40,000 dollars."})

    assert "40,000" in graph.invoke({"question": f"What was the travel budget for {asked}?"})["answer"]


def test_a_misspelt_field_is_pointed_out_even_when_the_filter_lets_everything_through(handbook):
    out = handbook().invoke({"question": "What is the fee?", "filters": {"clinet": {"$ne": "Acme"}}})

    assert "`clinet`" in out["execution"]["warnings"][0]


def test_a_sibling_section_is_not_quoted_when_the_question_names_the_heading(over):
    text = "# Plans\n\n## Bronze plan\n\nSupport replies within four days.\n\n"
    text += "## Gold plan\n\nSupport replies within two hours."

    answer = over({"plans": text}).invoke({"question": "How fast does support reply on the Bronze plan?"})[
        "answer"
    ]

    assert "four days" in answer and "two hours" not in answer


def test_a_rows_label_is_not_taken_for_the_documents_name(over):
    table = "| Tool | Daily rate | Deposit |\n| --- | --- | --- |\n| Drill | 48 | 90 |\n| Sander | 21 | 40 |"
    graph = over({"hire": f"Tools are hired by the day.\n\n## Prices\n\n{table}"})

    answer = graph.invoke({"question": "What is the daily rate of the sander?"})["answer"]

    assert "| Sander | 21 | 40 |" in answer and "Drill" not in answer


def test_an_unrelated_sentence_above_a_table_is_not_read_with_its_rows(over):
    table = "| Office | Manager |\n| --- | --- |\n| Lisbon | Rui Prates |\n| Porto | Inês Lobo |"
    texts = {
        "plain": f"# Notes\n\n{table}",
        "under": f"# Notes\n\nWhat a lovely morning for a walk!\n\n{table}",
    }
    graph = over({name: (text, {"copy": name}) for name, text in texts.items()})

    def best_odds(name):
        out = graph.invoke({"question": "Who is the manager in Porto?", "filters": {"copy": name}})
        return out["execution"]["steps"][-1]["detail"]["odds"][0]

    assert best_odds("under") == best_odds("plain")
