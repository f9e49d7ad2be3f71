"""A hold keeps an allocation, and the jobs that fit run in it with no queue."""

import re
import signal

import pytest

from support.cluster import BED
from support.cuda import machine_code
from support.nodes import count_submissions, install_gpus
from support.sites import BOTH, on
from support.waiting import await_exit, eventually, is_alive

pytest_plugins = ["support.cuda_fixtures"]

MINUTE, HOUR = 60, 3600


def plan(gpurun, *options):
    return gpurun.json("submit", "--dry-run", "./probe", *options)


@on(*BOTH)
def test_later_jobs_share_one_scheduler_job_until_the_release(gpurun, site):
    submissions = count_submissions(site)
    gpurun("submit", "./probe", "exit", 3, "--gpus", 1, "--hold", "10m", status=3)
    (hold,) = gpurun.holds()
    assert site.queued() == [hold["scheduler_id"]]

    for word in ("first build", "second build"):
        result = gpurun("submit", gpurun.script(f"echo {word}; echo $SLURM_JOB_ID$JOB_ID"))
        assert result.out == f"{word}\n{hold['scheduler_id']}\n"
        assert f"hold {hold['id']}" in result.err
    gpurun("wait", gpurun.detach("./probe"))
    assert gpurun.job()["hold"] == hold["id"]
    assert submissions() == 1

    assert hold["id"] in gpurun("release").err
    assert (gpurun.holds(), site.queued()) == ([], [])
    assert list(site.root.glob("allocations/*")) == list(site.root.glob("jobs/*")) == []


@on(*BOTH)
def test_each_job_has_its_own_modules_and_variables(gpurun, site):
    def seen(*options):
        return gpurun("submit", "./probe", "env", "CUDA_HOME", "env", "MINE", *options).out.split()

    first = seen("--hold", "5m", "--module", "CUDA/12.4.0", "--env", "MINE=1")
    assert first == [f"{BED}/cuda/12.4.0", "1"]
    assert seen("--module", "cuda/13.0") == [f"{BED}/cuda/13.0", "(unset)"]
    assert str(BED) not in seen()[0]
    assert "CUDA/99" in gpurun.refusal("submit", "./probe", "--module", "CUDA/99")
    assert seen("--module", "CUDA/12.4.0") == [f"{BED}/cuda/12.4.0", "(unset)"]
    assert len({job["scheduler_id"] for job in gpurun.json("ls")}) == 1


def test_each_job_finds_exactly_its_inputs(gpurun, site):
    gpurun.hold()
    script = gpurun.script('find . -mindepth 1 | sort; cat data/*; eval "$1"')
    gpurun.write("data/a", "a\n")
    gpurun.write("data/b", "b\n")

    def seen(then=":"):
        return gpurun("submit", "--bare", "--in", "data", "--out", "none", script, then).out.split()

    whole = ["./data", "./data/a", "./data/b", "./job.sh", "a", "b"]
    for mess in ("rm data/a; mkdir empty", "echo X >data/b; touch new", "chmod 0 data", ":"):
        assert seen(mess) == whole
    (gpurun.folder / "data/a").unlink()
    gpurun.write("data/b", "B\n")
    assert seen() == ["./data", "./data/b", "./job.sh", "B"]


def test_what_a_job_leaves_running_is_gone_before_the_next(gpurun, site):
    strays = site.marks()
    script = gpurun.script(f"setsid sleep 300 &>/dev/null & echo $! >>{strays}")
    gpurun("submit", script, "--hold", "5m")
    assert not is_alive(*strays.pids())


def test_jobs_take_turns_in_order(gpurun, site):
    hold, gate, order = gpurun.hold(), site.gate(), site.marks()
    gpurun.await_job(gpurun.detach("./probe", "await", gate), state="running")
    script = gpurun.script(f"echo $1 >>{order}")
    waiting = [gpurun.detach(script, number) for number in range(3)]
    client = gpurun.start("submit", script, 3).expect(f"turn in hold {hold['id']}", "err")
    assert [(held["state"], held["jobs"]) for held in gpurun.holds()] == [("busy", 5)]

    gpurun("cancel", waiting[1])
    assert order.pids() == []
    gate.open()
    client.finish()
    assert order.pids() == [0, 2, 3]


def test_fresh_passes_by_a_busy_hold(gpurun, site):
    gpurun.await_job(gpurun.detach("./probe", "hang", "--hold", "5m"), state="running")
    assert gpurun("submit", "./probe", "say", "passed", "--fresh").out == "passed\n"
    assert gpurun.job()["hold"] is None


def test_an_idle_hold_is_chosen_before_a_busy_one(gpurun, site):
    gpurun.detach("./probe", "hang", "--hold", "5m")
    idle = gpurun.hold("--fresh")
    gpurun("submit", "./probe")
    assert gpurun.job()["hold"] == idle["id"]


