"""A group's gateway: logging in, each user's own cluster account, tokens, quotas and the audit."""

import hashlib
import json
import os
import re
import signal
import socket
import subprocess

from support.api import Api, operations
from support.group import free_port, make_certificate
from support.proxy import CountingProxy
from support.ssh import CODES, SshFiles, SshServer, use_libssh2_1_11
from support.waiting import eventually, kill


def stored_bytes(folder):
    return b"".join(path.read_bytes() for path in folder.glob("**/*") if path.is_file())


def audit(group):
    return list(map(json.loads, (group.admin.state / "audit.log").read_text().splitlines()))


def test_a_job_runs_under_its_users_account_and_the_gateway_keeps_no_secret(group):
    alice = group.member("alice")
    alice.write("input", "data\n")
    script = alice.script('id -un; cat input - >result; echo "$1" >&2; exit 3')
    with alice.write(alice.root / "typed", "typed\n").open() as typed:
        job = alice("submit", script, "an-argument", stdin=typed, status=3)
    assert (job.out, job.program_err) == (f"{alice.account.name}\n", "an-argument\n")
    assert alice.read("result") == "data\ntyped\n"
    assert alice("logs", "last").out == job.out
    assert alice.json("gateway", "status")["user"] == "alice"
    assert not (alice.state / "gpurun.db").exists()

    assert (alice.home / "login.toml").stat().st_mode & 0o777 == 0o600
    assert alice.token.encode() not in stored_bytes(group.admin.home)
    assert group.api("wrong").unchecked("get", "/healthz")[::2] == (200, b'{"status":"ok"}')
    group.api("wrong")("get", "/v1/jobs?site=a-query", status=401)

    entries = [(e["user"], e["action"], e["status"], e["id"]) for e in audit(group)]
    for expected in [
        ("(administrator)", "POST /v1/users/alice/tokens", 201, "1"),
        ("alice", f"SSH {alice.account.name}@login: logged in", None, None),
        ("alice", "POST /v1/jobs", 201, "1"),
        ("alice", "GET /v1/jobs/1/stream", 101, None),
        (None, "GET /v1/jobs", 401, None),
    ]:
        assert expected in entries
    assert audit(group)[-1]["from"] == "127.0.0.1"
    assert not re.search("an-argument|a-query", json.dumps(audit(group)))

    alice("logout")
    assert alice.json("ls") == []


def test_the_other_commands_work_as_with_a_gateway_of_ones_own(group):
    alice = group.member("alice")
    hold = alice.hold("--cpus", "1")["id"]
    assert alice("ssh", "id", "-un").out == f"{alice.account.name}\n"
    job = alice.detach(alice.script("echo made >result; exit 4"))
    alice("wait", job, status=4)
    alice("fetch", job, "--to", "elsewhere")
    assert (alice.read("elsewhere/result"), alice.job(job)["hold"]) == ("made\n", hold)
    alice("rerun", job, status=4)
    alice("rm", job)

    running = alice.start("run", "./probe", "say", "start", "hang").expect("start")
    running.process.send_signal(signal.SIGINT)
    running.finish(None)
    assert alice.job()["exit_code"] == 128 + signal.SIGINT
    alice("release")
    assert alice.holds() == []
    assert alice("dashboard", "--print").out.startswith(group.url)


def test_only_the_users_own_agent_opens_only_the_expected_account(group):
    alice, bob = group.member("alice"), group.member("bob")
    # The administrator's key, which the site's SSH config names, would open these accounts.
    administrators = group.site.ssh.key.with_name("public")
    administrators.write_bytes(subprocess.check_output(["ssh-keygen", "-yf", group.site.ssh.key]))
    keys = alice.account.home / ".ssh/authorized_keys"
    own = keys.read_text()
    keys.write_text(administrators.read_text())
    assert "ssh-add" in alice.refusal("site", "login")
    keys.write_text(own)
    assert "gpurun site login" in alice.refusal("submit", "./probe", env=alice.without_agent())

    bob.account.write(".ssh/authorized_keys", own, 0o600)
    group.admin("user", "set", "alice", "--account", f"hpc={bob.account.name}")
    message = alice.refusal("site", "login")
    assert f"log in as {bob.account.name}, not as {alice.account.name}" in message
    assert bob.account.agents("relay") == []

    assert f"hpc as {bob.account.name}" in alice("login").err
    alice("site", "login")
    assert bob.account.relay()


