"""`gpurun ssh` logs in inside a hold, through the node's own sshd."""

import os
import re
import socket
import subprocess

import pytest

from support.cluster import BED, administer
from support.debugging import (
    STEPS,
    assert_stepped_through,
    build_debuggee,
    compile_eclipse,
    listening_programs,
    start_gdb,
)
from support.mishaps import stop_gateway
from support.nodes import add_entrance, intercept_submissions
from support.sites import BOTH, ClusterSite, on
from support.waiting import eventually, is_alive


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def write_host_block(gpurun):
    return gpurun.write("ssh.conf", gpurun("ssh", "--config").out)


def offer_port(gpurun, *options):
    """Returns the command, and the connection's values that it prints."""
    server = gpurun.start("ssh", "--port", 0, *options).expect("Known hosts .*\n")
    return server, dict(re.split(r"  +", line) for line in server.out.splitlines())


@pytest.fixture(scope="session")
def eclipse_classes(tmp_path_factory):
    return compile_eclipse(tmp_path_factory.mktemp("eclipse"))


def start_eclipse(gpurun, classes, values, *lines):
    login = " ".join(f"'{values[key]}'" for key in ("Port", "User", "Private key"))
    host_key = (gpurun.home / "ssh/host_key.pub").read_text()
    gpurun.write("known_hosts", f"[127.0.0.1]:{values['Port']} {host_key}")
    launches = " ".join(f"'{line}'" for line in lines)
    java = f"java -Xshare:auto -XX:TieredStopAtLevel=1 -cp {classes} EclipseLaunch"
    return gpurun.shell(f"{java} {login} known_hosts a.out uploaded {launches}")


@on(*BOTH)
def test_a_login_has_the_holds_gpus_and_modules_and_all_that_ssh_offers(gpurun, site):
    shown = "printenv CUDA_HOME; printenv MINE; printenv SLURM_JOB_ID || printenv JOB_ID; exit 4"
    options = ["--module", "CUDA/12.4.0", "--env", "MINE=a $b"]
    result = gpurun("ssh", *options, shown, status=4)
    (hold,) = gpurun.holds()
    assert result.out.endswith(f"{BED}/cuda/12.4.0\na $b\n{hold['scheduler_id']}\n")
    in_job = gpurun("run", "./probe", "env", "CUDA_VISIBLE_DEVICES").out.strip()
    in_login = gpurun("ssh", "printenv CUDA_VISIBLE_DEVICES || echo '(unset)'").out
    assert in_login.splitlines()[-1] == in_job

    shell = gpurun.terminal("ssh", *options)
    shell.sendline("tty; printenv PATH; exit 5")
    assert f"{BED}/cuda/12.4.0/bin:" in shell.finish(5).screen and "/dev/pts/" in shell.screen

    write_host_block(gpurun)
    data = gpurun.write("data", "").write_bytes(os.urandom(9 << 20))
    copy = "put data there\nget there back"
    gpurun.shell(f"sftp -F ssh.conf -b - gpurun-hpc <<<'{copy}' && cmp data back").finish()
    assert (site.account.home / "there").stat().st_size == data

    with socket.create_server(("127.0.0.1", 0)) as service:
        near, far = free_port(), free_port()
        forwards = f"-L {near}:127.0.0.1:{far} -R {far}:127.0.0.1:{service.getsockname()[1]}"
        login = gpurun.shell(f"exec ssh -F ssh.conf {forwards} gpurun-hpc 'echo up; sleep 600'")
        login.expect("up\n")
        with socket.create_connection(("127.0.0.1", near)) as there_and_back:
            there_and_back.sendall(b"both ways")
            assert service.accept()[0].recv(100) == b"both ways"
    assert len(site.queued()) == 1

    gpurun("release")
    login.finish(255)
    assert list(site.root.glob("allocations/*")) == []


@on("slurm-bash")
def test_the_proxy_command_never_takes_a_hold_and_only_the_users_key_gets_in(gpurun, site):
    write_host_block(gpurun)
    refused = gpurun.shell("ssh -F ssh.conf gpurun-hpc true").finish(255)
    assert "there is no hold at hpc; take one with 'gpurun hold --site hpc'" in refused.err
    assert site.queued() == []

    gpurun("submit", "./probe", "--hold", "5m", "--module", "CUDA/12.4.0")
    login = gpurun.shell("ssh -F ssh.conf gpurun-hpc printenv CUDA_HOME").finish()
    assert (login.out, login.err) == (f"{BED}/cuda/12.4.0\n", "")

    other_key = f"s|IdentityFile.*|IdentityFile {BED}/ssh/id_ecdsa|"
    stranger = gpurun.shell(f"sed '{other_key}' ssh.conf >other; ssh -F other gpurun-hpc true")
    assert "Permission denied (publickey)" in stranger.finish(255).err

    stop_gateway(gpurun, site)
    assert gpurun.shell("ssh -F ssh.conf gpurun-hpc echo again").finish().out == "again\n"


@on("slurm-bash")
def test_jobs_and_logins_share_a_hold_without_ending_each_other(gpurun, site):
    daemon = int(gpurun("ssh", "setsid sleep 600 >/dev/null 2>&1 & echo $!").out)
    login = gpurun.start("ssh", "cat", stdin=subprocess.PIPE)
    login.send(b"before\n")
    login.expect("before")
    assert listening_programs(site.account) == ["relay"]
    left_behind = int(gpurun("run", gpurun.script("setsid sleep 600 >&- 2>&- & echo $!")).out)
    assert not is_alive(left_behind) and is_alive(daemon)
    login.send(b"after\n")
    login.expect("after")

    gpurun("release")
    assert "has ended, and the login with it" in login.finish(255).err
    eventually(lambda: not is_alive(daemon), "what the login left running to end")


