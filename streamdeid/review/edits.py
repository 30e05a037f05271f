"""The edits that the page can ask for. Each gives a new draft, or refuses and changes nothing."""

from dataclasses import replace
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from streamdeid.corrections.boxes import Box
from streamdeid.corrections.track_file import Action, TrackFile
from streamdeid.review.draft import Draft
from streamdeid.review.split_and_join import joined, split
from streamdeid.settings.stretches import Stretches, merged


class _Edit(BaseModel):
    model_config = ConfigDict(extra="forbid")


class SetAction(_Edit):
    do: Literal["action"]
    track: int
    action: Action

    def apply(self, draft: Draft, file: TrackFile) -> Draft:
        return draft.with_tracks(file, draft.track(self.track).model_copy(update={"action": self.action}))


class Split(_Edit):
    do: Literal["split"]
    track: int
    frame: int

    def apply(self, draft: Draft, file: TrackFile) -> Draft:
        return draft.with_tracks(file, *split(draft.track(self.track), self.frame, max(draft.tracks) + 1))


class Join(_Edit):
    do: Literal["join"]
    track: int
    other: int

    def apply(self, draft: Draft, file: TrackFile) -> Draft:
        return draft.with_tracks(file, *joined(draft.track(self.track), draft.track(self.other)), without=self.other)


class PutBox(_Edit):
    do: Literal["box"]
    id: int | None = None  # None adds one
    box: Box | None  # None deletes it

    def apply(self, draft: Draft, file: TrackFile) -> Draft:
        number = max(draft.boxes, default=0) + 1 if self.id is None else self.id
        if self.box:
            file.check_box(f"box {number}", self.box)
        return replace(draft, boxes={key: box for key, box in {**draft.boxes, number: self.box}.items() if box})


class Mute(_Edit):
    do: Literal["mute"]
    add: Stretches = ()
    remove: Stretches = ()

    def apply(self, draft: Draft, file: TrackFile) -> Draft:
        return replace(draft, mute=merged([*(set(draft.mute) - set(self.remove)), *self.add]))


Edit = SetAction | Split | Join | PutBox | Mute
EDIT: TypeAdapter[Edit] = TypeAdapter(Annotated[Edit, Field(discriminator="do")])
