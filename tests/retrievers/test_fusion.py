import pytest
from hypothesis import given
from hypothesis import strategies as st

from lastro.core import InputError, Settings
from lastro.retrievers import reciprocal_rank_fusion
from lastro.retrievers.fusion import fuse_evidence, on_unit_scale

rankings = st.lists(st.lists(st.sampled_from("ABCDEFG"), max_size=8), min_size=1, max_size=4)


def evidence(*ids):
    return [{"id": name, "passage": "the same text", "score": 9.0 - rank} for rank, name in enumerate(ids)]


def test_the_worked_example():
    fused = reciprocal_rank_fusion([["A", "B", "C"], ["C", "A", "D"]])

    assert [(key, round(score, 6)) for key, score in fused] == [
        ("A", 0.032522),
        ("C", 0.032266),
        ("B", 0.016129),
        ("D", 0.015873),
    ]


def test_weights_and_k():
    assert reciprocal_rank_fusion([["A", "B"], ["B"]], weights=[1, 3], k=0) == [("B", 3.5), ("A", 1.0)]
    with pytest.raises(InputError):
        reciprocal_rank_fusion([["A"], ["B"]], weights=[1])


@given(rankings)
def test_every_id_comes_once_in_order_whatever_the_order_of_the_lists(lists):
    fused = reciprocal_rank_fusion(lists)

    assert sorted(key for key, _ in fused) == sorted({key for ranking in lists for key in ranking})
    assert [score for _, score in fused] == sorted((score for _, score in fused), reverse=True)
    assert dict(reciprocal_rank_fusion(lists[::-1])) == pytest.approx(dict(fused))


@given(rankings)
def test_a_repeat_within_a_list_counts_once(lists):
    doubled = [[key for key in ranking for _ in range(2)] for ranking in lists]

    assert reciprocal_rank_fusion(doubled) == reciprocal_rank_fusion(lists)


@given(rankings)
def test_first_in_every_list_is_first(lists):
    assert reciprocal_rank_fusion([["Z", *ranking] for ranking in lists])[0][0] == "Z"


def test_evidence_is_fused_by_id_onto_a_scale_that_a_logit_does_not_drown():
    fused = fuse_evidence([evidence("a", "b", "c"), evidence("c", "a", "d")], Settings())

    assert [found["id"] for found in fused] == ["a", "c", "b", "d"]
    assert fused[0]["score"] - fused[-1]["score"] > 1


def test_a_lone_list_keeps_its_scores():
    assert fuse_evidence([evidence("a", "b")], Settings()) == evidence("a", "b")


@given(st.lists(st.floats(-1e6, 1e6)))
def test_the_unit_scale_keeps_the_order(scores):
    shown = [found["score"] for found in on_unit_scale([{"score": score} for score in sorted(scores)])]

    assert shown == sorted(shown) and all(0 <= score <= 1 for score in shown)
