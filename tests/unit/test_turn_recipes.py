"""Each agent's turn.yaml, and the model that describes it."""

import re

import pytest
from pydantic import ValidationError

from imagekit import catalogue
from imagekit.catalogue.turn import Turn, read_turn
from tests.support.turns import RECIPES

MINIMAL = {
    "since": "1.0.0",
    "providers": {"SOME_KEY": {"protocol": "anthropic"}},
    "headless": ["$prompt"],
    "calls": [{"name": "shell", "arguments": {"command": "$command"}}],
}


def test_every_default_agent_has_a_recipe_with_what_the_tests_need():
    assert list(RECIPES) == ["claude", "codex", "gemini", "opencode", "aider"]
    for name, recipe in RECIPES.items():
        assert set(recipe.providers) == set(catalogue.agents()[name].keys)
        assert recipe.stored_login
        assert recipe.ui


def test_a_recipe_names_only_its_agents_keys():
    for agent in catalogue.agents().values():
        if recipe := read_turn(agent):
            assert set(recipe.providers) <= set(agent.keys), agent.name


def test_a_folder_without_a_recipe_has_no_turn():
    assert read_turn(catalogue.agents()["claude"].model_copy(update={"name": "absent"})) is None


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"headless": ["$promt"]}, "must be doubled or start one of: url, key, prompt"),
        ({"env": {"PRICE": "5 $"}}, "must be doubled"),
        ({"calls": [{"name": "shell", "arguments": {"argv": ["$cmd"]}}]}, "must be doubled"),
        ({"calls": []}, "either `calls` or `edit`"),
        ({"edit": "$token"}, "either `calls` or `edit`"),
        ({"providers": {}}, "at least 1 item"),
        ({"providers": {"SOME_KEY": {"protocol": "smoke-signals"}}}, "'openai-chat'"),
    ],
)
def test_a_mistaken_recipe_is_refused(change, message):
    with pytest.raises(ValidationError, match=message):
        Turn.model_validate(MINIMAL | change)


@pytest.mark.parametrize(
    ("appended", "key"),
    [
        ("", None),
        ('model = "a"', "model"),
        ('paths = ["a"]\r\n\r\n  approval_policy="never"\r\n', "approval_policy"),
        ('model_catalog_url = "https://llm.example/models"', None),
        ('model_catalog_json = "/etc/models.json"', "model_catalog_json"),
        ('[profiles.a]\nmodel = "a"', None),
        ('  [profiles.a]\nmodel = "a"', None),
        ('[model_providers.amazon-bedrock.aws]\nprofile = "team"', None),
        ('# model = "a"\nbase_url = "https://llm.example"', None),
    ],
)
def test_a_top_level_key_of_codex_is_found_only_directly_in_a_providers_table(appended, key):
    shipped = catalogue.agents()["codex"].folder / "etc/codex/config.toml"
    (pattern,) = (each for each in RECIPES["codex"].mistakes if "model_providers" in each)
    found = re.search(pattern, shipped.read_text() + appended)
    assert (found and found[1]) == key


@pytest.mark.parametrize(
    ("line", "is_wrong"),
    [
        ('env_key = "TEAM_KEY" # not "$TEAM_KEY"', False),
        ('# env_key = "$TEAM_KEY"', False),
        ('env_key_instructions = "Set $TEAM_KEY"', False),
        ("env_key='${TEAM_KEY}'\r", True),
        ('env_key = "dummy-key"', True),
    ],
)
def test_an_env_key_of_codex_must_be_just_a_name(line, is_wrong):
    assert any(re.search(pattern, line) for pattern in RECIPES["codex"].mistakes) == is_wrong


@pytest.mark.parametrize(
    ("settings", "is_ignored"),
    [
        ('{"selectedType": "vertex-ai"}', True),
        ('{"auth": {"selectedType": "vertex-ai"}}', True),
        ('{"security": {"selectedType": "vertex-ai"}}', True),
        ('{"security": {\r\n"auth": {\r\n"selectedType": "vertex-ai"}}}', False),
        ('{"security": {}}', False),
    ],
)
def test_geminis_way_to_log_in_must_be_below_both_of_its_keys(settings, is_ignored):
    assert bool(RECIPES["gemini"].cautions_about(settings)) == is_ignored


@pytest.mark.parametrize(
    ("rules", "has_note"),
    [("[]", True), ('[\n  "Bash"\n], "ask": []', False), ('["Bash"], "ask": ["Bash"]', True)],
)
def test_claudes_mode_that_never_asks_needs_a_rule_that_allows(rules, has_note):
    settings = f'{{"permissions": {{"defaultMode": "dontAsk", "allow": {rules}}}}}'
    assert bool(RECIPES["claude"].cautions_about(settings)) == has_note
