"""Settings for whole archives, and for corrections."""

from streamdeid.settings.fields import Table


class ReleaseSettings(Table):
    pass
