"""The real command, on loopback."""

import os
import shutil
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

import pytest
import requests
from support import BIN

from ncf.commands import serve
from ncf.errors import NcfError
from ncf.serving.access import TOKEN

PATIENCE = 120  # seconds


class Client(requests.Session):
    def __init__(self, address):
        super().__init__()
        self.address, self.trust_env = address, False

    def request(self, method, path, **options):
        return super().request(method, self.address + path, timeout=PATIENCE, **options)


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@contextmanager
def serving(folder, log, token=""):
    environment = os.environ | {TOKEN: token, "PYTHONWARNINGS": "error::UserWarning"}
    arguments = [BIN / "ncf-serve", f"model={folder}", "port=0", "check_every=0.02"]
    with log.open("w") as file, subprocess.Popen(arguments, stderr=file, env=environment) as process:
        try:
            wait_for(lambda: "Listening" in log.read_text() or process.poll() is not None)
            assert "Listening on http://127.0.0.1:" in log.read_text()
            with Client(log.read_text().split()[-1]) as client:
                yield client
        finally:
            process.terminate()
    assert process.returncode == 0
    assert "Traceback" not in log.read_text()


@pytest.fixture(scope="module")
def client(run, tmp_path_factory):
    with serving(run, tmp_path_factory.mktemp("server") / "log") as client:
        yield client


def entries(lists):
    rows = lists.drop(columns=["user", "similar_to", "rank"], errors="ignore").to_dict("records")
    return {"items": [{name: value for name, value in row.items() if value != ""} for row in rows]}


def test_the_answers_are_pythons(client, ease):
    assert client.get("/recommend?user=u1&k=1000").json() == entries(ease.recommend("u1", k=1000))
    assert client.get("/similar?item=i3&k=4").json() == entries(ease.similar_items("i3", k=4))
    for user, options in [
        (None, {"history": ["i3", "i13"], "deny": ["i23"], "explain": True}),
        ("u1", {"history": ["i3"], "allow": ["i0", "i13", "i23"], "k": 2}),
        ("nobody", {"unknown": "popular"}),
    ]:
        answer = client.post("/recommend", json={"user": user} | options)
        assert answer.json() == entries(ease.recommend(user, **options))


def test_health_and_the_openapi_document(client, run):
    health = client.get("/health").json()
    assert (health["status"], health["model"], health["name"]) == ("ok", str(run.resolve()), "ease")
    document = client.get("/openapi.json").json()
    assert set(document["paths"]) == {"/recommend", "/similar", "/health"}
    assert document["components"]["schemas"]["ListRequest"]["properties"]["k"]["maximum"] == 1000
    assert client.get("/docs").ok
    assert client.get("/").url.endswith("/docs")


