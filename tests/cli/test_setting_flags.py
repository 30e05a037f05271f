from types import SimpleNamespace

import pytest

from streamdeid import Settings, StreamdeidError
from streamdeid.cli.arguments import parse
from streamdeid.cli.terminal import settings_from
from streamdeid.release.recipe import EARLIER_DEFAULTS, changed_settings, make_recipe
from streamdeid.settings import targets
from tests.package_copy import package_with

DIGEST_OF_0_1_0 = "3e2fe7723c1ccbcdc4f3e6cac3aead0a2e07a59c7856bee8f77618f4175f844a"  # at its defaults, for MODELS
MODELS = {"a": "b"}
ZONE = {"x": 0, "y": 0, "width": "30%", "height": 40}


@pytest.fixture(autouse=True)
def kinds(monkeypatch):
    monkeypatch.setattr(targets, "TARGETS", SimpleNamespace(names=["faces", "heads", "people", "plates"]))


def from_flags(*flags):
    return settings_from(parse(["run", "clip.mp4", *flags]))


def test_a_new_mode_detector_kind_or_preset_needs_only_its_file(tmp_path):
    parts = ("replacers/modes/sketch", "vision/faces/detectors/retina", "targets/screens")
    python = package_with(
        tmp_path, {f"streamdeid/{part}.py": "" for part in parts} | {"configs/art.toml": 'mode = "sketch"'}
    )
    shown = python("-m", "streamdeid", "run", "--help")
    assert [name for name in ("sketch", "retina", "screens", "(art, ") if name not in shown] == []
    load = "from streamdeid import Settings; s = Settings.load('art', hide='screen'); print(s.mode, *s.hide)"
    assert python("-c", load) == "sketch screens\n"


def test_the_help_gives_the_declared_default(monkeypatch, capsys):
    monkeypatch.setattr(Settings.model_fields["sensitivity"], "default", 0.125)
    with pytest.raises(SystemExit):
        parse(["run", "--help"])
    assert "0.125)" in capsys.readouterr().out


@pytest.mark.parametrize(
    "values", [["heads,people"], ["People Heads"], [" person, head, "], ["people", "faces,heads", "HEADS"]]
)
def test_hide_as_people_type_it(values):
    assert from_flags(*(f"--hide={value}" for value in values)).hide == ("heads", "people")


@pytest.mark.parametrize("value", ["none", "Faces"])
def test_hide_overrides_a_config(value, tmp_path):
    (config := tmp_path / "my.toml").write_text('hide = ["plates", "heads"]')
    assert from_flags(f"--config={config}").hide == ("heads", "plates")
    assert from_flags(f"--config={config}", "--hide", value).hide == ()


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("", "should name none, or any of: faces, heads, people, plates"),
        (["heads", " , "], "should name"),
        (True, "should name"),
        ("heads,cars", "faces, heads, people, plates, not 'cars'"),
        ("poeple", "did you mean 'people'"),
        ("none,heads", "both none and heads"),
    ],
)
def test_a_bad_hide_is_refused(value, cause):
    with pytest.raises(StreamdeidError, match=cause):
        Settings(hide=value)


def test_a_misspelt_key_of_an_exempt_zone_is_named():
    with pytest.raises(StreamdeidError, match="did you mean 'width'"):
        Settings(text_exempt_zones=[ZONE | {"widht": 1}])


@pytest.mark.parametrize("flags", ["", "--hide none", "--permissive-only", "--people-detector embedded"])
def test_newer_settings_leave_an_older_recipe_alone(flags):
    assert make_recipe(from_flags(*flags.split()).model_copy(update=EARLIER_DEFAULTS), MODELS)[0] == DIGEST_OF_0_1_0


@pytest.mark.parametrize("values", [{"hide": "heads"}, {"text_exempt_zones": [ZONE]}])
def test_a_newer_setting_changes_the_recipe_once_it_is_used(values):
    digest, recipe = make_recipe(Settings(**values), MODELS)
    assert digest != make_recipe(Settings(), MODELS)[0]
    assert changed_settings(make_recipe(Settings(), MODELS)[1], recipe) == list(values)
