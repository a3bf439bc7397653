"""Check that questions on fourteen public sample files get the right citation, with no chat model.

python benchmarks/documents.py FOLDER

FOLDER holds test files of py-pdf/sample-files, pdfplumber, OCRmyPDF, Docling and MarkItDown, under the names
below. The questions are model-labelled. Each is asked of the whole folder.

A question counts as `cited` if a citation names the right file and place, and its passage has the expected
words. It is `answered` if the answer has those words too, and `found` if only a search returns the passage.
"""

import argparse
import re
import tempfile
from pathlib import Path

from lastro.core import Settings
from lastro.graph import build_graph
from lastro.index import Index

REGISTER, CHECKS = "federal-register-2020-17221.pdf", "nics-background-checks-2015-11.pdf"
QUESTIONS = [
    ("multicolumn.pdf", {"page": 3}, "What is the official language of Austria?", "German"),
    ("multicolumn.pdf", {"page": 3}, "What is the area of Finland?", "338,424"),
    ("google-doc-document.pdf", {"page": 1}, "What is the capital of Indonesia?", "Jakarta"),
    ("google-doc-document.pdf", {"page": 1}, "Should errors pass silently?", "never pass silently"),
    (REGISTER, {"page": 1}, "How many people died in the Lion Air Flight 610 accident?", "189"),
    (REGISTER, {"page": 5}, "How many airplanes of U.S. registry does the proposed AD affect?", "73"),
    (CHECKS, {"page": 1}, "How many permit checks were there in Alabama?", "18,870"),
    (CHECKS, {"page": 1}, "How many handgun background checks did Wyoming have?", "1,745"),
    ("c02-22.pdf", {"page": 1}, "Where was Jim sitting when we passed by?", "kitchen door"),
    ("c02-22.pdf", {"page": 1}, "What did I fall over when passing by the kitchen?", "root"),
    (
        "word_tables.docx",
        {},
        "What is under Header 0.3 in the table with spans in inner columns?",
        "Cell 1.3",
    ),
    ("word_tables.docx", {}, "Which merged cells are in the table with vertical spans?", "Cell 1.1 2.1"),
    ("word_sample.docx", {}, "How many calories per portion do berries have?", "150"),
    ("word_sample.docx", {}, "How do I get started with swimming?", "lay down"),
    ("powerpoint_sample.pptx", {"slide": 2}, "What does the rectangle shape have inside?", "this text"),
    ("powerpoint_sample.pptx", {"slide": 3}, "What are the final notes on the third slide?", "Final notes"),
    ("xlsx_01.xlsx", {"sheet": "Sheet2"}, "What is col-4 when col-1 is 8?", "32"),
    ("xlsx_01.xlsx", {"sheet": "Sheet1"}, "In Sheet1, what is third when first is 6?", "-6"),
    ("example_03.html", {}, "What is the first item in the unordered list?", "First item in unordered"),
    ("example_03.html", {}, "In the data table, what is in row 2 under Header 3?", "Row 2, Col 3"),
    ("test_blog.html", {}, "How much can tuning improve the accuracy of untuned gpt-4?", "20%"),
    ("test_blog.html", {}, "Which model is the better choice for the most difficult problems?", "gpt-4"),
    ("test.xlsx", {"sheet": "Sheet1"}, "What is Beta when Alpha is 89 and Gamma is 100?", "82"),
    ("test.xlsx", {"sheet": "09060124-b5e7-4717-9d07-3c046eb"}, "What is ColD when ColA is 13?", "affc7dad"),
    ("test.pptx", {"slide": 2}, "What is AutoGen?", "open-source framework"),
    ("test.pptx", {"slide": 3}, "What is ColF when ColA is 13 in the table to test parsing?", "18"),
]


def holds(text: str, words: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(words)}(?!\w)", text, re.IGNORECASE))


def backs(output: dict, name: str, place: dict, words: str) -> bool:
    return any(
        each["doc_id"] == name and place.items() <= each["metadata"].items() and holds(each["passage"], words)
        for each in output["citations"]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    files = [path for path in parser.parse_args().folder.iterdir() if path.suffix != ".md"]
    with tempfile.TemporaryDirectory() as home:
        settings = Settings(home=Path(home), llm="none")
        for path, reason in Index(settings).ingest(files).skipped.items():
            print(f"named     {Path(path).name}: {reason}")
        graph = build_graph(settings)
        answered = []
        for name, place, question, expected in QUESTIONS:
            output = graph.invoke({"question": question})
            if backs(output, name, place, expected):
                outcome = "answered" if holds(output["answer"], expected) else "cited"
            else:
                hits = graph.invoke({"question": question, "search_only": True})
                outcome = "found" if backs(hits, name, place, expected) else "missed"
            print(f"{outcome:9} {name}: {question}")
            if outcome == "answered":
                answered.append(name)
            print(f"          {output['answer'][:200]!r} ({len(output['answer'])} characters)")
    names = {name for name, *_ in QUESTIONS}
    print(f"{len(answered)} of {len(QUESTIONS)} answered, in {len(set(answered))} of {len(names)} files")


if __name__ == "__main__":
    main()
