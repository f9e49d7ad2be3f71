"""Logging in, under the system's ssh and under libssh2, each against an sshd of the test's own."""

import re
import shlex
import shutil
import subprocess

import pytest

from support.cluster import BED, administer
from support.ssh import CODES, TRANSPORTS, SshFiles, SshServer, host_key, use_libssh2_1_11
from support.waiting import await_exit, eventually, kill

SECRET = "correct horse!"
WITH_CODE = {"UsePAM": "yes", "AuthenticationMethods": "publickey,keyboard-interactive"}
CODE_PROMPT = "One-time password"


class Login:
    def __init__(self, gpurun, account, transport):
        self.gpurun, self.account, self.transport = gpurun, account, transport
        self.server = None

    def serve(self, **settings):
        self.server = SshServer(self.gpurun.root, self.account, **settings)
        self.files = SshFiles(self.gpurun.root / "ssh", self.account, self.server.port)
        self.add = ["site", "add", "hpc", "--scheduler", "slurm"]
        self.add += self.files.options(self.transport)
        self.gpurun.log_sources.append(lambda: {"sshd": self.server.log.read_text()})
        return self

    def assert_serves_jobs_without_another(self, jobs=2):
        clients = [self.gpurun.start("submit", "./probe", "say", n) for n in range(jobs)]
        assert [client.finish().out for client in clients] == [f"{n}\n" for n in range(jobs)]
        assert self.server.logins() == 1

    def assert_is_kept_secret(self, secret, terminal):
        assert secret not in terminal.screen
        for path in self.gpurun.home.glob("**/*"):
            assert not (path.is_file() and secret.encode() in path.read_bytes()), path


@pytest.fixture(params=TRANSPORTS)
def login(request, gpurun, new_account):
    login = Login(gpurun, new_account(), request.param)
    yield login
    if login.server:
        login.server.close()


only_openssh = pytest.mark.parametrize("login", ["openssh"], indirect=True)
only_libssh2 = pytest.mark.parametrize("login", ["libssh2"], indirect=True)


def test_a_passphrase_is_asked_once_for_all_jobs(gpurun, login):
    login.serve().files.lock_key(SECRET)
    terminal = gpurun.terminal(*login.add).answer("(?i)passphrase", SECRET, secret=True).finish()
    login.assert_serves_jobs_without_another()
    login.assert_is_kept_secret(SECRET, terminal)


def test_a_password_is_asked_again_after_a_typing_error(gpurun, login):
    login.account.set_password(SECRET)
    terminal = gpurun.terminal(*login.serve(AuthenticationMethods="password").add)
    terminal.answer("(?i)password: ", "wrong", secret=True)
    terminal.answer("(?i)password: ", SECRET, secret=True).finish()
    login.assert_serves_jobs_without_another()
    login.assert_is_kept_secret(SECRET, terminal)


def test_a_one_time_code_is_asked_once_and_one_channel_carries_twelve_jobs(gpurun, login):
    login.serve(**WITH_CODE, MaxSessions=1)
    gpurun.terminal(*login.add).answer(CODE_PROMPT, CODES[0], secret=True).finish()
    login.assert_serves_jobs_without_another(jobs=12)


def test_a_needed_login_is_asked_in_a_terminal_and_refused_without_one(gpurun, login):
    login.serve(**WITH_CODE)
    gpurun.terminal(*login.add).answer(CODE_PROMPT, CODES[0], secret=True).finish()
    gpurun.stop_gateway()

    assert "gpurun site login" in gpurun.refusal("submit", "./probe")
    assert gpurun.json("ls") == []

    # The question goes to the terminal, wherever the program's streams go.
    terminal = gpurun.shell("echo input | gpurun submit ./probe cat >out", terminal=True)
    terminal.answer(CODE_PROMPT, CODES[1], secret=True).finish()
    assert (gpurun.folder / "out").read_text() == "input\n"


