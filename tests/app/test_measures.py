import pytest

from lastro.app.evaluation.intervals import difference, estimate
from lastro.app.evaluation.matching import contains, exact_match, f1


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
