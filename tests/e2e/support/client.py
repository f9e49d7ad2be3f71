"""Drives the installed `gpurun` as a user would: to its end, in the background or in a terminal."""

import contextlib
import json
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import threading
import tty
from pathlib import Path

import pexpect
import psutil

from support.waiting import PATIENCE, await_exit, eventually, kill

KNOWN_LEAKS = Path(__file__).parent / "known_leaks.txt"
SANITIZER_REPORT = re.compile(r"(Address|Leak|Thread|UndefinedBehavior)Sanitizer|: runtime error: ")
ACTIVE_STATES = ("staging", "queued", "running")


def text(data):
    return bytes(data).decode(errors="replace")


def heed_signals():
    """The tests may themselves run under nohup, or in the background."""
    for number in (signal.SIGHUP, signal.SIGINT):
        signal.signal(number, signal.SIG_DFL)


class Command:
    """A command under way, or ended. Its stdout and stderr are collected as they come."""

    def __init__(self, argv, raw_terminals=False, **options):
        self.argv = argv
        self._collected = bytearray(), bytearray()
        ends = [os.openpty() if raw_terminals else os.pipe() for _ in self._collected]
        for _, theirs in ends if raw_terminals else ():
            tty.setraw(theirs)
        streams = {"stdin": subprocess.DEVNULL, "stdout": ends[0][1], "stderr": ends[1][1]}
        # In a session of its own, it cannot reach the terminal that the tests were started from.
        self.process = subprocess.Popen(argv, start_new_session=True, **streams | options)
        self._readers = []
        for (ours, theirs), collected in zip(ends, self._collected):
            os.close(theirs)
            reader = threading.Thread(target=self._collect, args=(ours, collected), daemon=True)
            reader.start()
            self._readers.append(reader)

    @staticmethod
    def _collect(descriptor, collected):
        with contextlib.suppress(OSError):  # a terminal's end is EIO
            while data := os.read(descriptor, 1 << 16):
                collected += data
        os.close(descriptor)

    stdout = property(lambda self: bytes(self._collected[0]))
    stderr = property(lambda self: bytes(self._collected[1]))
    out = property(lambda self: text(self.stdout))
    err = property(lambda self: text(self.stderr))
    returncode = property(lambda self: self.process.poll())

    @property
    def program_err(self):
        """stderr without gpurun's own lines."""
        return re.sub(r"(?m)^gpurun: .*\n", "", self.err)

    def expect(self, pattern, stream="out"):
        __tracebackhide__ = True

        def settled():
            ended = not any(reader.is_alive() for reader in self._readers)
            return ended or re.search(pattern, getattr(self, stream))

        eventually(settled, f"{pattern!r} on std{stream}")
        assert re.search(pattern, getattr(self, stream))
        return self

    def send(self, data):
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def finish(self, status=0):
        """Waits for the end, and checks the exit status unless that is None."""
        __tracebackhide__ = True
        for reader in self._readers:
            reader.join(PATIENCE)
            assert not reader.is_alive(), "the command, or a process that holds its output, hangs"
        returncode = self.process.wait(PATIENCE)
        assert status is None or returncode == status, self.err[-2000:]
        return self

    def close(self):
        self.process.kill()
        self.process.wait()

    def transcript(self):
        command = shlex.join(map(os.fsdecode, self.argv))[:500]
        return f"$ {command}  [{self.returncode}]\n{self.stdout[-300:]}\n{self.err[-4000:]}"


class Terminal(pexpect.spawn):
    """A command with a controlling terminal. `screen` is all that it has printed so far."""

    def __init__(self, argv, **options):
        options["preexec_fn"] = heed_signals
        super().__init__(argv[0], argv[1:], timeout=PATIENCE, dimensions=(40, 132), **options)
        self.screen = ""
        self.delaybeforesend = None

    def read_nonblocking(self, size=1, timeout=-1):
        data = super().read_nonblocking(size, timeout)
        self.screen += text(data)
        return data

    def answer(self, question, reply, secret=False):
        self.expect(question)
        if secret:
            eventually(lambda: not self.getecho(), "the terminal's echo to be turned off")
        self.sendline(reply)
        return self

    def finish(self, status=0):
        __tracebackhide__ = True
        self.expect(pexpect.EOF)
        self.wait()
        # A client may end by the signal that ended the program; a shell reports both alike.
        returncode = 128 + self.signalstatus if self.signalstatus else self.exitstatus
        assert status is None or returncode == status, self.screen[-2000:]
        return self

    def transcript(self):
        return f"$ {shlex.join(map(os.fsdecode, self.args))}  [terminal]\n{self.screen[-4000:]!r}"