@pytest.mark.parametrize(
    ("asked", "status", "cause"),
    [
        ("/recommend?user=nobody", 404, "Unknown users: 'nobody'"),
        ("/similar?item=all", 404, "Unknown items: 'all'"),
        ("/recommend", 422, "user: Field required"),
        ("/recommend?user=u1&k=1001", 422, "k: Input should be less than or equal to 1000"),
        ("/recommend?history=i1", 422, "history: Send this as JSON, in a POST"),
        ("/recommend?user=u1&n=5", 422, "n: Extra"),
        ({}, 422, "Give a user, a history"),
        ({"user": 17}, 404, "'17'"),
        ({"user": "u1", "k": 0}, 422, "k: "),
        ({"history": []}, 422, "history is empty"),
        ({"history": "i3"}, 422, "history: Input should be a valid list"),
        ({"history": ["nothing"]}, 404, "knows none of the items in history"),
        ({"history": ["i3"] * 10_001}, 422, "at most 10000"),
        ({"history": ["i3"], "ratings": [5]}, 422, "without ratings"),
        (b"{", 422, "not JSON"),
        (b"[]", 422, "body: "),
        (b'{"history": ["i3"], "ratings": [NaN]}', 422, "ratings.0: Input should be a finite number"),
        (b'{"user": "\\ud800"}', 404, "Unknown users"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_is_told_the_cause(client, asked, status, cause):
    if isinstance(asked, str):
        answer = client.get(asked)
    else:
        body = {"data" if isinstance(asked, bytes) else "json": asked}
        answer = client.post("/recommend", headers={"Content-Type": "application/json"}, **body)
    assert answer.status_code == status
    assert cause in answer.json()["detail"]
    assert "look like" not in answer.text  # no other user's id


def test_a_form_is_told_to_be_json(client):
    assert "Content-Type: application/json" in client.post("/recommend", data={"user": "u1"}).text


@pytest.mark.parametrize("announced", [True, False])
def test_a_body_has_a_limit(client, announced):
    body = b'{"user": "u1"}'.ljust(2**20 + 1)
    headers = {"Content-Type": "application/json"}
    assert (
        client.post("/recommend", data=body if announced else iter([body]), headers=headers).status_code
        == 413
    )
    assert client.post("/recommend", data=body[:-1], headers=headers).ok


def test_each_request_gets_only_its_own_warnings(client):
    def warnings(number):
        with Client(client.address) as own:
            body = {"history": ["i3", *[f"new {number}"] * (number % 2)]}
            return own.post("/recommend", json=body).json().get("warnings", [])

    with ThreadPoolExecutor(4) as pool:
        for number, found in enumerate(pool.map(warnings, range(40))):
            assert [f"'new {number}'" in warning for warning in found] == [True] * (number % 2)


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:1", 200), ("[::1]:1", 200), ("shop.example", 403), ("127.0.0.1.example", 403), ("[", 403)],
)
def test_without_a_token_the_request_must_be_meant_for_this_machine(client, host, status):
    assert client.get("/health", headers={"Host": host}).status_code == status


@pytest.fixture(scope="module")
def guarded(run, tmp_path_factory):
    """A server with a token, whose model is a link."""
    root = tmp_path_factory.mktemp("guarded").resolve()
    (root / "current").symlink_to(run)
    with serving(root / "current", root / "log", "sesame") as client:
        client.headers["Authorization"] = "Bearer sesame"
        yield client, root


def test_a_token_is_demanded_whatever_the_host(guarded):
    client, _ = guarded
    for path in ("/health", "/recommend?user=u1", "/similar?item=i3"):
        assert client.get(path, headers={"Host": "shop.example"}).ok
        for wrong in (None, "Bearer sesam", "Bearer sésame", "Basic sesame"):
            assert client.get(path, headers={"Authorization": wrong}).status_code == 401
    assert client.post("/recommend", json={"user": "u1"}, headers={"Authorization": None}).status_code == 401


def test_no_request_fails_while_models_come_and_one_is_damaged(guarded, run, ease, fit, orders):
    client, root = guarded
    other = fit(orders, "model=pop", out=root / "other")
    os.truncate(shutil.copytree(run, root / "damaged") / "model" / "known.safetensors", 100)
    expected, stop = [entries(model.recommend("u1")) for model in (ease, other)], Event()

    def ask():
        answers = []
        with Client(client.address) as own:
            while not stop.is_set():
                answers.append(own.get("/recommend?user=u1", headers=client.headers).json())
        return answers

    def offer(folder, key, value):
        (root / "next").symlink_to(folder)
        (root / "next").replace(root / "current")
        wait_for(lambda: client.get("/health").json()[key] == value)
        return client.get("/recommend?user=u1").json()

    with ThreadPoolExecutor(3) as pool:
        load = [pool.submit(ask) for _ in range(3)]
        try:
            for _ in range(2):
                assert offer(root / "other", "name", "pop") == expected[1]
                assert offer(run, "name", "ease") == expected[0]
            assert offer(root / "damaged", "status", "stale") == expected[0]
            assert "known.safetensors" in client.get("/health").json()["problem"]
            assert "known.safetensors" in (root / "log").read_text()
            assert offer(root / "other", "status", "ok") == expected[1]
        finally:
            stop.set()
    assert all(each.result() and all(answer in expected for answer in each.result()) for each in load)


def test_an_open_address_without_a_token_is_refused_before_it_is_opened(run, monkeypatch):
    monkeypatch.setenv(TOKEN, " ")
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it listened"))
    with pytest.raises(NcfError, match=TOKEN):
        serve.serve(serve.Request(model=run, host="0.0.0.0"))


def test_a_port_in_use_is_named(run):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(NcfError, match="Cannot listen on"):
        serve.serve(serve.Request(model=run, port=taken.getsockname()[1]))


def test_without_the_extra_it_says_what_to_install(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "fastapi", None)
    with pytest.raises(NcfError, match="serve extra"):
        serve.serve(serve.Request(model=run))
