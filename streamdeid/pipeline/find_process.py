"""The child process of find_apart.py. It has one thread, since more would only fight over Python's lock."""

from collections.abc import Iterator

from streamdeid.core.child import Link, link_to_parent
from streamdeid.core.tally import Tally
from streamdeid.media import Frame
from streamdeid.pipeline.cores import cores_shared_between_stages
from streamdeid.pipeline.find import DetectAndTrack, load_detectors
from streamdeid.pipeline.find_apart import NEXT_FRAME, Answer
from streamdeid.pipeline.process import tune_process
from streamdeid.pipeline.threads import stage_failure
from streamdeid.vision.finder import Search
from streamdeid.vision.toolbox import Toolbox


def _serve(parent: Link) -> None:
    settings, tally = parent.receive().model_copy(update={"offline": True}), Tally()  # the parent has downloaded all
    load_detectors(tools := Toolbox(settings))
    find = DetectAndTrack(Search(tools, settings, tally.warn))
    parent.send(tools.hashes())
    try:
        for found in find(_frames_from(parent)):
            parent.send(Answer(found.frame.index, found.regions, found.live_tracks, tally.warnings))
    except Exception as error:
        parent.send(stage_failure(find.name, error))


def _frames_from(parent: Link) -> Iterator[Frame]:
    parent.send(NEXT_FRAME)
    for frame in iter(parent.receive, None):
        parent.send(NEXT_FRAME)  # it is on its way while this one is searched
        yield frame


if __name__ == "__main__":
    tune_process()
    with link_to_parent() as link, cores_shared_between_stages(uses_torch=False):
        _serve(link)
