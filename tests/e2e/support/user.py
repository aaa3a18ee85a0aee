"""An ordinary user who runs weir wrap."""

import contextlib
import json
import os
import pwd
import shutil
import subprocess
import tempfile
from pathlib import Path

from support.common import WEIR, Log, eventually, run
from support.daemons import NOBODY
from support.serve import LOOPBACK, write_policy


class Shell:
    def __init__(self, process):
        self.process = process

    def start(self, line):
        self.process.stdin.write(line + "\n")

    def output(self):
        return self.process.stdout.readline().strip()

    def __call__(self, line):
        self.start(line)
        return self.output()


class User:
    """With a HOME, and a project in it."""

    def __init__(self, resolver, authority):
        self.home = Path(tempfile.mkdtemp(prefix="weir-", dir="/tmp"))
        self.project, self.state = self.home / "project", self.home / ".local/state/weir"
        self.project.mkdir()
        self.binary = shutil.copy(WEIR, self.home)
        self.log = Log(self.state / "log/requests.jsonl")
        self.flags = ["--resolver", resolver.endpoint]
        self.flags += ["--upstream-ca", shutil.copy(authority.path, self.home)]
        self.env = {
            "HOME": str(self.home),
            "PATH": "/usr/bin:/usr/sbin",
            "DOCKER_HOST": "unix:///none",
        }
        self.options = {"cwd": self.project, "env": self.env}
        self.name = pwd.getpwuid(os.geteuid() or NOBODY).pw_name
        if os.geteuid() == 0:
            self.options |= {"user": NOBODY, "group": NOBODY, "extra_groups": []}

    def command(self, script, *flags):
        if os.geteuid() == 0:
            run("chown", "-R", f"{NOBODY}:{NOBODY}", self.home, check=True)
        words = [self.binary, "wrap", *self.flags, *(flags or ["--allow", "a.test"])]
        return [*map(str, words), "--", "sh", "-c", script]

    def sh(self, script, *flags, **options):
        return run(*self.command(script, *flags), **self.options | options)

    def weir(self, *words, **options):
        return run(self.binary, *words, **self.options | options)

    @contextlib.contextmanager
    def shell(self, *flags):
        """Gives a Shell, which runs lines in one sandbox."""
        command = self.command(
            'while read -r line; do eval "$line" 2>&1 | tr "\\n" " "; echo; done', *flags
        )
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        with subprocess.Popen(command, **pipes, **self.options) as process:
            shell = Shell(process)
            assert shell("echo up") == "up"
            yield shell

    def policy(self, *allow, **more):
        file = write_policy(self.project / "policy.yaml", allow, private_networks=LOOPBACK, **more)
        return ["--policy", file]

    def close(self):
        eventually(lambda: run("pgrep", "-f", self.binary).returncode == 1)
        shutil.rmtree(self.home)

    def pending(self):
        listed = self.weir("pending", "--json", check=True).stdout
        return [json.loads(line) for line in listed.splitlines()]
