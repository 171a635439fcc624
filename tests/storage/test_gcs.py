"""The real gcsfs, without credentials, against a small stand-in for Google's JSON API on the loopback."""

import http.server
import json
import re
import threading
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest

from baselines_ckpt import Snapshots
from baselines_ckpt.errors import Unreachable
from baselines_ckpt.storage import atomic, files


class Google(http.server.BaseHTTPRequestHandler):
    """It has one bucket, ``b``, of which the caller may use the objects but not read the details."""

    def do_GET(self):
        parts, prefix = self.request_parts()
        objects = self.server.objects
        if parts[0] != "b":
            self.reply(404)
        elif len(parts) == 1 or (len(parts) == 2 and not prefix.startswith(self.server.allowed_prefix)):
            self.reply(403)
        elif len(parts) == 2:
            items = [self.details(key) for key in objects if key.startswith(prefix)]
            self.reply(200, {"kind": "storage#objects", "items": items})
        elif parts[2] not in objects:
            self.reply(404)
        else:
            self.reply(200, objects[parts[2]] if "alt=media" in self.path else self.details(parts[2]))

    def do_POST(self):
        parts, _ = self.request_parts()
        if "moveTo" in parts:
            key = parts[-1]
            self.server.objects[key] = self.server.objects.pop(parts[2])
        else:
            body = self.rfile.read(int(self.headers["Content-Length"]))
            _, details, content, _ = body.split(b"--" + self.headers.get_boundary().encode())
            key = json.loads(details.partition(b"\n\n")[2])["name"]
            self.server.objects[key] = content.partition(b"\n\n")[2][:-1]
            self.server.uploads.append(key)
        self.reply(200, self.details(key))

    def request_parts(self):
        url = urlsplit(self.path)
        parts = re.sub(r".*?/v1/b/", "", url.path).rstrip("/").split("/")
        return [unquote(part) for part in parts], dict(parse_qsl(url.query)).get("prefix", "")

    def details(self, key):
        return {"name": key, "size": len(self.server.objects[key]), "storageClass": self.server.storage_class}

    def reply(self, status, content=b""):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def google(monkeypatch):
    monkeypatch.setenv("GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT", "false")  # which asks Google for each bucket's kind
    gcsfs = pytest.importorskip("gcsfs")
    assert gcsfs.GCSFileSystem is gcsfs.core.GCSFileSystem
    import fsspec.config

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Google) as server:
        server.objects, server.uploads, server.allowed_prefix, server.storage_class = {}, [], "", "STANDARD"
        options = {"token": "anon", "project": "dummy", "endpoint_url": f"http://127.0.0.1:{server.server_port}"}
        for scheme in ("gs", "gcs"):
            monkeypatch.setitem(fsspec.config.conf, scheme, options)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("allowed_prefix", ["", "mine/"])
def test_an_empty_bucket_is_no_missing_one_for_who_may_only_use_objects(google, allowed_prefix):
    google.allowed_prefix = allowed_prefix
    assert Snapshots("gs://b/mine/pool").latest() is None
    with pytest.raises(Unreachable, match="no bucket gs://mistyped"):
        Snapshots("gs://mistyped/pool").latest()


@pytest.mark.parametrize("storage_class, uploads", [("STANDARD", ["m", "m"]), ("RAPID", ["m", ".m.partial"])])
def test_an_object_of_a_zonal_bucket_is_replaced_by_a_move(google, storage_class, uploads):
    google.storage_class = storage_class
    for content in (b"old", b"new"):
        atomic.write("gs://b/m", [content])
    assert google.uploads == uploads and google.objects == {"m": b"new"}
    assert files.read_or_empty("gs://b/m") == b"new"
