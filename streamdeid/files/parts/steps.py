"""Say what remains to be done of a split video, and do one step of it."""

from dataclasses import replace

from streamdeid.files.orders import Step
from streamdeid.files.parts.deciding import decide
from streamdeid.files.parts.finding import find_in_part
from streamdeid.files.parts.rendering import render_piece
from streamdeid.files.parts.store import DECISIONS, FOUND, PACKETS, RENDERED, PartStore, name_of
from streamdeid.files.parts.video import SplitVideo
from streamdeid.media.pieces import checksum_of


def take_step(video: SplitVideo, step: Step) -> None:
    {"find": find_in_part, "render": render_piece}[step.work](video, step.frames)


def next_steps(video: SplitVideo, step: Step) -> list[Step]:
    """Those that can be taken side by side now. With none, the pieces are ready to be joined."""
    store = video.store
    if not store.has(DECISIONS):
        parts = [] if video.order.tracks else video.plan.parts
        if unfound := [part for part in parts if not store.has(name_of(part, FOUND))]:
            return [replace(step, work="find", frames=part) for part in unfound]
        decide(video)
    pieces = (range(*ends) for ends in store.read(DECISIONS)["pieces"])
    return [replace(step, work="render", frames=piece) for piece in pieces if not _is_rendered(store, piece)]


def _is_rendered(store: PartStore, piece: range) -> bool:
    notes, packets = name_of(piece, RENDERED), name_of(piece, PACKETS)
    is_there = store.has(notes) and store.has(packets)
    return is_there and store.read(notes)["checksum"] == checksum_of(store.folder / packets)
