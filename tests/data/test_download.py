"""Downloads, against a loopback server that also serves wrong and truncated files."""

import hashlib
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from data.builders import AUDIO, IMAGE, Y, assert_is_sample, cell, save_v5

from benchmark import _paths
from benchmark._data import DataOptions, download, load, select
from benchmark._data.cards import Release
from benchmark._errors import BenchError


class Mirror(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.hits[self.path] += 1
        whole = self.server.content
        cut = self.path == "/cut" or (self.path == "/flaky" and self.server.hits[self.path] == 1)
        body = {"/wrong": whole[::-1], "/long": whole * 50, "/other": self.server.other}.get(self.path, whole)
        self.send_response({"/gone": 404, "/busy": 503}.get(self.path, 200))
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:100] if cut else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setattr(download, "PAUSE_SECONDS", 0)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("BENCH_CACHE_DIR", str(tmp_path / "cache"))
    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.content = save_v5(tmp_path / "served.mat", {"X": cell(AUDIO, IMAGE), "Y": Y}).read_bytes()
        server.hits, server.other = Counter(), b""
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def release(server, *paths):
    urls = tuple(f"{server.url}/{path}" for path in paths)
    return [Release(urls, hashlib.sha256(server.content).hexdigest(), size=len(server.content))]


def test_bad_mirrors_are_passed_over(server, tmp_path):
    download.download(release(server, "gone", "wrong", "cut", "long", "good"), tmp_path / "d.mat")
    assert (tmp_path / "d.mat").read_bytes() == server.content


@pytest.mark.oldest
def test_a_broken_transfer_is_tried_again(server, tmp_path):
    download.download(release(server, "flaky"), tmp_path / "d.mat")
    assert (tmp_path / "d.mat").read_bytes() == server.content


def test_failure_gives_each_cause_and_leaves_no_file(server, tmp_path):
    with pytest.raises(BenchError, match=r"HTTP 404.*wrong checksum.*cut short.*HTTP 503"):
        download.download(release(server, "gone", "wrong", "cut", "busy"), tmp_path / "out" / "d.mat")
    assert server.hits == {"/gone": 1, "/wrong": 1, "/cut": 3, "/busy": 3}
    assert [path for path in (tmp_path / "out").iterdir() if path.suffix != ".lock"] == []


def test_workers_that_ask_at_once_share_one_download(server, tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: download.download(release(server, "good"), tmp_path / "d.mat"), range(4)))
    assert server.hits == {"/good": 1}
    assert (tmp_path / "d.mat").read_bytes() == server.content


def test_an_existing_file_is_never_overwritten(server, tmp_path):
    (tmp_path / "d.mat").write_text("mine")
    download.download(release(server, "good"), tmp_path / "d.mat")
    assert (tmp_path / "d.mat").read_text() == "mine"


def test_a_candidate_counts_only_if_it_has_the_cards_shape(server, tmp_path, monkeypatch):
    monkeypatch.setattr(_paths, "shipped", lambda _: tmp_path)
    server.other = save_v5(tmp_path / "other.mat", {"X": cell(AUDIO, AUDIO), "Y": Y}).read_bytes()
    other, good = (
        f'[[downloads]]\ncandidate = true\nsha256 = "{hashlib.sha256(content).hexdigest()}"\n'
        f'urls = ["{server.url}/{path}"]\n'
        for content, path in ((server.other, "other"), (server.content, "good"))
    )
    card = 'path = "b.mat"\nviews = [{name = "a", dim = 3}, {name = "b", dim = 5}]\n'
    (tmp_path / "one.toml").write_text(card + other)
    (tmp_path / "two.toml").write_text(card + other + good)
    with pytest.raises(BenchError, match=r"its file is not one: .* views \[3, 3\]"):
        select(["one"], DataOptions(offline=False))
    assert not list((tmp_path / "cache").rglob("b.mat"))
    dataset = load("two", DataOptions(offline=False))
    assert_is_sample(dataset)
    assert "may differ from other people's" in dataset.notes[0]


def test_git_blob_checksum(tmp_path):
    (tmp_path / "file").write_bytes(b"hello\n")
    from_git_hash_object = Release((), git_blob_sha1="ce013625030ba8dba906f756967f9e9ca394464a")
    assert download.matches(tmp_path / "file", from_git_hash_object)
    (tmp_path / "file").write_bytes(b"jello\n")
    assert not download.matches(tmp_path / "file", from_git_hash_object)


def test_select_fetches_unless_offline_or_dry(server, tmp_path, monkeypatch):
    monkeypatch.setattr(_paths, "shipped", lambda _: tmp_path)
    sha = hashlib.sha256(server.content).hexdigest()
    (tmp_path / "birds.toml").write_text(
        f'path = "b.mat"\n[[downloads]]\nsha256 = "{sha}"\nurls = ["{server.url}/good"]'
    )
    with pytest.raises(BenchError, match="downloads are off"):
        select(["birds"], DataOptions(offline=True))
    assert select(["birds"], DataOptions(offline=False), fetch=False) == []
    assert not server.hits
    assert select(["birds"], DataOptions(offline=False)) == ["birds"]
    assert_is_sample(load("birds", DataOptions(offline=True)))
    assert (tmp_path / "cache" / "datasets" / "birds" / "b.mat").exists()
