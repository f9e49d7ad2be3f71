"""The job sees only the GPUs that it was given, however the site says which they are."""

from pathlib import Path

import pytest

from support.sites import ClusterSite, on

SHOW = ["./probe", "env", "CUDA_VISIBLE_DEVICES"]


def preset_in_jobs(site, name, value):
    """As a site's prolog would. qsub's own `-v NAME=2,0` would end the value at the comma."""
    site.account.add_command("qsub", f"{name}='{value}' exec /usr/bin/qsub -v {name} \"$@\"")


def install_gpus(site, *used_mib):
    source = (Path(__file__).parent / "support/nvidia_smi.py").read_text()
    program = site.account.write("nvidia_smi.py", source)
    loads = ",".join(map(str, used_mib))
    site.account.add_command("nvidia-smi", f'exec /usr/bin/python3 {program} {loads} "$@"')


def indices(visible):
    """A GPU may be named by its index or by the stand-in's UUID, which ends in the index."""
    return [int(name.rsplit("-", 1)[-1]) for name in visible.strip().split(",")]


@on("slurm-tcsh")
def test_slurms_choice_is_kept(gpurun, site):
    script = gpurun.script("echo $CUDA_VISIBLE_DEVICES $SLURM_JOB_GPUS")
    visible, granted = gpurun("submit", script, "--gpus", 2, "--gpu-type", "h100").out.split()
    assert visible == granted == gpurun.job()["visible_gpus"]
    assert len(indices(visible)) == 2 and min(indices(visible)) >= 16


@on("sge-bash")
@pytest.mark.parametrize(
    "name, value, visible",
    [
        ("SGE_GPU", "2,0", "2,0"),
        ("CUDA_VISIBLE_DEVICES", "3,1", "3,1"),
        ("SGE_HGR_gpu", "gpu1 gpu3", "1,3"),
        ("SGE_HGR_gpu_card", "0 2", "0,2"),
    ],
)
def test_grid_engines_choice_is_followed(gpurun, site, name, value, visible):
    install_gpus(site, 0, 0, 0, 0)
    preset_in_jobs(site, name, value)
    assert gpurun("submit", *SHOW, "--gpus", 2).out == f"{visible}\n"


@on("sge-tcsh")
def test_with_nothing_said_the_idlest_gpus_are_taken(gpurun, site):
    install_gpus(site, 9000, 0, 7000, 0)
    assert sorted(indices(gpurun("submit", *SHOW, "--gpus", 2).out)) == [1, 3]


@on("sge-bash")
def test_with_nothing_said_two_jobs_take_different_gpus(gpurun, site):
    install_gpus(site, 0, 0)
    clients = [gpurun.start("submit", *SHOW, "hang") for _ in range(2)]
    assert sorted(indices(client.expect("\n").out) for client in clients) == [[0], [1]]


@on("slurm-bash", "sge-bash")
def test_a_job_that_asks_for_no_gpu_sees_none(gpurun, site):
    install_gpus(site, 0, 0)
    assert gpurun("submit", *SHOW, "--gpus", 0).out in ("\n", "-1\n", "NoDevFiles\n")


@on("slurm-bash")
def test_a_start_up_file_cannot_widen_the_grant(gpurun, site):
    site.account.add_to_profile("export CUDA_VISIBLE_DEVICES=0,1,2,3")
    visible = gpurun("submit", *SHOW, "--gpu-type", "h100").out
    assert len(indices(visible)) == 1 and indices(visible)[0] >= 16


@on("sge-bash")
def test_a_start_up_file_cannot_override_grid_engines_grant(gpurun, site):
    install_gpus(site, 0, 0, 0, 0)
    preset_in_jobs(site, "SGE_HGR_gpu", "gpu2")
    site.account.write(".profile", "export CUDA_VISIBLE_DEVICES=0,1,2,3\n")
    assert gpurun("submit", *SHOW).out == "2\n"


@on("sge-bash")
def test_a_start_up_file_is_not_taken_for_a_grant(gpurun, site):
    install_gpus(site, 9000, 0, 9000, 9000)
    site.account.write(".profile", "export CUDA_VISIBLE_DEVICES=0,2\n")
    assert gpurun("submit", *SHOW).out == "1\n"
    preset_in_jobs(site, "CUDA_VISIBLE_DEVICES", "3")
    assert gpurun("submit", *SHOW).out == "3\n"


def test_the_login_nodes_choice_is_not_taken_for_a_grant(gpurun, new_account):
    account = new_account()
    account.add_to_profile("export CUDA_VISIBLE_DEVICES=0")
    account.write(".sge_request", "-V\n")
    install_gpus(ClusterSite(gpurun, account, "sge").add(), 9000, 0)
    assert gpurun("submit", *SHOW).out == "1\n"


@on("sge-bash")
def test_the_sites_profile_may_grant_gpus(gpurun, site):
    install_gpus(site, 0, 9000, 9000, 9000)
    # The cluster has an /etc of its own. Like many such files, this one acts only once.
    Path(f"/etc/profile.d/{site.account.name}.sh").write_text(
        f'if [ "$HOME" = {site.account.home} ] && [ -n "$JOB_ID" ] && [ -z "$GRANTED" ]; then\n'
        "  export GRANTED=1 CUDA_VISIBLE_DEVICES=2\n"
        "fi\n"
    )
    for profile in ("true", "export CUDA_VISIBLE_DEVICES=1"):
        site.account.write(".profile", f"{profile}\n")
        assert gpurun("submit", *SHOW).out == "2\n"


def test_with_no_scheduler_each_job_of_a_hold_has_its_own_choice(gpurun, site):
    for choice in ("3", "1"):
        own = ["--env", f"CUDA_VISIBLE_DEVICES={choice}"]
        assert gpurun("submit", "--hold", "5m", *SHOW, *own).out == f"{choice}\n"
