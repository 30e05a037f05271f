"""Flags, settings, names, routes, metrics and report keys of release 0.1.0."""

import re
from pathlib import Path

import pytest

import streamdeid
from streamdeid import Settings
from streamdeid.cli.arguments import parse
from tests.compatibility import scenarios
from tests.compatibility.pinned import INTERFACE, STORED, lost, with_todays_defaults
from tests.compatibility.scenarios import keys_of, read

ARGUMENTS = {"run": "a b", "audit": "a b", "review": "a", "evaluate": "a", "models": "list"}
EXAMPLES = {"--layout": "people", "--compare": "name=folder", "--match-cosine": "0.5", "--levels": "0,0.5"}
NEEDS = {"--show-faces": ["--html", "page.html"]}


def test_a_lost_or_changed_value_is_noticed_and_a_new_one_is_not():
    old = {"a": [{"b": None}], "c": 1}
    assert lost(old, {"a": [{"b": None, "new": 2}], "c": 1, "new": 3}) == []
    assert all(lost(old, new) for new in ({"a": [{}], "c": 1}, {"a": [], "c": 1}, old | {"c": 2}))


@pytest.mark.parametrize("command", INTERFACE["flags"])
def test_every_flag_is_taken_and_shown_in_the_help(command, capsys):
    words, flags = [command, *ARGUMENTS[command].split()], INTERFACE["flags"][command]
    for flag, takes_value in flags.items():
        without = [*words, *NEEDS.get(flag, [])]
        value = [EXAMPLES.get(flag, "1")] if takes_value else []
        assert parse([*without, flag, *value]) != parse(without), flag
    with pytest.raises(SystemExit):
        parse([command, "--help"])
    assert set(flags) <= set(re.findall(r"--?[\w-]+", capsys.readouterr().out))


def test_the_other_forms_of_a_command_are_taken(capsys):
    assert [parse(["models", action, "paper"]).action for action in ("download", "verify")] == ["download", "verify"]
    assert parse(["run", "a", "--ray", "auto"]).ray == "auto"
    with pytest.raises(SystemExit):
        parse(["--version"])
    assert capsys.readouterr().out.startswith("streamdeid ")


def test_every_setting_has_its_default():
    assert lost(with_todays_defaults(INTERFACE["settings"]["defaults"]), Settings().model_dump(mode="json")) == []


@pytest.mark.parametrize("preset", ["dataset", "live", "paper", "surveillance"])
def test_a_preset_sets_at_least_what_it_did(preset):
    assert (
        lost(with_todays_defaults(INTERFACE["settings"][preset]), Settings.load(preset).model_dump(mode="json")) == []
    )


def test_every_public_name_is_there():
    assert set(INTERFACE["names"]) <= {name for name in streamdeid.__all__ if getattr(streamdeid, name)}


@pytest.mark.parametrize("name", INTERFACE["signatures"])
def test_a_call_that_worked_still_binds(name):
    old, new = INTERFACE["signatures"][name], scenarios.signature_of(name)
    positional = [parameter for parameter in old if parameter[1] == "POSITIONAL_OR_KEYWORD"]
    assert new[: len(positional)] == positional
    assert [parameter for parameter in old if parameter not in new] == []
    assert all(default or kind.startswith("VAR_") for one, kind, default in new if [one, kind, default] not in old)


@pytest.mark.usefixtures("study")
@pytest.mark.parametrize("name", ["run", "audit"])
def test_a_command_ends_as_it_did_and_its_report_has_every_key(name):
    old = read(path := Path(f"reports/{name}.json"))
    path.unlink()
    assert scenarios.run(name, "--overwrite") == INTERFACE["statuses"][name]
    new = read(path)
    assert keys_of(old) - keys_of(new) == set()
    same = {key: old[key] for key in ("version", "verdict", "frames", "faces_replaced", "settings") if key in old}
    if "settings" in same:
        same["settings"] = with_todays_defaults(same["settings"])
        del same["settings"]["overwrite"]
    assert lost(same, new) == []


@pytest.mark.usefixtures("study")
def test_a_relay_has_every_metric_and_report_key():
    Path("reports/relay.json").unlink()
    assert set(INTERFACE["metrics"]) - set(scenarios.relay()) == set()
    assert keys_of(read(STORED / "reports/relay.json")) - keys_of(read("reports/relay.json")) == set()


@pytest.mark.usefixtures("study")
def test_a_review_of_a_stored_track_file_has_every_route():
    answers = scenarios.review("tracks/saved.json")
    assert [route for route, old in INTERFACE["routes"].items() if not set(old) <= set(answers[route])] == []
