"""The .deb and the tarball, made from the installed tree, and what they hold besides programs."""

import re
import shutil
import subprocess
from pathlib import Path

import pexpect
import pytest

from support.cluster import administer
from support.sites import ClusterSite

PACKAGE = Path(__file__).parents[2] / "deploy/package.sh"


def install_deb(deb, root):
    """With this machine's record of packages, so that dpkg checks the dependencies."""
    record = root / "var/lib/dpkg"
    (record / "updates").mkdir(parents=True)
    shutil.copy("/var/lib/dpkg/status", record)
    administer("dpkg", f"--root={root}", "--log=/dev/null", "--install", deb)
    return root / "usr"


def unpack_and_move(tarball, account):
    account.run("tar", "-xzf", tarball)
    (unpacked,) = account.home.glob("gpurun-*")
    return unpacked.rename(account.home / "my tools")


def newest_glibc(tree):
    files = [*tree.glob("bin/*"), *tree.glob("lib/gpurun/*")]
    versions = re.findall(r"GLIBC_2\.(\d+)", administer("objdump", "-T", *files))
    return 2, max(map(int, versions))


def test_the_main_job_runs_from_each_package(gpurun, prefix, new_account):
    out = gpurun.root / "packages"
    made = subprocess.run([PACKAGE, "--from", prefix, "--to", out], capture_output=True, text=True)
    if made.returncode == 77:
        pytest.skip(made.stderr)
    assert made.returncode == 0, made.stderr
    deb, tarball = made.stdout.splitlines()

    # The laptop's user has no privileges, and has another account on the cluster.
    user = new_account()
    site = ClusterSite(gpurun, new_account(), "slurm", "libssh2")
    site.ssh.use_key("rsa")  # which takes libssh2 1.11
    script = gpurun.script('./probe say "$1" | tee result; exit 3')
    administer("chown", "-R", f"{user.name}:", gpurun.root)
    gpurun.launcher = user.launcher

    trees = {
        install_deb(deb, gpurun.root / "system"): ["ssh2"],
        unpack_and_move(tarball, user): ["crypto", "sqlite3", "ssh2", "ssl", "z"],
    }
    for tree, own_libraries in trees.items():
        gpurun.prefix = tree
        site.add()
        assert gpurun("submit", script, tree.name, "--gpus", "1", status=3).out == f"{tree.name}\n"
        assert gpurun.read("result") == f"{tree.name}\n"

        mapped = [Path(region.path) for region in gpurun.gateway().memory_maps()]
        loaded = [path.name for path in mapped if path.parent == tree / "lib/gpurun"]
        assert sorted(re.match(r"lib(\w+)", name)[1] for name in loaded) == own_libraries
        assert newest_glibc(tree) <= (2, 34)
        for agent in prefix.glob("libexec/gpurun/*"):
            assert (tree / agent.relative_to(prefix)).read_bytes() == agent.read_bytes()
        page = administer("man", "-M", tree / "share/man", "gpurun-submit")
        assert "--gpu-type TYPE" in page
        gpurun("site", "rm", "hpc", "--purge")
        gpurun.stop_gateway()


def commands(gpurun, *words):
    """Each command, with the options that its --help shows."""
    text = gpurun(*words, "--help").out
    options, _, subcommands = text.partition("Subcommands:")
    yield words, set(re.findall(r"(?m)^  (?:-\w,)?(--[\w-]+)", options)) - {"--help", "--version"}
    for name in re.findall(r"(?m)^  ([a-z]+) ", subcommands):
        yield from commands(gpurun, *words, name)


def bash_offers(gpurun, *words):
    script = gpurun.prefix / "share/bash-completion/completions/gpurun"
    words = ["gpurun", *words]
    line = f"""compopt() {{ echo FILES; }}; . '{script}'
        COMP_WORDS=({" ".join(f"'{word}'" for word in words)}) COMP_CWORD={len(words) - 1}
        _gpurun gpurun '{words[-1]}' '{words[-2]}'; echo "${{COMPREPLY[@]}}" """
    return set(gpurun.shell(line).finish().out.split())


