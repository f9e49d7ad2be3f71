"""--detach, ls, status, logs, wait, rerun and rm."""

import re
from pathlib import Path

import pytest

from support.sites import BOTH, on
from support.waiting import eventually


@on(*BOTH)
def test_detach_prints_only_the_id_once_the_scheduler_has_the_job(gpurun, site):
    result = gpurun("submit", "--detach", "./probe", site.held)
    queued = site.queued()
    job = gpurun.job()
    assert result.out == f"{job['id']}\n"
    assert (job["state"], queued) == ("queued", [job["scheduler_id"]])
    assert "30m" in result.err and result.program_err == ""


def test_ls_and_status_describe_jobs(gpurun, site):
    assert gpurun.json("ls") == []
    gpurun("submit", "./probe", "exit", 3, status=3)
    running = gpurun.detach("./probe", "hang", "--name", "long run")
    gpurun.await_job(running, state="running")

    jobs = {job["name"]: job for job in gpurun.json("ls")}
    assert (jobs["probe"]["state"], jobs["probe"]["exit_code"]) == ("failed", 3)
    assert (jobs["long run"]["id"], jobs["long run"]["exit_code"]) == (running, None)
    assert gpurun.job("last")["id"] == running

    rows = gpurun("ls").out.splitlines()
    for job in jobs.values():
        assert sum(job["name"] in row and job["state"] in row for row in rows) == 1
        description = gpurun("status", job["id"]).out
        assert all(word in description for word in (job["name"], job["state"], "local"))


def test_a_jobs_name_cannot_steer_the_terminal(gpurun, site):
    gpurun("submit", "./probe", "--name", b"\x1b[2Jnew\xff")
    assert "\x1b" not in gpurun("ls").out + gpurun("status", "last").out


def test_the_states_come_in_order(gpurun, site):
    gpurun("submit", "./probe")
    job = gpurun.job()
    states = list(dict.fromkeys(event["state"] for event in job["events"]))
    assert states == ["staging", "queued", "running", "succeeded"]
    assert job["created_at"] <= job["started_at"] <= job["ended_at"]


@on("local", "slurm-tcsh")
def test_logs_shows_what_there_is_and_with_f_all_that_follows(gpurun, site):
    gate = site.gate()
    job = gpurun.detach("./probe", "say", "a", "await", gate, "say", "b", "warn", "c")
    followers = [gpurun.start("logs", "-f", job).expect("a\n") for _ in range(2)]
    assert gpurun("logs", job).out == "a\n"
    gate.open()
    for follower in followers:
        assert (follower.finish().out, follower.program_err) == ("a\nb\n", "c\n")


def test_wait_prints_no_output_and_can_report_the_job(gpurun, site):
    job = gpurun.detach("./probe", "say", "a", "exit", 4)
    assert gpurun("wait", job, status=4).out == ""
    assert gpurun.json("wait", job, status=4)["exit_code"] == 4


def test_detach_cancel_and_rerun_take_json(gpurun, site):
    job = gpurun.json("submit", "--detach", "./probe", "hang")
    assert gpurun.json("cancel", job["id"])["state"] == "cancelled"
    assert gpurun.json("rerun", "--detach", job["id"])["id"] != job["id"]


@on("local", "sge-tcsh")
def test_rerun_repeats_the_job_as_it_was_submitted(gpurun, site):
    script = gpurun.script('echo "$1 $A"; exit 6')
    gpurun("submit", script, "argument", "--env", "A=value", "--time", "5m", status=6)
    first = gpurun.job()
    (gpurun.folder / script).unlink()
    assert gpurun("rerun", first["id"], status=6).out == "argument value\n"
    second = gpurun.job()
    assert second["id"] != first["id"] and second["resources"] == first["resources"]


@on("slurm-bash")
def test_rm_removes_a_job_here_and_at_the_site(gpurun, site):
    job = gpurun.json("wait", gpurun.detach(gpurun.script("echo marker-7c1d | tee result")))
    assert Path(job["folder"], "result").read_text() == "marker-7c1d\n"
    gpurun("rm", job["id"])
    assert gpurun.json("ls") == []
    eventually(lambda: not site.leftovers(), "the site to be clean")
    kept = [path for path in gpurun.state.glob("*/**/*") if path.is_file()]
    assert not [path for path in kept if b"marker-7c1d" in path.read_bytes()]


def test_rm_keeps_a_program_that_another_job_uses_and_frees_no_id(gpurun, site):
    gpurun("submit", "./probe", "say", "kept")
    kept = gpurun.job()["id"]
    gpurun("submit", "./probe")
    removed = gpurun.job()["id"]
    gpurun("rm", removed)
    assert gpurun("rerun", kept).out == "kept\n"
    assert gpurun.job()["id"] != removed


def test_rm_refuses_a_job_that_has_not_ended(gpurun, site):
    job = gpurun.detach("./probe", "hang")
    assert "cancel" in gpurun.refusal("rm", job)
    assert len(gpurun.json("ls")) == 1


@pytest.mark.parametrize("command", ["status", "logs", "wait", "cancel", "rerun", "rm"])
def test_an_unknown_job_is_refused(gpurun, command):
    assert re.search("4711.*gpurun ls", gpurun.refusal(command, "4711"))
    for job in ("last", "../sites", "a b?"):
        assert "job" in gpurun.refusal(command, job)
