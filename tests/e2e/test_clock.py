"""The laptop's clock may be wrong, or step, as it does in WSL after a sleep."""

import subprocess
from datetime import datetime, timezone
from pathlib import Path

import pytest

from support.sites import ClusterSite
from support.ssh import TRANSPORTS
from support.waiting import eventually, kill

HOUR = 3600


@pytest.fixture
def shift_clock(gpurun):
    library, setting = gpurun.root / "shifted_clock.so", gpurun.root / "shift"
    source = Path(__file__).parent / "support/shifted_clock.c"
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library], check=True)
    gpurun.env |= {"LD_PRELOAD": str(library), "CLOCK_SHIFT_FILE": str(setting)}
    gpurun.env["ASAN_OPTIONS"] += ":verify_asan_link_order=0"
    return lambda seconds: gpurun.write(gpurun.root / "new", str(seconds)).rename(setting)


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_a_wrong_or_stepping_clock_changes_nothing(gpurun, new_account, shift_clock, transport):
    shift_clock(12 * HOUR)
    site = ClusterSite(gpurun, new_account(), "slurm", transport).add()
    first, second = site.gate(), site.gate()
    steps = ["say", "a", "await", first, "say", "b", "await", second, "say", "c"]
    client = gpurun.start("submit", "./probe", *steps).expect("a\n")
    error = datetime.fromisoformat(gpurun.job()["created_at"]) - datetime.now(timezone.utc)
    assert error.total_seconds() > 11 * HOUR

    shift_clock(-12 * HOUR)
    kill(site.account.relay())
    first.open()
    client.expect("b\n")

    shift_clock(48 * HOUR)
    second.open()
    assert client.finish().out == "a\nb\nc\n"


def test_old_jobs_go_unless_they_are_the_newest_or_have_results(gpurun, site, shift_clock):
    gpurun.write(gpurun.home / "gateway.toml", "keep_jobs = 1")

    def listed_after(days):
        gpurun.stop_gateway()
        shift_clock(days * 24 * HOUR)
        return lambda: {job["id"] for job in gpurun.json("ls")}

    shift_clock(0)
    gpurun("wait", unfetched := gpurun.detach(gpurun.script("echo 42 >answer")))
    gpurun("wait", old := gpurun.detach("./probe"))
    running = gpurun.detach("./probe", "hang")
    listed_after(2)
    young, newest = gpurun.detach("./probe"), gpurun.detach("./probe")

    listed = listed_after(91)
    eventually(lambda: old not in listed(), "the old job to be removed")
    assert listed() == {unfetched, running, young, newest}
    listed = listed_after(900)
    eventually(lambda: young not in listed(), "the next job to be removed")
    assert listed() == {unfetched, running, newest}
    gpurun("fetch", unfetched)
    assert gpurun.read("answer") == "42\n"


def test_a_clock_that_is_behind_a_new_certificate_still_logs_in(group, gpurun, shift_clock):
    alice = group.member("alice")
    shift_clock(-12 * HOUR)
    alice.env |= {
        name: gpurun.env[name] for name in ("LD_PRELOAD", "CLOCK_SHIFT_FILE", "ASAN_OPTIONS")
    }
    assert alice("submit", "./probe", "say", "in").out == "in\n"
