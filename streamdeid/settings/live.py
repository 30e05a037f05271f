"""Settings for cameras and streams."""

from streamdeid.settings.fields import Table


class LiveSettings(Table):
    pass
