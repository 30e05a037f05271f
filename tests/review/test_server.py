import http.client
import json
from urllib.parse import urlsplit

import cv2
import numpy as np
import pytest

from streamdeid import StreamdeidError
from streamdeid.cli.main import main
from streamdeid.corrections.track_file import edits_in
from streamdeid.review.frames import FrameReader
from streamdeid.review.session import Session
from tests.media.awkward import write_video
from tests.release.material import edit, quick


def ask(address, content=None, **headers):
    parts = urlsplit(address)
    connection = http.client.HTTPConnection(parts.netloc)
    connection.request("GET" if content is None else "POST", parts.path, content and json.dumps(content), headers)
    with connection.getresponse() as response:
        return response.status, response.read()


def test_it_answers_only_on_loopback_and_with_the_token(review):
    root, token = review.address.rstrip("/").rsplit("/", 1)
    assert urlsplit(root).hostname == "127.0.0.1"
    for route in ("", "tracks", "original/0", "page.js", "store.js", "video", "state", "regions/0", "sound/original/0"):
        assert ask(review.address + route)[0] == 200
        assert {ask(f"{root}/{wrong}{route}")[0] for wrong in ("", f"{token[:-1]}/")} == {403}
    assert ask(f"{root}/render", {"a": 1})[0] == ask(review.address, Host="example.org")[0] == 403
    assert {ask(f"{root}/{route}", {"a": 1})[0] for route in ("edit", "save", "undo", "follow", "audit")} == {403}
    wrong = ("server.py", "../t.json", "result/0", "record", "original/8", "original/x")
    assert [ask(review.address + route)[0] for route in wrong] == [404, 404, 404, 404, 400, 400]


def test_a_bad_or_stale_save_changes_nothing(review):
    view = json.loads(ask(review.address + "tracks")[1])
    assert ask(review.address + "tracks", view)[0] == 200
    status, answer = ask(review.address + "tracks", view | {"tracks": []})
    assert (status, b"were deleted" in answer, edits_in(review.path)) == (400, True, None)

    edit(review.path, lambda content: content["tracks"][0].update(action="mask"))
    assert b"changed elsewhere" in ask(review.address + "tracks", view)[1]
    assert json.loads(ask(review.address + "tracks")[1])["tracks"][0]["action"] == "mask"


def test_a_render_replaces_only_its_own_output(review):
    def render():
        review.session.ask_to_render()
        review.session.render_when_asked()
        return review.session.rendering["state"]

    review.output.write_text("mine")
    assert (render(), review.output.read_text()) == ("failed", "mine")
    review.output.unlink()
    assert [render(), render()] == ["done", "done"]


def test_a_render_stays_offline_if_the_run_was(recording, tmp_path, monkeypatch):
    quick(recording, tmp_path / "a.mp4", save_tracks=tmp_path / "t.json", offline=True)
    used = []

    def note(source, output, settings, **_):
        used.append(settings.offline)
        raise StreamdeidError("noted")

    monkeypatch.setattr("streamdeid.anonymise", note)
    with Session(tmp_path / "t.json", None, None) as session:
        session.ask_to_render()
        session.render_when_asked()
    assert used == [True]


def test_the_command_names_a_wrong_original_and_ends_on_ctrl_c(review, capsys, monkeypatch):
    def interrupt(self):
        raise KeyboardInterrupt

    monkeypatch.setattr(Session, "render_when_asked", interrupt)
    assert main(["review", str(review.path), "--no-browser"]) == 0
    assert "http://127.0.0.1:" in capsys.readouterr().out
    assert main(["review", str(review.path), "--input", __file__]) == 1
    assert main(["review", str(review.path), "--port", str(urlsplit(review.address).port)]) == 1
    errors = capsys.readouterr().err
    assert "give --input" in errors and "cannot listen on port" in errors


@pytest.mark.parametrize(("name", "first"), [("a.mp4", 0), ("a.mkv", 0), ("a.ts", 0), ("a.mp4", 13)])
def test_any_jump_gives_the_very_frame(tmp_path, name, first):
    times = np.cumsum([0, *np.resize([0.04, 0.3, 0.1], 79)]).round(3)
    frames = [np.full((32, 32, 3), 3 * index, np.uint8) for index in range(80)]
    source = write_video(tmp_path / name, frames, times=times, options={"g": "10"})
    reader = FrameReader(source, list(times[first:] - times[first]), max(0, times[first] - 0.02))
    for index in (60, 61, 2, 45, 20, 66):
        shown = cv2.imdecode(np.frombuffer(reader.jpeg(index), np.uint8), 0)
        assert round(shown.mean() / 3) == first + index
    with pytest.raises(StreamdeidError, match="no frame 80"):
        reader.jpeg(80)
    reader.close()
