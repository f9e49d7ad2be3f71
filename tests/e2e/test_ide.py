"""`gpurun ide` writes settings that work, and leaves the user's own as they are."""

import configparser
import json
import os
import re
import shlex
import xml.etree.ElementTree as xml

import pytest

from support.cuda import TOOLKITS
from support.debugging import STEPS, assert_stepped_through, build_debuggee, start_gdb
from support.nodes import count_submissions
from support.sites import on

OWN_TASKS = """// My tasks, with "gpurun: run" only in a comment ]
{
\t"version": "2.0.0",
\t"tasks": [
\t\t{"label": "build ] \\" //", "dependsOn": ["gpurun: run"]}%s // last
\t]
}
"""
PROJECT = """cmake_minimum_required(VERSION 3.20)
project(trial C)
enable_testing()
add_executable(check check.c)
foreach(name one two three)
  add_test(NAME ${name} COMMAND check ${CMAKE_BINARY_DIR}/expected.txt)
endforeach()
add_test(NAME failing COMMAND check absent.txt)
file(WRITE ${CMAKE_BINARY_DIR}/expected.txt "")
"""
CHECK = """#include <stdio.h>
#include <stdlib.h>
int main(int count, char** arguments) {
  printf("in job %s\\n", getenv("SLURM_JOB_ID"));
  return fopen(arguments[1], "r") == NULL;
}"""


def read_jsonc(text):
    strings_or_comments = r'("(?:\\.|[^"\\])*")|//.*'
    bare = re.sub(strings_or_comments, lambda found: found[1] or "", text.lstrip("\ufeff"))
    return json.loads(re.sub(r",(\s*[]}])", r"\1", bare))


def is_kept_in(old, new):
    """Nothing but insertions turn one into the other."""
    rest = iter(new)
    return all(byte in rest for byte in old)


def test_vscodes_debug_task_is_ready_when_its_pattern_says_so(gpurun, site):
    gpurun.env["CUDA_HOME"] = "/nonexistent"
    build_debuggee(gpurun)
    gpurun("ide", "vscode")
    tasks = {task["label"]: task for task in json.loads(gpurun.read(".vscode/tasks.json"))["tasks"]}
    (launch,) = json.loads(gpurun.read(".vscode/launch.json"))["configurations"]

    def start(task):
        words = [w.replace("${workspaceFolder}", str(gpurun.folder)) for w in task["args"]]
        return gpurun.shell("exec env -u GPURUN_HOME " + shlex.join([task["command"], *words]))

    assert start(tasks["gpurun: run"]).finish(7).out == "twice gives 42\n"
    task = tasks[launch["preLaunchTask"]]
    server = start(task).expect("(?m)" + task["problemMatcher"]["background"]["endsPattern"], "err")
    address = "{host}:{port}".format(**launch["target"])
    assert_stepped_through(start_gdb(gpurun, address, *STEPS).finish().out)
    server.finish()
    assert len(gpurun.json("ls")) == 2


@pytest.mark.parametrize(
    "own",
    [
        OWN_TASKS % "",
        "\ufeff" + (OWN_TASKS % ",").replace("\n", "\r\n"),
        '{"inputs": [{"tasks": []}]}',
        '{"tasks":[]}',
    ],
    ids=["comments", "windows", "no list", "one line"],
)
def test_vscodes_files_keep_every_byte(gpurun, own):
    real = gpurun.write("dotfiles/tasks.json", own, 0o640)
    (gpurun.folder / ".vscode").mkdir()
    (gpurun.folder / ".vscode/tasks.json").symlink_to("../dotfiles/tasks.json")
    gpurun("ide", "vscode", 'my "build"/prog')
    new = real.read_bytes()
    assert is_kept_in(own.encode(), new) and real.stat().st_mode & 0o777 == 0o640
    assert new.count(b"\r\n") in (0, new.count(b"\n"))
    *kept, run, _, _ = read_jsonc(new.decode())["tasks"]
    assert kept == read_jsonc(own).get("tasks", [])
    assert run["args"][-1] == '${workspaceFolder}/my "build"/prog'

    assert "has the settings already" in gpurun("ide", "vscode").err
    assert real.read_bytes() == new


@pytest.mark.parametrize(
    "own",
    ['{"tasks": [', '{"tasks": {}}', "[]", '{"a": "', "{} {}", "{]", "{}".encode("utf-16")],
    ids=repr,
)
def test_a_file_that_cannot_be_understood_is_left_alone(gpurun, own):
    file = gpurun.write(".vscode/tasks.json", own)
    before = file.read_bytes()
    assert "tasks.json is left as it was" in gpurun.refusal("ide", "vscode")
    assert file.read_bytes() == before


