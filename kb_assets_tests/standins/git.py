"""Real Git repositories, and git's own HTTP back end on loopback, behind a password."""

import os
import subprocess
from base64 import b64encode

from kb_assets_tests.standins.server import Reply, Server

_ALONE = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


class Repository:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(parents=True)
        self.git("init", "--initial-branch=main")

    def git(self, *arguments, author="Docs team", date="2024-03-04T00:00:00Z"):
        person = {"NAME": author, "EMAIL": "docs@example.com", "DATE": date}
        people = {
            f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in person.items()
        }
        environment = {"PATH": os.environ["PATH"], **_ALONE, **people}
        done = subprocess.run(
            ["git", *arguments], cwd=self.folder, env=environment, capture_output=True, check=True
        )
        return done.stdout.decode().strip()

    def commit(self, files, *options, **who):
        """Commit these files. None deletes one."""
        for name, text in files.items():
            path = self.folder / name
            if text is None:
                path.unlink()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text)
        self.git("add", "--all")
        self.git("commit", "--message=Edit", *options, **who)


class GitHost(Server):
    """Serves the repositories in a folder."""

    def __init__(self, folder, login=None):
        super().__init__()
        self.folder, self.login = folder, login

    def respond(self, request):
        if (
            self.login
            and request.headers["Authorization"] != f"Basic {b64encode(self.login.encode()).decode()}"
        ):
            return Reply(401, {"WWW-Authenticate": 'Basic realm="git"'})
        path, _, query = request.path.partition("?")
        environment = {
            **_ALONE,
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": request.headers["Git-Protocol"] or "",
            "REQUEST_METHOD": request.method,
            "PATH_INFO": path.replace(".git/", "/"),
            "QUERY_STRING": query,
            "CONTENT_TYPE": request.headers["Content-Type"] or "",
            "HTTP_CONTENT_ENCODING": request.headers["Content-Encoding"] or "",
        }
        answer = subprocess.run(
            ["git", "http-backend"], input=request.body, env=environment, capture_output=True, check=False
        )
        head, _, body = answer.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        return Reply(int(headers.pop("Status", "200")[:3]), headers, body)