def test_rsa_and_ecdsa_keys_and_certificates_sign_through_the_client(gpurun, request):
    use_libssh2_1_11(gpurun)
    alice = request.getfixturevalue("group").member("alice")
    for kind, certified in ("rsa", False), ("ecdsa", False), ("ed25519", True):
        alice.new_key(kind, certified)
        alice("site", "login")
        kill(alice.account.relay())
        eventually(lambda: alice.json("site", "show")["link"] != "connected", "the link to end")


def test_a_code_is_relayed_and_a_host_key_is_the_administrators_to_accept(group, request):
    alice = group.member("alice")
    methods = {"UsePAM": "yes", "AuthenticationMethods": "publickey,keyboard-interactive"}
    server = SshServer(alice.root, alice.account, **methods)
    request.addfinalizer(server.close)
    files = SshFiles(group.admin.root / "ssh-codes", alice.account, server.port)
    group.site.configure(ssh_config=str(files.config))

    known = files.known_hosts.read_text()
    files.trust()
    assert "administrator" in alice.terminal("site", "login").finish(125).screen
    assert (files.known_hosts.read_text(), server.logins()) == ("", 0)
    files.known_hosts.write_text(known)

    assert "One-time password" in alice.refusal("site", "login")
    terminal = alice.terminal("submit", "./probe", "say", "through")
    assert "through" in terminal.answer("One-time", CODES[0], secret=True).finish().screen
    assert CODES[0].encode() not in stored_bytes(group.admin.home)


def test_jobs_go_on_after_a_restart_and_the_link_needs_a_login(group):
    alice, bob = group.member("alice"), group.member("bob")
    gates = alice.site.gate(), bob.site.gate()
    job = alice.detach("./probe", "await", gates[0], "say", "end")
    attached = bob.start("submit", "./probe", "say", "start", "await", gates[1], "say", "end")
    attached.expect("start")
    alice.await_job(job, state="running")

    kill(group.admin.gateway())
    for gate in gates:
        gate.open()
    group.admin("gateway", "status")
    assert re.search(r"hpc .* login needed", alice("site", "ls").out)
    assert alice.job(job)["state"] == "running"
    assert "gpurun site login" in alice("status", job).out
    alice("site", "login")
    assert alice("logs", "-f", job).out == "end\n"
    # A client that is still there lends its ssh-agent again.
    assert attached.finish().out == "start\nend\n"


def test_a_broken_connection_neither_cancels_a_job_nor_ends_its_input(group):
    alice, proxy = group.member("alice"), CountingProxy(group.port)
    alice.log_in(alice.token, f"localhost:{proxy.port}", "--ca", group.certificate)
    job = alice.start("run", "./probe", "cat", stdin=subprocess.PIPE)
    job.send(b"before\n")
    job.expect("before")
    proxy.cut_at = 0
    job.send(b"after\n")
    job.expect("after").process.stdin.close()
    assert (job.finish().out, proxy.cut_at) == ("before\nafter\n", None)


def test_a_revoked_token_ends_its_connections_and_no_others(group):
    alice = group.member("alice")
    first, gate = alice.token, alice.site.gate()
    job = alice.detach("./probe", "say", "start", "await", gate)
    follower = alice.start("logs", "-f", job).expect("start")
    second = group.admin("user", "token", "alice", "--label", "desk").out.strip()
    terminal = alice.terminal("login", group.url)
    assert second not in terminal.answer("token", second, secret=True).finish().screen

    assert "1, 2 (desk)" in group.admin("user", "ls").out
    group.admin("user", "revoke", "1")
    assert "revoked" in follower.finish(125).err
    group.api(first)("get", "/v1/jobs", status=401)
    assert alice.job(job)["state"] == "running"

    assert "--force" in group.admin.refusal("user", "rm", "alice")
    assert "alice has active" in group.admin.refusal("site", "rm", "hpc")
    group.admin("user", "rm", "alice", "--force")
    assert "revoked" in alice.refusal("ls")
    assert list(group.admin.state.glob("users/*")) == []
    alice.log_in(group.admin("user", "add", "alice").out.strip())
    assert alice.json("ls") == []


def test_a_quota_bounds_uploads_and_output_and_removing_jobs_frees_it(group):
    alice, bob = group.member("alice", "--quota", "6M"), group.member("bob")
    for member in alice, bob:
        member.write("large", os.urandom(7 << 20))
    assert "quota" in alice.refusal("submit", "./probe")
    assert alice.json("ls") == []
    bob.detach("./probe")
    (alice.folder / "large").unlink()

    # What is only cached gives way.
    unused = os.urandom(5 << 20)
    alice.api()("put", f"/v1/blobs/{hashlib.sha256(unused).hexdigest()}", unused, status=204)
    for cached in group.admin.state.glob("users/*-alice/blobs/*"):
        os.utime(cached, (0, 0))

    flood = alice("submit", "--bare", "--remote", "yes", status=125)
    assert "quota" in flood.err and 4 << 20 < len(flood.stdout) < 6 << 20
    assert set(flood.out) == set("y\n")
    alice.write("medium", os.urandom(1 << 20))
    assert "gpurun rm" in alice.refusal("submit", "./probe")
    alice("rm", "last")
    alice.detach("./probe")


