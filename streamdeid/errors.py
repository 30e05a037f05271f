"""The one exception that callers need to catch."""


class StreamdeidError(Exception):
    """A job could not be done. The message is one line that names the cause."""
