"""A chat loop. Run `lastro ingest FOLDER` first, then this file from the same directory."""

from contextlib import suppress

from langgraph.checkpoint.memory import InMemorySaver

from lastro.graph import build_graph

graph = build_graph(checkpointer=InMemorySaver())

with suppress(EOFError, KeyboardInterrupt):
    while question := input("> "):
        output = graph.invoke({"question": question}, {"configurable": {"thread_id": "1"}})
        print(output["answer"])
        for sentence in output["unbacked"]:
            print("  Not backed:", sentence)
        for citation in output["citations"]:
            print(f"  [{citation['id']}] {citation['doc_id']}")
        for passage in output["closest"]:
            print("  Close, but not an answer:", passage["doc_id"])
        for warning in output["execution"]["warnings"]:
            print("  Warning:", warning)
