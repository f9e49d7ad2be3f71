"""Jobs get a real GPU, and give it back."""

import json
import subprocess
import time


def wait_until(condition):
    deadline = time.monotonic() + 45
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


def test_program_built_without_a_gpu_gives_its_result(user, gpu):
    gpu.assert_computed(user.submit("saxpy", "--gpus", "1").stdout)
    job = user.json("status", "last")
    assert (job["site"], job["state"]) == ("gpu", "succeeded")
    assert job["scheduler_id"].isdigit()


def test_job_sees_the_gpu_it_asked_for(user):
    seen = json.loads(user.submit("witness", "--gpus", "1").stdout)
    assert (seen["gpus"], seen["result"]) == (1, 42)


def test_job_that_asked_for_no_gpu_sees_none(user):
    assert json.loads(user.submit("witness", "--gpus", "0", "--no-check").stdout)["gpus"] == 0


def test_program_of_the_node_runs_with_remote(user, gpu):
    assert gpu.uuid in user.run("run", "--remote", "nvidia-smi", "-L").stdout


def test_site_local_uses_the_gpu_of_this_machine(user, gpu):
    gpu.assert_computed(user.submit("saxpy", "--site", "local").stdout)


def test_cancel_frees_the_gpu(user, gpu):
    threshold = gpu.used_mib() + 1000
    job = user.submit("witness", "hold", "--detach").stdout.strip()
    wait_until(lambda: gpu.used_mib() > threshold)

    user.run("cancel", job)

    wait_until(lambda: user.json("status", job)["state"] == "cancelled")
    wait_until(lambda: gpu.used_mib() < threshold)
    wait_until(lambda: not subprocess.check_output(["squeue", "--noheader"]))
    gpu.assert_computed(user.submit("saxpy").stdout)
