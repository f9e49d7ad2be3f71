"""--now starts a job through srun or qrsh, or else says that it queues."""

import os

from support.mishaps import assert_is_a_whole_count, kill_relay
from support.sites import BOTH, on
from support.waiting import await_exit, crash, eventually

LAUNCHERS = ("srun", "qrsh")


def submit_now(gpurun, site, *steps):
    """Returns once the job has printed. Other tests' jobs may make the launcher turn it down."""
    site.account.add_command(site.scheduler.submit, "echo not to be used >&2; exit 1")
    quiet_place = ["--partition", "cpu", "--gpus", 0] if site.scheduler.name == "slurm" else []

    def attempt():
        client = gpurun.start("submit", "--now", *quiet_place, "./probe", *steps)
        eventually(lambda: client.stdout or "cannot start at once" in client.err, "an answer")
        if client.stdout:
            return client
        client.finish(125)
        return None

    return eventually(attempt, "the job to start at once")


@on(*BOTH)
def test_it_starts_with_no_batch_job_and_its_output_is_whole(gpurun, site):
    data = os.urandom(8 << 20)
    steps = ["stdout", site.file(data), "warn", "note", "exit", 3]
    result = submit_now(gpurun, site, *steps).finish(3)
    is_exact = result.stdout == data
    assert is_exact
    assert result.program_err == "note\n"
    site.await_nothing_queued()


@on(*BOTH)
def test_it_queues_if_nothing_is_free_and_says_so(gpurun, site):
    gate, runs = site.gate(), site.marks()
    partition = ["--partition", site.scheduler.small_partition]
    gpurun.await_job(gpurun.detach("./probe", "await", gate, *partition), state="running")
    client = gpurun.start("submit", "--now", "./probe", "mark", runs, *partition)
    client.expect("cannot start at once.*queue", "err")
    gpurun.await_job(state="queued")
    gate.open()
    client.finish()
    assert len(runs.pids()) == 1


@on(*BOTH)
def test_the_launcher_outlives_the_relay_and_a_cancel_ends_it(gpurun, site):
    gate, runs = site.gate(), site.marks()
    steps = ["mark", runs, "count-until", gate, "hang"]
    client = submit_now(gpurun, site, *steps).expect("\n5\n")
    kill_relay(gpurun, site)
    client.expect(f"\n{len(client.out.split()) + 20}\n")
    gate.open()
    client.expect("counted.*\n")
    gpurun("cancel", "last")
    assert_is_a_whole_count(client.finish(143).out)
    assert (site.queued(), len(runs.pids())) == ([], 1)


@on(*BOTH)
def test_a_job_whose_launcher_is_killed_ends_truly_and_frees_its_gpu(gpurun, site):
    site.configure(query_interval="1s", file_delay="1s")
    runs, gate = site.marks(), site.gate()
    client = submit_now(gpurun, site, "mark", runs, "say", "up", "await", gate)
    client.expect("up\n")
    launchers = [process for process in site.account.processes() if process.name() in LAUNCHERS]
    assert launchers
    crash(*launchers)  # as when the login node goes down
    gate.open()
    client.finish(None)
    # The scheduler may or may not end the job before the program has finished.
    assert (gpurun.job()["state"] == "succeeded") == (client.returncode == 0)
    assert (client.out, len(runs.pids())) == ("up\n", 1)
    await_exit(*runs.pids())
    site.await_nothing_queued()


@on("slurm-bash", "slurm-tcsh")
def test_the_gpu_is_given_back_if_all_is_killed_while_the_laptop_is_off(gpurun, site):
    site.configure(query_interval="1s", file_delay="1s")
    submit_now(gpurun, site, "say", "up", "hang").expect("up\n").close()
    crash(gpurun.gateway(), *site.account.agents("relay"))
    for names in (LAUNCHERS, ("gpurun-agent", "probe")):
        crash(*(p for p in site.account.processes() if p.name().startswith(names)))
    site.await_nothing_queued()
    assert "is lost" in gpurun("wait", "last", status=125).err


@on("slurm-bash")
def test_an_allocation_that_srun_never_heard_of_is_given_back(gpurun, site):
    grant = "salloc --no-shell --gres=gpu:1 -p gpu $(grep -o -e '--job-name=[^ ]*' <<<\"$*\")"
    site.account.add_command("srun", f"{grant}; echo 'Socket timed out' >&2; exit 1")
    result = gpurun("submit", "--now", "./probe", "say", "ran")
    assert result.out == "ran\n" and "cannot start at once" in result.err
    site.await_nothing_queued()


@on("slurm-bash")
def test_slurm_records_an_undisturbed_job_as_completed(gpurun, site):
    submit_now(gpurun, site, "say", "done").finish()
    site.await_nothing_queued()
    assert "JobState=COMPLETED" in site.scheduler.describe(gpurun.job()["scheduler_id"])


@on("slurm-bash")
def test_a_hold_is_always_a_batch_job(gpurun, site):
    command = gpurun.json("submit", "--dry-run", "--now", "./probe")["command"]
    assert command[0] == "srun" and "--gres=gpu:1" in command
    plan = gpurun.json("submit", "--dry-run", "--now", "./probe", "--hold", "5m")
    assert plan["command"][0] == "sbatch"
    assert "--now" in " ".join(plan["notes"])
    assert "nope" in gpurun.refusal("submit", "--now", "./probe", "--partition", "nope")
