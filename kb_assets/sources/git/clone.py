"""A bare clone of one ref: its files, their content and their history."""

import os
import re
import shutil
import subprocess
import tempfile
import threading
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from kb_assets.model.errors import ItemError, SourceError
from kb_assets.model.hashing import digest
from kb_assets.model.items import Metadata
from kb_assets.sources.git.command import GitError, local_environment, run_local, run_remote
from kb_assets.sources.git.remotes import Ref
from kb_assets.sources.git.settings import GitOptions

ABSENT, LINK, SUBMODULE = "000000", "120000", "160000"

_TIP = "refs/kb/tip"
_COMMIT_ID = re.compile("[0-9a-f]{40}|[0-9a-f]{64}")
_LAST_SECOND = 253_402_300_799  # Of the year 9999.


class Blob(NamedTuple):
    mode: str
    id: str
    size: int


def find_ref(settings: GitOptions) -> Ref:
    """Ask the remote what the source's ref is now. Nothing is downloaded."""
    wanted = settings.ref or "HEAD"
    listed = run_remote(settings, None, "ls-remote", "--symref", "--", settings.url, wanted)
    rows = [os.fsdecode(line).partition("\t") for line in listed.splitlines()]
    ids = {name: id for id, _, name in rows if not id.startswith("ref: ")}
    if _COMMIT_ID.fullmatch(wanted):
        return Ref("commit", wanted, wanted, wanted)
    for name in (f"refs/heads/{wanted}", f"refs/tags/{wanted}", wanted):
        if name in ids:
            target = next((id[5:] for id, _, each in rows if each == name and id.startswith("ref: ")), name)
            kind, _, short = target.removeprefix("refs/").partition("/")
            return Ref("tag" if kind == "tags" else "branch", short or target, name, ids[name])
    raise SourceError(
        f"{settings.url} has no branch or tag `{wanted}`. Set `ref` in kb.yaml to one, or to a commit's whole id."
    )


class Clone:
    """It is locked while it is open, since editions and sensors share it."""

    def __init__(self, settings: GitOptions, home: Path | None, *, is_kept: bool) -> None:
        """Make it under `home`. Unless it `is_kept`, it is deleted when it is closed."""
        self._settings, self._open = settings, ExitStack()
        self._reader: subprocess.Popen[bytes] | None = None
        self._reading = threading.Lock()
        home = home or Path(self._open.enter_context(tempfile.TemporaryDirectory()))
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._folder = home / f"{digest(settings.url, settings.ref)}.git"
        self._open.enter_context(FileLock(self._folder.with_suffix(".lock"), thread_local=False))
        if not is_kept:
            self._open.callback(self.delete)

    def close(self) -> None:
        self._open.close()

    def delete(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    @property
    def is_shallow(self) -> bool:
        return (self._folder / "shallow").exists()

    def update(self, ref: Ref) -> str:
        """Fetch the ref, wherever it has moved, and return its commit."""
        if self._folder.exists():
            try:
                return self._fetch(ref)
            except GitError:  # A kill may have left it locked or damaged.
                self.delete()
        algorithm = "sha256" if len(ref.id) == 64 else "sha1"
        run_local(self._folder, "init", "--quiet", "--bare", "--template=", f"--object-format={algorithm}")
        return self._fetch(ref)

    def files(self, commit: str) -> dict[str, Blob]:
        """Return the files under the source's `path`, by their paths from there."""
        path = self._settings.path
        found = self.files_at(commit, [f"{path}/" if path else "."])
        files = {name.removeprefix(f"{path}/"): blob for name, blob in found.items()}
        if path and not files:
            raise SourceError(
                f"{self._settings.url} has no folder `{path}` at this ref. Correct `path` in kb.yaml."
            )
        return files

    def files_at(self, commit: str, paths: list[str]) -> dict[str, Blob]:
        """Return the files at or under these paths, by their paths in the repository."""
        listed = run_local(self._folder, "ls-tree", "-r", "-l", "-z", commit, "--", *paths)
        files = {}
        for row in filter(None, listed.split(b"\0")):
            facts, _, name = os.fsdecode(row).partition("\t")
            mode, _, id, size = facts.split()
            files[name] = Blob(mode, id, int(size) if size.isdigit() else 0)
        return files

    def descends_from(self, commit: str, earlier: str) -> bool:
        try:
            run_local(self._folder, "merge-base", "--is-ancestor", earlier, commit)
        except GitError:
            return False
        return True

    def differences(self, earlier: str, commit: str) -> dict[str, set[str]]:
        """Return the files that differ between two commits, by their paths in the repository, with their modes."""
        options = ("-r", "-z", "--no-renames")
        listed = run_local(
            self._folder, "diff-tree", *options, earlier, commit, "--", self._settings.path or "."
        )
        fields = [os.fsdecode(field) for field in listed.split(b"\0")[:-1]]
        return {
            path: set(facts[1:].split()[:2]) for facts, path in zip(fields[::2], fields[1::2], strict=True)
        }

    def last_changes(self, commits: str) -> dict[str, Metadata]:
        """Return who last changed each file in a range of commits, and when, by its path in the repository."""
        options = ("-z", "-c", "--name-only", "--no-renames", "--format=%x01%at %an")
        log = run_local(self._folder, "log", *options, commits, "--", self._settings.path or ".")
        changes: dict[str, Metadata] = {}
        change = Metadata()
        for field in log.split(b"\0"):
            if field.startswith(b"\x01"):
                seconds, _, author = field[1:].decode(errors="replace").partition(" ")
                is_dated = seconds.isdigit() and 0 < int(seconds) < _LAST_SECOND
                modified = datetime.fromtimestamp(int(seconds), UTC) if is_dated else None
                change = Metadata(author=author.strip() or None, modified=modified)
            elif field:
                changes.setdefault(os.fsdecode(field.removeprefix(b"\n")), change)
        return changes

    def read(self, blob: Blob) -> bytes:
        with self._reading:
            if self._reader is None:
                self._reader = self._open.enter_context(self._start_reader())
            assert self._reader.stdin
            assert self._reader.stdout
            with suppress(BrokenPipeError):
                os.write(self._reader.stdin.fileno(), f"{blob.id}\n".encode())
                if self._reader.stdout.readline().split()[1:2] == [b"blob"]:
                    data = self._reader.stdout.read(blob.size)
                    if self._reader.stdout.read(1) == b"\n":
                        return data
            self.delete()
            raise ItemError(
                "could not be read from the clone, which is damaged; the next refresh makes a new one"
            )

    def _start_reader(self) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            ["git", "cat-file", "--batch"],
            env=local_environment(self._folder),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )

    def _fetch(self, ref: Ref) -> str:
        options = (
            "--quiet",
            "--no-tags",
            "--no-recurse-submodules",
            "--no-write-fetch-head",
            "--update-shallow",
        )
        run_remote(
            self._settings,
            self._folder,
            "fetch",
            *options,
            "--",
            self._settings.url,
            f"+{ref.full_name}:{_TIP}",
        )
        return run_local(self._folder, "rev-parse", "--verify", f"{_TIP}^{{commit}}").decode().strip()