@on("slurm-bash")
def test_a_job_sees_as_many_of_the_held_gpus_as_it_asked_for(gpurun, site):
    def visible(count, *options):
        show = ["./probe", "env", "CUDA_VISIBLE_DEVICES", "--gpus", count, *options]
        return re.findall(r"\d+", gpurun("submit", *show).out)

    (one,) = visible(1, "--hold", "5m")
    assert visible(1) == [one]
    gpurun("release")
    gpurun.hold("--gpus", 3)
    held = visible(3)
    assert (len(set(held)), visible(2), visible(0)) == (3, held[:2], [])
    assert len(site.queued()) == 1


def test_ls_shows_a_hold_with_its_time_left(gpurun, site):
    hold = gpurun.hold("--gpus", 1)
    assert (hold["state"], hold["idle"], hold["resources"]["time"]) == ("idle", 600, 4 * HOUR)
    assert 4 * HOUR - 5 * MINUTE < hold["time_left"] <= 4 * HOUR
    assert re.search(rf"(?m)^{hold['id']} +local +idle +\S+ +(4h|3h5\dm)", gpurun("ls").out)
    assert gpurun.json("ls") == []


@on(*BOTH)
def test_a_hold_stays_within_the_partitions_limit(gpurun, site):
    def asked_for():
        command = " ".join(plan(gpurun, "--hold", "5m")["command"])
        number = int(re.search(r"(?:--time|h_rt)=(\d+)", command)[1])
        return number * MINUTE if site.scheduler.name == "slurm" else number

    assert 4 * HOUR <= asked_for() < 4 * HOUR + 5 * MINUTE
    site.configure(hold_time="100h")
    assert 8 * HOUR - 5 * MINUTE < asked_for() <= 8 * HOUR


def test_an_unstated_time_limit_is_cut_to_what_is_left(gpurun, site):
    hold = gpurun.hold("--time", "20m")
    assert re.search(r"time limit (19|20)m\b", gpurun("submit", "./probe").err)
    assert gpurun.job()["hold"] == hold["id"]
    assert "time limit 15m" in gpurun("submit", "./probe", "--time", "15m").err
    assert gpurun.job()["hold"] == hold["id"]


def test_a_hold_near_its_end_takes_only_a_job_that_states_a_short_time(gpurun, site):
    hold = gpurun.hold("--time", "9m")
    assert re.search(r"queue.* has only [89]m.*left", gpurun("submit", "./probe").err)
    assert (gpurun.job()["hold"], gpurun.job()["resources"]["time"]) == (None, 30 * MINUTE)
    assert plan(gpurun, "--time", "5m")["hold"] == hold["id"]


def test_a_job_whose_time_no_longer_fits_at_its_turn_goes_to_the_queue(gpurun, site):
    gpurun.hold("--time", "2m")
    gate, runs = site.gate(), site.marks()
    gpurun.detach("./probe", "await", gate, "--time", "1m")
    client = gpurun.start("submit", "./probe", "mark", runs, "--time", "115s")
    # The runner counts its first 10 s as start-up.
    eventually(lambda: gpurun.holds()[0]["time_left"] < 109, "the hold's time to run down")
    gate.open()
    assert re.search("has only .* left", client.finish().err)
    assert (gpurun.job()["hold"], len(runs.pids())) == (None, 1)


def test_a_hold_ends_at_its_own_time_limit(gpurun, site):
    site.configure(hold_time="1s")
    gpurun("submit", "./probe", "hang", "--hold", "5m", status=124)
    eventually(lambda: not gpurun.holds(), "the hold to end")


def test_a_jobs_time_limit_ends_the_job_and_not_the_hold(gpurun, site):
    hold = gpurun.hold()
    gpurun("submit", "./probe", "hang", "--time", "1s", status=124)
    gpurun("submit", "./probe")
    assert gpurun.job()["hold"] == hold["id"]


@on("slurm-bash")
def test_a_job_that_does_not_fit_says_why_it_queues(gpurun, site):
    options = ["--cpus", 2, "--mem", "2G", "--time", "1h", "--gpu-type", "a100"]
    hold = gpurun.hold(*options, "--partition", "gpu")
    assert plan(gpurun, "--cpus", 2, "--mem", "1G", "--gpu-type", "a100")["hold"] == hold["id"]
    for options, reason in [
        (["--gpus", 2], "GPUs"),
        (["--cpus", 3], "CPUs"),
        (["--mem", "3G"], "memory"),
        (["--gpu-type", "h100"], "GPU type"),
        (["--partition", "small"], "partition"),
        (["--account", "physics"], "account"),
        (["--scheduler-arg=--nice"], "scheduler arguments"),
        (["--time", "2h"], "left"),
    ]:
        planned = plan(gpurun, *options)
        assert (planned["hold"], planned["command"][0]) == (None, "sbatch")
        assert re.search(f"hold {hold['id']} .*{reason}", " ".join(planned["notes"]))
    assert "too few GPUs" in gpurun("submit", "./probe", "--gpus", 2).err
    assert gpurun.job()["scheduler_id"] != hold["scheduler_id"]