def test_geanys_items_take_the_places_that_are_free(gpurun, site):
    own = "\ufeff[build-menu]\r\nEX_00_LB=Mine\r\nEX_00_CM=true\r\n[styling]\r\ndefault=x"
    file = gpurun.write(gpurun.root / ".config/geany/filedefs/filetypes.CUDA.conf", own)
    gpurun("ide", "geany")
    new = file.read_bytes()
    assert is_kept_in(own.encode(), new)
    settings = configparser.ConfigParser(interpolation=None)
    settings.read_string(new.decode("utf-8-sig"))
    menu = settings["build-menu"]
    labels = [menu[f"{place}_LB"].split()[0] for place in ("FT_00", "EX_00", "EX_01", "FT_02")]
    assert labels == ["_Compile", "Mine", "_Run", "_Profile"]
    build_debuggee(gpurun)
    assert gpurun.shell(menu["EX_01_CM"].replace("%e", "a.out")).finish(7).out == "twice gives 42\n"
    gpurun("ide", "geany")
    assert file.read_bytes() == new


def test_visual_studios_tools_submit_the_source_through_wsl(gpurun):
    gpurun.env["WSL_DISTRO_NAME"] = "Ubuntu & more"
    result = gpurun("ide", "visual-studio", "--site", "hpc")
    run, profile = xml.parse(gpurun.folder / "gpurun.vssettings").iter("UserCreatedTool")
    assert run.findtext("Command") == "wsl.exe" and run.findtext("Arguments") in result.out
    words = shlex.split(profile.findtext("Arguments"))
    assert words[:5] == ["--distribution", "Ubuntu & more", "--cd", "$(ItemDir).", "--exec"]
    assert words[-5:] == ["run", "--site", "hpc", "--profile", "./$(ItemFileName)$(ItemExt)"]

    gpurun.write("gpurun.vssettings", "edited")
    assert "is left as it is" in gpurun("ide", "visual-studio").err
    assert gpurun.read("gpurun.vssettings") == "edited"


@on("slurm-bash")
@pytest.mark.parametrize("folder", ["/usr/bin", TOOLKITS / "cmake/bin"], ids=["3.25", "4"])
def test_ctest_runs_all_its_tests_in_one_hold(gpurun, site, folder):
    if not os.path.exists(f"{folder}/cmake"):
        pytest.skip("needs CMake 4: run tests/toolkits.sh")
    gpurun.write("CMakeLists.txt", PROJECT)
    gpurun.write("check.c", CHECK)
    submissions = count_submissions(site)
    gpurun("ide", "cmake")
    gpurun.shell(f"{folder}/cmake -C gpurun.cmake -G Ninja -B build && ninja -C build").finish()
    result = gpurun.shell(f"{folder}/ctest --test-dir build --parallel 4 --verbose").finish(8)
    assert "75% tests passed, 1 tests failed out of 4" in result.out
    (hold,) = gpurun.holds()
    assert re.findall(r"in job (.*)", result.out) == [hold["scheduler_id"]] * 4
    assert submissions() == 1


@on("slurm-bash")
def test_the_tools_that_log_in_get_a_host_that_works(gpurun, site):
    own = "User somebody\nHost *\n  ProxyJump elsewhere.invalid\n"
    config = gpurun.write(gpurun.root / ".ssh/config", own, 0o600)
    compute = gpurun("ide", "nsight-compute", "probe")
    gpurun("ide", "ssh")
    assert config.read_text().endswith(own) and config.read_text().count("Include") == 1
    settings = gpurun.shell(f"ssh -F {config} -G other").finish().out
    assert "user somebody\n" in settings and "gpurun" not in settings.replace(str(gpurun.root), "")

    gpurun.hold()
    copy = re.search("and: scp (.*)", compute.err)[1]
    program = re.search("Application Executable +(.*)", compute.out)[1]
    gpurun.shell(f"scp -F {config} {copy} && ssh -F {config} gpurun-hpc {program} exit 6").finish(6)

    gpurun.write(".project", "<projectDescription><name>a &amp; b</name></projectDescription>")
    eclipse = gpurun("ide", "nsight-eclipse", "Debug/x<y")
    launch = xml.parse(gpurun.folder / "x<y on hpc.launch").getroot()
    values = {entry.get("key").split(".")[-1]: entry.get("value") for entry in launch}
    assert (values["PROJECT_ATTR"], values["PROGRAM_NAME"]) == ("a & b", "Debug/x<y")
    assert values["ATTR_TARGET_PATH"] == f"{site.root}/ide-x<y"
    assert re.search(f"Connection name +{values['REMOTE_TCP']}\n", eclipse.out)
    assert re.search(f"User +{site.account.name}\n", eclipse.out)


def test_an_unknown_ide_gets_the_list(gpurun):
    assert "use one of: nsight-eclipse, vscode" in gpurun.refusal("ide", "emacs")
