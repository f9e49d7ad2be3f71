"""What the scheduler is asked for, and what happens when it waits, refuses or falters."""

import re
import signal
import time

import pytest

from support.cluster import administer
from support.nodes import add_entrance, intercept_submissions
from support.sites import BOTH, ClusterSite, on
from support.waiting import eventually

REQUEST = ["--gpus", 2, "--cpus", 2, "--mem", "6G", "--time", "90m", "--account", "physics"]


def describe_held_job(gpurun, site, *options):
    job = gpurun.detach("./probe", site.held, *options)
    return site.scheduler.describe(gpurun.job(job)["scheduler_id"])


@on("slurm-bash")
def test_slurm_gets_the_resource_options(gpurun, site):
    job = describe_held_job(gpurun, site, *REQUEST, "--gpu-type", "h100", "--partition", "gpu")
    for wanted in ("gpu:h100:2", "CPUs/Task=2", "MinMemoryNode=6G", "Account=physics", "Requeue=0"):
        assert wanted in job
    assert re.search(r"TimeLimit=01:3\d:00", job)
    assert re.search(r"NumNodes=1(-1)? ", job)


@on("sge-bash")
def test_grid_engine_gets_the_resource_options(gpurun, site):
    job = describe_held_job(gpurun, site, *REQUEST, "--partition", "gpu.q")
    assert re.search(r"hard_queue_list: +gpu.q", job)
    assert re.search(r"parallel environment: +smp range: 2", job)
    assert re.search(r"(account|project): +physics", job)
    assert re.search(r"h_rt=(5[45]\d\d|0?1:3\d:\d\d)", job)
    # Grid Engine multiplies a request by the slots.
    assert re.search(r"gpu=1\b", job)
    assert re.search(r"mem\w*=(3G|3072M)", job)


@on("slurm-bash")
def test_the_default_is_one_gpu_for_30_minutes(gpurun, site):
    job = describe_held_job(gpurun, site)
    assert "gpu:1" in job and "Partition=gpu" in job
    assert re.search(r"TimeLimit=00:3\d:00", job)


@on(*BOTH)
def test_a_waiting_job_says_why_and_then_runs(gpurun, site):
    gate, partition = site.gate(), ["--partition", site.scheduler.small_partition]
    gpurun.await_job(gpurun.detach("./probe", "await", gate, *partition), state="running")
    client = gpurun.start("submit", "./probe", "say", "my turn", *partition)
    client.expect("(?i)queued.*(resources|priority|free|busy|full|slot|ahead)", "err")
    assert gpurun.job()["state"] == "queued" and gpurun.job()["reason"]
    gate.open()
    assert client.finish().out == "my turn\n"


@on(*BOTH)
@pytest.mark.parametrize(
    "options, cause",
    [
        (["--partition", "nope"], "nope"),
        (["--gpus", 64], "(?i)gpu"),
        (["--time", "9h"], "(?i)time"),
        (["--scheduler-arg=-nonsense"], "(?i)nonsense|onsense|option"),
    ],
    ids=["partition", "gpus", "time", "argument"],
)
def test_a_request_that_can_never_start_is_not_left_waiting(gpurun, site, options, cause):
    assert re.search(cause, gpurun.refusal("submit", "./probe", *options))
    assert site.queued() == []


@on(*BOTH)
def test_a_refused_job_leaves_nothing_behind(gpurun, site):
    gpurun.refusal("submit", "--detach", "./probe", "--partition", "nope")
    assert gpurun.json("ls") == []
    eventually(lambda: not site.leftovers(), "the site to be clean")


@on(*BOTH)
def test_a_submission_that_fails_after_queueing_runs_once(gpurun, site):
    submissions, runs = site.marks(), site.marks()
    site.account.add_command(
        site.scheduler.submit,
        f"""/usr/bin/{site.scheduler.submit} "$@" >/dev/null
        echo $$ >>{submissions}
        echo 'error: Socket timed out on send/recv operation' >&2
        exit 1""",
    )
    assert gpurun("submit", "./probe", "mark", runs, "say", "once").out == "once\n"
    site.await_nothing_queued()
    assert (len(submissions.pids()), len(runs.pids())) == (1, 1)


@on("slurm-bash")
def test_a_submission_that_fails_before_queueing_is_repeated_and_may_then_wait(gpurun, site):
    site.configure(query_interval="1s")
    submissions, queries, runs = site.marks(), site.marks(), site.marks()
    site.account.add_command(
        "sbatch",
        f"""echo $$ >>{submissions}
        (( $(wc -l <{submissions}) > 1 )) && exec /usr/bin/sbatch "$@"
        echo 'error: Socket timed out on send/recv operation' >&2
        exit 1""",
    )
    job = gpurun.detach("./probe", "mark", runs, site.held)
    site.account.add_command("squeue", f'echo $$ >>{queries}; exec /usr/bin/squeue "$@"')
    queries.wait(3)
    assert gpurun.job(job)["state"] == "queued"
    (scheduler_id,) = site.queued()
    site.scheduler.release(scheduler_id)
    gpurun("wait", job)
    assert (len(submissions.pids()), len(runs.pids())) == (2, 1)


