"""No other user of the cluster can read a job's program, arguments, environment or output."""

import os
import re
from subprocess import PIPE

from support.sites import BOTH, on
from support.waiting import eventually

SECRET = "secret-5e1f"


def probe_of(site):
    return next(process for process in site.account.processes() if process.name() == "probe")


@on(*BOTH)
def test_the_scheduler_and_other_users_see_nothing_of_a_job(gpurun, site, new_account):
    script = gpurun.script(f"echo {SECRET} | tee result; sleep 300", name=f"{SECRET}.sh")
    options = ["--env", f"TOKEN={SECRET}", "--name", SECRET]
    gpurun.start("submit", script, f"argument-{SECRET}", *options).expect(SECRET)
    job = gpurun.await_job(state="running")

    assert SECRET not in site.scheduler.describe(job["scheduler_id"]) + str(job["submission"])
    # The program's own command line is public on its node, as it would be without gpurun.
    public = [p.info["cmdline"] for p in site.account.processes() if p.name() != script[2:17]]
    assert SECRET not in str(public)

    search = ["grep", "-rls", SECRET, site.account.home]
    assert site.account.run(*search, check=False)
    assert new_account().run(*search, check=False) == ""
    assert site.root.stat().st_mode & 0o077 == 0


@on("slurm-bash")
def test_another_user_can_neither_join_nor_feed_a_job(gpurun, site, new_account):
    """They may know all that is public: the folder, the job's name and the relay's port."""
    client = gpurun.start("submit", "./probe", "say", SECRET, "cat", "--hold", "5m", stdin=PIPE)
    client.expect(SECRET)
    gpurun.start("ssh", "echo in; sleep 300").expect("in")
    stranger, (folder,) = new_account(), site.root.glob("allocations/*")
    runner, program = site.account.agents("run")[0].pid, probe_of(site).pid
    (port,) = (c.laddr.port for c in site.account.relay().connections() if c.status == "LISTEN")
    (meeting,) = eventually(lambda: list(folder.glob("*.socket")), "the login's socket")

    def refused(line):
        said = stranger.run(
            "bash", "-c", f"exec 2>&1; echo fed | {line} && echo through", check=False
        )
        return "through" not in said and SECRET not in said

    assert not refused("cat")
    paths = [folder / "out/0", folder / "in.0/0", f"/proc/{program}/environ"]
    paths += [f"/proc/{pid}/fd/{number}" for pid in (runner, program) for number in (0, 1)]
    for path in paths:
        assert os.path.exists(path)
        assert refused(f"head -c 99 {path}") and refused(f"tee -a {path}"), path
    assert refused(f"mkdir {folder}/in.9")
    dial = f"import socket; socket.socket(socket.AF_UNIX).connect('{meeting}')"
    assert refused(f'/usr/bin/python3 -c "{dial}"')
    assert refused(f"srun --jobid {gpurun.job()['scheduler_id']} --overlap true")

    tls = f"openssl s_client -connect 127.0.0.1:{port} -psk_identity {folder.name} -psk"
    key = re.search(rb'"key":"(\w+)"', (folder / "in.0/0").read_bytes())[1]
    for guess in (b"0" * len(key), key[:-1]):
        assert refused(f"{tls} {guess.hex()}")
    assert refused(f"openssl s_client -connect 127.0.0.1:{port}")
    assert refused(f"(exec 3<>/dev/tcp/127.0.0.1/{port}; printf %08d 0 >&3; grep -q {SECRET} <&3)")
    assert not refused(f"{tls} {key.hex()}"), "only the key was lacking"

    client.send(b"mine\n")
    client.process.stdin.close()
    assert client.finish().out == f"{SECRET}\nmine\n"


def test_another_user_of_the_laptop_cannot_reach_the_gateway(gpurun, site, new_account):
    gpurun.root.chmod(0o755)
    gpurun("submit", "./probe", "say", SECRET, "--name", SECRET)
    status, stranger = gpurun.json("gateway", "status"), new_account()
    assert stranger.run("grep", "-rls", SECRET, gpurun.home, check=False) == ""
    assert stranger.run("cat", status["token_file"], check=False) == ""
    host, port = status["url"].removeprefix("http://").split(":")
    request = rf"GET /v1/jobs HTTP/1.1\r\nHost: {host}:{port}\r\nConnection: close\r\n\r\n"
    ask = f"exec 3<>/dev/tcp/{host}/{port}; printf '{request}' >&3; cat <&3"
    reply = stranger.run("bash", "-c", ask)
    assert reply.startswith("HTTP/1.1 401") and SECRET not in reply


@on(*BOTH)
def test_what_the_user_names_never_becomes_syntax(gpurun, site):
    mark = site.marks()
    text = f"a b'\"`touch {mark}` $(touch {mark});touch {mark}\n#SBATCH -J x\n#$ -N x\n%j!"
    options = ["--name", text, "--env", f"TEXT={text}"]
    result = gpurun("submit", "./probe", "env", "TEXT", "say", text, *options)
    assert result.out == f"{text}\n{text}\n"
    for option in ("--partition", "--account", "--gpu-type", "--module", "--site"):
        for value in (text, "-x"):
            assert "gpurun: " in gpurun.refusal("submit", "./probe", f"{option}={value}")
    gpurun.refusal("submit", "./probe", "--env", f"$(touch {mark})=1")
    assert len(gpurun.json("ls", "--state", "succeeded")) == 1 and not mark.path.exists()
