import pytest


@pytest.fixture(scope="module")
def few_resamples():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("streamdeid.experiments.verification.RESAMPLES", 60)
        yield
