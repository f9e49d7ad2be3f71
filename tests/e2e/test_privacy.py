"""No other user of the cluster can read a job's program, arguments, environment or output."""

from support.sites import BOTH, on

SECRET = "secret-5e1f"


@on(*BOTH)
def test_the_scheduler_and_other_users_see_nothing_of_a_job(gpurun, site, new_account):
    script = gpurun.script(f"echo {SECRET} | tee result; sleep 300", name=f"{SECRET}.sh")
    options = ["--env", f"TOKEN={SECRET}", "--name", SECRET]
    gpurun.start("submit", script, f"argument-{SECRET}", *options).expect(SECRET)
    job = gpurun.await_job(state="running")

    assert SECRET not in site.scheduler.describe(job["scheduler_id"]) + str(job["submission"])
    # The program's own command line is public on its node, as it would be without gpurun.
    public = [p.info["cmdline"] for p in site.account.processes() if p.name() != script[2:17]]
    assert SECRET not in str(public)

    search = ["grep", "-rls", SECRET, site.account.home]
    assert site.account.run(*search, check=False)
    assert new_account().run(*search, check=False) == ""
    assert site.root.stat().st_mode & 0o077 == 0
