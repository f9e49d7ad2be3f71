"""An OpenCL program needs no CUDA, no module and no NVIDIA GPU. Here it runs on PoCL."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support.sites import on

POCL = Path("/etc/OpenCL/vendors/pocl.icd")


@pytest.fixture
def vector_add(gpurun):
    if not POCL.exists():
        pytest.skip("needs PoCL: install deploy/packages/test.txt")
    source = Path(__file__).parents[2] / "examples/vector_add.c"
    subprocess.run(["cc", source, "-lOpenCL", "-o", gpurun.folder / "vector_add"], check=True)
    return "./vector_add"


@on("slurm-tcsh")
def test_the_example_runs_on_the_driver_that_the_site_names(gpurun, site, vector_add):
    facts = gpurun.json("inspect", vector_add)
    assert (facts["opencl"], facts["cuda_version"]) == (True, None)
    vendors = site.account.home / "vendors"
    vendors.mkdir()
    site.configure(env={"OCL_ICD_VENDORS": str(vendors)})
    assert "finding a driver" in gpurun("submit", vector_add, status=1).err

    shutil.copy(POCL, vendors)
    assert re.search(r"(\d+) of \1 results are correct", gpurun("submit", vector_add).out)
    job = gpurun.job()
    assert (job["modules"], job["shipped"]) == ([], [])
