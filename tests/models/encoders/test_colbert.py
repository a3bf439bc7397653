import numpy as np
import pytest

from lastro.core import Settings
from lastro.models.encoders.colbert import Colbert, max_sim, passage_tokens, question_tokens
from lastro.models.encoders.loading import load_network

QUESTION, PASSAGE = "Who signs contracts?", "Contracts are signed by the director, or by her deputy."


@pytest.fixture
def settings():
    return Settings(fallbacks=False)


def test_texts_are_marked_and_a_question_is_padded_with_unattended_masks(settings):
    network = load_network("colbert", settings.colbert_model, settings)
    question = question_tokens(QUESTION, network)
    assert (
        question.tokens == ["[CLS]", "[unused0]", "who", "signs", "contracts", "?", "[SEP]"] + ["[MASK]"] * 25
    )
    assert question.attention_mask == [1] * 7 + [0] * 25
    assert (question.ids[1], passage_tokens(PASSAGE, network).ids[1]) == (1, 2)


def test_punctuation_is_skipped_and_only_passages_past_the_limit_are_cut(settings):
    model = Colbert(settings)
    assert [len(each) for each in model.embed_passages(["Yes, no; maybe!", "word " * 600])] == [6, 512]
    assert [each.shape for each in model.embed_questions(["Why?", "word " * 40])] == [(32, 128), (43, 128)]


def test_the_export_agrees_with_the_original(settings):
    def vectors(model):
        return np.vstack([*model.embed_questions([QUESTION]), *model.embed_passages([PASSAGE, "Yes."])])

    cosines = np.sum(vectors(Colbert(settings)) * vectors(Colbert(Settings(int8=False))), axis=1)
    assert 0.995 < cosines.mean() < 0.99999


def test_max_sim_takes_each_question_tokens_best_match():
    question, passage = np.array([[1, 0], [0, 1]]), np.array([[1, 0], [0.8, 0.6], [0, -1]])
    assert max_sim(question, passage) == pytest.approx(0.8)