def test_a_lost_login_is_a_state_of_the_site_and_fails_no_job(gpurun, login):
    login.serve(**WITH_CODE)
    gpurun.terminal(*login.add).answer(CODE_PROMPT, CODES[0], secret=True).finish()
    gate = login.account.home / "gate"
    job = gpurun.detach("./probe", "await", gate, "say", "end")
    gpurun.await_job(job, state="running")

    kill(login.account.relay())
    eventually(lambda: gpurun.json("site", "show", "hpc")["link"] == "login_needed", "the state")
    assert gpurun.job(job)["state"] == "running"
    assert "gpurun site login" in gpurun("status", job).out

    gate.touch()
    gpurun.terminal("site", "login").answer(CODE_PROMPT, CODES[1], secret=True).finish()
    assert gpurun("logs", "-f", job).out == "end\n"


def test_ctrl_c_at_a_question_restores_the_terminal_and_frees_the_site(gpurun, login):
    login.serve(**WITH_CODE)
    line = f"trap : INT; {shlex.join(gpurun.argv(*login.add))}; stty -a"
    terminal = gpurun.shell(line, terminal=True)
    terminal.expect(CODE_PROMPT)
    terminal.sendintr()
    assert " echo " in terminal.finish().screen
    gpurun.terminal(*login.add).answer(CODE_PROMPT, CODES[0], secret=True).finish()


def test_a_new_host_is_shown_asked_about_and_remembered(gpurun, login):
    login.serve().files.trust()
    assert re.search("(?i)terminal|site login", gpurun.refusal(*login.add))
    gpurun.terminal(*login.add).answer(r"\(yes/no", "no").finish(125)
    assert (login.files.known_hosts.read_text(), login.server.logins()) == ("", 0)

    screen = gpurun.terminal(*login.add).answer(r"\(yes/no", "yes").finish().screen
    listings = [administer("ssh-keygen", "-lf", key) for key in BED.glob("ssh/host_*.pub")]
    assert any(listing.split()[1] in screen for listing in listings)
    administer("ssh", "-F", login.files.config, "-oBatchMode=yes", login.files.destination, "true")
    gpurun.stop_gateway()
    gpurun("site", "login", "hpc")


def test_a_refused_login_is_not_taken_for_a_broken_line_however_quiet_ssh_is(gpurun, login):
    login.serve().files.configure("LogLevel QUIET")
    gpurun(*login.add)
    gpurun.detach("./probe", "hang")
    login.account.write(".ssh/authorized_keys", "")
    kill(login.account.relay())
    eventually(lambda: gpurun.json("site", "show", "hpc")["link"] == "login_needed", "the state")


def test_a_site_that_turns_the_user_away_is_quoted(gpurun, login):
    administer("flock", BED / "run/useradd.lock", "chsh", "-s", "/sbin/nologin", login.account.name)
    assert "not available" in gpurun.refusal(*login.serve().add)


def test_a_keys_path_may_have_tokens(gpurun, login):
    files = login.serve().files
    files.key.rename(f"{files.key}-{login.account.name}%")
    files.configure(f"IdentityFile {files.key}-%r%%")
    gpurun(*login.add)


@only_openssh
def test_a_question_is_asked_after_the_gateway_has_been_installed_over(gpurun, prefix, login):
    gpurun.prefix = shutil.copytree(prefix, gpurun.root / "installed")
    gpurun("ls")
    (gpurun.prefix / "bin/gpurun-gateway").unlink()
    shutil.copy(prefix / "bin/gpurun-gateway", gpurun.prefix / "bin")
    login.serve(**WITH_CODE)
    gpurun.terminal(*login.add).answer(CODE_PROMPT, CODES[0], secret=True).finish()


@only_openssh
def test_the_users_own_session_does_not_end_with_the_link(gpurun, login):
    login.serve().files.configure("ControlMaster auto", f"ControlPath {gpurun.root}/master")
    gpurun(*login.add)
    gate = login.account.home / "gate"
    line = f"echo up; until [ -e {gate} ]; do sleep .1; done"
    own = gpurun.shell(f"ssh -F {login.files.config} {login.files.destination} '{line}'")
    own.expect("up")
    (link,) = (child for child in gpurun.gateway().children() if child.name() == "ssh")
    gpurun("site", "rm", "hpc")
    await_exit(link.pid)
    gate.touch()
    own.finish()


