import pytest
import sklearn.ensemble  # noqa: F401  (its thread pools must be loaded before they can be limited)
from threadpoolctl import threadpool_limits


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """On so few rows, threads only wait for each other."""
    with threadpool_limits(1):
        yield
