import pytest

from streamdeid.vision.faces.choose import open_detector
from streamdeid.vision.faces.detectors.yunet import YUNET_FILE
from tests.shared.material import SHARED, needs_shared

YUNETS = [pytest.param(str(SHARED / "models" / name), marks=needs_shared) for name in (YUNET_FILE.name, "yunet.onnx")]


@pytest.fixture(scope="session", params=["embedded", *YUNETS])
def any_detector(request):
    return open_detector(request.param, offline=True)


@pytest.fixture(params=YUNETS)
def yunet_path(request):
    return request.param
