"""Tell a URL from a local path, and keep its secrets out of sight.

A password or a signed query is taken out of a URL as it comes in, and is put back only for the backend. So no message,
returned path or record of a run can hold one.
"""

from __future__ import annotations

import os
import re
import sys
from urllib.parse import unquote

from ..errors import CheckpointError

WEB = ("http", "https")
_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+(?:::[A-Za-z0-9]+)*)://")  # one letter is a drive of Windows
# pathlib turns s3://bucket into s3:/bucket, which would otherwise be a local folder.
_COLLAPSED = re.compile(r"(s3a?|gs|gcs|az|abfss?|hdfs|https?|s?ftp|memory):/(?!/)")
# A password may hold a slash or an @. Digits and then a slash are a port.
_LOGIN = re.compile(r"(?P<user>[^/:?\[]*)(?P<password>:(?!\d+/)[^@]*[^/]*)?@")
_QUERY = re.compile(r"(?s)\?[^/]*=.*")

#: The login that was typed for each scheme, user and host, and the query that was typed for each URL.
_logins: dict[str, str] = {}
_queries: dict[str, str] = {}


def is_url(path: str) -> bool:
    return _SCHEME.match(path) is not None


def scheme(url: str) -> str:
    return url.partition("://")[0]


def root(url: str) -> str:
    """The URL of the bucket or the host."""
    return "/".join(url.split("/")[:3])


def accept(typed: str) -> str:
    """A URL without its secrets. A ``file://`` URL becomes a local path, and a local path stays as it is."""
    with_slashes = typed.replace(os.sep, "/")  # on Windows, pathlib and os.path.join put backslashes into a URL
    if is_url(with_slashes) or _COLLAPSED.match(with_slashes):
        typed = with_slashes
    collapsed = _COLLAPSED.match(typed)
    if collapsed:
        typed = f"{collapsed[1]}://{typed[collapsed.end() :]}"
    if not is_url(typed):
        return typed
    protocol, _, rest = typed.partition("://")
    protocol = protocol.lower()
    if protocol == "file":
        path = unquote(re.sub(r"^localhost/", "/", rest))
        return re.sub(r"^/(?=[A-Za-z]:)", "", path) if sys.platform == "win32" else path
    if "::" in protocol:
        raise CheckpointError(f"{protocol}:// is a chain of file systems; pass the plain URL of the save")

    login = _LOGIN.match(rest)
    secret_login = ""
    if login and (login["password"] or protocol in WEB):  # on the web, a user's name is often a token
        secret_login = login[0]
        user = "" if protocol in WEB else login["user"] + "@"
        rest = user + rest[login.end() :]
    query = _QUERY.search(rest)
    if query:
        rest = rest[: query.start()]

    url = f"{protocol}://{_tidied(rest)}"
    if query and protocol not in WEB:
        raise CheckpointError(f"{url} is followed by a query; put such options in the backend's own configuration")
    if secret_login:
        _logins[root(url)] = secret_login
    if query:
        _queries[url] = query[0]
    return url


def _tidied(rest: str) -> str:
    """To an object store ``a//b`` and ``a/./b`` are other keys than ``a/b``, which is never what was meant."""
    host, *names = rest.split("/")
    parts = [host]
    for name in names:
        if name == ".." and len(parts) > 1:
            parts.pop()
        elif name not in ("", ".", ".."):
            parts.append(name)
    names_a_folder = not names or names[-1] in ("", ".", "..")
    return "/".join(parts) + ("/" if names_a_folder else "")


def with_secrets(url: str) -> str:
    """The URL for the backend. The other files of a save share the query of the name that they start with."""
    signed = [known for known in list(_queries) if url.startswith(known)]
    query = _queries[max(signed, key=len)] if signed else ""
    login = _logins.get(root(url))
    if login:
        host = root(url).partition("://")[2].rpartition("@")[2]
        url = f"{scheme(url)}://{login}{host}{url[len(root(url)) :]}"
    return url + query


def password(url: str) -> str:
    return _logins.get(root(url), "").partition(":")[2][:-1]


def without_secrets(message: str, url: str) -> str:
    """A backend's message about ``url``. It may quote the URL in another encoding, so all that looks secret goes."""
    message = re.sub(r"\?\S*=\S*", "", message)
    message = re.sub(r"://\S*@", "://", message)
    secret = password(url)
    return message.replace(secret, "***").replace(unquote(secret), "***") if secret else message