def test_a_changed_host_key_is_refused_without_a_question(gpurun, login):
    gpurun(*login.serve().add)
    gpurun.stop_gateway()
    login.files.trust((BED / "ssh/id_ed25519.pub").read_text().strip())
    known_hosts = login.files.known_hosts.read_text()

    screen = gpurun.terminal("submit", "./probe").finish(125).screen
    assert re.search("(?is)host key.*changed", screen) and "ssh-keygen" in screen
    assert login.files.known_hosts.read_text() == known_hosts
    assert (login.server.logins(), gpurun.json("ls")) == (1, [])


@pytest.mark.parametrize("kind, hashed", [("ed25519", False), ("ed25519", True), ("ecdsa", True)])
def test_one_known_host_key_is_enough(gpurun, login, kind, hashed):
    login.serve().files.trust(host_key(kind))
    if hashed:
        administer("ssh-keygen", "-H", "-f", login.files.known_hosts)
    gpurun(*login.add)
    assert login.server.logins() == 1


def test_a_key_that_the_host_does_not_know_is_explained(gpurun, login):
    (login.account.home / ".ssh/authorized_keys").write_text("")
    message = gpurun.refusal(*login.serve().add)
    assert login.account.name in message and re.search("(?i)denied|refused|accept", message)
    assert list(gpurun.home.glob("sites/*")) == []


def test_an_ssh_agent_that_is_younger_than_the_gateway_is_used(gpurun, login):
    login.serve()
    gpurun("gateway", "status")
    socket = gpurun.root / "agent.sock"
    with subprocess.Popen(["ssh-agent", "-D", "-a", socket], stdout=subprocess.DEVNULL) as agent:
        try:
            eventually(socket.exists, "ssh-agent to listen")
            administer("env", f"SSH_AUTH_SOCK={socket}", "ssh-add", login.files.key)
            login.files.lock_key(SECRET)
            gpurun.env["SSH_AUTH_SOCK"] = str(socket)
            gpurun(*login.add)
        finally:
            agent.terminate()
    login.assert_serves_jobs_without_another(jobs=1)


@only_libssh2
def test_an_rsa_key_with_libssh2_1_10_names_the_cause_and_the_way_out(gpurun, login):
    if not administer("pkg-config", "--modversion", "libssh2").startswith("1.10"):
        pytest.skip("the system's libssh2 is not 1.10")
    login.serve().files.use_key("rsa")
    message = gpurun.refusal(*login.add)
    assert all(word in message for word in ("RSA", "libssh2", "ed25519", "openssh"))


@only_libssh2
def test_an_rsa_key_works_with_libssh2_1_11(gpurun, login):
    use_libssh2_1_11(gpurun)
    login.serve().files.use_key("rsa")
    gpurun(*login.add)
    login.assert_serves_jobs_without_another(jobs=1)


@pytest.mark.parametrize("login", ["openssh"], indirect=True)
def test_a_jump_host_in_the_users_config_is_used(gpurun, login):
    config = login.serve().files.config
    outer = config.read_text().replace("Host login", f"Host outer\n User {login.account.name}")
    config.write_text(f"{config.read_text()} ProxyJump outer\n{outer}")
    gpurun(*login.add)
    assert login.server.logins() == 2
    assert gpurun("submit", "./probe", "say", "through").out == "through\n"


def test_identities_only_keeps_a_full_agent_from_using_up_the_tries(gpurun, login):
    config = login.serve().files.config
    config.write_text(config.read_text() + " IdentitiesOnly yes\n")
    socket = gpurun.root / "agent.sock"
    with subprocess.Popen(["ssh-agent", "-D", "-a", socket], stdout=subprocess.DEVNULL) as agent:
        try:
            eventually(socket.exists, "ssh-agent to listen")
            for key in (gpurun.root / f"other{number}" for number in range(7)):
                administer("ssh-keygen", "-t", "ed25519", "-N", "", "-f", key)
                administer("env", f"SSH_AUTH_SOCK={socket}", "ssh-add", key)
            gpurun.env["SSH_AUTH_SOCK"] = str(socket)
            gpurun(*login.add)
        finally:
            agent.terminate()
