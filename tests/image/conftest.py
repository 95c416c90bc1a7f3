import pytest


@pytest.fixture(autouse=True, scope="session")
def _needs_an_engine(engine):
    pass
