"""What one user of a group's gateway can learn of another, or do to the gateway: nothing."""

import hashlib
import json
import re

import pytest
import websocket

from support.api import operations

SECRET = b"alice's input\n"
BLOB = {"sha256": hashlib.sha256(SECRET).hexdigest(), "size": len(SECRET)}
ADMINISTRATORS = {
    ("post", "/v1/gateway/stop"),
    ("post", "/v1/sites"),
    ("delete", "/v1/sites/{name}"),
    ("post", "/v1/drops"),
} | {operation for operation in operations() if re.match("/v1/(users|tokens)", operation[1])}


def attempts(job, hold):
    """Every operation of the API, each aimed at Alice's things in every way that it can be."""
    spec = {"program": "input", "files": [BLOB | {"path": "input", "executable": True}]}
    bodies = {
        "/v1/jobs": spec,
        "/v1/plans": spec,
        "/v1/blobs/missing": {"blobs": [BLOB]},
        "/v1/tickets": {"path": f"/v1/jobs/{job}/output"},
        "/v1/jobs/{id}/results/read": {"files": [{"path": "result", "size": 5}]},
    }
    query = f"?id={hold}&path=result&other={job}&text=start&force=true"
    for method, template in sorted(operations()):
        name = "alice" if template.startswith("/v1/users") else "hpc"
        for known_as in {job, "last"} if "{id}" in template else [job]:
            values = {"id": known_as, "name": name, "sha256": BLOB["sha256"], "number": "1"}
            target = re.sub(r"\{(\w+)\}", lambda match: values.get(match[1], "x"), template)
            body = None if method == "get" else json.dumps(bodies.get(template, {}))
            yield method, template, target + query, body


def what_is_seen(api, job, hold):
    seen = {}
    for method, template, target, body in attempts(job, hold):
        if (method, template) != ("delete", "/v1/sites/{name}/files"):
            status, _, content = api.unchecked(method, target, body, {"Idempotency-Key": "key"})
            # What is new each time: a ticket's secret, a plan's name, the size of the database.
            content = re.sub(rb'"secret":"\w+"|gpurun-\w+|"used":\d+', b"", content)
            seen[method, template, target] = status, content
    return seen


def what_is_heard(api, job, hold):
    """The first words on each WebSocket that opens."""
    heard = [api.websocket("/v1/changes").recv()]
    for place in {"hold": hold}, {"job": job}:
        tunnel = api.websocket("/v1/tunnel")
        tunnel.send(json.dumps({"to": "gdbserver", "meeting": "m"} | place) + "\n")
        heard.append(tunnel.recv())
    return list(map(json.loads, heard))


def test_every_route_answers_the_same_whether_or_not_another_users_things_exist(group):
    alice, bob = group.member("alice"), group.member("bob")
    alice.write("input", SECRET)
    script = alice.script(f"echo made >result; echo start; ./probe await {alice.site.gate()}")
    job = alice.detach(script, "--hold", "5m")
    alice.start("logs", "-f", job).expect("start")
    (hold,) = (listed["id"] for listed in alice.holds())
    bob("site", "login")
    bob.api()("post", "/v1/sites/hpc/survey")

    seen = what_is_seen(bob.api(), job, hold)
    for (method, template, _), (status, content) in seen.items():
        assert (status == 403) == ((method, template) in ADMINISTRATORS), (method, template)
        assert status == 404 or "{id}" not in template or status == 400, (method, template)
        assert alice.account.name.encode() not in content
    changes, *greetings = heard = what_is_heard(bob.api(), job, hold)
    assert changes["active_jobs"] == 0 and all(greeting["problem"] for greeting in greetings)
    for suffix in ("", "?owner=true"):
        with pytest.raises(websocket.WebSocketBadStatusException, match="404"):
            bob.api().websocket(f"/v1/jobs/{job}/stream{suffix}")
    (refusal,) = (reply for asked, reply in seen.items() if asked[:2] == ("post", "/v1/jobs"))
    assert json.loads(refusal[1])["missing_blobs"] == [BLOB["sha256"]]
    bob("site", "rm", "hpc", "--purge")
    bob("site", "login")

    # The same requests do reach them when they are Alice's own, and Bob's have done no harm.
    own = alice.api()
    assert own("get", f"/v1/jobs/{job}")["state"] == "running"
    assert own("get", f"/v1/jobs/{job}/output") == b"start\n"
    assert own("get", f"/v1/jobs/{job}/results/file?path=result") == b"made\n"
    assert own("post", "/v1/blobs/missing", {"blobs": [BLOB]})["blobs"] == []
    assert len(alice.holds()) == 1

    group.admin("user", "rm", "alice", "--force")
    assert what_is_seen(bob.api(), job, hold) == seen
    assert what_is_heard(bob.api(), job, hold) == heard


def test_a_logins_questions_go_to_its_own_user_only(group):
    alice, bob = group.member("alice"), group.member("bob")
    eavesdropper = bob.api().websocket("/v1/questions")
    assert "keeps no key" in alice.refusal("site", "login", env=alice.without_agent())
    alice("site", "login")
    eavesdropper.ping()
    assert eavesdropper.recv_frame().opcode == websocket.ABNF.OPCODE_PONG


def test_a_browsers_session_is_its_users_and_ends_with_the_token(group):
    alice = group.member("alice")
    ticket = alice.api()("post", "/v1/tickets", {"path": "/v1/sessions"}, status=201)["secret"]
    stranger = group.api("")
    session = json.loads(stranger.unchecked("post", f"/v1/sessions?ticket={ticket}")[2])["secret"]
    assert group.api(session)("get", "/v1/gateway")["user"] == "alice"
    group.api(session)("get", "/v1/users", status=403)
    assert ticket not in (group.admin.state / "audit.log").read_text()
    group.admin("user", "revoke", "1")
    group.api(session)("get", "/v1/gateway", status=401)


def test_no_user_runs_anything_on_the_gateways_machine(group):
    alice = group.member("alice")
    group.admin.write(group.admin.home / "sites/child.toml", 'scheduler = "local"\n')
    assert [site["name"] for site in alice.json("site", "ls")] == ["hpc"]
    assert "no site local" in alice.refusal("submit", "./probe", "--site", "local")
    assert "gateway's own account" in alice.refusal("submit", "./probe", "--site", "child")
    assert "administrator" in alice.refusal("site", "add", "mine", "--ssh", "login")
    assert "administrator" in alice.refusal("site", "rm", "hpc")
    assert "gateway's machine" in alice.refusal("user", "add", "mallory")

    # The header by which an owner names an ssh-agent on the gateway's machine.
    agent = {"Gpurun-Ssh-Agent": alice.env["SSH_AUTH_SOCK"]}
    api = alice.api()
    assert api("post", "/v1/sites/hpc/login", status=409, headers=agent)["error"] == "login_needed"
    shown = json.dumps([api("get", "/v1/gateway"), api("get", "/v1/sites")])
    assert str(group.admin.root) not in shown

    pid = group.admin.gateway().pid
    alice("gateway", "stop")
    api("get", "/v1/jobs", status=409, headers={"Gpurun-Version": "99.0.0"})
    assert group.admin.gateway().pid == pid
