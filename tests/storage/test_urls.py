"""URLs that need no S3 server."""

import functools
import http.server
import importlib.util
import os
import threading
import traceback
from pathlib import Path

import pytest

from baselines_ckpt import CheckpointError, read, write
from baselines_ckpt.storage import files, urls

from ..formats.samples import SAMPLE, assert_is_the_sample
from ..support import python
from ..training.learners import train
from .test_atomic import assert_tidy, generation, store


@pytest.mark.parametrize(
    "typed, shown, sent",
    [
        ("S3://b/run//x/../m", "s3://b/run/m", "s3://b/run/m"),
        (Path("s3://b/m"), "s3://b/m", "s3://b/m"),
        (os.path.join("s3://b/run", "m"), "s3://b/run/m", "s3://b/run/m"),
        ("s3://b", "s3://b/", "s3://b/"),
        ("s3://b/12:30/me@lab/m?", "s3://b/12:30/me@lab/m?", "s3://b/12:30/me@lab/m?"),
        ("abfs://box@account/m", "abfs://box@account/m", "abfs://box@account/m"),
        ("sftp://me:p@ss@host:22/m", "sftp://me@host:22/m", "sftp://me:p@ss@host:22/m"),
        ("sftp://you:pa/ss@host/m", "sftp://you@host/m", "sftp://you:pa/ss@host/m"),
        ("https://token@one/m?sig=a/b", "https://one/m", "https://token@one/m?sig=a/b"),
        ("http://two:80/me@lab/m", "http://two:80/me@lab/m", "http://two:80/me@lab/m"),
        ("./s3:/b/m", "./s3:/b/m", "./s3:/b/m"),
    ],
)
def test_what_is_shown_and_what_the_backend_gets(typed, shown, sent):
    assert files.expanded(typed) == shown
    assert urls.with_secrets(shown) == sent


@pytest.mark.parametrize("url", ["s3://b/m?secret_key=hunter2", "simplecache::s3://me:hunter2@b/m"])
def test_what_no_backend_would_take_is_refused_without_its_secret(url):
    with pytest.raises(CheckpointError) as caught:
        files.expanded(url)
    assert "hunter2" not in str(caught.value)


def test_a_file_url_is_a_local_path_and_needs_no_fsspec(tmp_path):
    script = "import sys, baselines_ckpt; baselines_ckpt.write(sys.argv[1], {'w': [1]}); exit('fsspec' in sys.modules)"
    python("-c", script, (tmp_path / "my run" / "m").as_uri(), cwd=tmp_path)
    assert os.listdir(tmp_path) == ["my run"] and list(read(tmp_path / "my run" / "m")) == ["w"]


@pytest.mark.skipif(importlib.util.find_spec("gcsfs") is not None, reason="it would contact Google")
def test_a_missing_backend_is_named_before_training(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for action in (lambda url: write(url, SAMPLE), read, lambda url: train(url, 3, trouble=("kill", 1))):
        with pytest.raises(CheckpointError, match=r"needs gcsfs .*\[gcs\]"):
            action("gs://bucket/m")
    assert os.listdir() == []


@pytest.mark.parametrize("format", ["joblib", "ckpt"])
def test_a_backend_with_folders_and_renames(tmp_path, format):
    pytest.importorskip("fsspec", minversion="2023.10")  # which gave its local file system this scheme
    for number in (1, 2):
        store(f"local://{tmp_path}/new", format, number)
    assert generation(read(f"local://{tmp_path}/new")) == 2
    assert_tidy(tmp_path / "new", format)


class SignedOnly(http.server.SimpleHTTPRequestHandler):
    def send_head(self):
        if self.path.endswith("?signature=hunter2") and self.headers["Authorization"]:
            return super().send_head()
        return self.send_error(403)

    def log_message(self, *arguments):
        pass


def test_secrets_reach_the_server_and_nothing_else(tmp_path):
    pytest.importorskip("fsspec")
    pytest.importorskip("aiohttp")
    write(tmp_path / "m", SAMPLE)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(SignedOnly, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        host = f"127.0.0.1:{server.server_port}"
        url = f"http://me:hunter2@{host}/m?signature=hunter2"
        weights = read(url)
        assert_is_the_sample(weights)
        assert weights.path == f"http://{host}/m"

        train(tmp_path / "start", 1)
        train(tmp_path / "run", 1, load=url.replace("/m?", "/start?"))
        assert read(tmp_path / "run").metadata["run"]["load_path"] == f"http://{host}/start"

        for action in (lambda: read(url + "3"), lambda: write(url, SAMPLE)):
            with pytest.raises(CheckpointError) as caught:
                action()
            assert "hunter2" not in "".join(traceback.format_exception(caught.type, caught.value, caught.tb))
        server.shutdown()
