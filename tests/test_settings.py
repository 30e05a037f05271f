import pytest

from streamdeid import Settings, StreamdeidError
from streamdeid.settings import PRESETS

# The first keys of config version 1. This text must load, with these values, in every later release.
VERSION_1 = """
version = 1
similarity = 0.25
pack = "compact"
mode = "mosaic"
region = "face"
detector = "embedded"
sensitivity = 0.7
look_ahead_frames = 3
extend_frames = 4
smallest_face_px = 40
warm_start = false
steps = 7
check_every_frames = 2
seed = 5
start = "1:30"
end = 00:02:00.5
codec = "hevc"
quality = 20
audio = false
overwrite = true
offline = true
device = "cpu"

[weights]
pixel = 1
latent = 2
identity = 3
gender = 4
expression = 0

[[zones]]
x = 10
y = "5%"
width = 30
height = "12.5%"
"""


def load(tmp_path, content, **overrides):
    (path := tmp_path / "my.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return Settings.load(path, **overrides)


@pytest.mark.parametrize("heading", ["cameras", "camera"])
def test_a_cameras_file_is_not_a_config(tmp_path, heading):
    with pytest.raises(StreamdeidError, match="give the file as the input"):
        load(tmp_path, f'[[{heading}]]\nname = "door"\ninput = 0\n')


def test_a_version_1_config_loads_whole(tmp_path):
    assert load(tmp_path, VERSION_1).model_dump(mode="json", exclude_unset=True) == {
        **{"similarity": 0.25, "pack": "compact", "mode": "mosaic", "region": "face", "detector": "embedded"},
        **{"sensitivity": 0.7, "look_ahead_frames": 3, "extend_frames": 4, "smallest_face_px": 40},
        **{"warm_start": False, "steps": 7, "check_every_frames": 2, "seed": 5, "start": 90, "end": 120.5},
        **{"codec": "hevc", "quality": 20, "audio": False, "overwrite": True, "offline": True, "device": "cpu"},
        "weights": {"pixel": 1, "latent": 2, "identity": 3, "gender": 4, "expression": 0},
        "zones": [{"x": "10", "y": "5%", "width": "30", "height": "12.5%"}],
    }


@pytest.mark.parametrize(
    "saved",
    [
        VERSION_1.encode("utf-8-sig"),
        VERSION_1.replace("\n", "\r\n"),
        VERSION_1.replace('"mosaic"', '" Mosaic "'),
        VERSION_1.replace("0.25", '"0.25"'),
        VERSION_1.replace("version = 1", "# réglages"),
    ],
)
def test_a_config_as_people_save_it_means_the_same(saved, tmp_path):
    assert load(tmp_path, saved) == load(tmp_path, VERSION_1)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("similarty = 0.2", "did you mean 'similarity'"),
        ("warm-start = false", "did you mean 'warm_start'"),
        ("similarity = 20", "similarity should be less than or equal to 1"),
        ("similarity = nan", "similarity should be a finite number"),
        ("similarity = true", "similarity should be a number"),
        ("similarity = 0,2", "line 1"),
        ("mode = blur", "line 1"),
        ('mode = "pixelate"', "'blur', 'mosaic' or 'solid'"),
        ('start = "1,5"', "start should be seconds"),
        ('start = "500ms"', "start should be seconds"),
        ('start = "1m30"', "start should be seconds"),
        ("start = 5\nend = 2", "must come after"),
        ('pack = ""', "pack should name something"),
        ("optimise_px = 512", "optimise_px should be 256 or 1024"),
        ("", "no settings"),
        ("version = 2", "version 2 is unknown"),
        ("[zones]\nx = 1", r"\[\[zones\]\]"),
        ("[[zones]]\nx = 0.5\ny = 0\nwidth = 1\nheight = 1", "zones.1.x should be whole pixels"),
        ("[[zones]]\nx = 0\ny = 0\nwidth = 1", "zones.1.height is missing"),
        ('[weights]\nmode = "blur"', "move it above"),
        ("steps = 3".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_config_is_named_with_its_cause(content, cause, tmp_path):
    with pytest.raises(StreamdeidError, match=rf"^\S*my\.toml: .*{cause}.*$"):
        load(tmp_path, content)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90", 90), ("1:30", 90), ("01:00:00.5", 3600.5), ("2.5s", 2.5), ("1m30s", 90), ("1.5H", 5400), ("10 min", 600)],
)
def test_times(text, seconds):
    assert Settings(start=text).start == seconds


@pytest.mark.parametrize("preset", PRESETS)
def test_each_preset_changes_something_and_stays_private(preset):
    assert Settings.load(preset) != Settings()
    assert Settings.load(preset).similarity == 0


def test_the_paper_preset_alone_is_literal():
    assert [preset for preset in PRESETS if Settings.load(preset).literal] == ["paper"]


def test_overrides_win(tmp_path):
    settings = load(tmp_path, VERSION_1, mode="solid")
    assert (settings.mode, settings.steps) == ("solid", 7)


def test_an_unknown_preset_lists_the_real_ones():
    with pytest.raises(StreamdeidError, match=r"dataset, .*live, paper, surveillance"):
        Settings.load("survey")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('mode =\u00a0"blur"', "no-break space"),
        ("mode = \u201cblur\u201d", "double quotation mark"),
        ("zones = [{points = [[0, 0], [50%, 0], [0, 9]]}]", "a share needs quotes"),
        ('zones = [{points = [(0, 0), ("50%", 0), (0, 9)]}]', "square brackets"),
        ("audio = False", "small letters"),
        ("start=12:30", "a time needs quotes"),
        ("mute = [1:30-1:45]", "a time needs quotes"),
        ("end = 1m30s", "a time needs quotes"),
        ("retain = 7d", "a time needs quotes"),
        ("hide = [heads]", "text needs quotes"),
        ("record = /var/recordings", "text needs quotes"),
    ],
)
def test_a_pasted_character_or_a_slip_in_toml_is_named(line, cause, tmp_path):
    (tmp_path / "pasted.toml").write_text(f"seed = 1\n{line}\n", encoding="utf-8")
    with pytest.raises(StreamdeidError, match=f"line 2.*{cause}"):
        Settings.load(tmp_path / "pasted.toml")
