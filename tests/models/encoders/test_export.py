"""Exports and fall-backs, on a tiny model with random weights."""

import json
import os
import shutil
import string
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from sentence_transformers import CrossEncoder, SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification, BertTokenizer

from lastro.core import ModelError, Settings
from lastro.core.trace import Trace, tracing
from lastro.models import LocalEmbeddings, Reranker
from lastro.models.chat import LocalChatModel
from lastro.models.encoders import export, loading, original
from lastro.models.encoders.int8 import MODEL, RESULT, WEIGHTS, WORDS
from lastro.models.encoders.unigram import TOKENIZER

TEXT = "the harbour opens at seven"
LETTERS = string.ascii_lowercase
TOKENS = ["[UNK]", "[PAD]", "[CLS]", "[SEP]", "[MASK]", *LETTERS, *(f"##{letter}" for letter in LETTERS)]


def save_model(folder, architecture="bert", head=AutoModel, **options):
    """Its weights are large enough for a wrong position or attention to show in the output."""
    inputs = ["input_ids", "attention_mask"] + ["token_type_ids"] * (architecture == "bert")
    vocabulary = {token: number for number, token in enumerate(TOKENS)}
    BertTokenizer(vocabulary, model_input_names=inputs, model_max_length=200).save_pretrained(folder)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "num_labels": 1}
    sizes["hidden_dim" if architecture == "distilbert" else "intermediate_size"] = 64
    config = AutoConfig.for_model(
        architecture, vocab_size=len(TOKENS), initializer_range=0.15, **sizes, **options
    )
    torch.manual_seed(0)
    model = head.from_config(config)
    for name, weights in model.named_parameters():
        if "bias" in name:
            torch.nn.init.normal_(weights, std=2 if "relative" in name else 0.1)
    model.save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return save_model(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="module")
def expected(tiny):
    return SentenceTransformer(tiny, device="cpu").encode(TEXT, normalize_embeddings=True)


@pytest.fixture(scope="module")
def exported(tiny, tmp_path_factory):
    """A cache that the real export program has filled."""
    cache = tmp_path_factory.mktemp("cache")
    LocalEmbeddings(tiny, Settings(cache=cache, fallbacks=False)).embed_query(TEXT)
    return cache


@pytest.fixture
def exports(monkeypatch):
    """Runs the export program in this process, which is quicker, and lists the runs."""
    runs, real = [], subprocess.run

    def run(command, **options):
        if export.__name__ not in command:
            return real(command, **options)
        kind, name, folder = command[-3:]
        runs.append(name)
        Path(folder, RESULT).write_text(json.dumps(export.export(kind, name, Path(folder))))
        return subprocess.CompletedProcess(command, 0)

    monkeypatch.setattr(subprocess, "run", run)
    return runs


@pytest.fixture
def embed(tiny):
    def embed(model=tiny, cache="cache", **settings):
        """The vector and the warnings, as a new process would get them."""
        loading._load.cache_clear()
        with tracing(Trace()) as trace:
            vector = LocalEmbeddings(model, Settings(cache=cache, **settings)).embed_query(TEXT)
        return np.array(vector), trace.warnings

    return embed


def test_an_export_is_made_once_and_agrees(exported, exports, embed, expected):
    vector, warnings = embed(cache=exported)
    assert (warnings, exports) == ([], [])
    assert vector @ expected > 0.99
    assert vector != pytest.approx(expected, abs=1e-6)
    assert len({file.stat().st_mode for file in exported.glob("encoders/*/*")}) == 1


@pytest.mark.parametrize(
    ("name", "content"),
    [(MODEL, "junk"), (WEIGHTS, ""), (WORDS, ""), (TOKENIZER, ""), (RESULT, "{"), (RESULT, "{}")],
)
def test_a_damaged_export_is_made_again(tiny, exported, exports, embed, expected, name, content):
    shutil.copytree(exported, "cache")
    [path] = Path("cache").glob(f"encoders/*/{name}")
    path.write_text(content)
    vector, warnings = embed()
    assert (warnings, exports) == ([], [tiny])
    assert vector @ expected > 0.99