def test_every_command_and_option_is_in_the_manual_and_in_bashs_completion(gpurun, site):
    found = dict(commands(gpurun))
    assert "--gpus" in found["submit",] and "--purge" in found["site", "rm"]
    for words, options in found.items():
        page = gpurun.prefix / "share/man/man1" / "-".join(["gpurun", *words])
        rendered = subprocess.run(
            ["groff", "-man", "-ww", "-Tascii", "-P-cbou", f"{page}.1"],
            capture_output=True,
            text=True,
        )
        assert (rendered.returncode, rendered.stderr) == (0, "")
        assert options <= set(re.findall(r"--[\w-]+", rendered.stdout))
        assert bash_offers(gpurun, *words, "--") == options | {"--help"}

    gpurun("submit", "./probe")
    assert bash_offers(gpurun, "si") == {"site"}
    assert bash_offers(gpurun, "site", "add", "x", "--scheduler", "s") == {"slurm", "sge"}
    assert bash_offers(gpurun, "submit", "--site", "=", "") == {"local"}
    assert bash_offers(gpurun, "logs", "") == {"last", "1"}
    assert bash_offers(gpurun, "submit", "--gpus", "1", "") == {"FILES"}


def test_a_manual_page_gives_a_commands_own_usage_as_its_synopsis(gpurun):
    page = administer("man", "-M", gpurun.prefix / "share/man", "gpurun-ssh")
    expected = "if need be SYNOPSIS gpurun ssh [OPTION...] [COMMAND...] OPTIONS"
    assert expected in " ".join(page.split())


def completing_shell(gpurun, shell):
    share = gpurun.prefix / "share"
    start, set_up = {
        "bash": ("bash --norc", f". '{share}/bash-completion/completions/gpurun'"),
        "zsh": (
            "zsh -f",
            f"fpath=('{share}/zsh/site-functions' $fpath); autoload compinit; compinit -u -D",
        ),
    }[shell]
    terminal = gpurun.shell(f"exec {start}", terminal=True)
    terminal.sendline(f"{set_up}; echo rea''dy")
    terminal.expect("ready")
    return terminal


def completed(terminal, typed):
    """What follows `gpurun` on the line, once the tabs in `typed` have done their work."""
    terminal.sendline(f"gpurun {typed}\x01echo li''ne: ")
    terminal.expect(r"line: gpurun (.*?)\r\n")
    return terminal.match[1].decode()


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_a_shell_completes_only_what_belongs_at_the_cursor(gpurun, shell):
    terminal = completing_shell(gpurun, shell)
    lines = {
        "submit --profile=ns\t": "submit --profile=nsys",
        "submit --profile ./probe-s\t": "submit --profile ./probe-static",
        "submit ./probe --bar\t": "submit ./probe --bare",
        "submit ./probe -- --bar\t": "submit ./probe -- --bar",
        "run --time 1:30:00 --env A=b --bar\t": "run --time 1:30:00 --env A=b --bare",
        "run --site=lo\t./probe --bar\t probe-s\t": "run --site=local ./probe --bar probe-static",
        "ide probe-s\t probe-s\t": "ide probe-s probe-static",
    }
    assert {typed: completed(terminal, typed) for typed in lines} == lines


def test_zsh_completes_commands_options_and_values(gpurun):
    zsh = completing_shell(gpurun, "zsh")
    for typed, line in [
        ("sit\tad\tx --sched\tsl\t", "site add x --scheduler=slurm"),
        ("submit --gpu-t\ta100 ./probe-s\t", "submit --gpu-type=a100 ./probe-static"),
        ("site show lo\t", "site show local"),
        ("user add x --acc\ty --quo\t1G", "user add x --account=y --quota=1G"),
    ]:
        assert completed(zsh, typed) == line
    zsh.sendline("exit")
    zsh.expect(pexpect.EOF)


@pytest.mark.parametrize("unit", ["share/systemd/user/*", "lib/systemd/system/*"])
def test_systemd_accepts_the_units(gpurun, unit):
    (installed,) = gpurun.prefix.glob(unit)
    text = installed.read_text().replace(
        "ExecStart=gpurun", f"ExecStart={gpurun.prefix}/bin/gpurun"
    )
    verify = [
        "systemd-analyze",
        "verify",
        "--man=no",
        gpurun.write(gpurun.root / installed.name, text),
    ]
    verdict = subprocess.run(verify, capture_output=True, text=True)
    assert verdict.returncode == 0 and installed.name not in verdict.stderr, verdict.stderr
