import pytest


@pytest.fixture(scope="session")
def quick(small_bert):
    """Options with which a trial of SPA-RJ Net on the demo takes a fraction of a second."""
    sizes = {"aspect_size": 8, "channels": 8, "hidden_size": 4}
    training = {"epochs": 3, "limit": 96, "lr": 0.03, "device": "cpu", "precision": "float32"}
    return {"encoder": f"static:{small_bert}"} | sizes | training


@pytest.fixture
def command(quick):
    settings = (f"--set={key}={value}" for key, value in quick.items())
    return ["tune", "spa_rj", "--dataset", "demo", *settings]
