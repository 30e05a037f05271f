"""What each of the server's addresses answers. None means that there is no such address."""

from pathlib import Path
from typing import Any

from streamdeid.review.draft import History
from streamdeid.review.edits import EDIT
from streamdeid.review.following import Following
from streamdeid.review.session import Session

RECORD = "record"
Answer = tuple[bytes, str] | dict[str, Any] | None
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_FILES = {
    "" if path.suffix == ".html" else path.name: path
    for path in Path(__file__).with_name("page").iterdir()
    if path.suffix in _TYPES
}


def get(session: Session, route: str) -> Answer:
    render = session.jobs.render
    match route.split("/"):
        case [name] if name in _FILES:
            return _file(_FILES[name])
        case [name] if name == RECORD and session.jobs.check:
            return _file(session.jobs.record)
        case ["original", frame]:
            return session.original.jpeg(int(frame)), "image/jpeg"
        case ["result", frame] if render:
            return render.jpeg(int(frame)), "image/jpeg"
        case ["sound", "original", piece]:
            return session.sound.wav(int(piece)), "audio/wav"
        case ["sound", "result", piece] if render:
            return render.sound.wav(int(piece)), "audio/wav"
        case ["regions", frame]:
            return session.regions(int(frame))
        case ["video"]:
            return session.video()
        case ["state"]:
            return session.state()
        case ["progress"]:
            return session.progress()
        case ["tracks"]:
            return session.saved_tracks()
        case ["render"]:
            return session.rendering
    return None


def post(session: Session, route: str, content: dict[str, Any]) -> Answer:
    match route:
        case "edit":
            return session.edit(EDIT.validate_python(content))
        case "undo":
            return session.step(History.undo)
        case "redo":
            return session.step(History.redo)
        case "save":
            return session.save()
        case "follow":
            return Following(**content).run(session.original, session.file.width)
        case "tracks":
            return session.replace_tracks(content)
        case "render":
            return session.ask_to_render()
        case "audit":
            return session.ask_to_render(audits=True, case=content.get("case") or None)
    return None


def _file(path: Path) -> tuple[bytes, str]:
    return path.read_bytes(), f"{_TYPES[path.suffix]}; charset=utf-8"
