"""The tracks of an hour of footage, without the footage."""

from streamdeid.corrections.track_file import TrackFile

FRAMES, TRACKS, TOGETHER = 90_000, 1000, 10


def an_hour_of_tracks(session, monkeypatch, rows_each):
    """Ten people arrive every 36 seconds. Every frame shows the session's first picture."""
    tracks = []
    for number in range(TRACKS):
        first, left = number // TOGETHER * FRAMES * TOGETHER // TRACKS, 5 + 30 * (number % TOGETHER)
        rows = [[first + row, left, 50, left + 20, 75, 0, 0.9] for row in range(rows_each)]
        tracks.append({"id": number, "faces": rows})
    hour = {"tracks": tracks, "times_seconds": [frame / 25 for frame in range(FRAMES)]}
    session.file = TrackFile.check(session.file.model_dump() | hour)
    session.file.write(session.path, edited=True)
    picture = session.original.jpeg(0)
    monkeypatch.setattr(session.original, "jpeg", lambda frame: picture)
