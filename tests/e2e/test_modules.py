"""Modules are loaded on the node, under Environment Modules (bash) and Lmod (tcsh)."""

from support.cluster import BED
from support.sites import BOTH, on

SHOW = ["./probe", "env", "CUDA_HOME"]


def cuda_home(version):
    return f"{BED}/cuda/{version}\n"


def add_module(site, name, body):
    """Whichever module system the account has, it finds the module beside the cluster's own."""
    name = f"{site.account.name}-{name}"
    (BED / "modulefiles" / name).write_text(f"#%Module1.0\n{body}\n")
    return name


@on(*BOTH)
def test_the_option_overrides_the_sites_module(gpurun, site):
    site.configure(modules=["libs/CUDA/11.8.0/binary"])
    assert gpurun("submit", *SHOW).out == cuda_home("11.8.0")
    assert gpurun("submit", *SHOW, "--module", "cuda/13.0").out == cuda_home("13.0")
    assert gpurun.job()["modules"] == ["cuda/13.0"]


@on(*BOTH)
def test_a_modules_chatter_stays_out_of_the_programs_output(gpurun, site):
    chatty = add_module(site, "chatty", 'puts stderr "error: nothing is wrong"\nsetenv LOADED yes')
    modules = ["--module", chatty, "--module", "CUDA/12.4.0"]
    result = gpurun("submit", "--quiet", *SHOW, "env", "LOADED", "env", "LD_LIBRARY_PATH", *modules)
    assert result.out.startswith(f"{cuda_home('12.4.0')}yes\n{BED}/cuda/12.4.0/lib64")
    assert result.err == ""


@on(*BOTH)
def test_an_unknown_module_stops_the_job_before_it_runs(gpurun, site):
    runs = site.marks()
    assert "CUDA/99" in gpurun.refusal("submit", "./probe", "mark", runs, "--module", "CUDA/99")
    assert runs.pids() == []
    assert gpurun.job()["state"] == "failed"


@on("slurm-bash")
def test_a_failed_load_that_exits_0_is_noticed(gpurun, site):
    site.account.add_to_profile("module() { echo 'ERROR:105: Unable to locate it' >&2; }")
    message = gpurun.refusal("submit", *SHOW, "--module", "CUDA/12.4.0")
    assert "CUDA/12.4.0" in message and "Unable to locate it" in message


@on("sge-bash")
def test_modules_need_exist_on_the_node_only(gpurun, site):
    site.account.add_to_profile("[[ $JOB_ID ]] || unset -f module ml _module_raw")
    gpurun.stop_gateway()
    assert gpurun("submit", *SHOW, "--module", "CUDA/12.4.0").out == cuda_home("12.4.0")


@on("slurm-bash")
def test_a_site_without_modules_runs_jobs_but_refuses_to_load_one(gpurun, site):
    site.account.add_to_profile("unset -f module ml _module_raw")
    assert gpurun("submit", "./probe", "say", "fine").out == "fine\n"
    assert "module" in gpurun.refusal("submit", *SHOW, "--module", "CUDA/12.4.0")


@on("sge-bash")
def test_a_sites_set_up_commands_and_environment_reach_the_program(gpurun, site):
    site.configure(setup=["module load cuda/13.0", "echo noise"], env={"A": "site", "B": "site"})
    result = gpurun("submit", *SHOW, "env", "A", "env", "B", "--env", "B=option")
    assert result.out == f"{cuda_home('13.0')}site\noption\n"


@on("slurm-bash", "sge-bash")
def test_the_login_shells_limits_and_umask_reach_the_program(gpurun, site):
    site.account.add_to_profile("umask 027")
    site.configure(setup=["ulimit -Ss 12345", "ulimit -Sn 777"])
    result = gpurun("submit", gpurun.script("ulimit -Ss; ulimit -Sn; umask"))
    assert result.out.split() == ["12345", "777", "0027"]
    assert gpurun("ssh", "ulimit -Ss; ulimit -Sn; umask").out == result.out
