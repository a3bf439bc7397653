"""A Hugging Face chat model that runs in this process."""

import atexit
import threading
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from langchain_core.callbacks import CallbackManagerForLLMRun
from langchain_core.language_models import BaseChatModel
from langchain_core.language_models.chat_models import generate_from_stream
from langchain_core.messages import AIMessageChunk, BaseMessage, UsageMetadata, convert_to_openai_messages
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from pydantic import Field

from ...core import ModelError
from ..credentials import redact
from ..pytorch import INSTALL_TORCH, explaining_gpu_faults
from .failures import ContextTooLongError

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"

# A long prompt is read in steps, so that it can be stopped part of the way through.
_PROMPT_TOKENS_A_STEP = 128

_loading = threading.Lock()
# Steps run one at a time, since each uses every core. At exit Python waits for the one under way,
# because the process aborts if it ends while torch is computing.
_stepping = threading.RLock()
atexit.register(_stepping.acquire)


class LocalChatModel(BaseChatModel):
    """Loads on first use, and computes a token only when the consumer asks for the next one."""

    model: str = DEFAULT_MODEL
    max_tokens: int = Field(default=512, ge=1)
    temperature: float = Field(default=0.0, ge=0)

    @property
    def _llm_type(self) -> str:
        return "lastro-local"

    @property
    def _identifying_params(self) -> dict[str, Any]:
        return {"model": self.model, "max_tokens": self.max_tokens, "temperature": self.temperature}

    def load(self) -> tuple[Any, Any]:
        """The tokenizer and the network, loaded once for the process."""
        with _loading:
            return _load(self.model)

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: CallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> ChatResult:
        return generate_from_stream(self._stream(messages, stop, **kwargs))

    def _stream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: CallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> Iterator[ChatGenerationChunk]:
        tokenizer, network = self.load()
        prompt = tokenizer.apply_chat_template(
            convert_to_openai_messages(messages), add_generation_prompt=True, return_dict=False
        )
        limit = kwargs.get("max_tokens", self.max_tokens)
        window = getattr(network.config, "max_position_embeddings", None)
        if window and len(prompt) + limit > window:
            raise ContextTooLongError(
                f"The model {self.model} holds {window} tokens: too few for a prompt of {len(prompt)} "
                f"and a reply of {limit}. Lower LASTRO_EVIDENCE_TOKENS or LASTRO_ANSWER_TOKENS."
            )
        ends = network.generation_config.eos_token_id
        ends = {tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])}
        stop = stop or []
        unsent = max(map(len, stop), default=0)  # the text's last characters may be the start of a stop word

        written: list[int] = []
        text, sent, ending = "", 0, "stop"
        for token in _tokens(network, prompt, kwargs.get("temperature", self.temperature)):
            if token is not None:
                written.append(token)
                # Decoded as a whole, because one character may span several tokens.
                text = tokenizer.decode(written, skip_special_tokens=True, clean_up_tokenization_spaces=False)
                text = text.rstrip("\N{REPLACEMENT CHARACTER}")
                stops = [text.index(each) for each in stop if each in text]
                if stops or token in ends:
                    text = text[: min(stops, default=None)]
                    break
                if len(written) >= limit:
                    ending = "length"
                    break
            ready = max(sent, len(text) - unsent)
            yield ChatGenerationChunk(message=AIMessageChunk(content=text[sent:ready]))
            sent = ready

        usage = UsageMetadata(
            input_tokens=len(prompt), output_tokens=len(written), total_tokens=len(prompt) + len(written)
        )
        metadata = {"finish_reason": ending, "model_name": self.model}
        last = AIMessageChunk(content=text[sent:], usage_metadata=usage, response_metadata=metadata)
        yield ChatGenerationChunk(message=last)


def _tokens(network: Any, prompt: list[int], temperature: float) -> Iterator[int | None]:
    """Yield None after each step through the prompt, then new tokens for as long as they are wanted."""
    import torch

    unread, past = prompt, None
    while True:
        step, unread = unread[:_PROMPT_TOKENS_A_STEP], unread[_PROMPT_TOKENS_A_STEP:]
        with _stepping, explaining_gpu_faults(network.name_or_path), torch.inference_mode():
            output = network(torch.tensor([step], device=network.device), cache=past, use_cache=True)
            past, logits = output.cache, output.logits[0, -1].float()
            choice = (logits / temperature).softmax(-1).multinomial(1) if temperature else logits.argmax()
            token = None if unread else int(choice)
        yield token
        if token is not None:
            unread = [token]


@cache
def _load(name: str) -> tuple[Any, Any]:
    try:
        import torch
        from transformers import AutoModelForCausalLM, AutoTokenizer
        from transformers.utils.logging import disable_progress_bar
    except ModuleNotFoundError:
        raise ModelError(f"A local chat model needs torch. {INSTALL_TORCH}") from None

    source = str(Path(name).expanduser()) if name.startswith("~") else name
    disable_progress_bar()
    # Half precision is emulated on most CPUs, and several times slower there.
    device, dtype = ("cuda", "auto") if torch.cuda.is_available() else ("cpu", torch.float32)

    def read(*, offline: bool) -> tuple[Any, Any]:
        network: Any = AutoModelForCausalLM.from_pretrained(source, dtype=dtype, local_files_only=offline)
        with explaining_gpu_faults(name):
            return AutoTokenizer.from_pretrained(source, local_files_only=offline), network.to(device)

    try:
        try:
            # The cache first, so that a model once downloaded needs no network.
            return read(offline=True)
        except OSError:
            return read(offline=False)
    except ModelError:
        raise
    except Exception as error:
        problem = redact(str(error)).partition("\n")[0]
    raise ModelError(
        f"The local model {name} cannot be loaded. Name a Hugging Face chat model or its folder; "
        f"the first use of a name needs the network. ({problem})"
    )
