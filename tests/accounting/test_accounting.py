"""A Slurm with slurmdbd: the limits of accounts and qualities of service, and what sacct knows."""

import re

import psutil
import pytest

from support.cluster import BED, administer
from support.sites import ClusterSite
from support.waiting import crash, eventually


def sacctmgr(*words):
    # One at a time: slurmdbd can miss an account that was added beside another.
    administer("flock", BED / "run/sacctmgr.lock", "sacctmgr", "--immediate", *words)


@pytest.fixture
def site(gpurun, new_account):
    """Its user has a Slurm account and a quality of service of their own, both of their name."""
    account = new_account()
    sacctmgr("add", "qos", account.name)
    sacctmgr("add", "account", account.name)
    sacctmgr("add", "user", account.name, f"account={account.name}", f"qos={account.name}")
    site = ClusterSite(gpurun, account, "slurm").add()
    site.configure(query_interval="1s", file_delay="1s")
    return site


def limit(site, kind, *settings):
    sacctmgr("modify", kind, site.account.name, "set", *settings)


TWO_GPUS, AN_HOUR = "--gpus=2", "--time=1h"


@pytest.mark.parametrize(
    "kind, settings, option, cause",
    [
        ("qos", "MaxTRESPerJob=gres/gpu=1", TWO_GPUS, "QOSMaxGRESPerJob"),
        ("qos", "MaxTRESPerJob=gres/gpu=1 Flags=DenyOnLimit", TWO_GPUS, "QOSMaxGRESPerJob"),
        ("qos", "MaxTRESPerNode=gres/gpu=1", TWO_GPUS, "QOSMaxGRESPerNode"),
        ("qos", "MaxTRESPerUser=gres/gpu=1", TWO_GPUS, "the limit for each user is 1"),
        ("qos", "MaxTRESPerAccount=mem=4G", "--mem=6G", "the limit for each account is 4G"),
        ("qos", "GrpTRES=gres/gpu=1", TWO_GPUS, "the limit for all users together is 1"),
        ("qos", "MinTRESPerJob=gres/gpu=3", TWO_GPUS, "QOSMinGRES"),
        ("qos", "MaxWall=10", AN_HOUR, "its time limit is more"),
        ("qos", "MaxSubmitJobsPerUser=0", AN_HOUR, "QOSMaxSubmitJobPerUserLimit"),
        ("user", "MaxTRESPerJob=cpu=1", "--cpus=2", "AssocMaxCpuPerJobLimit"),
        ("user", "MaxWall=10", AN_HOUR, "its time limit is more"),
        ("user", "GrpTRES=gres/gpu=1", TWO_GPUS, "the limit for you is 1"),
        ("account", "GrpTRES=gres/gpu=1", TWO_GPUS, "the limit for your account is 1"),
    ],
)
def test_a_request_above_a_limit_is_not_left_waiting(gpurun, site, kind, settings, option, cause):
    limit(site, kind, *settings.split())
    assert cause in gpurun.refusal("submit", "./probe", option)
    assert site.queued() == []


@pytest.mark.parametrize(
    "kind, setting",
    [
        ("qos", "MaxTRESPerUser=gres/gpu=1"),
        ("qos", "GrpTRES=gres/gpu=1"),
        ("qos", "MaxJobsPerUser=1"),
        ("user", "GrpTRES=gres/gpu=1"),
    ],
)
def test_a_job_that_is_only_behind_another_waits_and_says_why(gpurun, site, kind, setting):
    limit(site, kind, setting)
    gate, queries = site.gate(), site.marks()
    gpurun.await_job(gpurun.detach("./probe", "await", gate), state="running")
    client = gpurun.start("submit", "./probe", "say", "my turn").expect(
        "queued.*at .* limit", "err"
    )
    site.account.add_command("squeue", f'echo $$ >>{queries}; exec /usr/bin/squeue "$@"')
    queries.wait(2)
    gate.open()
    assert client.finish().out == "my turn\n"


def test_a_sweep_at_a_limit_shares_one_inquiry_and_is_not_held_up_by_it(gpurun, site):
    limit(site, "qos", "MaxTRESPerUser=gres/gpu=1")
    inquiries, gate = site.marks(), site.gate()
    site.account.add_command("sacctmgr", f"echo $$ >>{inquiries}; exec sleep 300")
    jobs = [gpurun.detach("./probe", "await", gate) for _ in range(6)]
    for job in jobs[1:]:
        eventually(lambda: "limit" in gpurun.job(job)["reason"], "it to wait at the limit")
    inquiries.wait()
    for job in jobs[1:]:
        gpurun("cancel", job)
    assert len(inquiries.pids()) == 1


def test_a_time_limit_of_exactly_the_most_allowed_runs(gpurun, site):
    limit(site, "qos", "MaxWall=10")
    assert gpurun("submit", "./probe", "say", "ran", "--time", "10m").out == "ran\n"


def test_a_hold_that_would_last_too_long_names_the_option(gpurun, site):
    limit(site, "qos", "MaxWall=60")
    assert re.search("time limit 4h.*--time", gpurun.refusal("hold"))
    assert gpurun.hold("--time", "1h")["time_left"] <= 3600


def test_an_account_that_is_not_the_users_is_refused(gpurun, site):
    message = gpurun.refusal("submit", "./probe", "--account", "root")
    assert re.search("(?i)invalid account", message)
    assert site.queued() == []


def test_sacct_explains_a_job_that_squeue_has_forgotten(gpurun, site):
    runs = site.marks()
    job = gpurun.detach("./probe", "mark", runs, "hang")
    processes = [psutil.Process(*runs.wait()), *site.account.agents("run")]
    scheduler_id = gpurun.job(job)["scheduler_id"]
    gpurun.stop_gateway()
    crash(*processes)
    states = ["sacct", "--noheader", "--allocations", "--format=State", f"--jobs={scheduler_id}"]
    eventually(lambda: "FAILED" in administer(*states), "sacct to hear of it")
    site.account.add_command("squeue", "exit 0")  # as after MinJobAge
    assert "Slurm says FAILED, exit code 0:9" in gpurun("wait", job, status=125).err
