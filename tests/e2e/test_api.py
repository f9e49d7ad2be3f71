"""The gateway does what schema/openapi.yaml says; every exchange here is checked against it."""

import hashlib
import json
import signal
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.api import Api, check, operations, read_stream
from support.frames import blob_piece
from support.ssh import SshFiles
from support.waiting import await_exit

# Tags of operations that need more than one user with a site, and have scenarios of their own.
TESTED_APART = ("group", "profile", "tunnel")


@pytest.fixture
def api(gpurun):
    return Api(gpurun)


def submit(api, gpurun, *steps, **members):
    spec = api.spec(gpurun.folder / "probe", *steps, **members)
    return f"/v1/jobs/{api('post', '/v1/jobs', spec, status=201)['id']}"


def tour_a_job(api, gpurun):
    spec = api.spec(gpurun.folder / "probe", site="hpc", resources={"time": 300, "mem": 1 << 30})
    assert api("post", "/v1/plans", spec)["command"][0] == "sbatch"

    job = submit(api, gpurun, "warn", "note", "cat", "exit", 3, site="hpc", attachment="attached")
    stream = api.websocket(f"{job}/stream?owner=true")
    for offset, data in [(0, b"in"), (0, b"input"), (5, b"")]:
        stream.send_binary(struct.pack("<Q", offset) + data)
    output, ended = read_stream(stream)
    assert (output, ended["exit_code"]) == ({1: b"input", 2: b"note\n"}, 3)

    assert api("get", job)["output_bytes"] == 10
    assert api("get", f"{job}/output") == b"note\ninput"
    assert api("get", f"{job}/output?stream=out&offset=7") == b"put"
    assert api("get", f"{job}/output/find?text=put") == {"offset": 7}
    assert [listed["id"] for listed in api("get", "/v1/jobs")["jobs"]] == [ended["id"]]
    api("delete", job, status=204)
    api("get", job, status=404)


def tour_the_ways_to_stop(api, gpurun):
    for action, body, number in [
        ("interrupt", None, signal.SIGINT),
        ("cancel", {}, signal.SIGTERM),
        ("cancel", {"force": True}, signal.SIGKILL),
    ]:
        job = submit(api, gpurun, "hang")
        gpurun.await_job(state="running")
        api("delete", job, status=409)
        api("post", f"{job}/{action}", body)
        assert read_stream(api.websocket(f"{job}/stream"))[1]["exit_code"] == 128 + number


def tour_results_in_a_hold(api, gpurun):
    content = b"#!/bin/sh\nprintf made >result\n"
    api("post", "/v1/blobs", struct.pack("<I", len(content)) + content, status=204)
    spec = api.spec(gpurun.write("writer", content), upload=False, hold={"idle": 60})
    job = f"/v1/jobs/{api('post', '/v1/jobs', spec, status=201)['id']}"
    hold = read_stream(api.websocket(f"{job}/stream"))[1]["hold"]

    (file,) = api("get", f"{job}/results")["files"]
    assert (file["path"], file.pop("replaces")) == ("result", [])
    assert api("post", f"{job}/results/read", {"files": [file]}) == b"made"
    assert api("get", f"{job}/results/file?path=result") == b"made"
    receipt = {"files": [file | {"sha256": hashlib.sha256(b"made").hexdigest()}]}
    api("post", f"{job}/results/receipt", receipt, status=204)
    assert api("get", f"{job}/results")["files"] == []

    assert [listed["id"] for listed in api("get", "/v1/holds")["holds"]] == [hold]
    api("delete", "/v1/holds?id=none", status=404)
    assert len(api("delete", f"/v1/holds?id={hold}&site=local")["holds"]) == 1
    assert api("get", "/v1/holds")["holds"] == []


def tour_an_upload_in_pieces(api):
    blob = {"sha256": hashlib.sha256(b"in pieces").hexdigest(), "size": 9}
    api("post", "/v1/blobs/pieces", blob_piece(blob, 0, b"in "), status=204)
    missing = api("post", "/v1/blobs/missing", {"blobs": [blob]})["blobs"]
    assert missing == [{"blob": blob, "received": 3}]
    api("post", "/v1/blobs/pieces", blob_piece(blob, 3, b"pieces"), status=204)
    assert api("post", "/v1/blobs/missing", {"blobs": [blob]})["blobs"] == []


def tour_as_a_browser(api, gpurun):
    ticket = api("post", "/v1/tickets", {"path": "/v1/sessions"}, status=201)
    assert api("post", "/v1/sessions", status=201) != ticket
    assert json.loads(api.websocket("/v1/changes").recv()) == {"active_jobs": 0}
    files = api.spec(gpurun.folder / "probe")["files"]
    drop = {"program": "probe", "args": ["exit", "4"], "options": ["--site=local"], "files": files}
    job = api("post", "/v1/drops", drop, status=201)["job"]
    assert read_stream(api.websocket(f"/v1/jobs/{job}/stream"))[1]["exit_code"] == 4