@on(*BOTH)
def test_a_failed_and_an_empty_query_change_nothing(gpurun, site):
    site.configure(query_interval="1s")
    queries, gate = site.marks(), site.gate()
    job = gpurun.detach("./probe", "await", gate, site.held)
    site.account.add_command(
        site.scheduler.query,
        f"""echo $$ >>{queries}
        case $(wc -l <{queries}) in
          1) echo 'error: Unable to contact the controller' >&2; exit 1 ;;
          2) exit 0 ;;
        esac
        exec /usr/bin/{site.scheduler.query} "$@" """,
    )
    queries.wait(3)
    site.scheduler.release(gpurun.job(job)["scheduler_id"])
    gate.open()
    gpurun("wait", job)


@on(*BOTH)
def test_one_query_covers_all_jobs(gpurun, site):
    site.configure(query_interval="1s")
    for _ in range(50):
        gpurun.start("logs", "-f", gpurun.detach("./probe", site.held))
    times = site.marks()
    query = site.scheduler.query
    site.account.add_command(query, f'date +%s%3N >>{times}; exec /usr/bin/{query} "$@"')
    first, *_, last = times.wait(8)
    # The pauses double from 1/16 of the interval. Load can only lengthen them.
    assert last - first > 3500


@on("slurm-bash")
def test_a_requeued_job_does_not_run_again(gpurun, site):
    runs = site.marks()
    job = gpurun.detach("./probe", "mark", runs, "hang", site.held)
    scheduler_id = gpurun.job(job)["scheduler_id"]
    administer("scontrol", "update", f"job={scheduler_id}", "requeue=1")
    site.scheduler.release(scheduler_id)
    runs.wait()
    administer("scontrol", "requeue", scheduler_id)
    assert gpurun("wait", job, status=None).returncode != 0
    site.await_nothing_queued()
    assert len(runs.pids()) == 1


@on("sge-bash")
def test_a_job_in_grid_engines_error_state_is_explained_and_deleted(gpurun, site):
    site.configure(scheduler_args=["-i", "/no/such/input"])
    assert "/no/such/input" in gpurun.refusal("submit", "./probe")
    site.await_nothing_queued()


@on(*BOTH)
def test_a_dry_run_shows_the_command_and_the_script_and_does_nothing(gpurun, site):
    plan = gpurun("submit", "--dry-run", "./probe", "--gpus", 2, "--scheduler-arg=-extra").out
    assert re.search(rf"{site.scheduler.submit} .*-extra", plan)
    assert re.search(r"gpu[:=]2", plan)
    assert "#!/" in plan
    assert gpurun.json("submit", "--dry-run", "./probe")["command"][0] == site.scheduler.submit
    assert (gpurun.json("ls"), site.queued(), site.leftovers()) == ([], [], [])


@on("sge-bash")
def test_a_program_survives_the_notice_of_a_suspension(gpurun, site):
    gate = site.gate()
    client = gpurun.start("submit", "./probe", "say", "a", "await", gate, "say", "b").expect("a\n")
    (program,) = (p for p in site.account.processes() if p.info["cmdline"][0].endswith("probe"))
    program.send_signal(signal.SIGUSR1)  # as `qmod -sj` does, a minute before it stops the job
    gate.open()
    assert client.finish().out == "a\nb\n"


@on("slurm-bash")
def test_a_suspension_does_not_use_up_the_time_limit(gpurun, site):
    gate = site.gate()
    client = gpurun.start("submit", "./probe", "say", "a", "await", gate, "--time", "10s")
    client.expect("a\n")
    scheduler_id = gpurun.job()["scheduler_id"]
    administer("scontrol", "suspend", scheduler_id)
    time.sleep(11)
    administer("scontrol", "resume", scheduler_id)
    time.sleep(1)
    gate.open()
    client.finish()


@on("sge-bash")
def test_the_users_qstat_defaults_hide_no_job(gpurun, site):
    site.configure(query_interval="1s")
    site.account.write(".sge_qstat", "-s r\n")
    job = gpurun.detach("./probe", site.held)
    eventually(lambda: gpurun.job(job)["reason"], "a reason")
    assert gpurun.job(job)["state"] == "queued"


def test_the_users_sbatch_defaults_do_not_reshape_the_job(gpurun, new_account):
    account = new_account()
    account.add_to_profile(
        "export SBATCH_WAIT=1 SBATCH_ARRAY_INX=0-2 SBATCH_ERROR=/no/such SBATCH_GPUS=2"
    )
    site = ClusterSite(gpurun, account, "slurm").add()
    job = gpurun.detach("./probe", site.held)
    assert len(site.queued()) == 1
    gpurun("cancel", job)


@on("sge-bash")
def test_a_failure_that_qacct_pairs_with_status_0_is_no_success(gpurun, site):
    site.configure(query_interval="1s")
    record = "failed       27  : searching requested shell\nexit_status  0"
    site.account.add_command("qacct", f"echo '{record}'")
    job = gpurun.detach("./probe", site.held)
    site.scheduler.delete(*site.queued())
    assert "failed 27 : searching requested shell" in gpurun("wait", job, status=125).err


@on("sge-bash")
def test_a_profile_that_replaces_the_jobs_shell_is_named(gpurun, site):
    site.configure(query_interval="1s")
    site.account.write(".profile", "exec bash\n")
    assert "~/.profile" in gpurun.refusal("submit", "./probe")


@on("slurm-bash")
def test_a_node_that_does_not_mount_the_work_folder_fails_with_that_reason(gpurun, site):
    site.configure(query_interval="1s", file_delay="1s")
    add_entrance(site, f"mount -t tmpfs none {site.root}")
    intercept_submissions(site)
    assert f"{site.root}" in (message := gpurun.refusal("submit", "./probe"))
    assert "work_dir" in message
