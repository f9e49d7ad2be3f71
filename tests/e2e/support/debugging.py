"""A program to debug, and the debuggers and IDE stand-ins that do so."""

import os
import re
import subprocess
from pathlib import Path

import psutil
import pytest

from support.cuda import TOOLKITS

JSCH = Path("/usr/share/java/jsch.jar")
SOURCE = r"""
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int twice(int number) { return 2 * number; }

int main(int count, char** arguments) {
  char line[100] = "no input\n";
  for (int index = 1; index < count; ++index) printf("argument <%s>\n", arguments[index]);
  if (count == 2 && strcmp(arguments[1], "read") == 0) fgets(line, sizeof line, stdin);
  while (count == 2 && strcmp(arguments[1], "spin") == 0) usleep(10000);
  fprintf(stderr, "on stderr: %s", line);
  printf("twice gives %d\n", twice(21));
  return 7;
}
"""
STEPS = ["break twice", "continue", "print number", "continue"]


def build_debuggee(gpurun):
    gpurun.write("twice.c", SOURCE)
    subprocess.run(["cc", "-g", "twice.c", "-o", "a.out"], cwd=gpurun.folder, check=True)
    return "./a.out"


def gdb_options(*commands):
    """For `gpurun debug`: its gdb runs these, and ends."""
    words = ["-batch", *(word for command in commands for word in ("-ex", command))]
    return [f"--gdb-arg={word}" for word in words]


def start_gdb(gpurun, target, *commands):
    """The user's own gdb, with ./a.out loaded."""
    steps = [f"target remote {target}", *commands]
    words = " ".join(f"-ex '{step}'" for step in steps)
    return gpurun.shell(f"gdb -nx -batch ./a.out {words} 2>&1")


def assert_stepped_through(output):
    __tracebackhide__ = True
    output = output.replace("on stderr: no input\n", "")  # It may land within gdb's line.
    assert re.search(r"Breakpoint 1, twice \(number=21\) at twice.c:\d+", output), output
    assert "$1 = 21" in output
    assert "exited with code 07" in output


def cuda_gdb_folder():
    folder = TOOLKITS / "cuda-gdb/bin"
    if not folder.exists():
        pytest.skip("needs cuda-gdb: run tests/toolkits.sh")
    return folder


def listening_programs(account):
    """The names of the account's processes that listen on a TCP port."""
    pids = {c.pid for c in psutil.net_connections("tcp") if c.status == psutil.CONN_LISTEN}
    listeners = [p.info["cmdline"] for p in account.processes() if p.pid in pids]
    return [words[1] if "gpurun-agent" in words[0] else words[0] for words in listeners]


def compile_eclipse(folder):
    """Returns the class path of EclipseLaunch."""
    if not JSCH.exists():
        pytest.skip("needs libjsch-java")
    source = Path(__file__).parent / "EclipseLaunch.java"
    subprocess.run(["javac", "-cp", JSCH, "-d", folder, source], check=True)
    return f"{JSCH}{os.pathsep}{folder}"
