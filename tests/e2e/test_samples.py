"""Every job's samples of its GPUs, from a stand-in nvidia-smi."""

from support.api import Api
from support.sites import on
from support.waiting import await_exit, eventually

# It gives at once the lines of as many seconds, each for the GPUs that it was asked about.
NVIDIA_SMI = r"""[[ $* == *--loop-ms=1000* ]] || exit 9
echo $$ >{pid_file}
gpus=${{1#--id=}}
cat <<<$(for line in {lines}; do for gpu in ${{gpus//,/ }}; do echo "$gpu, $line"; done; done)
exec sleep 300"""


def start_job(gpurun, site, lines):
    """Returns the job, the gate that it waits at, and the file of the sampler's process id."""
    gate, sampler = site.gate(), site.marks()
    site.account.add_command("nvidia-smi", NVIDIA_SMI.format(lines=lines, pid_file=sampler))
    return gpurun.detach("./probe", "await", gate), gate, sampler


@on("slurm-bash")
def test_a_jobs_own_gpus_are_sampled_and_status_shows_the_peaks(gpurun, site):
    lines = "'5, 300, 61.20' '97, 2048, [N/A]' '40, 1024, 412.75'"
    job, gate, sampler = start_job(gpurun, site, lines)
    eventually(lambda: gpurun.job(job)["gpu_peaks"], "samples while the job runs")
    gate.open()
    assert "no use" not in gpurun("wait", job).err
    await_exit(*sampler.pids())

    gpurun.stop_gateway()
    assert "97% use, 2.0 GiB of memory, 412 W" in gpurun("status", job).out
    (series,) = Api(gpurun)("get", f"/v1/jobs/{job}/samples")["gpus"]
    assert str(series["gpu"]) == gpurun.job(job)["visible_gpus"]
    assert (series["use_percent"], series["power_watts"]) == ([5, 97, 40], [61, None, 412])
    assert series["memory"] == [300 * 2**20, 2**31, 2**30]


@on("slurm-bash")
def test_a_job_that_never_uses_its_gpu_is_told_so(gpurun, site):
    job, gate, _ = start_job(gpurun, site, "$(yes 0,0,70 | head -300)")
    gpurun.start("logs", "-f", job).expect("showed no use in the job's first 5m", "err")
    gate.open()
    gpurun("wait", job)
    assert "showed no use" in gpurun("status", job).out
