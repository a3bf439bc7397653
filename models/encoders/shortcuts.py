"""Work that an export can skip, because it reads one unpadded sequence at a time.

Each shortcut is made for BERT and its kin. It stays only if the model's outputs are the same with it.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

import numpy as np
import torch

Shortcut = Callable[[torch.nn.Module, ExitStack], None]  # changes a model, and says how to undo that


def take_shortcuts(model: torch.nn.Module, outputs: Callable[[], Sequence[np.ndarray]]) -> None:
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
