"""A sample is imported into a real annotation tool, corrected through its API, and exported.

RELSHIFT_TEST_LABEL_STUDIO and RELSHIFT_TEST_DOCCANO each name a virtual environment that holds the
tool. The servers listen on 127.0.0.1 alone, with telemetry and update checks off.
"""

import os
import re
import socket
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
import requests

from spacy_relshift import RelshiftWarning
from spacy_relshift.corpus.annotations import read_labelled
from tests.corpus.samples import NLP, relshift, write_files
from tests.util import make_docs, triples

pytestmark = pytest.mark.slow

# The emoji is one character in Python, and two in a browser.
CHANGED = "🎉 Dora was born in Lima ."
TEXT = "\n".join([CHANGED, *{doc.text: 0 for doc in make_docs(NLP.vocab, 24, seed=5)}])
PASSWORD = "only-for-this-test"


class Tool(ExitStack):
    """Runs a tool's programs in a folder of their own, and calls its server."""

    def __init__(self, variable, folder):
        super().__init__()
        if not os.environ.get(variable):
            pytest.skip(f"{variable} names no environment with the tool")
        self.home, self.folder = Path(os.environ[variable]), folder
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder), "LANG": "C.UTF-8"}
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.session = self.enter_context(requests.Session())
        self.session.trust_env = False

    def start(self, program, *args):
        command = [self.home / "bin" / program, *map(str, args)]
        process = subprocess.Popen(command, env=self.env, cwd=self.folder)
        self.callback(process.wait, 60)
        self.callback(process.terminate)
        return process

    def __call__(self, method, path, **options):
        url = f"http://127.0.0.1:{self.port}/{path}"
        response = self.session.request(method, url, timeout=120, **options)
        assert response.ok, response.text[:1000]
        return response

    def wait_for(self, server, path, ready=lambda response: True):
        for _ in range(1200):
            assert server.poll() is None
            try:
                if ready(response := self("GET", path)):
                    return response
            except requests.ConnectionError:
                pass
            time.sleep(0.5)
        pytest.fail(f"{path} never got ready")


def draw(model, folder, name, format):
    source = write_files(folder, {"target.txt": TEXT})
    result = relshift("sample", model, source, folder / name, "--format", format)
    assert result.exit_code == 0, result.output
    return folder / name, result.output


def check_export(model, drawn, export, left_out):
    with pytest.warns(RelshiftWarning):
        expected = {doc.text: triples(doc) for doc in read_labelled(drawn, NLP)}
    assert expected[CHANGED] == [("Dora", "born_in", "Lima")]
    expected[CHANGED] = [("Dora", "works_for", "Lima")]
    del expected[left_out]
    assert relshift("convert", export, corpus := export.with_suffix(".spacy")).exit_code == 0
    assert {doc.text: triples(doc) for doc in read_labelled(corpus, NLP)} == expected
    result = relshift("calibrate", model, export, export.with_name("calibrated"))
    assert result.exit_code == 0 and f"{len(expected)} sentences" in result.output, result.output


def test_label_studio(text_model_path, tmp_path):
    with Tool("RELSHIFT_TEST_LABEL_STUDIO", tmp_path) as tool:
        drawn, printed = draw(text_model_path, tmp_path, "drawn.json", "label-studio")
        tool.env |= {"COLLECT_ANALYTICS": "false", "LATEST_VERSION_CHECK": "false"}
        tool.env |= {"SENTRY_DSN": "", "FRONTEND_SENTRY_DSN": ""}
        server = tool.start(
            *("label-studio", "start", "--no-browser", "--internal-host", "127.0.0.1"),
            *("--port", tool.port, "--data-dir", tmp_path / "data", "--enable-legacy-api-token"),
            *("--username", "test@example.com", "--password", PASSWORD, "--user-token", PASSWORD),
        )
        tool.session.headers["Authorization"] = f"Token {PASSWORD}"
        tool.wait_for(server, "health")

        interface = re.search("<View>.*</View>", printed, re.DOTALL)[0]
        made = tool("POST", "api/projects", json={"title": "sample", "label_config": interface})
        project = f"api/projects/{made.json()['id']}"
        tool("POST", f"{project}/import", files={"file": (drawn.name, drawn.read_bytes())})
        tasks = tool("GET", "api/tasks", params={"project": made.json()["id"], "fields": "all"})
        *done, skipped = sorted(tasks.json()["tasks"], key=lambda t: t["data"]["text"] != CHANGED)
        for task in done:
            result = task["predictions"][0]["result"]
            if task["data"]["text"] == CHANGED:
                result[-1]["labels"] = ["works_for"]
            tool("POST", f"api/tasks/{task['id']}/annotations", json={"result": result})
        export = tmp_path / "export.json"
        export.write_bytes(tool("GET", f"{project}/export?exportType=JSON").content)
    check_export(text_model_path, drawn, export, skipped["data"]["text"])


