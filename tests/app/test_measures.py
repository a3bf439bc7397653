import pytest

from lastro.app.evaluation import Label, Query
from lastro.app.evaluation.judging import (
    Passage,
    contains,
    exact_match,
    f1,
    hit_scores,
    is_right,
    shares_phrase,
)
from lastro.app.evaluation.results import difference, difference_of_means, estimate


@pytest.mark.parametrize(
    ("answer", "golds", "expected"),
    [
        ("The Eiffel Tower.", ["Louvre", "eiffel tower"], (True, 1, True)),
        ("Um avanco tecnologico", ["O avanço tecnológico"], (True, 1, True)),
        ("It lasts 90 days", ["90 days", "three months"], (False, 2 / 3, True)),
        ("days 90", ["90 days"], (False, 1, False)),
        ("go go go", ["go"], (False, 1 / 2, True)),
        ("Nobody", ["no"], (False, 0, False)),
        ("1.5 days", ["5 days", "15 days"], (False, 1 / 2, False)),
        ("R$ 1.500,00", ["R$ 1500"], (True, 1, True)),
        ("1,234.56", ["1.234,56"], (True, 1, True)),
        ("假期是20天", ["20天"], (False, 4 / 7, True)),
        ("Vitamin A", ["A"], (False, 2 / 3, True)),
        ("", ["the", "?"], (False, 0, False)),
    ],
)
def test_matching_against_worked_values(answer, golds, expected):
    assert (exact_match(answer, golds), f1(answer, golds), contains(answer, golds)) == pytest.approx(expected)


def test_an_interval_is_repeatable_and_near_the_normal_one():
    scores = [0, 1] * 200  # 1.96 standard errors are 0.049
    assert estimate(scores) == estimate(scores) == pytest.approx((0.5, 0.451, 0.549), abs=0.006)


def test_a_difference_is_paired_by_question():
    baseline = {str(number): number for number in range(50)}
    better = {name: baseline[name] + 1 for name in reversed(baseline)} | {"unpaired": 1000}
    assert difference(better, baseline) == (1, 1, 1)


def test_declining_wrong_answers_shows_in_trust():
    baseline = {str(number): number % 2 == 0 for number in range(200)}
    careful = {name: True for name in baseline if baseline[name]}
    assert difference(careful, baseline) == (0, 0, 0)
    assert difference_of_means(careful, baseline) == pytest.approx((0.5, 0.431, 0.569), abs=0.01)
    assert difference_of_means({"1": True}, {"2": False}) == (1, 1, 1)


RULE = "Leave is booked through the portal at least thirty days before it begins."
CHINESE = "员工每年可以享受二十天带薪年假"


@pytest.mark.parametrize(
    ("text", "gold", "expected"),
    [
        ("...it is BOOKED through the *portal*, at least\nthirty days", RULE, True),
        ("booked through the portal at least thirty weeks", RULE, False),  # seven words
        ("São trinta dias de férias.", "trinta dias de ferias", True),
        ("São trinta dias úteis de férias.", "trinta dias de ferias", False),
        ("the portals", "the portal", False),
        ("Отпуск длится двадцать дней.", "двадцать дней", True),
        ("Отпуск длится десять дней.", "двадцать дней", False),
        (f"根据规定{CHINESE}并且可以顺延", CHINESE, True),
        ("员工每月可以申请报销", CHINESE, False),
        ("Anything.", "?", False),
    ],
)
def test_a_text_holds_evidence_by_a_stretch_of_its_words(text, gold, expected):
    assert shares_phrase(text, gold) is expected


def query(documents="", answers=(), evidence=()):
    return Query("1", "When?", dict.fromkeys(documents, 1), tuple(answers), tuple(evidence))


LONG = f"{RULE} Nobody may skip that."


@pytest.mark.parametrize(
    ("asked", "answer", "quoted", "expected"),
    [
        (query("a", evidence=[Label(RULE, "a")]), "A month ahead.", Passage("a", RULE), True),
        (query("a", evidence=[Label(RULE, "a")]), RULE, Passage("b", RULE), False),
        (query("a", evidence=[Label(RULE, "a")]), "Tea.", Passage("a", "Tea."), False),
        (query(evidence=[Label(RULE)]), RULE, Passage("b", RULE), True),
        # A short answer must be said, from any part of the document. A long one yields to the evidence.
        (query("a", ["a month"], [Label(RULE, "a")]), "A month.", Passage("a", "A month."), True),
        (query("a", ["a month"], [Label(RULE, "a")]), "A month.", Passage("b", "A month."), False),
        (query("a", ["a month"], [Label(RULE, "a")]), RULE, Passage("a", RULE), False),
        (query("a", [LONG], [Label("Ask early.", "a")]), "Early.", Passage("a", "Ask early."), True),
        (query("a", ["30"], [Label(RULE, "a", 2)]), "Tea.", Passage("a", "Tea.", 2), True),
        (query("a", ["30"], [Label(RULE, "a", 2)]), "30", Passage("a", RULE, 3), False),
        (query("a"), "Tea.", Passage("a", "Tea."), True),
        (query("a"), "Tea.", Passage("b", "Tea."), False),
        (query(answers=["thirty days"]), RULE, Passage("b", RULE), True),
        (query(answers=["ten days"]), RULE, Passage("b", RULE), False),
        (query(answers=[LONG]), "A month ahead.", Passage("b", RULE), True),
        (query(answers=["二十天"]), CHINESE, Passage("b", CHINESE), True),
        (query(), RULE, Passage("a", RULE), False),
    ],
)
def test_an_answer_is_judged_by_the_labels_that_there_are(asked, answer, quoted, expected):
    assert is_right(answer, [quoted], asked) is expected


@pytest.mark.parametrize(
    ("hits", "expected"),
    [
        ([Passage("b", RULE)] * 4 + [Passage("a", RULE)], [False, True]),
        ([Passage("a", "Tea.")] * 5 + [Passage("a", RULE)], [True, False]),
        ([Passage("a", "Tea. " * 400 + RULE)], [True, False]),
        ([], [False, False]),
    ],
)
def test_only_the_start_of_five_hits_counts(hits, expected):
    scores = hit_scores([(query("a", evidence=[Label(RULE, "a")]), hits)])
    assert [each["1"] for each in scores.values()] == expected
