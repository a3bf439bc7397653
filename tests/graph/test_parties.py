"""A contract describes its parties alike, and each one's role and particulars must stay its own."""

import pytest

from lastro.core import Settings
from lastro.graph import build_graph
from lastro.index import Index
from lastro.index.identity import identity_of

FILES = {
    "limpeza.md": """# Contrato de Limpeza

Pelo presente, Moinho Ipê Ltda., CNPJ 11.222.333/0001-44, com sede na Rua Itu, 8, Campinas, doravante
CONTRATANTE, e Tucano Serviços Ltda., com sede na Avenida Brasil, 900, Contagem, doravante CONTRATADA.

## 1. Pagamento

A CONTRATANTE pagará R$ 900,00 por mês na conta 5678-9, de titularidade da CONTRATADA.

## 2. Avisos

O e-mail da CONTRATANTE é compras@ipe.example e o e-mail da CONTRATADA é vendas@tucano.example.

A CONTRATADA deve comunicar a mudança de endereço em até 5 dias.
""",
    "lease.md": """# Office Lease

Landlord: Thistlewood Estates Ltd, of 3 Castle Lane, York, represented by Dana Whitlock.

Tenant: Nimbus Tutors Ltd, VAT number GB 123 4567 89.

## 1. Premises

The premises are located at 41 Station Road, Leeds. The rent is based on the floor area.

## 2. Notices

If to the Landlord:
Email: legal@thistlewood.example
Phone: 01904 555 010

If to the Tenant:
Email: office@nimbus.example
""",
    "travel.md": "# Travel Policy\n\nThe phone number of the travel desk is 0113 555 020.",
}


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parties")
    (folder / "docs").mkdir()
    for name, text in FILES.items():
        (folder / "docs" / name).write_text(text, "utf-8")
    settings = Settings(home=folder / "home")
    Index(settings).ingest(folder / "docs")
    graph = build_graph(settings)
    return lambda *turns: graph.invoke({"messages": [("user", turn) for turn in turns]})


@pytest.mark.parametrize(
    ("turns", "own", "other"),
    [
        (["Qual é o endereço da Tucano?"], "Avenida Brasil", "Rua Itu"),
        (["Qual é o CNPJ da Tucano?", "E o endereço?"], "Avenida Brasil", "Rua Itu"),
        (["Qual é o CNPJ da Moinho Ipê?", "Qual é o endereço da contratada?"], "Avenida Brasil", "Rua Itu"),
        (["No contrato com a Tucano, qual é o e-mail da contratante?"], "compras@", "vendas@"),
        (["Qual é a conta bancária da Tucano?"], "5678-9", "CNPJ"),
        (["What is Nimbus's email address?"], "office@", "legal@"),
        (["What is the landlord's address?"], "Castle Lane", "Station Road"),
        # These only have the words of a particular.
        (["Em que conta a Moinho Ipê deve pagar?"], "5678-9", "CNPJ"),
        (["Qual é o prazo para comunicar a mudança de endereço da Tucano?"], "5 dias", "Rua Itu"),
        (["What is the address of the premises of Nimbus Tutors?"], "Station Road", "Castle Lane"),
        (["Where are Thistlewood's premises located?"], "Station Road", "legal@"),
        (["What is Nimbus's rent based on?"], "floor area", "Castle Lane"),
    ],
)
def test_only_the_partys_own_text_is_quoted(ask, turns, own, other):
    answer = ask(*turns)["answer"]

    assert own in answer and other not in answer


@pytest.mark.parametrize(
    "question",
    [
        "Qual é o CNPJ da Tucano?",
        "Qual é a conta bancária da Moinho Ipê?",
        "Who represents Nimbus Tutors?",
        "What is the phone number for Nimbus?",
        "What is Nimbus's phone number?",
        "What is the tenant's address?",
    ],
)
def test_what_only_the_other_party_has_is_declined(ask, question):
    assert ask(question)["execution"]["status"] == "no_evidence"


@pytest.mark.parametrize(
    ("opening", "sides"),
    [
        (
            "LOCADORA: Pinhal Imóveis S.A. LOCATÁRIO: Bento Figueira FIADORA: Ana Lima, CPF 1.",
            {"Pinhal Imóveis S.A": "LOCADORA", "Bento Figueira": "LOCATÁRIO", "Ana Lima": "FIADORA"},
        ),
        (
            "Entre Usina Boa S/A, CNPJ 1; Pequi Ltda., doravante denominada COMODATÁRIA.",
            {"Usina Boa S/A": "", "Pequi Ltda": "COMODATÁRIA"},
        ),
        (
            "Por este, Ana Lima, designer, doravante CONTRATADA, e Umbu Ltda. (CONTRATANTE).",
            {"Ana Lima": "CONTRATADA", "Umbu Ltda": "CONTRATANTE"},
        ),
        (
            "Made between Kestrel Co., Ltd., a Delaware Corporation organized and\nexisting there "
            '(the Provider), and Vesper LLC (the "Client").',
            {"Kestrel Co., Ltd": "Provider", "Vesper LLC": "Client"},
        ),
    ],
)
def test_each_side_has_its_own_name_and_role(opening, sides):
    identity = identity_of("contract.txt", {}, opening)

    assert {side.name: side.role for side in identity.sides} == sides
