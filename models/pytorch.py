"""What the models that run on PyTorch share: how to install it, and what is said when the GPU fails."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from ..core import ModelError

# On Linux, pip alone would bring several GB of CUDA to a machine with no GPU.
INSTALL_TORCH = "In Lastro's folder, run `make torch`."


@contextmanager
def explaining_gpu_faults(name: str) -> Iterator[None]:
    """A GPU fails mostly because another model has taken its memory, and that is no fault of this one's."""
    try:
        yield
    except RuntimeError as error:
        # torch raises three classes for a full GPU, and one of them is plain RuntimeError.
        if not (cause := re.match(r"(CUDA|cuDNN)[^.\n]*", str(error))):
            raise
        raise ModelError(
            f"{name} failed on the GPU ({cause[0]}). "
            "Free the GPU's memory, or set CUDA_VISIBLE_DEVICES to nothing to keep off it."
        ) from None
