import time

import pytest
from langchain_core.output_parsers import StrOutputParser

from lastro.core import ModelError, Settings
from lastro.models.chat import ContextTooLongError, LocalChatModel, estimate_tokens, open_chats

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
QUESTION = "What is the capital of France?"


@pytest.fixture
def chat():
    return open_chats(Settings(llm=f"local:{SMALL}")).main


def test_a_real_model_streams_an_answer(chat, run):
    pieces = list(chat.stream(QUESTION, max_tokens=30))
    assert "Paris" in "".join(pieces)
    assert 1 < len(pieces) <= run.tokens_out < 30
    assert run.warnings == []


def test_the_limit_has_no_room_for_reasoning(chat, run):
    chat.text(QUESTION, max_tokens=3, temperature=0.01)
    assert run.tokens_out == 3
    assert "cut off" in run.warnings[0]


def test_a_prompt_read_in_steps_gives_what_transformers_gives():
    model = LocalChatModel(model=SMALL, max_tokens=8)
    tokenizer, network = model.load()
    prompt = [{"role": "user", "content": "The code is 4417. " + "Nothing else matters. " * 30 + "The code?"}]
    inputs = tokenizer.apply_chat_template(prompt, add_generation_prompt=True, return_tensors="pt")
    read = inputs["input_ids"].shape[1]
    expected = network.generate(**inputs.to(network.device), max_new_tokens=8, do_sample=False)[0, read:]
    reply = model.invoke(prompt)
    assert reply.text == tokenizer.decode(expected, skip_special_tokens=True)
    assert reply.usage_metadata["input_tokens"] == read > 128


def test_it_works_alone_in_a_chain_with_stop_words():
    chain = LocalChatModel(model=SMALL).bind(stop=[" is Par"]) | StrOutputParser()
    assert "".join(chain.stream(QUESTION)) == "The capital of France"


def test_a_long_prompt_is_refused_before_any_work(chat):
    with pytest.raises(ContextTooLongError, match="8192"):
        chat.text("word " * 9000, max_tokens=9)


def test_a_folder_without_a_model_is_explained(tmp_path):
    with pytest.raises(ModelError, match="cannot be loaded"):
        open_chats(Settings(llm=f"local:{tmp_path}")).main.text(QUESTION, max_tokens=9)


def test_only_a_stall_counts_against_the_timeout(wrapped, monkeypatch):
    loaded = LocalChatModel(model=SMALL).load()
    loading_times = iter([0.7])
    monkeypatch.setattr(LocalChatModel, "load", lambda _: time.sleep(next(loading_times, 0)) or loaded)

    def reply_with(pauses):
        tokens = (time.sleep(pause) or loaded[0].encode("a")[0] for pause in pauses)
        monkeypatch.setattr("lastro.models.chat.local._tokens", lambda *_: tokens)
        return wrapped(LocalChatModel(model=SMALL), llm_timeout=0.5).text("Q", max_tokens=99)

    assert reply_with([0.05] * 12) == "a" * 12
    with pytest.raises(ModelError, match="timed out"):
        reply_with([0, 0.7])


@pytest.mark.parametrize(
    "text",
    [
        "Employees may claim meals of up to eighty dollars a day while they travel on company business.",
        "A rescisão do contrato exige notificação prévia, e as obrigações de confidencialidade não cessam.",
        "| 2023-04-17 | 12.345.678/0001-90 | 1.499,90 |",
        "员工出差期间的餐费每天不得超过八十元。",
    ],
)
def test_the_estimate_is_high_but_not_wasteful(text):
    real = len(LocalChatModel(model=SMALL).load()[0].encode(text))
    assert 0.9 * real <= estimate_tokens(text) <= 2 * real
