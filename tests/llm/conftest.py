import threading

import pytest

from spacy_relshift.teachers.llm.usage import print_usage
from tests.llm.stand_in import StandIn


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RELSHIFT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("spacy_relshift.teachers.llm.client._PAUSES", (0, 0.01, 0.01))
    yield tmp_path / "cache"
    print_usage()


@pytest.fixture
def server(monkeypatch):
    with StandIn() as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://{server.host}/v1")
        yield server
        server.shutdown()
