"""Exports and fall-backs, on a tiny model with random weights."""

import json
import os
import shutil
import string
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch
from sentence_transformers import SentenceTransformer
from transformers import BertConfig, BertModel, BertTokenizer

from lastro.core import ModelError, Settings
from lastro.core.trace import Trace, tracing
from lastro.models import LocalEmbeddings
from lastro.models.encoders import export, loading
from lastro.models.encoders.export import take_shortcuts
from lastro.models.encoders.int8 import MODEL, RESULT, TOKENIZER

TEXT = "the harbour opens at seven"


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    letters = string.ascii_lowercase
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{letter}" for letter in letters)]
    BertTokenizer({token: number for number, token in enumerate(tokens)}).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}
    BertModel(BertConfig(vocab_size=len(tokens), **sizes)).save_pretrained(folder)
    return str(folder)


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
    """Runs the export program in this process, which has imported torch already, and lists the runs."""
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


@pytest.mark.parametrize(
    ("name", "content"), [(MODEL, "junk"), (TOKENIZER, ""), (RESULT, "{"), (RESULT, "{}")]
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


def disagree(monkeypatch):
    monkeypatch.setattr(export, "LEAST_AGREEMENT", 1.1)
    return "agrees with the original at"


def use_an_unknown_operator(monkeypatch):
    forward = export._Whole.forward
    monkeypatch.setattr(export._Whole, "forward", lambda *given: forward(*given).cummax(1).values)
    return "ONNX cannot express it"


@pytest.mark.parametrize("spoil", [disagree, use_an_unknown_operator])
def test_a_refused_export_falls_back_and_is_not_tried_again(
    tiny, exports, embed, expected, monkeypatch, spoil
):
    cause = spoil(monkeypatch)
    vector, [warning] = embed()
    assert cause in warning and "runs through sentence-transformers" in warning
    assert vector == pytest.approx(expected, abs=1e-6)
    with pytest.raises(ModelError, match="LASTRO_INT8=false"):
        embed(fallbacks=False)
    assert exports == [tiny]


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


@pytest.mark.parametrize(
    ("reads_all", "mask", "tokens_left", "is_fused"),
    [(False, 1, 1, True), (True, 1, 5, True), (True, 0, 5, False)],
)
def test_a_shortcut_stays_only_if_it_changes_no_output(tiny, reads_all, mask, tokens_left, is_fused):
    model = BertModel.from_pretrained(tiny, attn_implementation="eager")
    given = torch.tensor([[2, 7, 8, 9, 3]]), torch.tensor([[1, 1, 1, mask, mask]])

    @torch.no_grad()
    def outputs():
        states = model(*given).last_hidden_state
        return (states if reads_all else states[:, 0]).numpy()

    before = outputs()
    take_shortcuts(model, outputs)

    assert outputs() == pytest.approx(before, abs=1e-4)
    assert model(*given).last_hidden_state.shape[1] == tokens_left
    assert ("forward" in vars(model.encoder.layer[0].attention.self)) == is_fused
