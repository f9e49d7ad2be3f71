"""`gpurun site`: adding, listing and removing, and the accounts that it has to cope with."""

import os
import shutil
import socket
from pathlib import Path

import pytest

from support.cluster import BED, SCHEDULERS, scheduler_environment
from support.sites import ClusterSite, on
from support.ssh import TRANSPORTS, SshFiles
from support.waiting import eventually


def link_commands(folder, wanted):
    folder.mkdir(exist_ok=True)
    for command in Path("/usr/bin").iterdir():
        if wanted(command.name):
            (folder / command.name).symlink_to(command)
    return folder


def offer_in_login_shells_only(account, commands):
    hidden = SCHEDULERS["slurm"].commands | SCHEDULERS["sge"].commands
    plain = link_commands(account.home / "plain", lambda name: name not in hidden)
    scheduler = link_commands(account.home / "scheduler", commands.__contains__)
    account.write(".bashrc", f"PATH={plain}; unset {' '.join(scheduler_environment())}\n")
    account.add_to_profile(f"PATH={plain}:{scheduler}; . {BED}/env.sh")


@pytest.mark.parametrize("scheduler", SCHEDULERS)
def test_add_finds_a_scheduler_that_only_login_shells_have(gpurun, new_account, scheduler):
    account = new_account()
    offer_in_login_shells_only(account, SCHEDULERS[scheduler].commands)
    ssh = SshFiles(gpurun.root / "ssh", account)
    gpurun("site", "add", "hpc", "--ssh", ssh.destination, "--ssh-config", ssh.config)

    site = gpurun.json("site", "show", "hpc")
    assert (site["settings"]["scheduler"], site["is_default"]) == (scheduler, True)
    assert list(account.home.glob(".gpurun/agents/*"))
    assert gpurun("submit", "./probe", "say", "hello", "--gpus", 1).out == "hello\n"
    assert gpurun.job()["site"] == "hpc"


def test_a_host_without_a_scheduler_is_not_added(gpurun, new_account):
    account = new_account()
    offer_in_login_shells_only(account, set())
    ssh = SshFiles(gpurun.root / "ssh", account)
    message = gpurun.refusal("site", "add", "hpc", *ssh.options("openssh"))
    assert "no scheduler" in message and "Slurm" in message
    assert list(gpurun.home.glob("sites/*")) == []


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_an_unreachable_host_is_not_added(gpurun, transport):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        destination = f"ssh://me@127.0.0.1:{not_listening.getsockname()[1]}"
        options = ["--ssh", destination, "--ssh-config", "/dev/null", "--transport", transport]
        message = gpurun.refusal("site", "add", "hpc", *options)
    assert "127.0.0.1" in message and "refused" in message
    assert list(gpurun.home.glob("sites/*")) == []


@pytest.mark.parametrize("name", ["../up", "a b", "local"])
def test_a_bad_name_is_refused(gpurun, name):
    assert name in gpurun.refusal("site", "add", name, "--scheduler", "slurm")
    assert list(gpurun.home.glob("**/*.toml")) == []


def test_start_up_files_that_print_or_read_do_no_harm(gpurun, new_account):
    account = new_account()
    noise = r"printf '\033[1mWelcome\0\377'; echo 'quota: 91%' >&2; seq 20000; cd /"
    account.write(".bashrc", noise)
    account.add_to_profile(f"{noise}; read -r answer; set -o noclobber")
    ClusterSite(gpurun, account, "slurm").add()
    result = gpurun("submit", "--quiet", "./probe", "say", "hello")
    assert (result.out, result.err) == ("hello\n", "")


@pytest.mark.parametrize("scheduler, shell", [("slurm", "tcsh"), ("sge", "bash")])
def test_the_work_folder_can_be_anywhere(gpurun, new_account, scheduler, shell):
    site = ClusterSite(gpurun, new_account(shell), scheduler)
    site.account.run("mkdir", "fast 100%j disk")
    site.add("--work-dir", "~/fast 100%j disk")
    folder = gpurun("submit", gpurun.script("pwd")).out
    assert folder.startswith(f"{site.account.home}/fast 100%j disk/.gpurun/")


def test_a_work_folder_that_cannot_be_written_is_named(gpurun, new_account):
    site = ClusterSite(gpurun, new_account(), "slurm")
    message = gpurun.refusal("site", "add", "hpc", *site.options, "--work-dir", "/usr/share")
    assert "/usr/share" in message and "Permission denied" in message
    assert not site.settings_file.exists()


@on("slurm-tcsh")
def test_the_agent_is_installed_once_and_again_after_a_purge(gpurun, site):
    def agents():
        return {path: path.stat().st_mtime_ns for path in site.root.glob("agents/*")}

    installed = agents()
    gpurun.stop_gateway()
    gpurun("site", "login", "hpc")
    assert agents() == installed

    gpurun("submit", "./probe")
    shutil.rmtree(site.root, ignore_errors=True)
    assert gpurun("submit", "./probe", "say", "again").out == "again\n"


def test_the_first_site_is_the_default_and_others_are_chosen_by_name(gpurun, new_account):
    ClusterSite(gpurun, new_account(), "slurm", name="first").add("--account", "physics")
    second = ClusterSite(gpurun, new_account(), "sge", name="second").add("--partition", "gpu.q")
    assert "second" in gpurun.refusal("site", "add", "second", *second.options)

    defaults = {site["name"]: site["is_default"] for site in gpurun.json("site", "ls")}
    assert defaults == {"first": True, "second": False, "local": False}
    assert set(defaults) <= set(gpurun("site", "ls").out.split())
    assert "physics" in gpurun("site", "show", "first").out
    assert "sbatch" in gpurun("submit", "--dry-run", "./probe").out
    assert "gpu.q" in gpurun("submit", "--dry-run", "./probe", "--site", "second").out


@on("slurm-bash")
def test_a_site_can_be_removed_once_its_jobs_have_ended(gpurun, site):
    job = gpurun.detach("./probe", site.held)
    assert "cancel" in gpurun.refusal("site", "rm", "hpc")
    gpurun("cancel", job)
    gpurun("site", "rm", "hpc")
    assert not site.settings_file.exists()
    assert "hpc" in gpurun.refusal("submit", "--site", "hpc", "./probe")
    eventually(lambda: not site.account.processes(), "the relay to end")
    gpurun("rm", job)


def test_local_is_the_default_on_a_laptop_and_says_so(gpurun):
    if installed := list(filter(None, map(shutil.which, ("sbatch", "qsub")))):
        if os.geteuid() != 0:
            pytest.skip("needs root, to hide this machine's scheduler")
        hide = "".join(f"mount --bind /dev/null {command}; " for command in installed)
        gpurun.launcher = ["unshare", "--mount", "sh", "-ec", hide + 'exec "$@"', "sh"]
    result = gpurun("submit", "./probe", "say", "hello")
    assert result.out == "hello\n"
    assert "local" in result.err


def test_nobody_computes_on_a_login_node_by_accident(gpurun):
    gpurun.env["PATH"] += f":{gpurun.write('bin/sbatch', '#!/bin/false', 0o755).parent}"
    message = gpurun.refusal("submit", "./probe")
    assert "gpurun site add" in message and "--site local" in message