def tour_a_new_site(api, ssh):
    ssh.lock_key("passphrase")
    settings = {"ssh": ssh.destination, "ssh_config": str(ssh.config), "scheduler": "slurm"}
    site = {"name": "hpc", "settings": settings}
    assert api("post", "/v1/sites", site, status=409)["error"] == "login_needed"

    questions = api.websocket("/v1/questions")
    with ThreadPoolExecutor() as pool:
        added = pool.submit(api, "post", "/v1/sites", site, status=201)
        assert check(json.loads(questions.recv()), "Question")["kind"] == "secret"
        questions.send(json.dumps(check({"text": "passphrase"}, "Answer")))
        assert added.result()["is_default"]

    assert api("post", "/v1/sites/hpc/login")["link"] == "connected"
    assert api("get", "/v1/sites/hpc") in api("get", "/v1/sites")["sites"]

    surveyed = api("post", "/v1/sites/hpc/survey")["kinds"]
    assert {"a100", "h100", "v100"} <= {kind["gpu_type"] for kind in surveyed}
    kinds = api("get", "/v1/nodes?site=hpc&partition=small")["kinds"]
    assert [kind["gpu_type"] for kind in kinds] == ["v100"]


def test_every_operation_replies_as_described(api, gpurun, new_account):
    tour_a_new_site(api, SshFiles(gpurun.root / "ssh", new_account()))
    tour_a_job(api, gpurun)
    tour_the_ways_to_stop(api, gpurun)
    tour_an_upload_in_pieces(api)
    tour_as_a_browser(api, gpurun)
    tour_results_in_a_hold(api, gpurun)
    api("delete", "/v1/sites/hpc", status=204)
    pid = api("get", "/v1/gateway")["pid"]
    api("post", "/v1/gateway/stop", status=204)
    await_exit(pid)
    assert api.succeeded == operations() - operations(*TESTED_APART)


def test_a_job_names_the_blobs_that_it_lacks(api, gpurun):
    spec = api.spec(gpurun.folder / "probe", upload=False)
    wanted = spec["files"][0]["sha256"]
    assert api("post", "/v1/jobs", spec, status=409)["missing_blobs"] == [wanted]
    api("put", f"/v1/blobs/{wanted}", b"other content", status=400)
    assert api("post", "/v1/jobs", spec, status=409)["missing_blobs"] == [wanted]
    assert api("get", "/v1/jobs")["jobs"] == []


def test_a_repeated_request_runs_once_even_across_a_restart(api, gpurun, site):
    runs, key = site.marks(), {"Idempotency-Key": "b6f1"}
    spec = api.spec(gpurun.folder / "probe", "mark", runs)
    job = api("post", "/v1/jobs", spec, status=201, headers=key)["id"]
    assert api("post", "/v1/jobs", spec, headers=key)["id"] == job
    gpurun.stop_gateway()
    assert Api(gpurun)("post", "/v1/jobs", spec, headers=key)["id"] == job
    gpurun("wait", job)
    assert (len(runs.pids()), len(gpurun.json("ls"))) == (1, 1)


def test_jobs_are_listed_newest_first_in_pages(api, gpurun):
    ids = [submit(api, gpurun, "exit", status).rsplit("/")[-1] for status in (0, 1, 0)]
    for job in ids:
        gpurun("wait", job, status=None)
    first = api("get", "/v1/jobs?limit=2")
    second = api("get", f"/v1/jobs?limit=2&before={first['next']}")
    assert [job["id"] for job in first["jobs"] + second["jobs"]] == ids[::-1]
    assert second["next"] is None
    assert [job["id"] for job in api("get", "/v1/jobs?state=failed")["jobs"]] == [ids[1]]
    assert api("get", "/v1/jobs?site=other")["jobs"] == []


def test_arguments_that_are_not_text_travel_as_base64(api, gpurun):
    job = submit(api, gpurun, args=["echo", {"base64": "//4="}])
    assert read_stream(api.websocket(f"{job}/stream"))[0][1] == b"\xff\xfe\0"
    assert api("get", job)["spec"]["args"][1] == {"base64": "//4="}


def test_bad_requests_are_refused_and_the_gateway_goes_on(api, gpurun):
    spec = api.spec(gpurun.folder / "probe")
    outside = [spec["files"][0] | {"path": "../probe"}]
    for body, cause in [
        (b"{", "JSON"),
        (b"[" * 100_000, ""),
        (spec | {"gpu": 1}, "gpu"),
        (spec | {"args": "one"}, "args"),
        (spec | {"args": ["a\0b"]}, "NUL"),
        (spec | {"resources": {"time": -1}}, "time"),
        (spec | {"program": "../probe", "files": outside}, "../probe"),
    ]:
        assert cause in api("post", "/v1/jobs", body, status=400)["message"]
    api("post", "/v1/jobs", status=413, headers={"Content-Length": str(1 << 30)})
    api("put", "/v1/blobs/..%2Ftoken", b"", status=400)
    api("get", "/v1/jobs?limit=0", status=400)
    api("get", "/v1/sites/nowhere", status=404)
    status, _, content = api.unchecked("get", "/v1/nothing")
    assert (status, json.loads(content)["error"]) == (404, "not_found")
    assert api("get", "/v1/jobs")["jobs"] == []


@pytest.mark.parametrize("authorization", [None, "Bearer ", "Bearer " + "0" * 64])
def test_no_operation_is_open_without_the_token(api, authorization):
    api.headers = {"Authorization": authorization} if authorization else {}
    for method, template in operations():
        target = template.replace("{", "").replace("}", "")
        assert api(method, target, status=401)["error"] == "unauthorized"