@on("slurm-bash")
def test_work_keeps_a_hold_and_an_open_connection_does_not(gpurun, site):
    work = "end=$((SECONDS + 9)); while ((SECONDS < end)); do :; done; echo worked; sleep 600"
    login = gpurun.start("ssh", "--idle", "6s", "--ssh-arg=-oServerAliveInterval=1", work)
    assert login.finish(255).out == "worked\n"
    site.await_nothing_queued()


@on(*BOTH)
def test_eclipse_runs_and_debugs_unchanged(gpurun, site, eclipse_classes):
    gpurun.env["CUDA_HOME"] = "/nonexistent"
    build_debuggee(gpurun)
    server, values = offer_port(gpurun)
    port, path = free_port(), site.account.home / "uploaded"
    launches = [f"{path} first", f"gdbserver :{port} {path} second", f"gdbserver :{port} {path}"]
    eclipse = start_eclipse(gpurun, eclipse_classes, values, *launches)
    for done in (1, 2):
        eventually(lambda: eclipse.out.count("[ready for gdb]") == done, "the gdbserver")
        assert listening_programs(site.account) == ["relay"]
        assert_stepped_through(start_gdb(gpurun, f"127.0.0.1:{port}", *STEPS).finish().out)
    output = eclipse.finish().out
    assert "JSch 0.1.5" in output and f"JOB_ID={gpurun.holds()[0]['scheduler_id']}\n" in output
    assert re.findall(r"argument <(.*)>", output) == ["first", "second"]
    assert output.count("twice gives 42") == output.count("[launch ended]") == 3


@on("slurm-bash")
def test_two_users_on_one_node_debug_on_the_same_port(gpurun, site, new_account):
    """The second has a laptop of their own: a network namespace that shares only the gateway."""
    gpurun.env["CUDA_HOME"] = "/nonexistent"
    program, port = gpurun.folder / build_debuggee(gpurun), free_port()
    other = ClusterSite(gpurun, new_account(), "slurm", name="other").add()
    start = "gpurun ssh --site {} gdbserver :%d {}" % port
    first = gpurun.shell(start.format("hpc", site.file(program.read_bytes())))
    first.expect("Listening on port", "err")
    line = start.format("other", other.file(program.read_bytes()))
    assert f"port {port} is in use" in gpurun.shell(line).finish(1).err

    steps = " ".join(f"-ex '{step}'" for step in [f"target remote 127.0.0.1:{port}", *STEPS])
    laptop = gpurun.script(f"ip link set lo up; {line} & gdb -nx -batch a.out {steps}; wait")
    assert_stepped_through(gpurun.shell(f"unshare --net {laptop}").finish().out)
    assert_stepped_through(start_gdb(gpurun, f"127.0.0.1:{port}", *STEPS).finish().out)
    assert "twice gives 42" in first.finish().out


@on("slurm-bash")
def test_a_path_from_a_start_up_file_opens_no_port_on_the_node(gpurun, site):
    for name in (".bashrc", ".zshrc"):
        site.account.write(name, "export PATH=/usr/bin:$PATH OWN=read\n")
    site.account.write(".cshrc", "setenv PATH /usr/bin:$PATH; setenv OWN read\n")
    for shell in ("bash", "zsh", "tcsh"):
        administer(
            "flock", BED / "run/useradd.lock", "usermod", "-s", f"/bin/{shell}", site.account.name
        )
        login = gpurun.terminal("ssh")
        login.sendline(f"echo $SHELL $OWN $HOME; gdbserver :{free_port()} /bin/true")
        login.expect(f"/{shell} read {site.account.home}\r")
        login.expect("Listening on port")
        assert listening_programs(site.account) == ["relay"]


@on("slurm-bash")
def test_the_port_turns_other_users_away(gpurun, site):
    server, values = offer_port(gpurun)
    dial = f"head -c 7 </dev/tcp/127.0.0.1/{values['Port']}"
    assert site.account.run("bash", "-c", dial, check=False) == ""
    assert gpurun.shell(dial).finish().out == "SSH-2.0"


@on("slurm-bash")
def test_a_node_without_sshd_or_terminals_says_what_still_works(gpurun, site):
    add_entrance(site, "mount --bind /dev/null /usr/sbin/sshd")
    intercept_submissions(site)
    assert "has no sshd; 'gpurun debug' still works" in gpurun("ssh", "true", status=255).err

    add_entrance(site, "mount -t devpts -o newinstance,ptmxmode=666 devpts /dev/pts")
    result = gpurun("ssh", "--fresh", "echo", "in")
    assert result.out == "in\n" and "sshd can give no terminal" in result.err


@on("slurm-bash")
def test_a_node_that_cannot_dial_says_what_still_works(gpurun, site):
    site.account.block_connections()
    message = gpurun("ssh", "true", status=255).err
    assert "needs the direct connection" in message and "'gpurun run --tty" in message


def test_site_settings_turn_logins_and_holds_off(gpurun, site):
    site.configure(sshd=False)
    assert "has sshd = false; 'gpurun debug' still works" in gpurun.refusal("ssh", "true")
    site.configure(sshd=True, direct=False)
    assert "has direct = false" in gpurun.refusal("ssh", "true")
    site.configure(direct=True, holds=False)
    for command in (["ssh", "true"], ["hold"], ["run", "--hold", "1m", "./probe"]):
        assert "has holds = false" in gpurun.refusal(*command)
    assert gpurun.holds() == []
    assert "there is no hold h9" in gpurun.refusal("ssh", "--id", "h9")
    assert "only one of" in gpurun.refusal("ssh", "--port", 0, "true")
