"""The page encoder, on tiny random models of each architecture. They show the plumbing, and no quality."""

import json
import sys
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file, save_file
from transformers import AutoModelForPreTraining, AutoProcessor

from lastro.core import ModelError
from lastro.models.encoders.colbert import max_sim
from lastro.models.encoders.pages import ARCHITECTURES, PageEncoder
from support.page_encoders import save_page_encoder

QUESTIONS = ["Which region sold the most in March?", "Sales"]


def noise(width, height):
    pixels, stream = np.random.default_rng(width).integers(0, 255, (height, width, 3), np.uint8), BytesIO()
    Image.fromarray(pixels).save(stream, "PNG")
    return stream.getvalue()


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_padded_batches_score_as_the_library_scores_each_page_alone(architecture, tmp_path):
    folder = save_page_encoder(architecture, tmp_path)
    pictures = [noise(*size) for size in [(200, 280), (320, 90), (60, 60), (90, 400), (128, 128)]]
    encoder = PageEncoder(folder)
    pages, questions = encoder.embed_pictures(pictures), encoder.embed_questions(QUESTIONS)

    processor, network = (
        AutoProcessor.from_pretrained(folder),
        AutoModelForPreTraining.from_pretrained(folder),
    )
    with torch.inference_mode():
        alone = [network(**processor.process_images([Image.open(BytesIO(each))])) for each in pictures]
        asked = [network(**processor.process_queries([each])).embeddings[0] for each in QUESTIONS]
    alone = [each.embeddings[0] for each in alone]

    assert type(network).__name__.lower() == f"{architecture}forretrieval"
    assert [each.shape for each in pages + questions] == [each.shape for each in alone + asked]
    assert len({len(each) for each in pages}) > 1 or architecture == "colpali"  # which has one size
    assert np.linalg.norm(np.vstack(pages + questions), axis=1) == pytest.approx(1, abs=1e-4)
    ours = [[len(question) * max_sim(question, page) for page in pages] for question in questions]
    theirs = processor.score_retrieval(asked, alone, batch_size=1).numpy()
    assert np.array(ours) == pytest.approx(theirs, abs=1e-3)


def test_a_checkpoint_that_cannot_serve_is_refused_with_the_fix(tmp_path, monkeypatch):
    weights = Path(save_page_encoder("colqwen2", tmp_path / "partial"), "model.safetensors")
    save_file({name: each for name, each in load_file(weights).items() if "proj_layer" not in name}, weights)
    for name, file in (("adapter", "adapter_config.json"), ("base", "config.json")):
        (tmp_path / name).mkdir()
        (tmp_path / name / file).write_text(json.dumps({"model_type": "idefics3"}))

    for name in ("partial", "adapter", "base"):
        with pytest.raises(ModelError, match="in the format of transformers"):
            PageEncoder(str(tmp_path / name)).embed_questions(QUESTIONS)
    with pytest.raises(ModelError, match="Cannot load the model"):
        PageEncoder(str(tmp_path / "absent")).embed_questions(QUESTIONS)
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ModelError, match=r"needs torch.*make torch"):
        PageEncoder("any").embed_questions(QUESTIONS)
