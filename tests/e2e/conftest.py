"""Fixtures of the scenario tests, which drive the programs installed in $GPURUN_PREFIX.

    tests/cluster/isolated.sh pytest -n 4 tests/e2e

Without the cluster, the tests that need it are skipped. When CI is set, a skip is a failure.
"""

import os
import platform
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from support import cluster
from support.client import SANITIZER_REPORT, Gpurun
from support.group import group  # noqa: F401 (a fixture)
from support.late import LateFolder
from support.sites import ClusterSite, LocalSite

LOG_TAIL = 8000


def fail_skips_in_ci(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"CI must not skip a test: {report.longrepr}"


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    fail_skips_in_ci((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    fail_skips_in_ci(report)
    if report.failed and report.when != "teardown" and hasattr(item, "gpurun"):
        report.sections += [(name, log[-LOG_TAIL:]) for name, log in item.gpurun.logs().items()]


@pytest.fixture(scope="session")
def prefix():
    prefix = Path(os.environ.get("GPURUN_PREFIX", "")).resolve()
    if not (prefix / "bin/gpurun").is_file():
        pytest.fail("set GPURUN_PREFIX to the folder that gpurun is installed in", pytrace=False)
    return prefix


@pytest.fixture(scope="session")
def probes(tmp_path_factory):
    folder, source = tmp_path_factory.mktemp("probes"), Path(__file__).parent / "support/probe.c"
    for name, flags in {"probe": [], "probe-static": ["-static"]}.items():
        subprocess.run(["cc", *flags, source, "-o", folder / name], check=True)
    return folder


@pytest.fixture
def gpurun(request, prefix, probes):
    """A user with nothing set up yet, whose project folder holds ./probe and ./probe-static."""
    # Not in tmp_path, which is too long for a socket and closed to the cluster's accounts.
    with tempfile.TemporaryDirectory(prefix="gpurun-e2e-") as root:
        request.node.gpurun = gpurun = Gpurun(prefix, Path(root))
        shutil.copytree(probes, gpurun.folder, dirs_exist_ok=True)
        yield gpurun
        gpurun.close()
        reports = [log for log in gpurun.logs().values() if SANITIZER_REPORT.search(log)]
        if reports:
            pytest.fail("\n".join(reports), pytrace=False)


@pytest.fixture(scope="session")
def tracer(prefix):
    agent = prefix / f"libexec/gpurun/gpurun-agent-{platform.machine()}"
    if b"cuptiActivityEnable" not in agent.read_bytes():
        pytest.skip("needs the tracer: build with the CUDA Toolkit installed")


@pytest.fixture
def new_account(gpurun):
    """Makes accounts on the cluster, given a shell."""
    if not cluster.is_up():
        pytest.skip("needs the test cluster: run under tests/cluster/isolated.sh, as root")
    accounts = []

    def make(shell="bash"):
        accounts.append(cluster.Account(shell))
        gpurun.log_sources.append(accounts[-1].logs)
        return accounts[-1]

    yield make
    try:
        gpurun.close()
    finally:
        for account in accounts:
            account.close()


@pytest.fixture
def site(request, gpurun):
    """The user's default site; `local` unless the test names others with @on."""
    name = getattr(request, "param", "local")
    if name == "local":
        return LocalSite(gpurun)
    scheduler, shell, *transport = name.split("-")
    account = request.getfixturevalue("new_account")(shell)
    return ClusterSite(gpurun, account, scheduler, *transport).add()


@pytest.fixture
def late(request, gpurun, new_account):
    """A site whose work folder is late by 1.5 s, from the time that the site has been added."""
    scheduler, shell, connection = request.param.split("-")
    site = ClusterSite(gpurun, new_account(shell), scheduler)
    site.folder = LateFolder(site.account)
    try:
        if connection == "blocked":
            site.account.block_connections()
        site.add("--work-dir", site.folder.path)
        site.configure(query_interval="1s")
        site.folder.set_delay(1.5)
        yield site
        gpurun.close()
    finally:
        site.folder.close()
