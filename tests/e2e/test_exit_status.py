"""The exit status is the program's; 128+N for signal N; 124 at the time limit; 125 for gpurun."""

import signal

import pytest

from support.sites import BOTH, on
from support.waiting import is_alive


@pytest.mark.parametrize("status", [0, 1, 124, 125, 127, 255])
def test_the_status_is_the_programs(gpurun, site, status):
    gpurun("submit", "./probe", "exit", status, status=status)
    job = gpurun.job()
    assert (job["state"], job["exit_code"]) == ("failed" if status else "succeeded", status)
    gpurun("wait", job["id"], status=status)


@on("sge-bash")
@pytest.mark.parametrize("status", [99, 100])
def test_grid_engine_neither_requeues_nor_holds_a_job_for_its_status(gpurun, site, status):
    runs = site.marks()
    gpurun("submit", "./probe", "mark", runs, "exit", status, status=status)
    site.await_nothing_queued()
    assert len(runs.pids()) == 1


@on("local", "slurm-bash")
@pytest.mark.parametrize("name, words", [("SIGSEGV", "segmentation"), ("SIGKILL", "killed")])
def test_a_fatal_signal_is_named(gpurun, site, name, words):
    number = signal.Signals[name].value
    result = gpurun("submit", "./probe", "say", "last", "raise", number, status=128 + number)
    assert result.out == "last\n"
    assert name in result.err or words in result.err.lower()
    job = gpurun.job()
    assert (job["state"], job["exit_code"]) == ("failed", 128 + number)


@on("local", *BOTH)
def test_the_time_limit_gives_124_and_keeps_the_output(gpurun, site):
    runs = site.marks()
    result = gpurun(
        "submit", "--time", "2s", "./probe", "mark", runs, "say", "a", "hang", status=124
    )
    assert result.out == "a\n"
    assert "time limit" in result.err and "--time" in result.err
    assert gpurun.job()["state"] == "timed_out"
    assert not is_alive(*runs.pids())
    site.await_nothing_queued()


@on("local", "sge-tcsh")
def test_the_program_starts_with_default_signal_handling_and_three_descriptors(gpurun, site):
    gpurun("gateway", "status", preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
    status = gpurun("submit", "--remote", "/bin/cat", "/proc/self/status").out
    masks = dict(line.split(":\t", 1) for line in status.splitlines())
    standard_signals = (1 << 31) - 1  # glibc keeps the next two to itself
    if site.name != "local":
        standard_signals -= 1 << (signal.SIGUSR1 - 1)  # Grid Engine's notice of a suspension
    assert (int(masks["SigIgn"], 16) | int(masks["SigBlk"], 16)) & standard_signals == 0
    # The fourth is the one that ls reads the list through.
    assert gpurun("submit", "--remote", "/bin/ls", "/proc/self/fd").out.split() == list("0123")


@on("local", "slurm-tcsh")
def test_a_program_that_cannot_start_gives_125(gpurun, site):
    gpurun.write("job", "#!/no/such/interpreter\n", 0o755)
    assert "/no/such/interpreter" in gpurun.refusal("submit", "./job")
