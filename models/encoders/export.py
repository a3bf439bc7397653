"""Export a model to int8 ONNX and check it against the original. `int8.py` runs this as a program."""

import json
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

import numpy as np
import onnx
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxruntime.transformers.fusion_options import FusionOptions
from onnxruntime.transformers.optimizer import optimize_model

from ...core import ModelError
from .colbert import passage_tokens, question_tokens
from .embeddings import unit
from .int8 import MODEL, RESULT, TOKENIZER, Int8Network
from .network import FIELDS, Inputs, Kind
from .original import ORIGINALS, Original

LEAST_AGREEMENT = 0.98  # with the original, as `_agreement` measures it; chosen by judgement

# The texts on which an export is compared with its original.
QUESTIONS = ["When does the library close?", "How deep is the lake?", "Quem pintou o mural da estação?"]
PASSAGES = [
    "The library closes at nine in the evening, and at noon on Saturdays.",
    "At its deepest the lake measures 212 metres. It freezes in most winters, and boats stay ashore. " * 6,
    "O mural da estação foi pintado em 1954 por uma artista da região, com ajuda de seus alunos.",
    "Bread rises because yeast turns sugar into gas.",
]


def export(kind: Kind, name: str, folder: Path) -> dict[str, Any]:
    """Write the export into `folder`. The result holds its card, or why there is none."""
    try:
        original = ORIGINALS[kind](name, device="cpu", model_kwargs={"attn_implementation": "eager"})
    except ModelError as error:
        return {"unavailable": str(error)}
    if original.tokenizer is None:
        return {"refused": "its tokenizer cannot run without transformers."}
    original.tokenizer.save(str(folder / TOKENIZER))

    samples = _samples(kind, original)
    expected = original.run(samples)
    take_shortcuts(original.model, lambda: [original.run(samples[n : n + 1])[0] for n in range(len(samples))])
    agreement = 0.0
    with TemporaryDirectory(dir=folder) as scratch:
        full = Path(scratch, MODEL)
        try:
            _write_full_precision(original, full)
        except torch.onnx.OnnxExporterError as error:  # it would fail again, so the refusal is stored
            return {"refused": f"ONNX cannot express it ({str(error).partition('.')[0]})."}
        for recipe in _recipes(full):
            options = {"DefaultTensorType": onnx.TensorProto.FLOAT}
            quantize_dynamic(full, folder / MODEL, per_channel=True, extra_options=options, **recipe)
            agreement = _agreement(kind, expected, Int8Network(folder, original.card).run(samples))
            if agreement >= LEAST_AGREEMENT:
                return {"card": asdict(original.card), "agreement": agreement}
    (folder / MODEL).unlink()
    return {"refused": f"its export agrees with the original at {agreement:.3f}, under {LEAST_AGREEMENT}."}


def _recipes(full: Path) -> Iterator[dict[str, Any]]:
    """Ways to quantise, fastest first. Full-range signed weights would saturate on a CPU without VNNI."""
    yield {"reduce_range": True}
    yield {"weight_type": QuantType.QUInt8}
    # In a larger BERT, each layer's last product reads outliers that int8 cannot hold beside the rest.
    names = (node.name for node in onnx.load(full).graph.node)
    last = [name for name in names if re.search(r"layer\.\d+/output/dense/MatMul$", name)]
    yield {"reduce_range": True, "nodes_to_exclude": last}


def _samples(kind: Kind, original: Original) -> Inputs:
    match kind:
        case "embedder":
            return QUESTIONS + PASSAGES
        case "reranker":
            return [(question, passage) for question in QUESTIONS for passage in PASSAGES]
        case "colbert":
            questions = [question_tokens(text, original) for text in QUESTIONS]
            return questions + [passage_tokens(text, original) for text in PASSAGES]


class _Whole(torch.nn.Module):
    """The model with its pooling or scoring head, taking tensors by position as the exporter needs."""

    def __init__(self, original: Original, names: list[str]) -> None:
        super().__init__()
        self.model, self.output, self.names = original.model, original.output, names

    def forward(self, *tensors: torch.Tensor) -> torch.Tensor:
        return self.model(dict(zip(self.names, tensors, strict=True)))[self.output]


