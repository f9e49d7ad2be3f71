"""From nothing to a finished job, with default settings, over every way to the relay."""

import os
import re

from support.sites import ALL_PAIRS, OTHER_LINKS, ClusterSite, on
from support.waiting import eventually


@on(*ALL_PAIRS, *OTHER_LINKS)
def test_submit_behaves_like_running_the_program(gpurun, site):
    site.configure(query_interval="30s")
    steps = ["say", "result", "warn", "note", "cat", "env", "CUDA_HOME", "exit", 3]
    with gpurun.write("input", "from stdin\n").open() as stdin:
        result = gpurun(
            "submit", "./probe", *steps, "--gpus", 1, "--module=CUDA/12.4.0", stdin=stdin, status=3
        )

    assert re.fullmatch(r"result\nfrom stdin\n/.*/cuda/12\.4\.0\n", result.out)
    assert result.program_err == "note\n"
    job = gpurun.job()
    assert (job["state"], job["exit_code"], job["site"]) == ("failed", 3, "hpc")
    assert job["scheduler_id"].isdigit() and job["node"]
    site.await_nothing_queued()
    eventually(lambda: not list(site.root.glob("allocations/*")), "the allocation to be removed")


@on("slurm-bash", "sge-tcsh")
def test_the_job_runs_in_the_scheduler_under_the_users_account(gpurun, site):
    script = gpurun.script('id -un; echo "${SLURM_JOB_ID-$JOB_ID}"')
    assert gpurun("submit", script).out.split() == [site.account.name, gpurun.job()["scheduler_id"]]


def test_site_local_needs_no_set_up(gpurun):
    result = gpurun("submit", "--site", "local", "./probe", "say", "hello")
    assert result.out == "hello\n"
    assert gpurun.job()["state"] == "succeeded"


def test_a_terminal_shows_the_upload_and_one_status_line(gpurun, new_account):
    site = ClusterSite(gpurun, new_account(), "slurm").add()
    with (gpurun.folder / "probe").open("ab") as program:
        program.write(os.urandom(64 << 20))

    terminal = gpurun.terminal("submit", "./probe", "say", "hello", site.held)
    terminal.expect("(?i)upload")
    terminal.expect("queued")
    site.scheduler.release(gpurun.await_job(state="queued")["scheduler_id"])
    screen = terminal.finish().screen

    assert "30m" in screen
    assert screen.count("\n", screen.index("sending this folder"), screen.index("hello")) == 2
