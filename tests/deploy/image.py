"""Follows a Dockerfile without a container engine, in an empty root that bubblewrap makes.

This machine's Python and /usr stand in for the base image, so a library that only the base image lacks goes unnoticed.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from string import Template

BASE = ["/usr", "/bin", "/sbin", "/lib", "/lib64", sys.base_prefix] + [
    f"/etc/{name}" for name in ("alternatives", "group", "hosts", "ld.so.cache", "passwd", "resolv.conf", "ssl")
]
# What a build needs to reach the packages as this machine does.
BUILDER_FILES = ["/etc/pip.conf", "/etc/xdg/pip", "/opt"]
BUILDER_VARIABLES = re.compile(r"PIP_|SSL_CERT_|\w+_proxy", re.IGNORECASE)
PACKAGE_CACHE = Path(sys.prefix, "cache")


def instructions(dockerfile):
    lines = re.sub(r"\\\n", "", re.sub(r"^ *#.*\n", "", dockerfile, flags=re.MULTILINE)).splitlines()
    return [line.split(maxsplit=1) for line in lines if line.strip()]


def read_only(paths):
    """The folders above each are made first, because bubblewrap would let only root into them."""
    return [word for path in paths for word in ("--dir", Path(path).parent, "--ro-bind-try", path, path)]


class Image:
    def __init__(self, dockerfile, context, root):
        self._context, self._root, self._folder = context, root, Path("/")
        self._variables = {"PATH": f"{sys.base_prefix}/bin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}
        self.user, self.entrypoint, self.arguments, self.health_check = "0:0", [], [], []
        root.mkdir()
        for name, text in instructions(dockerfile):
            getattr(self, f"_{name.lower()}")(text)  # one that is not followed here must fail, not be passed over

    def command(self, words, variables=(), mounts=()):
        """As a container with a read-only root runs it. It shares this machine's network."""
        return self._sandbox([*mounts, "--remount-ro", "/"], dict(variables), words)

    def path(self, name):
        return self._root / (self._folder / name).relative_to("/")

    def _sandbox(self, mounts, variables, words):
        system = ["--proc", "/proc", "--dev", "/dev", "--perms", "1777", "--tmpfs", "/tmp", *read_only(BASE)]
        values = [word for pair in (self._variables | variables).items() for word in ("--setenv", *pair)]
        options = ["--unshare-pid", "--die-with-parent", "--clearenv", "--chdir", self._folder]
        user, group = self.user.split(":")
        as_user = ["setpriv", "--reuid", user, "--regid", group, "--clear-groups"]
        return ["bwrap", "--bind", self._root, "/", *system, *mounts, *options, *values, *as_user, *words]

    def _from(self, text):
        assert re.fullmatch(r"python:3\.\d+-slim-\w+", text)

    def _workdir(self, text):
        self.path(text).mkdir(parents=True, exist_ok=True)
        self._folder /= text

    def _copy(self, text):
        *sources, target = shlex.split(text)
        for source in (self._context / name for name in sources):
            (shutil.copytree if source.is_dir() else shutil.copy)(source, self.path(target))

    def _run(self, text):
        variables = {name: value for name, value in os.environ.items() if BUILDER_VARIABLES.match(name)}
        # These two only save time: the packages that this environment has fetched, and no compiling of them all.
        variables |= {"UV_CACHE_DIR": str(PACKAGE_CACHE), "UV_COMPILE_BYTECODE": "0"}
        mounts = [*read_only(BUILDER_FILES), "--bind-try", PACKAGE_CACHE, PACKAGE_CACHE]
        subprocess.run(self._sandbox(mounts, variables, ["sh", "-c", text]), check=True)

    def _env(self, text):
        pairs = (word.split("=", 1) for word in shlex.split(text))
        self._variables |= {name: Template(value).substitute(self._variables) for name, value in pairs}

    def _user(self, text):
        self.user = text

    def _healthcheck(self, text):
        self.health_check = json.loads(text.partition("CMD ")[2])

    def _entrypoint(self, text):
        self.entrypoint = json.loads(text)

    def _cmd(self, text):
        self.arguments = json.loads(text)
