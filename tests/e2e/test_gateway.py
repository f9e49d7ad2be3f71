"""The gateway starts by itself, keeps its state, and serves its owner only."""

import contextlib
import json
import socket
import sqlite3
from pathlib import Path

import psutil

from support.cluster import administer
from support.waiting import await_exit, kill

ASK_STATUS = r"""
import socket, sys
connection = socket.socket(socket.AF_UNIX)
connection.connect(sys.argv[1])
connection.sendall(b"GET /v1/gateway HTTP/1.1\r\nHost: gateway\r\n\r\n")
print(connection.recv(100).split()[1].decode())
"""


def test_commands_that_start_together_share_one_gateway(gpurun):
    clients = [gpurun.start("gateway", "status", "--json") for _ in range(6)]
    assert len({json.loads(client.finish().out)["pid"] for client in clients}) == 1


def test_stop_returns_when_the_gateway_is_gone_and_starts_none(gpurun):
    pid = gpurun.json("gateway", "status")["pid"]
    gpurun("gateway", "stop")
    await_exit(pid)
    gpurun("gateway", "stop")
    assert gpurun.gateway() is None


def test_jobs_and_their_output_survive_a_killed_gateway(gpurun, site):
    gpurun("submit", "./probe", "say", "kept")
    jobs = gpurun.json("ls")
    kill(gpurun.gateway())
    assert gpurun.json("ls") == jobs
    assert gpurun("logs", "last").out == "kept\n"


def test_the_gateway_keeps_nothing_of_the_command_that_started_it(gpurun):
    # The pipeline ends only when every holder of the pipe has closed it.
    gpurun.shell("gpurun ls 7>&1 | cat").finish()
    assert gpurun.gateway().cwd() != str(gpurun.folder)


def test_the_database_is_versioned_and_a_newer_one_is_left_alone(gpurun):
    gpurun("ls")
    gpurun.stop_gateway()
    with contextlib.closing(sqlite3.connect(gpurun.state / "gpurun.db")) as store:
        assert store.execute("PRAGMA journal_mode").fetchone() == ("wal",)
        assert store.execute("PRAGMA user_version").fetchone()[0] >= 1
        store.execute("PRAGMA user_version = 9999")
    assert "upgrade gpurun" in gpurun.refusal("ls")


def test_state_that_another_host_owns_is_refused(gpurun):
    gpurun("ls")
    kill(gpurun.gateway())
    record = gpurun.state / "owner"
    assert record.read_text() == f"{socket.gethostname()}\n"
    record.write_text("login02\n")
    message = gpurun.refusal("ls")
    assert "login02" in message and "GPURUN_HOME" in message


def test_the_log_tells_of_jobs_but_not_their_secrets_and_is_rotated(gpurun, site):
    log = Path(gpurun.json("gateway", "status")["log_file"])
    gpurun.stop_gateway()
    log.write_text("old\n" * (4 << 20))
    gpurun("submit", "./probe", "say", "secret", "--env", "TOKEN=secret")
    assert "succeeded" in log.read_text() and "secret" not in log.read_text()
    assert "old\n" not in log.read_text()
    assert len(list(log.parent.glob(f"{log.stem}*.log"))) == 2


def test_the_state_is_private_and_the_port_is_on_loopback(gpurun):
    status = gpurun.json("gateway", "status", umask=0)
    assert Path(status["socket"]).parent.stat().st_mode & 0o777 == 0o700
    assert Path(status["token_file"]).stat().st_mode & 0o777 == 0o600
    (listener,) = psutil.Process(status["pid"]).connections("inet")
    assert status["url"].startswith(f"http://127.0.0.1:{listener.laddr.port}")
    assert listener.laddr.ip == "127.0.0.1"


def test_the_socket_admits_its_owner_only_even_if_its_folder_is_opened(gpurun, new_account):
    path = Path(gpurun.json("gateway", "status")["socket"])
    for opened in (gpurun.root, gpurun.home, gpurun.state, path):
        opened.chmod(0o777)
    ask = ["/usr/bin/python3", "-c", ASK_STATUS, path]
    assert administer(*ask) == "200\n"
    assert new_account().run(*ask) == "401\n"


def test_a_long_gpurun_home_works_or_is_explained(gpurun):
    gpurun.env["GPURUN_HOME"] = str(gpurun.root / ("long" * 40))
    result = gpurun("ls", status=None)
    gpurun("gateway", "stop", status=None)
    assert result.returncode == 0 or "GPURUN_HOME" in result.err
