import pytest

from lastro.core.text.excerpts import excerpts_of, table_name
from lastro.index.chunking.splitter import split

HEADER = "| Week | Units |\n| --- | --- |"
NAMES = ["These are the kayaks that we rented.", "Canoes rented in 2024:"]


def table(first, count):
    return "\n".join([HEADER, *(f"| Week {row} | {first + row} |" for row in range(count))])


def chunks_of(text, breaks=()):
    parents = split(text, chunk_size=600, chunk_overlap=100, parent_size=4000, breaks=breaks)
    return [chunk.text for parent in parents for chunk in parent.chunks]


@pytest.mark.parametrize("count", [2, 25, 400])
def test_every_row_is_indexed_and_read_under_its_own_name(count):
    text = f"# Rentals\n\n{NAMES[0]}\n\n{table(1000, count)}\n\n{NAMES[1]}\n\n{table(5000, count)}"
    rows = [each for chunk in chunks_of(text) for each in excerpts_of(chunk) if each.is_row]
    assert len(rows) == 2 * count
    for row in rows:
        name = NAMES[int(row.quotes[-1].split()[-2]) >= 5000]
        assert row.quotes[:2] == (name, HEADER)
        assert row.reading.startswith(f"{name} Week: ")


@pytest.mark.parametrize(
    ("above", "name"),
    [
        ("Another subject.\n\nKayaks did well. See below.\n\n", "Kayaks did well. See below."),
        ("Rentals\n\n(in thousands)\n\n", "Rentals\n\n(in thousands)"),
        ("Table 3 shows the rentals of 2024.\n", "Table 3 shows the rentals of 2024."),
        ("It is long" + ", and longer" * 30 + ". Rentals follow.\n\n", "Rentals follow."),
        ("The deposit is $ 120.\n\n", ""),
        ("Pay within 30 days.\n\n", ""),
        ("- a paddle\n- a vest\n\n", ""),
    ],
)
def test_what_names_a_table(above, name):
    assert table_name(above) == name


def test_the_parts_of_a_wide_table_share_its_name():
    text = f"{NAMES[0]}\n\n{table(0, 25)}\n\n{table(100, 25)}"
    assert all(chunk.startswith(NAMES[0]) for chunk in chunks_of(text))
    assert excerpts_of(text)[-1].quotes[0] == NAMES[0]


def test_a_name_does_not_cross_a_heading_or_a_page():
    above = f"{NAMES[0]}\n\n"
    assert NAMES[0] not in chunks_of(above + table(0, 60), [len(above)])[-1]
    text = f"{above}{table(0, 2)}\n\n# Other\n\n{table(0, 60)}"
    assert NAMES[0] not in chunks_of(text)[-1] + excerpts_of(text)[-1].reading
