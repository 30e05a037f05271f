"""Has release 0.1.0 write what is in `stored/`. Run it in a checkout of commit 21059de:

    PYTHONPATH=. python THIS_FILE NEW_FOLDER

The files are a record of that release: never write them again with later code.
"""

import argparse
import json
import os
import shutil
import sys
from importlib import import_module
from pathlib import Path
from unittest import mock

import cv2
import scenarios
from PIL import Image

import streamdeid
from streamdeid.cli.arguments import parse
from streamdeid.corrections.track_file import TrackFile
from streamdeid.live.plan import plan_cameras
from tests import faces
from tests.media.awkward import write_video

RELEASE = Path.cwd()
NEUTRAL_FOLDER = "/data/study"  # stands for the folder that this is run in
FUNCTIONS = ["anonymise", "Anonymiser", "Anonymiser.process", "Anonymiser.reset", "Anonymiser.stream", "Settings.load"]
CONFIGS = {
    "quick": "steps = 2\n",
    "zone": 'zones = [{ x = 0, y = 0, width = "10%", height = 8 }]\n',
    "everything": """version = 1
similarity = 0.3
mode = "Mosaic"
region = "head"
detector = "yunet"
sensitivity = 0.7
look_ahead_frames = 3
extend_frames = 4
smallest_face_px = 48
warm_start = false
steps = 9
check_every_frames = 2
seed = 7
start = "1:30"
end = "2m"
codec = "hevc"
quality = 20
audio = false
overwrite = true
offline = true
device = "cuda:1"
pack = "paper"
models_dir = "models"
optimise_px = 256
held_rows = 2
literal = true
transport = "udp"
record = "recordings"
segment = "5m"
retain = "30d"
retain_gb = 1.5
max_wait = 2
stall_after = "8s"
metrics = "127.0.0.1:9464"
jobs = 3
ray = "local"
private = "private"
neutral_names = true
audit = true
coverage_only = true
recogniser = "arcface"
match_cosine = 0.4
keep = ["host.jpg"]
pseudonyms = "pseudonyms.jsonl"
save_tracks = "tracks"
tracks = "edited"

[weights]
pixel = 1
latent = 2
identity = 3
stranger = 4
surroundings = 5
proportions = 6
gender = 7
age = 8
expression = 9

[[zones]]
x = 4
y = "2.5%"
width = "40%"
height = 32
""",
}
CAMERAS = """record = "recordings"
retain = "30d"

[[cameras]]
name = "door"
input = "rtsp://127.0.0.1:8554/in"
output = "rtsp://127.0.0.1:8554/door"
zones = [{ x = 0, y = 0, width = "40%", height = "6%" }]
sensitivity = 0.7
look_ahead_frames = 1
extend_frames = 3
smallest_face_px = 40
steps = 5
check_every_frames = 4
codec = "h264"
quality = 28
audio = true
transport = "udp"
record = "door"
segment = "1m"
retain = "7d"
retain_gb = 2
max_wait = 2
stall_after = 9
"""


def write_inputs():
    for folder in ("archive/day 1", "photos/first", "photos/second", "tracks", "packs/compact"):
        Path(folder).mkdir(parents=True)
    shutil.copytree(RELEASE / "configs", "configs")
    for name, text in CONFIGS.items():
        Path(f"configs/{name}.toml").write_text(text)
    Path("cameras.toml").write_text(CAMERAS)
    frames = [faces.scene((47 + index, 48), 56, size=(96, 96))[0] for index in range(3)]
    shutil.copyfile(write_video(Path("archive/clip.mp4"), frames, options={"crf": "24"}), "copy.mp4")
    Image.fromarray(frames[0]).save("archive/day 1/photo.jpg", quality=85)
    Path("archive/empty.mp4").touch()
    for shot, folder in enumerate(("first", "second")):
        for person in range(4):
            picture = faces.scene((36, 36), 48 + 2 * shot, 8 * (person // 2), (72, 72))[0]
            Image.fromarray(cv2.flip(picture, 1) if person % 2 else picture).save(f"photos/{folder}/{person}.jpg")
    import_module("tests.evaluation.stand_in").write_recogniser("recogniser.onnx")
    shutil.copy(RELEASE / "streamdeid/weights/pack.json", "packs/compact")
    for path in import_module("pipelines.stand_in_pack").write_stand_in_pack(Path("packs/paper"), 4).iterdir():
        if path.name != "pack.json":
            path.unlink()


def flags():
    """By command and flag, whether it takes a value."""
    with mock.patch.object(argparse.ArgumentParser, "parse_known_args", side_effect=LookupError, autospec=True) as spy:
        try:
            parse(["run"])
        except LookupError:
            commands = spy.call_args.args[0]._actions[-1].choices
    return {
        name: {flag: action.nargs not in (0, "?") for action in parser._actions[1:] for flag in action.option_strings}
        for name, parser in commands.items()
    }


def settings():
    loaded = {path.stem: streamdeid.Settings.load(path) for path in sorted(Path("configs").iterdir())}
    assert loaded["everything"].model_fields_set == set(streamdeid.Settings.model_fields)
    loaded["camera"] = plan_cameras(["cameras.toml"], None, streamdeid.Settings())[1][0].settings
    chosen = {name: one.model_dump(mode="json", exclude_unset=True) for name, one in loaded.items()}
    return {"defaults": streamdeid.Settings().model_dump(mode="json"), **chosen}


def hide_this_folder():
    here = str(Path.cwd())
    for path in Path("tracks").rglob("*.json"):
        file = TrackFile.check(json.loads(path.read_text().replace(here, NEUTRAL_FOLDER)))
        file.write(path, edited=path.name == "edited.json")
    for path in Path().rglob("*"):
        if path.suffix in (".json", ".jsonl", ".csv"):
            path.write_bytes(path.read_bytes().replace(here.encode(), NEUTRAL_FOLDER.encode()))


def record():
    write_inputs()
    statuses = {name: scenarios.run(name) for name in ("run", "masked", "replaced", "audit", "evaluate")}
    interface = {
        "statuses": statuses,
        "flags": flags(),
        "settings": settings(),
        "names": streamdeid.__all__,
        "signatures": {name: scenarios.signature_of(name) for name in FUNCTIONS},
        "routes": scenarios.review(shutil.copyfile("tracks/saved.json", "tracks/edited.json")),
        "metrics": scenarios.relay(),
    }
    Path("interface.json").write_text(json.dumps(interface, indent=1) + "\n")
    shutil.rmtree("recordings")
    for pattern in ("clip.mp4", "reviewed.mp4", "evaluation/*.png", "*.lock", "*/lock"):
        for path in Path().glob(pattern):
            path.unlink()
    hide_this_folder()
    Path(".gitattributes").write_text("* -text\n")  # the files' hashes are in the journals


if __name__ == "__main__":
    assert Path(streamdeid.__file__).resolve().is_relative_to(RELEASE)
    Path(sys.argv[1]).mkdir()
    os.chdir(sys.argv[1])
    record()
