"""What runs only where PyTorch finds a GPU, on tiny models with random weights."""

import gc
from contextlib import contextmanager
from io import BytesIO

import numpy as np
import pytest
import torch
import transformers as hf
from PIL import Image

from lastro.core import ModelError, Settings
from lastro.core.trace import Trace, tracing
from lastro.models import LocalEmbeddings
from lastro.models.chat import LocalChatModel
from lastro.models.encoders import loading, original
from lastro.models.encoders.colbert import Colbert
from lastro.models.encoders.pages import ARCHITECTURES, PageEncoder
from support.page_encoders import SMALL, save_page_encoder

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no GPU.")

WORDS = ["[PAD]", "[unused0]", "[unused1]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"abcdefgh"]
TEXTS = [" ".join(np.random.default_rng(n).choice(WORDS[7:], 1 + n * 7 % 50)) for n in range(70)]
WIDE = SMALL | {"hidden_size": 2048}  # too large for the gaps in the memory that torch holds already


def save(network, folder, chat_template=None):
    tokenizer = hf.BertTokenizer({word: number for number, word in enumerate(WORDS)})
    tokenizer.chat_template = chat_template
    for part in (tokenizer, network):
        part.save_pretrained(folder)
    return str(folder)


def gpu_allocations():
    return torch.cuda.memory_stats().get("allocation.all.allocated", 0)


@contextmanager
def no_memory_left():
    """Only this process is held short, since others may be using the GPU."""
    gc.collect()
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(0.0)
    try:
        yield
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)


@pytest.mark.parametrize("kind", ["embedder", "colbert"])
def test_long_work_moves_to_the_gpu_agrees_with_the_export_and_comes_back(kind, tmp_path, monkeypatch):
    torch.manual_seed(0)
    config = hf.BertConfig(vocab_size=len(WORDS), **WIDE)
    name = save((hf.BertModel if kind == "embedder" else original._Weights)(config), tmp_path / "model")
    settings = Settings(cache="cache", colbert_model=name)
    encode = LocalEmbeddings(name, settings).embed_windows
    if kind == "colbert":
        encode = Colbert(settings).embed_passages

    before, exported = gpu_allocations(), np.vstack(encode(TEXTS))
    assert gpu_allocations() == before
    monkeypatch.setattr(loading, "START_SECONDS", 0)
    with tracing(Trace()) as trace:
        moved = np.vstack(encode(TEXTS))
        assert gpu_allocations() > before and trace.warnings == []
        assert np.sum(exported * moved, axis=1).min() > 0.995
        with no_memory_left():
            assert np.array_equal(np.vstack(encode(TEXTS)), exported)
    [warning] = trace.warnings
    assert "failed on the GPU (CUDA out of memory)" in warning


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_a_page_encoder_in_half_precision_agrees_with_the_cpu(architecture, tmp_path):
    folder, picture, stream = save_page_encoder(architecture, tmp_path), Image.radial_gradient("L"), BytesIO()
    picture.save(stream, "PNG")
    network = hf.AutoModelForPreTraining.from_pretrained(folder)
    with torch.inference_mode():
        inputs = hf.AutoProcessor.from_pretrained(folder).process_images([picture])
        expected = network(**inputs).embeddings[0].numpy()
    network.to(torch.bfloat16).save_pretrained(folder)  # as the real ones are published

    before, encoder = gpu_allocations(), PageEncoder(folder)
    [patches] = encoder.embed_pictures([stream.getvalue()])
    assert gpu_allocations() > before
    assert np.sum(patches * expected, axis=1).min() > 0.99
    assert encoder.embed_questions(["Sales"])[0].dtype == np.float32


def test_a_chat_model_says_when_the_gpu_is_full_and_then_writes_what_transformers_does(tmp_path):
    torch.manual_seed(0)
    config = hf.LlamaConfig(vocab_size=len(WORDS), eos_token_id=None, **WIDE)
    network = hf.LlamaForCausalLM(config)
    network.lm_head.weight.data[:7] = 0  # so that it writes letters
    model = LocalChatModel(model=save(network, tmp_path, "{{ messages[0].content }}"), max_tokens=8)
    prompt = " ".join(TEXTS[:10])
    with no_memory_left(), pytest.raises(ModelError, match=r"failed on the GPU.*CUDA_VISIBLE_DEVICES"):
        model.invoke(prompt)

    tokenizer, network = model.load()
    ids = tokenizer(prompt, add_special_tokens=False, return_tensors="pt").input_ids.cuda()
    expected = network.generate(ids, max_new_tokens=8, do_sample=False)[0, ids.shape[1] :]
    assert model.invoke(prompt).text == tokenizer.decode(expected, skip_special_tokens=True) != ""