class Gpurun:
    """One user's laptop: a project folder, a GPURUN_HOME and the gateway that serves it."""

    def __init__(self, prefix, root):
        self.prefix = prefix
        self.root = root
        self.folder = root / "my project"
        self.home = root / "gpurun home"
        self.state = self.home / "state"
        self.launcher = []
        self.commands = []
        self.log_sources = []
        self._logs = {}
        self.folder.mkdir()
        self.env = {
            "PATH": "/usr/local/bin:/usr/bin:/bin",
            "HOME": str(root),
            "GPURUN_HOME": str(self.home),
            "LANG": "C.UTF-8",
            "TERM": "xterm",
        }
        for name in ("ASAN_OPTIONS", "TSAN_OPTIONS", "UBSAN_OPTIONS"):
            self.env[name] = f"{os.environ.get(name, '')}:log_path={root}/sanitizer"
        self.env["LSAN_OPTIONS"] = f"suppressions='{KNOWN_LEAKS}':print_suppressions=0"

    def argv(self, *arguments):
        words = [str(word) if isinstance(word, int) else os.fspath(word) for word in arguments]
        return [*self.launcher, str(self.prefix / "bin/gpurun"), *words]

    def start(self, *arguments, **options):
        options = {"cwd": self.folder, "env": self.env} | options
        self.commands.append(Command(self.argv(*arguments), **options))
        return self.commands[-1]

    def terminal(self, *arguments):
        self.commands.append(Terminal(self.argv(*arguments), cwd=self.folder, env=self.env))
        return self.commands[-1]

    def shell(self, line, terminal=False):
        """Starts a bash command line, in which `gpurun` is the installed one."""
        env = self.env | {"PATH": f"{self.prefix}/bin:{self.env['PATH']}"}
        argv = [*self.launcher, "/bin/bash", "-c", line]
        self.commands.append((Terminal if terminal else Command)(argv, cwd=self.folder, env=env))
        return self.commands[-1]

    def __call__(self, *arguments, status=0, **options):
        __tracebackhide__ = True
        return self.start(*arguments, **options).finish(status)

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def refusal(self, *arguments, **options):
        """The message of a command that must fail as gpurun's own failures do."""
        __tracebackhide__ = True
        result = self(*arguments, status=125, **options)
        assert result.out == ""
        assert result.err.startswith("gpurun: ")
        return result.err

    def write(self, name, content, mode=0o644):
        """Makes a file in the project folder, or at an absolute path."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(os.fsencode(content))
        path.chmod(mode)
        return path

    def script(self, body, name="job.sh"):
        self.write(name, f"#!/bin/bash\n{body}\n", 0o755)
        return f"./{name}"

    def detach(self, *arguments, **options):
        return self("submit", "--detach", *arguments, **options).out.strip()

    def job(self, job="last"):
        return self.json("status", job)

    def await_job(self, job="last", **wanted):
        """Waits until the job exists and its members have these values."""
        __tracebackhide__ = True

        def matching():
            found = json.loads(self("status", job, "--json", status=None).stdout or "{}")
            self.commands.pop()
            if all(found.get(key) == value for key, value in wanted.items()):
                return found
            assert found.get("state", "staging") in ACTIVE_STATES, f"it ended otherwise: {found}"

        return eventually(matching, f"job {job} to have {wanted}")

    def hold(self, *options):
        return self.json("hold", *options)

    def holds(self):
        return self.json("ls", "--holds")

    def read(self, name):
        return (self.folder / name).read_text()

    def become(self, account):
        """From now on, works on the login node under that account, from a copy of the prefix."""
        self.prefix = shutil.copytree(self.prefix, account.home / "gpurun", symlinks=True)
        subprocess.run(["chown", "-R", f"{account.name}:", self.root], check=True)
        self.launcher = account.launcher
        self.env |= account.environment

    def gateway(self):
        """The gateway's process if one is running. Unlike a command, this starts none."""
        with socket.socket(socket.AF_UNIX) as connection:
            if connection.connect_ex(str(self.state / "gateway.sock")) != 0:
                return None
        return psutil.Process(self.json("gateway", "status")["pid"])

    def stop_gateway(self):
        if gateway := self.gateway():
            self("gateway", "stop")
            await_exit(gateway.pid)

    def close(self):
        for command in self.commands:
            command.close()
        if gateway := self.gateway():
            try:
                for job in self.json("ls"):
                    if job["site"] == "local" and job["state"] in ACTIVE_STATES:
                        self("cancel", job["id"], status=None)
                self("release", "--site", "local", status=None)
                self.stop_gateway()
            finally:
                kill(gateway)
        self.logs()

    def logs(self):
        """By name, and with the last content seen of those that have since been removed."""
        self._logs["commands"] = "\n".join(command.transcript() for command in self.commands)
        for path in [*self.state.glob("*.log"), *self.root.glob("sanitizer.*")]:
            self._logs[path.name] = text(path.read_bytes())
        for source in self.log_sources:
            self._logs |= source()
        return self._logs
