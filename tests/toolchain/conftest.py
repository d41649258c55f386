"""Keeps each test away from the real cache, patches and package managers."""

import http.server
import threading
from dataclasses import replace
from functools import partial

import pytest

from pgspec import layout
from pgspec.errors import NoVerdict
from pgspec.toolchain import debian, source, system, tla


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    def unavailable(*_arguments):
        raise NoVerdict("not available in tests")

    monkeypatch.setenv("PGSPEC_CACHE", str(tmp_path / "the cache"))
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.delenv("PG_SOURCE", raising=False)
    monkeypatch.delenv("TLA2TOOLS_JAR", raising=False)
    monkeypatch.setattr(layout, "PATCHES", tmp_path / "the patches")
    monkeypatch.setattr(system, "can_install", lambda: False)
    monkeypatch.setattr(tla, "_from_maven", unavailable)
    monkeypatch.setattr(debian, "upstream_tarball", unavailable)
    nowhere = (tmp_path / "unpublished").as_uri()
    monkeypatch.setattr(tla, "PUBLISHER_URL", nowhere)
    for major, release in source.RELEASES.items():
        monkeypatch.setitem(source.RELEASES, major, replace(release, site=nowhere))


@pytest.fixture
def publisher(tmp_path):
    """A web server on loopback: its folder and its URL."""
    folder = tmp_path / "published"
    folder.mkdir()
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield folder, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
        thread.join()


@pytest.fixture
def fake_source(tmp_path, monkeypatch):
    """A tiny stand-in for PostgreSQL, named by PG_SOURCE."""
    tree = tmp_path / "postgresql 18"
    (tree / "src").mkdir(parents=True)
    (tree / "meson.build").write_text("project('postgresql', version: '18.6')\n")
    (tree / "src/smgr.c").write_text("stock\n")
    monkeypatch.setenv("PG_SOURCE", str(tree))
    return tree


@pytest.fixture
def write_patch():
    """Writes a patch that replaces a one-line file, or adds it if `old` is None."""

    def write(path, file, old, new):
        before = f"--- a/{file}\n" if old else "new file mode 100644\n--- /dev/null\n"
        hunk = f"@@ -1 +1 @@\n-{old}\n" if old else "@@ -0,0 +1 @@\n"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(
            "From: A Hacker <hacker@example.org>\nDate: Mon, 1 Jun 2026 12:00:00 +0000\n"
            f"Subject: [PATCH] Write {new}\n\n---\n"
            f"diff --git a/{file} b/{file}\n{before}+++ b/{file}\n{hunk}+{new}\n"
        )
        return path

    return write


@pytest.fixture
def two_series(fake_source, write_patch):
    write_patch(layout.PATCHES / "trace/0001.patch", "src/smgr.c", "stock", "traced")
    write_patch(layout.PATCHES / "feature/0001.patch", "src/smgr.c", "traced", "faster")
    write_patch(layout.PATCHES / "feature/0002.patch", "src/test/x/t/001_new.pl", None, "test")
    (layout.PATCHES / "series").write_text("# after trace\n\nfeature  # the only one\n")
