"""How a browser gets in, what keeps others out, and the routes that the dashboard needs."""

import contextlib
import hashlib
import http.client
import json
import os
import re
import subprocess
import urllib.parse
from pathlib import Path

import pytest
import websocket

from support.api import Api, read_stream
from support.desktop import start_dashboard
from support.waiting import PATIENCE, eventually

FETCH_AS_ANOTHER = """import http.client, sys
connection = http.client.HTTPConnection(sys.argv[1])
connection.request("GET", sys.argv[2])
reply = connection.getresponse()
print(reply.status, reply.getheader("Location"))"""


@pytest.fixture
def api(gpurun):
    return Api(gpurun)


def fetch(address, target, method="GET", headers=None):
    """With no token. The reply's `body` is read."""
    with contextlib.closing(http.client.HTTPConnection(address, timeout=PATIENCE)) as connection:
        connection.request(method, target, headers=headers or {})
        reply = connection.getresponse()
        reply.body = reply.read()
        return reply


def ticket_for(api, path):
    return api("post", "/v1/tickets", {"path": path}, status=201)["secret"]


def run(api, gpurun, body, **members):
    spec = api.spec(gpurun.folder / gpurun.script(body), **members)
    job = f"/v1/jobs/{api('post', '/v1/jobs', spec, status=201)['id']}"
    read_stream(api.websocket(f"{job}/stream"))
    return job


def test_the_pages_need_no_login_and_allow_nothing_inline_or_foreign(api):
    page = fetch(api.address, "/")
    policy = page.getheader("Content-Security-Policy")
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
    assert set(re.findall(r"-src ([^;]+)", policy)) == {"'none'", "'self'"}

    assets = re.findall(r'(?:src|href)="([^"]+)"', page.body.decode())
    assert [fetch(api.address, asset).status for asset in assets] == [200] * 3
    for target in ("/v1/jobs", "/assets/../v1/jobs", "/assets/none.js"):
        assert fetch(api.address, target).status == 401


def test_a_ticket_is_good_once_at_its_own_path_and_a_session_until_the_gateway_stops(api, gpurun):
    ticket = ticket_for(api, "/v1/holds")
    assert [fetch(api.address, f"/v1/holds?ticket={ticket}").status for _ in "12"] == [200, 401]
    ticket = ticket_for(api, "/v1/holds")
    assert fetch(api.address, f"/v1/sessions?ticket={ticket}", "POST").status == 401
    as_token = {"Authorization": f"Bearer {ticket_for(api, '/v1/holds')}"}
    assert fetch(api.address, "/v1/holds", headers=as_token).status == 401
    api("post", "/v1/tickets", {"path": "/v1/jobs?limit=1"}, status=400)

    session = api("post", "/v1/sessions", status=201)["secret"]
    logged_in = {"Authorization": f"Bearer {session}"}
    assert fetch(api.address, "/v1/jobs", headers=logged_in).status == 200
    assert fetch(api.address, f"/v1/jobs?ticket={session}").status == 401
    gpurun.stop_gateway()
    assert fetch(Api(gpurun).address, "/v1/jobs", headers=logged_in).status == 401


def test_foreign_hosts_and_origins_are_refused_even_with_the_token(api):
    def status(target, **headers):
        return fetch(api.address, target, headers=api.headers | headers).status

    port = api.address.split(":")[1]
    for target in ("/", "/v1/jobs"):
        assert status(target, Origin=f"http://{api.address}") == 200
        assert status(target, Host="localhost:8000", Origin="http://localhost:8000") == 200
        for host in (f"rebound.invalid:{port}", "localhost.invalid", "127.0.0.1.invalid"):
            assert status(target, Host=host) == 403
        for origin in ("https://other.invalid", "http://127.0.0.1:1", "null"):
            assert status(target, Origin=origin) == 403

    with pytest.raises(websocket.WebSocketBadStatusException, match="403"):
        url = f"ws://{api.address}/v1/changes"
        websocket.create_connection(url, header=api.headers, origin="http://127.0.0.1:1")


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to be another user")
@pytest.mark.parametrize("starter", ["BROWSER", "WSL_DISTRO_NAME"])
def test_only_the_users_own_browser_learns_the_address_that_logs_in(gpurun, starter):
    command, address = start_dashboard(gpurun, starter)

    # A browser's command line is no secret.
    url = urllib.parse.urlsplit(address)
    another = ["/usr/bin/python3", "-c", FETCH_AS_ANOTHER, url.netloc, url.path]
    seen = subprocess.run(another, user="nobody", cwd="/", capture_output=True, text=True)
    assert seen.stdout == "403 None\n"
    assert fetch(url.netloc, "/").status == 403

    target = urllib.parse.urlsplit(fetch(url.netloc, url.path).getheader("Location"))
    assert command.finish().out == ""
    assert target.fragment not in command.err
    assert fetch(target.netloc, f"/v1/sessions?{target.fragment}", "POST").status == 201