@on("slurm-bash")
def test_a_program_that_does_not_fit_the_held_node_goes_to_one_that_it_fits(
    gpurun, site, cuda_probe
):
    install_gpus(site)
    hold = gpurun.hold("--gpu-type", "a100")
    result = gpurun("submit", cuda_probe(12, *machine_code(90)), "say", "ran")
    assert result.out == "ran\n"
    assert re.search(f"hold {hold['id']} .*does not fit", result.err)
    assert (gpurun.job()["hold"], gpurun.job()["resources"]["gpu_type"]) == (None, "h100")


@on("sge-bash")
def test_a_hold_that_the_scheduler_refuses_leaves_nothing(gpurun, site):
    assert "nope" in gpurun.refusal("hold", "--partition", "nope")
    eventually(lambda: not gpurun.holds(), "the hold to be forgotten")
    assert (gpurun.json("ls"), site.queued()) == ([], [])


def test_the_idle_time_does_not_run_out_while_a_job_runs(gpurun, site):
    gate = site.gate()
    first = gpurun.await_job(
        gpurun.detach("./probe", "await", gate, "--hold", "1s"), state="running"
    )
    eventually(lambda: gpurun.holds()[0]["time_left"] < 4 * HOUR - 1, "the idle time to pass")
    second = gpurun.detach("./probe")
    gate.open()
    assert gpurun.json("wait", second)["hold"] == first["hold"]
    eventually(lambda: not gpurun.holds(), "the hold to end")


def test_release_lets_a_busy_hold_finish_its_jobs_and_take_no_more(gpurun, site):
    hold, gate = gpurun.hold(), site.gate()
    jobs = [gpurun.detach("./probe", "await", gate) for _ in range(2)]
    assert "no more jobs" in gpurun("release").err
    assert [held["state"] for held in gpurun.holds()] == ["releasing"]
    assert plan(gpurun)["hold"] is None
    gate.open()
    assert [gpurun.json("wait", job)["hold"] for job in jobs] == [hold["id"]] * 2
    eventually(lambda: not gpurun.holds(), "the hold to end")


def test_release_may_name_one_hold(gpurun, site):
    assert "no hold" in gpurun("release").err
    first, second = gpurun.hold(), gpurun.hold("--fresh")
    assert "h99" in gpurun.refusal("release", "h99")
    assert [hold["id"] for hold in gpurun.json("release", first["id"])] == [first["id"]]
    assert [hold["id"] for hold in gpurun.holds()] == [second["id"]]


@on("sge-bash")
@pytest.mark.parametrize("way", ["release", "ctrl-c"])
def test_a_hold_can_be_given_up_while_it_is_queued(gpurun, site, way):
    client = gpurun.start("hold", site.held)
    gpurun.await_job(state="queued")
    assert [hold["state"] for hold in gpurun.holds()] == ["queued"]
    if way == "release":
        gpurun("release")
        assert site.queued() == []
    else:
        client.process.send_signal(signal.SIGINT)
    client.finish(125 if way == "release" else 128 + signal.SIGINT)
    site.await_nothing_queued()
    eventually(lambda: not gpurun.holds(), "the hold to be forgotten")


@on("sge-bash")
def test_a_job_waits_for_a_hold_that_is_still_queued(gpurun, site):
    holder = gpurun.start("hold", site.held)
    scheduler_id = gpurun.await_job(state="queued")["scheduler_id"]
    assert "still in the queue" in plan(gpurun, "--detach")["notes"][0]
    client = gpurun.start("submit", "./probe", "say", "ran").expect("still in the queue", "err")
    site.scheduler.release(scheduler_id)
    holder.finish()
    assert client.finish().out == "ran\n"
    assert gpurun.job()["scheduler_id"] == scheduler_id


@on("local", "slurm-tcsh")
def test_ctrl_c_and_cancel_end_the_job_and_leave_the_hold(gpurun, site):
    runs = site.marks()
    terminal = gpurun.terminal("submit", "./probe", "say", "ready", "hang", "--hold", "5m")
    terminal.expect("ready")
    terminal.sendintr()
    terminal.finish(128 + signal.SIGINT)

    job = gpurun.detach("./probe", "mark", runs, "hang")
    runs.wait()
    gpurun("cancel", job)
    await_exit(*runs.pids())
    gpurun("submit", "./probe")
    assert [job["hold"] for job in gpurun.json("ls")] == [gpurun.holds()[0]["id"]] * 3


def test_a_hold_outlives_a_dead_client_and_the_removal_of_its_first_job(gpurun, site):
    runs = site.marks()
    client = gpurun.start("run", "--hold", "5m", "./probe", "mark", runs, "say", "up", "hang")
    client.expect("up").close()
    first = gpurun.await_job(state="cancelled")
    gpurun("rm", first["id"])
    gpurun("submit", "./probe", "mark", runs)
    gpurun("rerun", "last")
    assert [job["hold"] for job in gpurun.json("ls")] == [first["hold"]] * 2
    assert len(runs.pids()) == 3
