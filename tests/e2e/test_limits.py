"""Past a limit comes a quick, clear refusal, and nobody else is harmed."""

import contextlib
import json
import resource
import socket

import psutil
import pytest

from support.api import Api
from support.cluster import administer
from support.sites import ClusterSite, LocalSite, on
from support.waiting import PATIENCE, eventually

MIB = 1 << 20


@pytest.fixture
def api(gpurun, site):
    """Of a gateway that has little memory to waste. A sanitizer reserves terabytes."""
    api, gateway = Api(gpurun), gpurun.gateway()
    if not any("san.so" in region.path for region in gateway.memory_maps()):
        gateway.rlimit(resource.RLIMIT_DATA, (256 * MIB, 256 * MIB))
    yield api
    assert gpurun("submit", "./probe", "say", "still here").out == "still here\n"
    assert gpurun.gateway().pid == gateway.pid


def dial(api):
    host, port = api.address.split(":")
    return socket.create_connection((host, int(port)), timeout=PATIENCE)


def test_requests_past_the_limits(api, gpurun):
    def refusal(status, body=None, headers=None):
        actual, _, content = api.unchecked("post", "/v1/jobs", body, headers)
        assert actual == status
        return json.loads(content)["message"]

    spec = api.spec(gpurun.folder / "probe")
    files = [spec["files"][0] | {"path": f"f{number}"} for number in range(50_000)]
    assert "50000" in refusal(413, json.dumps(spec | {"files": spec["files"] + files}))
    assert "16.0 MiB" in refusal(413, headers={"Content-Length": str(1 << 40)})
    assert "header" in refusal(413, headers={"Padding": "x" * 17_000})
    assert "32" in refusal(400, b"[" * (15 * MIB))
    assert "values" in refusal(413, b'{"program":"a","args":[' + b"[]," * (5 * MIB) + b"[]]}")


def test_a_websocket_message_past_the_limit(api, gpurun):
    job = gpurun.detach("./probe", "hang")
    stream = api.websocket(f"/v1/jobs/{job}/stream")
    stream.recv()
    stream.sock.sendall(b"\x82\xff" + (1 << 40).to_bytes(8, "big") + bytes(4))
    while (reply := stream.recv_data(control_frame=True))[0] != 8:
        pass
    assert int.from_bytes(reply[1][:2], "big") == 1009  # "message too big"


def test_connections_past_the_limits(api, gpurun):
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with contextlib.ExitStack() as stack:
        strangers = [stack.enter_context(dial(api)) for _ in range(1100)]
        assert api("get", "/v1/jobs")["jobs"] == []
        assert strangers[0].recv(1) == b""

    request = f"GET /v1/holds HTTP/1.1\r\nHost: {api.address}\r\n"
    request += f"Authorization: {api.headers['Authorization']}\r\n\r\n"
    with contextlib.ExitStack() as stack:
        for admitted in range(5000):
            connection = stack.enter_context(dial(api))
            connection.sendall(request.encode())
            if b"200 OK" not in (reply := connection.recv(1000)):
                break
        assert 4090 < admitted <= 4096 and b"4096 connections" in reply
    eventually(lambda: api.unchecked("get", "/v1/holds")[0] == 200, "room for a connection")


@on("slurm-bash")
def test_a_program_that_prints_without_end_is_stopped_and_loses_no_byte(gpurun, site):
    site.configure(max_output="8M")
    gate = site.gate()
    neighbour = gpurun.start("submit", "./probe", "count-until", gate).expect("\n5\n")
    result = gpurun("submit", "--remote", "yes", status=125)
    assert "stopped after printing more than 8.0 MiB" in result.err and "max_output" in result.err
    assert len(result.stdout) == gpurun.job()["output_bytes"] > 8 * MIB
    gate.open()
    neighbour.finish()


@pytest.mark.parametrize("side", ["site", "gateway"])
def test_it_is_stopped_before_it_fills_a_disk_that_others_need(gpurun, new_account, side):
    account = new_account()
    disk = gpurun.state if side == "gateway" else account.home / "disk"
    disk.mkdir(parents=True)
    owner = 0 if side == "gateway" else account.uid
    administer("mount", "-t", "tmpfs", "-o", f"size=160m,mode=700,uid={owner}", "disk", disk)
    try:
        site = ClusterSite(gpurun, account, "slurm")
        site.add(*["--work-dir", disk] * (side == "site")).configure(max_output="200M")
        gate = site.gate()
        neighbour = gpurun.start("submit", "./probe", "count-until", gate).expect("\n5\n")
        job = gpurun.detach("--remote", "yes")
        assert "disk" in gpurun("wait", job, status=125).err
        gate.open()
        neighbour.finish()
    finally:
        gpurun.close()
        administer("umount", "--lazy", disk)


def test_a_reader_that_stalls_slows_no_job(gpurun):
    marks = LocalSite(gpurun).marks()
    script = gpurun.script(f"head -c {40 * MIB} /dev/zero; echo $$ >>{marks}")
    client = gpurun.shell(f"gpurun submit {script} | sleep 600")
    marks.wait()
    assert gpurun.await_job(state="succeeded")["output_bytes"] == 40 * MIB
    assert gpurun("submit", "./probe", "say", "mine").out == "mine\n"
    assert client.returncode is None
    for process in psutil.Process(client.process.pid).children():
        process.kill()