def test_doccano(text_model_path, tmp_path):
    with Tool("RELSHIFT_TEST_DOCCANO", tmp_path) as tool:
        drawn, _ = draw(text_model_path, tmp_path, "drawn.jsonl", "doccano")
        tool.env |= {"DATABASE_URL": f"sqlite:///{tmp_path}/db", "MEDIA_ROOT": f"{tmp_path}/media"}
        tool.env |= {"SECRET_KEY": PASSWORD, "DJANGO_SETTINGS_MODULE": "config.settings.production"}
        assert tool.start("doccano", "init").wait() == 0
        assert tool.start("doccano", "createuser", "--password", PASSWORD).wait() == 0
        # `doccano webserver` would listen on every address.
        backend = next(tool.home.glob("lib/*/site-packages/backend"))
        server = tool.start(
            "gunicorn", "--chdir", backend, "-b", f"127.0.0.1:{tool.port}", "-t", 300, "config.wsgi"
        )
        worker = tool.start("doccano", "task", "--concurrency", 1)
        tool.wait_for(server, "")
        login = tool("POST", "v1/auth/login/", json={"username": "admin", "password": PASSWORD})
        tool.session.cookies.clear()
        tool.session.headers["Authorization"] = f"Token {login.json()['key']}"

        def finish(started):
            path = f"v1/tasks/status/{started.json()['task_id']}"
            return tool.wait_for(worker, path, lambda response: response.json()["ready"]).json()

        settings = {"project_type": "SequenceLabeling", "resourcetype": "SequenceLabelingProject"}
        settings |= {"name": "sample", "description": "sample"}
        settings |= {"use_relation": True, "allow_overlapping": True}
        project = f"v1/projects/{tool('POST', 'v1/projects', json=settings).json()['id']}"
        formats = tool("GET", f"{project}/catalog").json()
        (chosen,) = [entry for entry in formats if entry["display_name"] == "JSONL(Relation)"]
        upload = tool(
            "POST", "v1/fp/process/", files={"filepond": (drawn.name, drawn.read_bytes())}
        )
        job = {"uploadIds": [upload.text], "format": chosen["name"], "task": chosen["task_id"]}
        assert finish(tool("POST", f"{project}/upload", json=job))["result"] == {"error": []}

        examples = tool("GET", f"{project}/examples?limit=100").json()["results"]
        *done, skipped = sorted(examples, key=lambda example: example["text"] != CHANGED)
        types = {t["text"]: t["id"] for t in tool("GET", f"{project}/relation-types").json()}
        relations = f"{project}/examples/{done[0]['id']}/relations"
        (relation,) = tool("GET", relations).json()
        tool("PATCH", f"{relations}/{relation['id']}", json={"type": types["works_for"]})
        for example in done:
            tool("POST", f"{project}/examples/{example['id']}/states", json={})
        job = tool("POST", f"{project}/download", json={"format": "JSONL", "exportApproved": True})
        finish(job)
        export = tmp_path / "export.zip"
        export.write_bytes(
            tool("GET", f"{project}/download?taskId={job.json()['task_id']}").content
        )
    check_export(text_model_path, drawn, export, skipped["text"])