def test_a_model_trained_again_in_its_folder_is_exported_again(tiny, exports, embed):
    folder = shutil.copytree(tiny, Path("model").resolve())
    embed(str(folder))
    os.utime(folder / "model.safetensors")
    embed(str(folder))
    assert len(exports) == 2


def save_pipeline(base, pooling, *later, **options):
    steps = [modules.Transformer(base, max_seq_length=180), modules.Pooling(32, pooling), *later]
    SentenceTransformer(modules=steps, device="cpu", **options).save("model", create_model_card=False)
    return str(Path("model").resolve())


@pytest.mark.parametrize(
    ("architecture", "pooling", "options"),
    [
        ("bert", "cls", {}),
        ("distilbert", "max", {}),
        ("mpnet", "cls", {}),
        ("mpnet", "mean", {}),
        ("xlm-roberta", "mean", {"max_position_embeddings": 1026}),
    ],
)
def test_each_architecture_and_module_agrees_with_sentence_transformers(
    exports, architecture, pooling, options
):
    base = save_model("base", architecture, **options)
    name = save_pipeline(
        base,
        pooling,
        modules.Normalize(),
        modules.Dense(32, 16, init_bias=torch.zeros(16)),
        prompts={"query": "ask "},
    )
    ours, theirs = LocalEmbeddings(name, Settings(cache="cache", fallbacks=False)), SentenceTransformer(name)
    for text in (TEXT, TEXT + " zzz" * 90):
        assert ours.embed_query(text) @ theirs.encode_query(text, normalize_embeddings=True) > 0.998


@pytest.mark.parametrize("architecture", ["bert", "distilbert", "roberta"])
def test_each_scoring_head_agrees_with_sentence_transformers(exports, architecture):
    name = save_model(Path("model").resolve(), architecture, AutoModelForSequenceClassification)
    pairs = [("when", TEXT), (TEXT, "when"), ("z" * 40, "z z z")]
    expected = CrossEncoder(name).predict(pairs, activation_fn=torch.nn.Identity())
    scores = Reranker(name, Settings(cache="cache", fallbacks=False)).score(pairs)
    assert scores == pytest.approx(expected, abs=0.02)


def test_an_older_tokenizer_and_half_precision_are_read(tiny, exports, embed, expected):
    folder = shutil.copytree(tiny, Path("model").resolve())
    AutoModel.from_pretrained(tiny, dtype=torch.bfloat16).save_pretrained(folder)
    (folder / TOKENIZER).unlink()
    (folder / "vocab.txt").write_text("\n".join(TOKENS))
    assert embed(str(folder), fallbacks=False)[0] @ expected > 0.99


@pytest.mark.parametrize(
    ("cause", "make"),
    [
        ("agrees with the original at", lambda tiny: tiny),
        ("whose model_type is electra", lambda _: save_model(Path("model").resolve(), "electra")),
        ("uses lasttoken", lambda tiny: save_pipeline(tiny, "lasttoken")),
        ("uses LayerNorm", lambda tiny: save_pipeline(tiny, "mean", modules.LayerNorm(32))),
    ],
)
def test_a_refused_export_falls_back_and_is_not_tried_again(tiny, exports, embed, monkeypatch, cause, make):
    monkeypatch.setattr(export, "LEAST_AGREEMENT", 1.1)
    vector, [warning] = embed(name := make(tiny))
    assert cause in warning and "runs through sentence-transformers" in warning
    assert vector == pytest.approx(
        SentenceTransformer(name).encode(TEXT, normalize_embeddings=True), abs=1e-6
    )
    with pytest.raises(ModelError, match="LASTRO_INT8=false"):
        embed(name, fallbacks=False)
    assert exports == [name]


