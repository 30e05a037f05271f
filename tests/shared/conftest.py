from functools import partial

import pytest
from xdist import is_xdist_worker

from tests.shared.goals import measured_once


@pytest.fixture
def once(request, tmp_path_factory):
    """Each worker's temporary folder lies in the run's."""
    own = tmp_path_factory.getbasetemp()
    (folder := (own.parent if is_xdist_worker(request) else own) / "figures").mkdir(exist_ok=True)
    return partial(measured_once, folder)
