"""Settings that choose and tune the models."""

from typing import Annotated, Literal

from streamdeid.settings.fields import Keyword, Table


class PackSettings(Table):
    pack: Annotated[Literal["compact"], Keyword] = "compact"