def test_an_export_that_crashes_falls_back_and_leaves_no_draft(embed, expected, monkeypatch):
    monkeypatch.setattr(
        subprocess, "run", lambda command, **_: subprocess.CompletedProcess(command, -9, "", "")
    )
    vector, [warning] = embed()
    assert "exit status -9" in warning
    assert vector == pytest.approx(expected, abs=1e-6)
    assert not [path for path in Path("cache/encoders").iterdir() if path.is_dir()]


def test_an_unwritable_cache_falls_back(embed, expected):
    Path("cache").write_text("A file, where a folder should be.")
    vector, [warning] = embed()
    assert "LASTRO_CACHE" in warning
    assert vector == pytest.approx(expected, abs=1e-6)


def test_without_int8_the_original_runs_and_nothing_is_cached(embed, expected):
    vector, warnings = embed(int8=False)
    assert vector == pytest.approx(expected, abs=1e-6)
    assert (warnings, Path("cache").exists()) == ([], False)


@pytest.mark.parametrize("int8", [True, False])
def test_an_unknown_model_is_named(exports, embed, monkeypatch, int8):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(ModelError, match=r"Cannot load the model nobody/no-such-model.*Check its name"):
        embed("nobody/no-such-model", int8=int8)
    assert not list(Path().glob(f"cache/encoders/*/{RESULT}"))


@pytest.mark.parametrize("weights", ["model.safetensors", "2_Dense/model.safetensors"])
def test_weights_that_have_yet_to_be_downloaded_are_tried_again(tiny, exports, embed, monkeypatch, weights):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(Path("hub").resolve()))
    repository, commit = Path("hub/models--someone--model"), "0" * 40
    name = save_pipeline(tiny, "mean", modules.Dense(32, 16))
    snapshot = shutil.copytree(name, repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(commit)
    (snapshot / weights).unlink()
    with pytest.raises(ModelError, match="Cannot load the model someone/model"):
        embed("someone/model")
    shutil.copy(Path(name, weights), snapshot / weights)
    assert embed("someone/model")[1] == []


def test_what_needs_torch_says_how_to_install_it(exports, embed, monkeypatch):
    other = save_model(Path("model").resolve(), "electra")
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, original.__name__)
    for use in (lambda: embed(other), lambda: embed(int8=False), LocalChatModel(model=other).load):
        with pytest.raises(ModelError, match=r"needs torch.*make torch"):
            use()


def test_long_work_moves_to_the_gpu_until_it_fails(tiny, exported, expected, monkeypatch):
    """Torch's CPU stands in for the GPU. Only the original gives exactly the expected vector."""
    for name, value in {
        "_may_have_gpu": lambda: True,
        "_has_gpu": lambda: True,
        "START_SECONDS": 1e-9,
        "AT_ONCE": loading.MANY,
    }.items():
        monkeypatch.setattr(loading, name, value)

    def are_original(count, **settings):
        vectors = LocalEmbeddings(tiny, Settings(cache=exported, **settings)).embed_documents([TEXT] * count)
        return [np.allclose(vector, expected, atol=1e-5) for vector in vectors]

    assert are_original(loading.MANY + 1) == [False] * loading.MANY + [True]
    assert all(are_original(loading.MANY)) and not any(are_original(loading.MANY - 1))

    full = Mock(side_effect=torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 MiB."))
    monkeypatch.setattr(SentenceTransformer, "encode", full)
    with pytest.raises(ModelError, match=r"failed on the GPU \(CUDA out of memory\)\. Free"):
        are_original(1, int8=False)
    with tracing(Trace()) as trace:
        assert not any(are_original(3 * loading.MANY))
    [warning] = trace.warnings
    assert "failed on the GPU" in warning and warning.endswith("runs on the CPU instead.")
    assert full.call_count == 2

    loading._mover.cache_clear()
    monkeypatch.setattr(SentenceTransformer, "encode", lambda _, texts, **__: [-expected] * len(texts))
    with pytest.raises(ModelError, match="gives other vectors than its int8 export"):
        are_original(2 * loading.MANY, fallbacks=False)
