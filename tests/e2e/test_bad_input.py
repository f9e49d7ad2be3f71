"""Bad input gets one message that names the cause and the next step, and leaves nothing behind."""

import os

import pytest


def assert_refused(gpurun, arguments, *words):
    message = gpurun.refusal(*arguments)
    assert message.count("gpurun: ") == 1
    for word in words:
        assert word in message
    assert gpurun.json("ls") == []
    assert [path for path in gpurun.state.glob("blobs/**/*") if path.is_file()] == []


@pytest.mark.parametrize(
    "options, words",
    [
        (["--size", "3"], ["--size", " -- "]),
        (["-n", "3"], ["-n", " -- "]),
        (["--gpus"], ["--gpus"]),
        (["--gpus", "many"], ["--gpus", "many"]),
        (["--gpus=-1"], ["--gpus", "-1"]),
        (["--gpus", "99999999999999999999"], ["--gpus"]),
        (["--cpus", "0"], ["--cpus", "0"]),
        (["--time", "30"], ["30", "unit"]),
        (["--time", "0s"], ["time"]),
        (["--mem", "16"], ["16", "unit"]),
        (["--env", "=x"], ["variable name"]),
        (["--env", "NOT_SET_HERE"], ["NOT_SET_HERE"]),
        (["--module", "cuda; id"], ["cuda; id"]),
        (["--partition", "a b"], ["a b"]),
        (["--site", "nowhere"], ["nowhere", "gpurun site"]),
    ],
    ids=lambda words: " ".join(words),
)
def test_a_bad_option(gpurun, site, options, words):
    assert_refused(gpurun, ["submit", "./probe", *options], *words)


def test_a_missing_program(gpurun, site):
    assert_refused(gpurun, ["submit", "./a.out"], "a.out", "--remote")


def test_no_program(gpurun, site):
    assert_refused(gpurun, ["submit", "--gpus", "1"], "name the program")


def test_a_folder_as_the_program(gpurun, site):
    (gpurun.folder / "build").mkdir()
    assert_refused(gpurun, ["submit", "./build"], "build", "directory")


def test_a_fifo_as_the_program(gpurun, site):
    os.mkfifo(gpurun.folder / "fifo", 0o755)
    assert_refused(gpurun, ["submit", "./fifo"], "fifo")


@pytest.mark.parametrize("content", ["", "1,2,3\n"], ids=["empty", "data"])
def test_a_file_that_is_no_program(gpurun, site, content):
    gpurun.write("data.csv", content, 0o755)
    assert_refused(gpurun, ["submit", "./data.csv"], "data.csv")


def test_an_unknown_command(gpurun):
    assert_refused(gpurun, ["sumbit", "./probe"], "sumbit", "--help")


def test_help_names_the_commands_and_starts_nothing(gpurun):
    commands = "submit run ls status logs wait cancel rerun rm site gateway".split()
    assert set(commands) <= set(gpurun("--help").out.split())
    for command in commands:
        assert "Usage" in gpurun(command, "--help").out
    assert not gpurun.home.exists()