def test_the_administrators_operations_reply_as_described(group):
    admin = Api(group.admin)
    user = {"name": "alice", "accounts": {"hpc": "a1"}, "quota": 1 << 30}
    assert admin("post", "/v1/users", user, status=201)["accounts"] == {"hpc": "a1"}
    admin("post", "/v1/users", user, status=409)
    for bad in ("../up", "-oProxyCommand=x", "a b", "", "x" * 65):
        admin("post", "/v1/users", {"name": bad}, status=400)
        admin("put", "/v1/users/alice", {"account": bad}, status=400)
    changed = admin("put", "/v1/users/alice", {"quota": 5})
    assert (changed["quota"], changed["accounts"]) == (5, {"hpc": "a1"})

    issued = admin("post", "/v1/users/alice/tokens", {"label": "it's"}, status=201)
    alice = group.api(issued["token"])
    assert [alice("get", "/v1/me")["tokens"]] == [
        listed["tokens"] for listed in admin("get", "/v1/users")["users"]
    ]
    # Each token is good at its own door only.
    admin("get", "/v1/jobs", status=401, headers=alice.headers)
    alice("get", "/v1/jobs", status=401, headers=admin.headers)
    admin("delete", f"/v1/tokens/{issued['id']}", status=204)
    admin("delete", f"/v1/tokens/{issued['id']}", status=404)
    admin("delete", "/v1/users/alice", status=204)
    assert admin("delete", "/v1/sites/hpc/files")["lost"] == []
    assert admin.succeeded | alice.succeeded == operations("group")


def test_the_client_trusts_only_the_right_certificate_and_a_renewed_one_is_served(group):
    alice = group.member("alice")
    alice("logout")
    other, other_key = make_certificate(alice.root, "other")
    for options, cause in [
        ([group.url], "--ca"),
        ([group.url, "--ca", other], "not trusted"),
        ([f"127.0.0.1:{group.port}", "--ca", group.certificate], "mismatch"),
        ([group.url, "--ca", alice.folder / "probe"], "PEM"),
        ([f"localhost:{free_port()}"], "refused"),
        (["http://gateway.invalid"], "in the clear"),
        (["ftp://localhost"], "https://"),
    ]:
        assert cause in alice.log_in(alice.token, *options, status=125).err
    token = alice.token
    assert "revoked" in alice.log_in("gpurun_0", status=125).err
    assert not (alice.home / "login.toml").exists()
    with socket.create_connection(("127.0.0.1", group.port)) as plain:
        plain.sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert b"HTTP" not in plain.recv(100)

    other_key.replace(group.certificate.with_suffix(".key"))
    group.certificate.write_bytes(other.read_bytes())
    alice.log_in(token, group.url, "--ca", other)
    other.unlink()
    alice("ls")


def test_it_listens_beyond_loopback_only_with_tls(gpurun):
    port, settings = free_port(), gpurun.home / "group.toml"
    assert "group.toml" in gpurun.refusal("user", "ls")
    gpurun.stop_gateway()
    certificate, _ = make_certificate(gpurun.root)
    _, other_key = make_certificate(gpurun.root, "other")
    for text, cause in [
        (f'listen = "0.0.0.0:{port}"', "in the clear"),
        (f'listen = "[::]:{port}"', "in the clear"),
        (f'listen = "0.0.0.0:{port}"\ncertificate = "{certificate}"', "give both"),
        (f'listen = "0.0.0.0:{port}"\ncertificate = "{certificate}"\nkey = "{other_key}"', "key"),
        ('listen = "8443"', "HOST:PORT"),
    ]:
        gpurun.write(settings, text)
        assert cause in gpurun.refusal("user", "ls")

    # As behind a proxy that does the TLS.
    gpurun.write(settings, f'\ufefflisten = "127.0.0.1:{port}"\r\n')
    issued = gpurun.json("user", "add", "alice")
    assert issued["url"] == f"http://127.0.0.1:{port}"
    assert Api.at(f"127.0.0.1:{port}", issued["token"], None)("get", "/v1/sites") == {"sites": []}
