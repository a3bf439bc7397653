"""A thread follows today's access, and grows no faster than it is used."""

import pickle
from datetime import date
from unittest.mock import Mock

import pytest
from langchain_core.documents import Document
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from lastro.app.demo import with_databases
from lastro.core import Settings, StoreError
from lastro.graph import build_graph
from lastro.index import Index
from lastro.index.storage.database import Database
from support.embeddings import WordEmbeddings
from support.roles import analysis, number_of, playing, text_of

THREAD = {"configurable": {"thread_id": "1"}}
BONUS, OFFICE = "The bonus pool is 48,150 dollars.", "The office opens at nine."
CHANGES = {
    "restricted": lambda index: index.ingest(Document(BONUS, id="pay", metadata={"access": ["hr"]})),
    "removed": lambda index: index.remove("pay"),
    "cut out": lambda index: index.ingest(Document("Ask HR about the bonus pool.", id="pay")),
}


@pytest.fixture
def index():
    index = Index(embeddings=WordEmbeddings())
    index.ingest([Document(BONUS, id="pay"), Document(OFFICE, id="office")])
    return index


def parrot():
    """It answers from the sources, and repeats the conversation if asked to."""

    def answer(prompt):
        fact = BONUS if "bonus" in prompt.rpartition("Question:")[2] else OFFICE
        return f"{fact[:-1]} [{number_of(fact, prompt)}]."

    return playing(
        analyze=lambda prompt: analysis(needs_grounding=not prompt.rstrip().endswith("Say that again.")),
        answer=answer,
        direct_answer=lambda prompt: BONUS if "48,150" in prompt else "I have nothing to repeat.",
    )


@pytest.mark.parametrize("change", CHANGES)
def test_an_answer_and_its_repetition_leave_with_their_source(index, change):
    llm = parrot()
    graph = build_graph(llm=llm, embeddings=WordEmbeddings(), checkpointer=InMemorySaver())
    for question in ("When does the office open?", "How big is the bonus pool?", "Say that again."):
        out = graph.invoke({"question": question}, THREAD)
    assert out["answer"] == BONUS

    CHANGES[change](index)
    calls = len(llm.prompts)
    events = list(graph.stream({"question": "Say that again."}, THREAD, stream_mode="values"))

    assert "48,150" not in str(events) + "".join(map(text_of, llm.prompts[calls:]))
    answers = [message.text for message in events[-1]["messages"] if message.type == "ai"]
    assert "nine" in answers[0] and "Ask again" in answers[1] and "Ask again" in answers[2]


@pytest.mark.parametrize("turn", [{"groups": ["sales"]}, {"groups": [None]}, {"group": ["hr"]}, "outage"])
def test_an_answer_is_withheld_even_from_a_turn_that_fails_and_returns_for_its_own_group(index, turn):
    index.ingest(Document(BONUS, id="pay", metadata={"access": "hr"}))
    graph = build_graph(embeddings=WordEmbeddings(), checkpointer=InMemorySaver())
    graph.invoke({"question": "When does the office open?"}, THREAD)
    graph.invoke({"question": "How big is the bonus pool?", "groups": ["hr"]}, THREAD)

    with pytest.MonkeyPatch.context() as patch:
        if turn == "outage":
            patch.setattr(Database, "exists", Mock(side_effect=StoreError("The catalog is down.")))
        asked = {"question": "Thanks", **({} if turn == "outage" else turn)}
        events = list(graph.stream(asked, THREAD, stream_mode=["values", "updates", "messages", "tasks"]))
    shown = str([events, graph.get_state(THREAD).values])
    back = graph.invoke({"question": "Thanks", "groups": ["hr"]}, THREAD)["messages"]

    assert "48,150" not in shown and "'groups': ['hr']" not in shown
    assert (back[1].text, back[3].text) == (f"{OFFICE} [1]", f"{BONUS} [1]")


def test_a_parent_graphs_thread_is_checked_even_when_the_turn_fails(index):
    index.ingest(Document(BONUS, id="pay", metadata={"access": "hr"}))

    class Parent(MessagesState):
        question: str
        groups: list[str]

    parent = StateGraph(Parent).add_node("lastro", build_graph(embeddings=WordEmbeddings()))
    graph = parent.add_edge(START, "lastro").compile(checkpointer=InMemorySaver())

    assert "48,150" in str(graph.invoke({"question": "How big is the bonus pool?", "groups": ["hr"]}, THREAD))
    assert "48,150" not in str(graph.invoke({"question": " ", "groups": ["sales"]}, THREAD))


def test_an_answer_outlasts_an_edit_elsewhere_in_its_document(index):
    graph = build_graph(embeddings=WordEmbeddings(), checkpointer=InMemorySaver())
    graph.invoke({"question": "How big is the bonus pool?"}, THREAD)
    index.ingest(Document(f"# Pay\n\n{BONUS} It is paid in May.", id="pay"))

    assert "48,150" in graph.invoke({"question": "Thanks"}, THREAD)["messages"][1].text


def test_messages_that_the_caller_keeps_are_checked_too(index):
    graph = build_graph(embeddings=WordEmbeddings())
    messages = graph.invoke({"question": "How big is the bonus pool?"})["messages"]
    index.remove("pay")

    assert "48,150" in str(messages)
    assert "48,150" not in str(graph.invoke({"messages": messages, "question": "Thanks"}))


def test_rows_leave_a_thread_when_their_database_is_limited(copied_handbook):
    settings, saver = with_databases(Settings(), date.today()), InMemorySaver()
    first = build_graph(settings, checkpointer=saver).invoke(
        {"question": "When was Nina Aurora hired?"}, THREAD
    )
    limited = build_graph(settings.model_copy(update={"sql_groups": ("hr",)}), checkpointer=saver)

    assert "2024-01-15" in first["answer"]
    assert "2024-01-15" not in str(limited.invoke({"question": "Thanks"}, THREAD))


def test_a_thread_whose_checkpoints_hold_all_its_messages_goes_on(index):
    saver, earlier = (
        InMemorySaver(),
        [HumanMessage("Hello"), AIMessage("Hello!", response_metadata={"groups": []})],
    )
    plain = StateGraph(MessagesState).add_node("analyze", lambda _: {}).add_edge(START, "analyze")
    plain.compile(checkpointer=saver).invoke({"messages": earlier}, THREAD)

    graph = build_graph(embeddings=WordEmbeddings(), checkpointer=saver)
    graph.invoke({"question": "When does the office open?"}, THREAD)

    texts = [message.text for message in graph.get_state(THREAD).values["messages"]]
    assert texts == ["Hello", "Hello!", "When does the office open?", f"{OFFICE} [1]"]


def test_a_thread_can_be_seeded(index):
    graph = build_graph(embeddings=WordEmbeddings(), checkpointer=InMemorySaver())
    graph.update_state(THREAD, {"messages": [("user", "When does the office open?")]}, as_node=START)

    assert graph.invoke(None, THREAD)["answer"] == f"{OFFICE} [1]"


def test_each_turn_adds_as_much_to_the_checkpoints_as_the_one_before():
    saver, sizes = InMemorySaver(), []
    graph = build_graph(checkpointer=saver)
    for _ in range(3):
        for _ in range(20):
            out = graph.invoke({"question": "Hello"}, THREAD)
        sizes.append(len(pickle.dumps([dict(saver.storage["1"]), dict(saver.blobs), dict(saver.writes)])))

    assert len(out["messages"]) == 120
    assert sizes[2] - sizes[1] < 1.02 * (sizes[1] - sizes[0])
