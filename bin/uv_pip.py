"""Run `uv pip` with pip's settings. uv is many times faster, but by itself it would pass by the user's own index."""

import ast
import os
import subprocess
import sys
from pathlib import Path

# For each of pip's settings, uv's variable and what it takes between values.
VARIABLES = {
    "index-url": ("UV_DEFAULT_INDEX", " "),
    "extra-index-url": ("UV_INDEX", " "),
    "find-links": ("UV_FIND_LINKS", ","),
    "trusted-host": ("UV_INSECURE_HOST", " "),
    "cert": ("SSL_CERT_FILE", " "),
    "client-cert": ("SSL_CLIENT_CERT", " "),
    "proxy": ("ALL_PROXY", " "),
}
DEFAULTS = {
    "UV_CACHE_DIR": str(Path(sys.prefix, "cache")),  # the installed files are links to it, so it takes no more room
    "UV_COMPILE_BYTECODE": "1",
    "UV_COMPILE_BYTECODE_TIMEOUT": "0",  # none, or a busy machine could fail on one large file
    "UV_HTTP_TIMEOUT": "180",  # a mirror can be slow to start on a large file
    "UV_INDEX_STRATEGY": "unsafe-best-match",  # as pip does; the lock fixes the versions
    "UV_NO_CONFIG": "1",
    "UV_PYTHON": sys.executable,
    "UV_SYSTEM_CERTS": "1",
}


def pip_settings() -> dict[str, str]:
    listing = subprocess.check_output([sys.executable, "-I", "-m", "pip", "config", "list"], text=True)
    listed = dict(line.split("=", 1) for line in listing.splitlines())
    return {
        name.removeprefix(section): ast.literal_eval(value)
        for section in ("global.", "install.", ":env:.")  # the later ones win
        for name, value in listed.items()
        if name.startswith(section)
    }


if __name__ == "__main__":
    settings = pip_settings()
    translated = {
        variable: separator.join(values)
        for name, (variable, separator) in VARIABLES.items()
        if (values := settings.get(name, "").split())
    }
    no_index = ["--no-index"] if settings.get("no-index", "").lower() in ("1", "on", "true", "yes") else []
    command = [sys.executable, "-I", "-m", "uv", "pip", *sys.argv[1:], *no_index]
    os.execve(sys.executable, command, DEFAULTS | dict(os.environ) | translated)