def _write_full_precision(original: Original, path: Path) -> None:
    # A padded batch, so that the trace keeps the code that handles any length.
    batch = original.model.tokenizer(PASSAGES[:2], padding=True, return_tensors="pt")
    names = [name for name in FIELDS if name in batch]
    torch.onnx.export(
        _Whole(original, names).eval(),
        tuple(batch[name] for name in names),
        path,
        input_names=names,
        output_names=["output"],
        dynamic_axes={name: {0: "batch", 1: "tokens"} for name in names},
        opset_version=17,
        dynamo=False,
    )
    # These fused operators measured slower in int8 than their parts.
    fusions = FusionOptions("bert")
    fusions.enable_attention = fusions.enable_embed_layer_norm = False
    fusions.enable_skip_layer_norm = fusions.enable_bias_skip_layer_norm = False
    optimize_model(str(path), optimization_options=fusions, opt_level=0).save_model_to_file(str(path))


def take_shortcuts(model: torch.nn.Module, outputs: Callable[[], Sequence[np.ndarray]]) -> None:
    """Skip work that an export does not need, since it reads one unpadded sequence at a time.

    The shortcuts are made for BERT and its kin. Each stays only if the model's outputs are the same with it.
    """
    expected = outputs()
    for shortcut in (_fuse_attention, _keep_only_the_first_token):
        with ExitStack() as undo, suppress(RuntimeError, IndexError, TypeError, ValueError):
            shortcut(model, undo)
            pairs = zip(expected, outputs(), strict=True)
            if all(one.shape == other.shape and np.allclose(one, other, atol=1e-3) for one, other in pairs):
                undo.pop_all()


def _fuse_attention(model: torch.nn.Module, undo: ExitStack) -> None:
    """With no padding to mask, onnxruntime does all of attention in one quick operator."""

    def attend(part: Any, states: torch.Tensor, *_: Any, **__: Any) -> tuple[Any, None]:
        heads = part.num_attention_heads
        return _Attention.apply(part.query(states), part.key(states), part.value(states), heads), None

    for part in _named(model, ".attention.self"):
        if all(hasattr(part, name) for name in ("query", "key", "value", "num_attention_heads")):
            part.forward = partial(attend, part)
            undo.callback(delattr, part, "forward")


def _keep_only_the_first_token(model: torch.nn.Module, undo: ExitStack) -> None:
    """A cross-encoder scores a pair by that token, so the last layer need not work on the others."""

    def first(_part: torch.nn.Module, given: tuple[torch.Tensor, ...]) -> tuple[torch.Tensor, ...]:
        return tuple(each[:, :1] for each in given)

    for ending in (".attention.self.query", ".attention.output"):
        for part in list(_named(model, ending))[-1:]:
            undo.enter_context(part.register_forward_pre_hook(first))


def _named(model: torch.nn.Module, ending: str) -> Iterator[torch.nn.Module]:
    return (part for name, part in model.named_modules() if name.endswith(ending))


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(_context: Any, *given: Any) -> torch.Tensor:
        *parts, heads = given
        query, key, value = (part.unflatten(-1, (heads, -1)).transpose(1, 2) for part in parts)
        return torch.nn.functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)

    @staticmethod
    def symbolic(graph: Any, query: Any, key: Any, value: Any, heads: int) -> Any:
        fused = graph.op("com.microsoft::MultiHeadAttention", query, key, value, num_heads_i=heads)
        return fused.setType(query.type())


def _agreement(kind: Kind, expected: Sequence[np.ndarray], got: Sequence[np.ndarray]) -> float:
    """The cosine of the worst sample, averaged over its tokens. For scores, the share of variance kept."""
    if kind == "reranker":
        return float(1 - np.mean(np.subtract(expected, got) ** 2) / np.var(expected))
    cosines = (np.sum(unit(one) * unit(other), axis=-1) for one, other in zip(expected, got, strict=True))
    return min(float(each.mean()) for each in cosines)


if __name__ == "__main__":
    target = Path(sys.argv[3])
    (target / RESULT).write_text(json.dumps(export(cast(Kind, sys.argv[1]), sys.argv[2], target)), "utf-8")
