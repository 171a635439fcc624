"""A real S3 server, moto's, on the loopback. Its keys are dummies, and no other host is ever contacted."""

import contextlib
import logging
import os
import socket
import threading
import uuid

import pytest


class Server:
    """``before_request`` gets each request's method and path, and drops the connection by returning True."""

    def __init__(self, application):
        self._application = application
        self.before_request = None

    def __call__(self, request, respond):
        if self.before_request and self.before_request(request["REQUEST_METHOD"], request["PATH_INFO"]):
            request["werkzeug.socket"].shutdown(socket.SHUT_RDWR)
            raise ConnectionError
        return self._application(request, respond)

    @contextlib.contextmanager
    def dropping(self, condition=lambda method, path: True):
        self.before_request = condition
        try:
            yield
        finally:
            self.before_request = None

    def new_bucket(self):
        name = uuid.uuid4().hex
        self.client.create_bucket(Bucket=name)
        return f"s3://{name}"

    def put(self, url, content):
        bucket, _, key = url[len("s3://") :].partition("/")
        self.client.put_object(Bucket=bucket, Key=key, Body=content)

    def objects(self, url):
        """The content of each key in a bucket, as a client other than ours finds it."""
        bucket = url[len("s3://") :]
        keys = [entry["Key"] for entry in self.client.list_objects_v2(Bucket=bucket).get("Contents", [])]
        return {key: self.client.get_object(Bucket=bucket, Key=key)["Body"].read() for key in keys}


@pytest.fixture(scope="module")
def s3():
    """Child processes find the server too, through the environment."""
    s3fs = pytest.importorskip("s3fs")
    moto = pytest.importorskip("moto.moto_server.werkzeug_app")
    import boto3
    import fsspec.config
    from werkzeug.serving import make_server

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = Server(moto.create_backend_app("s3"))
    listener = make_server("127.0.0.1", 0, server, threaded=True)
    threading.Thread(target=listener.serve_forever, daemon=True).start()
    endpoint = f"http://127.0.0.1:{listener.server_port}"
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("AWS_", "FSSPEC_")) or name.lower().endswith("_proxy"):
                patch.delenv(name)
        variables = {
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_MAX_ATTEMPTS": "1",
            "AWS_ENDPOINT_URL": endpoint,
            "FSSPEC_S3_ENDPOINT_URL": endpoint,
        }
        for name, value in variables.items():
            patch.setenv(name, value)
        patch.setitem(fsspec.config.conf, "s3", {"endpoint_url": endpoint})
        patch.setattr(s3fs.S3FileSystem, "retries", 1)
        server.client = boto3.Session().client("s3", endpoint_url=endpoint)
        yield server
    listener.shutdown()


@pytest.fixture
def bucket(s3, tmp_path, monkeypatch):
    """The URL of a new bucket. The test runs in an empty folder, where a URL taken for a path would show."""
    monkeypatch.chdir(tmp_path)
    return s3.new_bucket()
