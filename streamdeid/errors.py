"""The one exception that callers need to catch."""


class StreamdeidError(Exception):
    """A job could not be done. The message is one line that names the cause."""


def missing_extra(needed_by: str, extra: str, cause: object = None) -> StreamdeidError:
    """A bare `pip install` would miss the environment that bin/streamdeid keeps."""
    advice = f'put STREAMDEID_EXTRAS={extra} before bin/streamdeid once, or pip install ".[{extra}]" in the checkout'
    return StreamdeidError(f"{needed_by} needs the {extra} extra{f' ({cause})' if cause else ''}: {advice}")
