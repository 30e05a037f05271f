"""requirements.lock is in step with pyproject.toml. When it is not, run bin/lock."""

import itertools
import os
import re
import subprocess
import sys
import tomllib
from importlib.util import find_spec
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

CHECKOUT = Path(__file__).parents[1]
LOCK = (CHECKOUT / "requirements.lock").read_text()
UNLOCKED_EXTRA = "judges"
SYSTEMS = [
    {"python_version": python, "python_full_version": f"{python}.0", "sys_platform": system}
    for python, system in itertools.product(["3.11", "3.12", "3.13", "3.14"], ["linux", "darwin", "win32"])
]


def declared():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())
    lists = [
        project["build-system"]["requires"],
        project["project"]["dependencies"],
        *project["dependency-groups"].values(),
        *(texts for extra, texts in project["project"]["optional-dependencies"].items() if extra != UNLOCKED_EXTRA),
    ]
    return [text for texts in lists for text in texts if not text.startswith("streamdeid")]


def out_of_step(texts, lock):
    """The packages that the lock lacks, holds at a wrong version, or holds for a requirement that has gone."""
    lines = [line.partition("#") for line in lock.splitlines() if not line.startswith("#")]
    pins, needs = [Requirement(pin) for pin, _, _ in lines], [Requirement(text) for text in texts]
    direct = {pin.name for pin, (_, _, wanted_by) in zip(pins, lines, strict=True) if "pyproject.toml" in wanted_by}
    wrong = direct ^ {canonicalize_name(need.name) for need in needs}
    for system in SYSTEMS:
        versions = {pin.name: str(pin.specifier).removeprefix("==") for pin in applying(pins, system)}
        for need in applying(needs, system):
            if (name := canonicalize_name(need.name)) not in versions or versions[name] not in need.specifier:
                wrong.add(name)
    return wrong


def applying(requirements, system):
    return [one for one in requirements if not one.marker or one.marker.evaluate(system)]


def test_the_lock_holds_what_the_project_asks_for_on_every_system():
    assert out_of_step(declared(), LOCK) == set()


def test_a_lock_that_is_behind_is_noticed():
    assert out_of_step([*declared(), "New_Package", "numpy>=99"], LOCK) == {"new-package", "numpy"}
    assert out_of_step([text for text in declared() if not text.startswith("tqdm")], LOCK) == {"tqdm"}
    assert out_of_step(declared(), "av==99 ; sys_platform == 'linux'  # pyproject.toml") >= {"av"}


def test_the_lock_names_no_index_and_no_build_of_torch():
    assert [line for line in LOCK.splitlines() if re.match(r"-|[^#]*[/+]", line)] == []


@pytest.mark.skipif(not find_spec("uv"), reason="bin/ did not make this environment")
def test_uv_takes_the_index_that_pip_is_set_to(tmp_path):
    for folder, version in [("in-file", 1), ("in-variable", 2)]:
        (page := tmp_path / folder / "only-here").mkdir(parents=True)
        (page / "index.html").write_text(f'<a href="only_here-{version}-py3-none-any.whl">it</a>')
    (config := tmp_path / "pip.conf").write_text(f"[install]\nindex-url = {(tmp_path / 'in-file').as_uri()}\n")
    plain = {name: value for name, value in os.environ.items() if not name.startswith(("PIP_", "UV_"))}
    plain |= {"PIP_CONFIG_FILE": str(config), "UV_OFFLINE": "1", "UV_CACHE_DIR": str(tmp_path / "cache")}

    def complaint(**variables):
        command = [sys.executable, CHECKOUT / "bin" / "uv_pip.py", "install", "--dry-run", "only-here"]
        return subprocess.run(command, env=plain | variables, capture_output=True, text=True).stderr

    assert "only_here-1-" in complaint()
    assert "only_here-2-" in complaint(PIP_INDEX_URL=(tmp_path / "in-variable").as_uri())
