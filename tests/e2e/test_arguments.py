"""What is run, and the arguments and environment that it gets."""

import shutil

import pytest

from support.sites import ALL_PAIRS, BOTH, on

AWKWARD = [
    b"",
    b"two words",
    b"wow!x !!",
    b"$HOME `id` $(id)",
    b"'single' \"double\" \\",
    b"line\nbreak\r\n",
    b"* ~ ; & | > #",
    b"--gpus",
    b"-h",
    b"--",
    "naïve ✓".encode(),
    b"\xff\xfe not UTF-8",
    b"x" * 100_000,
]


@on("local", *ALL_PAIRS)
def test_arguments_and_environment_arrive_unchanged(gpurun, site):
    value = b"=".join(AWKWARD[:-1])
    steps = ["env", "VALUE", "echo"]
    result = gpurun("submit", "./probe", "--env", b"VALUE=" + value, *steps, "--", *AWKWARD)
    assert result.stdout == value + b"\n" + b"".join(argument + b"\0" for argument in AWKWARD)


def test_submit_takes_options_anywhere(gpurun, site):
    result = gpurun("submit", "--name", "n", "./probe", "echo", "a", "--gpus=0", "b", "--", "--mem")
    assert result.out == "a\0b\0--mem\0"
    assert (gpurun.job()["name"], gpurun.job()["resources"]["gpus"]) == ("n", 0)


def test_repeatable_options_take_one_value_each(gpurun, site):
    result = gpurun("submit", "--env", "A=1,2", "--env", "B=[x]", "./probe", "env", "A", "env", "B")
    assert result.out == "1,2\n[x]\n"


def test_run_gives_all_after_the_program_to_the_program(gpurun, site):
    result = gpurun("run", "--name", "n", "./probe", "echo", "--gpus", "3", "--", "--help", "ls")
    assert result.out == "--gpus\0003\0--\0--help\0ls\0"
    assert gpurun.job()["resources"]["gpus"] == 1


@on("local", "slurm-bash", "sge-bash-child")
def test_the_laptops_environment_travels_only_through_env(gpurun, site):
    gpurun.stop_gateway()
    gpurun.env |= {"PRIVATE": "no", "SHARED": "yes"}
    result = gpurun("submit", "./probe", "env", "PRIVATE", "env", "SHARED", "--env", "SHARED")
    assert result.out == "(unset)\nyes\n"


@on("local", "sge-tcsh")
def test_a_program_may_have_an_awkward_name(gpurun, site):
    program = gpurun.folder / "build dir" / "1st pro'gram!$x"
    program.parent.mkdir()
    shutil.copy(gpurun.folder / "probe", program)
    assert gpurun("submit", program, "say", "hello").out == "hello\n"


def test_a_bare_name_or_a_symlink_names_a_program(gpurun, site):
    (gpurun.folder / "link").symlink_to("probe")
    assert gpurun("submit", "probe", "say", "bare").out == "bare\n"
    assert gpurun("submit", "./link", "say", "linked").out == "linked\n"


@on("slurm-bash")
def test_a_rebuilt_program_is_the_one_that_runs(gpurun, site):
    queued = gpurun.detach(gpurun.script("echo first"), site.held)
    assert gpurun("submit", gpurun.script("echo again")).out == "again\n"
    site.scheduler.release(gpurun.job(queued)["scheduler_id"])
    assert gpurun("logs", "-f", queued).out == "first\n"


@on(*BOTH)
def test_a_script_runs_under_its_shebang(gpurun, site):
    gpurun.write("job.py", "#!/usr/bin/env python3\nimport sys\nprint(sys.argv[1:])\n", 0o755)
    assert gpurun("submit", "./job.py", "a b").out == "['a b']\n"


@pytest.mark.parametrize(
    "source",
    [
        "#!/bin/sh\r\nif true; then\r\necho ok\r\nfi\r\n",
        "\ufeff#!/bin/sh\necho ok\n",
        "\ufeff#!/usr/bin/env bash\r\necho ok\r\n",
    ],
    ids=["crlf", "bom", "both"],
)
def test_a_script_saved_on_windows_runs(gpurun, site, source):
    gpurun.write("job.sh", source, 0o755)
    assert gpurun("submit", "./job.sh").stdout == b"ok\n"


@on(*BOTH)
def test_remote_runs_a_program_that_is_on_the_cluster_only(gpurun, site):
    site.account.add_command("deviceQuery", 'echo "Result = $1"')
    for program in (site.account.home / "bin/deviceQuery", "deviceQuery", "~/bin/deviceQuery"):
        assert gpurun("submit", "--bare", "--remote", program, "PASS").out == "Result = PASS\n"
    assert list(site.root.glob("blobs/*")) == []


def test_a_missing_remote_program_is_named(gpurun, site):
    assert "/no/such/sample" in gpurun.refusal("submit", "--remote", "/no/such/sample")
