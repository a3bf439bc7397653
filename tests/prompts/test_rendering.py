import pytest

from lastro.core import Settings, SettingsError
from lastro.models.prompting import render


def test_a_users_file_overrides_one_prompt_however_it_was_saved(tmp_path):
    (tmp_path / "answer.txt").write_text('Só JSON: {"a": 1}\r\n--- user ---\r\n{question}', encoding="utf-16")
    settings = Settings(prompts=tmp_path)

    system, user = render("answer", settings, question="Why {today}?")

    assert (system.text, user.text) == ('Só JSON: {"a": 1}', "Why {today}?")
    assert render("rewrite", settings, question="", languages="")[0].text.startswith("You improve")


def test_an_unknown_placeholder_is_named(tmp_path):
    (tmp_path / "answer.txt").write_text("{qestion}")

    with pytest.raises(SettingsError, match=r"\{qestion\}.*question"):
        render("answer", Settings(prompts=tmp_path), question="")


def test_a_missing_folder_is_not_ignored():
    with pytest.raises(SettingsError, match="LASTRO_PROMPTS"):
        render("answer", Settings(prompts="nowhere"))
