"""Reading works where nothing can be written."""

import ctypes
import json
import os
import resource
import sqlite3
import subprocess
import sys
from contextlib import closing

import httpx
import pytest

from kb_assets_tests import manual, ui
from kb_assets_tests.project import CHECKOUT, PLUGINS

PR_CAPBSET_DROP, CAP_DAC_OVERRIDE = 24, 1

READ_EVERY_WAY = """
import contextlib, io, kb_assets
from kb_assets.cli import main
try:
    with open(".kb/proof", "wb", buffering=0) as file:
        file.write(b"x")
    raise SystemExit("the folder can be written")
except OSError:
    pass
for command in ("search invoices", "export", "status", "log", "explain billing.md"):
    with contextlib.suppress(SystemExit), contextlib.redirect_stdout(io.StringIO()) as said:
        main(command.split())
    assert ("docs" if command == "status" else "billing.md") in said.getvalue(), command
with kb_assets.open() as index:
    print(index.document(index.search("invoices")[0]["documentId"])["itemId"])
"""


def obey_permissions():
    """Root ignores a file's mode, unless it gives up that capability."""
    if os.geteuid() == 0:
        ctypes.CDLL(None).prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE, 0, 0, 0)


def fill_the_disk():
    """As on a full disk, a file can still be made, but cannot grow."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))


def set_writable(project, writable):
    subprocess.run(["chmod", "-R", "u+w" if writable else "a-w", project.root], check=True)


def contents(project):
    files = (path for path in (project.root / ".kb").rglob("*") if path.is_file())
    return {path: data for path in files if (data := path.read_bytes())}


@pytest.fixture
def project(project):
    project.write_all("docs", manual.markdown(3))
    project.configure(embedder={"type": "hashing"})
    project.refresh()
    yield project
    set_writable(project, True)


@pytest.mark.parametrize("restrict", [obey_permissions, fill_the_disk])
def test_the_commands_and_the_python_api_read_and_change_no_file(project, restrict):
    set_writable(project, restrict is fill_the_disk)
    before = contents(project)
    result = subprocess.run(
        [sys.executable, "-c", READ_EVERY_WAY],
        cwd=project.root,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (PLUGINS, CHECKOUT)))},
        preexec_fn=restrict,
        capture_output=True,
        text=True,
    )
    assert result.stdout == "billing.md\n", result.stderr
    assert contents(project) == before


def test_a_server_that_cannot_write_follows_another_user_s_refresh(project):
    port = ui.free_port()

    def found(query):
        response = httpx.post(f"http://127.0.0.1:{port}/search", json={"query": query}, timeout=60)
        assert response.status_code == 200, response.text
        return response.text

    set_writable(project, False)
    with project.start("serve", "--port", port, stdout=None, preexec_fn=obey_permissions) as server:
        try:
            assert "Listening" in server.stderr.readline()
            assert "billing.md" in found("invoices")
            set_writable(project, True)
            # While a connection is open, the refresh's changes stay in SQLite's log.
            with closing(sqlite3.connect(project.root / ".kb/ledger.sqlite")) as other:
                other.execute("PRAGMA schema_version")
                project.write("docs/new.md", "# Printers\n\nThe printer is on the second floor.")
                project.refresh()
                set_writable(project, False)
                assert "new.md" in found("printer")
        finally:
            server.terminate()


def test_mcp_answers_on_a_full_disk(project):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "search", "arguments": {"query": "invoices"}}},
    ]
    with project.start("mcp", stdin=subprocess.PIPE, preexec_fn=fill_the_disk) as server:
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0"} | message), file=server.stdin, flush=True)
            answer = server.stdout.readline() if "id" in message else ""
        server.stdin.close()
    assert "billing.md" in answer


def test_with_the_ledger_and_the_index_elsewhere_a_reader_needs_no_state_folder(new_project, database_url):
    writer, reader = new_project(), new_project()
    writer.write_all("docs", manual.markdown(3))
    for each in (writer, reader):
        each.configure(
            embedder={"type": "hashing"}, index={"type": "lancedb", "path": str(writer.root / "index")}
        )
        each.write(
            "kb.yaml", (each.root / "kb.yaml").read_text() + f"storage: {{ledger: '{database_url}'}}\n"
        )
    writer.refresh()
    set_writable(reader, False)
    with reader.start("search", "invoices", preexec_fn=obey_permissions) as search:
        stdout, stderr = search.communicate()
    set_writable(reader, True)
    assert "billing.md" in stdout, stderr
    assert not (reader.root / ".kb").exists()