def test_with_no_browser_that_works_the_address_is_printed(gpurun):
    status = gpurun.json("gateway", "status")
    address = rf"{status['url']}/#ticket=\w+"
    for browser, why in [("", "no browser"), ("false", "false opened no page")]:
        result = gpurun("dashboard", env=gpurun.env | {"BROWSER": browser})
        assert re.fullmatch(address, result.out.strip()) and why in result.err
        assert Path(status["token_file"]).read_text().strip() not in result.out
    assert re.fullmatch(address, gpurun.json("dashboard")["url"])


def test_a_change_is_announced(api, gpurun):
    changes = api.websocket("/v1/changes")

    def active_jobs():
        return json.loads(changes.recv())["active_jobs"]

    assert active_jobs() == 0
    job = gpurun.detach("--site", "local", "./probe", "hang")
    eventually(lambda: active_jobs() == 1, "a notice of the job")
    gpurun("cancel", job)
    eventually(lambda: active_jobs() == 0, "a notice of its end")


def test_jobs_are_found_by_name_id_and_several_states(api, gpurun):
    for name, status in [("100% a_b", 0), ("100 AxB", 1), ("it's", 1)]:
        run(api, gpurun, f"exit {status}", name=name)

    def found(**query):
        page = api("get", f"/v1/jobs?{urllib.parse.urlencode(query, quote_via=urllib.parse.quote)}")
        return [int(job["id"]) for job in page["jobs"]]

    assert [found(search=text) for text in ("%", "a_b", "axb", "'", "3")] == [
        [1],
        [1],
        [2],
        [3],
        [3],
    ]
    assert found(state="failed,succeeded") == [3, 2, 1]
    assert found(state="failed,lost", search="100") == [2]
    assert "use one of" in api("get", "/v1/jobs?state=failed,odd", status=400)["message"]
    api("get", f"/v1/jobs?search={'x' * 1001}", status=400)


def test_output_is_searched_from_its_end_across_the_pieces_that_are_read(api, gpurun):
    gap = (1 << 20) - 3  # A whole number of pieces ends within the second match.
    job = run(api, gpurun, f"printf 'Needle NEEDLE'; head -c {gap} /dev/zero")

    def found(query):
        return api("get", f"{job}/output/find?{query}")["offset"]

    assert [found(f"text=needle&before={before}") for before in (1 << 30, 8, 7, 0)] == [
        7,
        7,
        0,
        None,
    ]
    assert found("text=thread") is None
    api("get", f"{job}/output/find", status=400)
    assert api("get", f"{job}/output?offset=3&end=9") == b"dle NE"


def test_a_query_is_read_as_forms_and_curl_write_it(api, gpurun):
    job = run(api, gpurun, "echo 'loss=1 x? loss=2 y+'")
    for text, offset in {"loss=1": 0, "1+x?": 5, "y%2B": 17}.items():
        assert api("get", f"{job}/output/find?text={text}") == {"offset": offset}


def test_results_and_output_are_downloads_whatever_they_hold(api, gpurun):
    job = run(api, gpurun, "echo '<script>' | tee $'a\\r\\nb\\xff.html'")
    for target in (f"{job}/output", f"{job}/results/file?path=a%0D%0Ab%FF.html"):
        assert api("get", target) == b"<script>\n"
        reply = fetch(api.address, target, headers=api.headers)
        assert reply.getheader("Content-Disposition").startswith("attachment")
        assert reply.getheader("X-Content-Type-Options") == "nosniff"
    for path in ("job.sh", "../../token", ""):
        api("get", f"{job}/results/file?path={path}", status=404)


def test_a_drop_stays_in_its_folder_and_leaves_nothing_behind(api, gpurun):
    content = b'#!/bin/sh\necho "$@"\n'
    blob = {"sha256": hashlib.sha256(content).hexdigest(), "size": len(content)}

    def drop(name, status, **members):
        body = {"program": name, "files": [blob | {"path": name}], "options": ["--site=local"]}
        return api("post", "/v1/drops", body | members, status=status)

    assert drop("x", 409)["missing_blobs"] == [blob["sha256"]]
    api("put", f"/v1/blobs/{blob['sha256']}", content, status=204)
    for name in ("../x", "/x"):
        assert "plain path" in drop(name, 400)["message"]
    assert "unit" in drop("x", 422, options=["--time=5"])["message"]
    drop("x", 422, options=["--site=local", "--dry-run"])
    assert gpurun.json("ls") == []

    (stale := gpurun.state / "drops/stale").mkdir()
    os.utime(stale, (0, 0))
    job = drop("--help", 201, args=["--gpus", "$(id)"])["job"]
    assert gpurun("logs", "-f", job).out == "--gpus $(id)\n"
    eventually(lambda: not [*(gpurun.state / "drops").iterdir()], "the folders to be removed")
