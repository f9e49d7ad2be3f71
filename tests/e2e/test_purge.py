"""`gpurun site rm --purge` leaves nothing on the cluster, and loses nothing unasked."""

from support.sites import ClusterSite, on
from support.waiting import eventually


def names_in(folder):
    return {path.name for path in folder.iterdir()}


def test_results_are_named_first_and_then_all_is_removed(gpurun, new_account):
    account = new_account("tcsh")
    work = account.home / "my work"
    account.run("mkdir", work)
    account.write(work / "data", "kept")
    before = names_in(account.home)
    site = ClusterSite(gpurun, account, "slurm").add("--work-dir", work)
    gate = site.gate()
    script = f"mkdir closed; touch closed/file; ln -s '{work}' link; chmod 500 closed"
    job = gpurun.detach(gpurun.script(f"{script}; ./probe await {gate}"))
    assert "active job" in gpurun.refusal("site", "rm", "hpc", "--purge", "--force")
    gate.open()
    gpurun.await_job(job, state="succeeded")
    gate.path.unlink()

    message = gpurun.refusal("site", "rm", "hpc", "--purge")
    assert f"job {job} (job.sh): closed/file" in message and "gpurun fetch" in message
    assert list(work.glob(".gpurun/jobs/*/closed/file")) and site.settings_file.exists()

    assert "closed/file" in gpurun("site", "rm", "hpc", "--purge", "--force").err
    assert (names_in(account.home), names_in(work)) == (before, {"data"})
    assert not site.settings_file.exists()
    eventually(lambda: not account.processes(), "the relay to end")
    gpurun("rm", job)


@on("sge-bash")
def test_fetched_results_do_not_stop_it_but_another_machines_job_does(gpurun, site):
    gpurun("submit", gpurun.script("echo made >result"))
    foreign = site.root / "jobs/gpurun-elsewhere"
    site.account.run("mkdir", foreign)
    assert str(foreign) in gpurun.refusal("site", "rm", "hpc", "--purge")
    foreign.rmdir()
    gpurun("site", "rm", "hpc", "--purge")
    assert list(site.account.home.glob(".gpurun*")) == []
    assert gpurun.read("result") == "made\n"
