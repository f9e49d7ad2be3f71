"""The dashboard in Chromium, on real jobs. A breach of its policy or an exception fails a test."""

import contextlib
import os
import re

from selenium.webdriver.common.keys import Keys

from support.api import Api
from support.cuda import build_library, build_probe, install_nvcc
from support.group import group  # noqa: F401
from support.nodes import install_gpus
from support.sites import on
from support.ssh import CODES, SshFiles, SshServer
from support.waiting import eventually, kill

pytest_plugins = ["support.browser"]

NAMES = ".row-link"
SCREEN = ".xterm-rows"
SEARCH = "input[type=search]"
SLIDER = "input[type=range]"
CLEAR = Keys.CONTROL + "a" + Keys.NULL + Keys.BACKSPACE
MARKUP = "<img src=x onerror=alert(1)><b>"


def test_a_page_logs_in_once_and_says_when_the_gateway_is_gone(gpurun, site, page):
    address = gpurun("dashboard", "--print").out.strip()
    page.driver.get(address.split("#")[0])
    page.expect("Log in from your terminal")
    page.driver.get(address)
    page.expect("No jobs yet")
    assert "ticket" not in page.driver.current_url
    assert page.driver.get_cookies() == []

    page.driver.refresh()
    gpurun("submit", "./probe")
    page.expect("Succeeded 1 probe")
    page.click("Sites").expect("No cluster yet")
    broken = gpurun.write(gpurun.home / "sites/broken.toml", "nonsense")
    page.expect("out of date.*broken.toml.*No cluster yet")
    broken.unlink()
    page.visit("jobs/7").expect("There is no job 7")

    session = page.script("const s = localStorage.session; localStorage.clear(); return s")
    page.driver.get("about:blank")
    page.driver.get(address)
    page.expect("Log in from your terminal")
    page.script("localStorage.session = arguments[0]", session)
    page.driver.refresh()
    page.expect("Live", ".connection").expect_all(NAMES, ["probe"])

    gpurun.stop_gateway()
    page.expect("The gateway is gone.*gpurun dashboard").expect_all(NAMES, ["probe"])


@on("slurm-tcsh")
def test_the_list_is_live_and_filtered_and_tells_why_a_job_waits(gpurun, site, page):
    page.log_in(gpurun)
    gpurun("submit", "./probe", "exit", 3, "--name", "gemm large", "--site", "local", status=3)
    gpurun("submit", "./probe", "--name", "saxpy", "--site", "local")
    job = gpurun.detach("./probe", "--name", "gemm held", site.held)
    page.expect_all(NAMES, ["gemm held", "saxpy", "gemm large"])
    reason = eventually(lambda: gpurun.job(job)["reason"], "the scheduler's reason")
    page.expect(f"Queued 3 gemm held {re.escape(reason)} hpc")
    eventually(lambda: page.driver.title == "(1) gpurun", "the title to count the job")

    page.type(SEARCH, "GEMM ").expect_all(NAMES, ["gemm held", "gemm large"])
    page.click("Failed").expect_all(NAMES, ["gemm large"])
    page.type("select", "hpc").expect("No job matches")
    page.click("Waiting").expect_all(NAMES, ["gemm held"])
    page.driver.refresh()
    page.expect_all(NAMES, ["gemm held"])

    page.click("gemm held").click("Details").expect("sbatch .*--hold.*#!/bin/sh")
    page.click("Cancel").click("Cancel it?").expect("Cancelled", "h1")
    site.await_nothing_queued()


@on("slurm-bash")
def test_a_hold_and_its_site_show_with_no_scheduler_query_and_it_is_released(gpurun, site, page):
    install_gpus(site)
    calls = site.marks()
    for name in site.scheduler.commands - {"sbatch", "scancel"}:
        site.account.add_command(name, f'echo $$ >>{calls}; exec /usr/bin/{name} "$@"')
    site.configure(query_interval="1h")
    gpurun.hold("--gpu-type", "h100", "--time", "1h", "--idle", "20m")
    job = gpurun.detach("./probe", "--gpu-type", "h100")
    gpurun("wait", job)
    Api(gpurun)("post", "/v1/sites/hpc/survey")  # Which shows that calls are counted.
    earlier = calls.wait()

    page.log_in(gpurun).expect(r"1 × h100 held at hpc ?idle 5\dm.* left · ends in 1\dm")
    page.click("Sites").expect("hpc ?connected.*Slurm.*h100 gpu NVIDIA H100 80GB HBM3")
    page.visit(f"jobs/{job}/details").expect("GPU NVIDIA H100 80GB HBM3")
    page.click("Files").expect("wrote no files")
    assert calls.pids() == earlier

    page.click("All jobs").click("Release").click("Give it up?").expect_all(".hold", [])
    assert gpurun.holds() == []
    site.await_nothing_queued()


def test_a_login_is_answered_on_the_page_and_an_idle_page_is_not_asked(gpurun, new_account, page):
    account = new_account()
    with_code = {"UsePAM": "yes", "AuthenticationMethods": "publickey,keyboard-interactive"}
    server = SshServer(gpurun.root, account, **with_code)
    try:
        options = SshFiles(gpurun.root / "ssh", account, server.port).options("openssh")
        adding = gpurun.terminal("site", "add", "hpc", "--scheduler", "slurm", *options)
        adding.answer("One-time password", CODES[0], secret=True).finish()
        kill(account.relay())
        page.log_in(gpurun)
        eventually(lambda: gpurun.json("site", "show", "hpc")["link"] != "connected", "the loss")
        assert "gpurun site login" in gpurun.refusal("submit", "./probe")

        page.expect("hpc needs a login").click("Log in").expect("hpc ?login needed")
        page.click("Log in").expect("One-time password", "dialog")
        page.type("dialog input[type=password]", CODES[1] + Keys.ENTER).expect("hpc ?connected")
        assert server.logins() == 2
    finally:
        server.close()


def test_output_is_live_in_colour_and_searched_and_the_job_is_run_again(gpurun, site, page):
    gate = site.gate()
    colours = r"printf '\e[31mred\e[0m \e[38;2;1;2;3mexact\e[0m apple\n'"
    job = gpurun.detach(gpurun.script(f"{colours}; ./probe await {gate}; echo pineapple >&2"))
    page.log_in(gpurun).visit(f"jobs/{job}").expect("red exact apple", SCREEN)
    page.expect("Running", "h1")
    spans = f"[...document.querySelectorAll('{SCREEN} span')]"
    shown = dict(page.script(f"return {spans}.map(s => [s.innerText, getComputedStyle(s).color])"))
    assert (shown["red"], shown["exact"]) == ("rgb(194, 47, 53)", "rgb(1, 2, 3)")

    gate.open()
    page.expect("pineapple", SCREEN)
    page.expect(r"Staging \d\S*s Queued \d\S*s Running \d.*s of 30m Succeeded exit 0", ".steps")
    page.type(SEARCH, "apple").expect("2 of 2").type(SEARCH, Keys.ENTER).expect("1 of 2")
    page.click("Download the output")
    assert page.downloaded(f"job-{job}.log").endswith(b" apple\npineapple\n")

    page.click("Rerun").expect("Job 2 ·").expect("pineapple", SCREEN).expect("Succeeded", "h1")
    page.click("Compare").expect(r"Job 1 Job 2 \(this one\).*Ran \d")


def test_a_long_output_opens_at_its_end_and_all_of_it_can_be_reached(gpurun, site, page):
    gate = site.gate()
    lines = "seq -f 'line %.0f' 600000"
    job = gpurun.detach(gpurun.script(f"echo first; ./probe await {gate}; {lines}"))
    page.log_in(gpurun).visit(f"jobs/{job}").expect("first", SCREEN)
    gate.open()
    page.expect("line 600000$", SCREEN).expect("Succeeded", "h1")

    page.driver.refresh()
    page.expect("line 600000$", SCREEN).type(SEARCH, "line 123456").expect("none here")
    page.click("Search earlier").expect("1 of 1").expect("line 123456 ", SCREEN)
    page.click("Search earlier").expect("no “line 123456” in the earlier output", ".toast")
    page.type(SEARCH, CLEAR).click("Start").expect("^first line 1 line 2 ", SCREEN)
    page.click("End").expect("line 600000$", SCREEN)


def test_the_slider_stays_in_hand_while_the_job_changes(gpurun, site, page):
    gate = site.gate()
    job = gpurun.detach(gpurun.script(f"echo first; seq 100000; ./probe await {gate}"))
    page.log_in(gpurun).visit(f"jobs/{job}").expect("100000$", SCREEN)
    box = page.script(f"return document.querySelector('{SLIDER}').getBoundingClientRect().toJSON()")
    left_end = {"x": box["x"] + 1, "y": box["y"] + box["height"] / 2, "button": "left"}
    page.devtools("Input.dispatchMouseEvent", type="mousePressed", clickCount=1, **left_end)
    gate.open()
    page.expect("Succeeded", "h1")
    page.devtools("Input.dispatchMouseEvent", type="mouseReleased", clickCount=1, **left_end)
    page.expect("^first 1 2 ", SCREEN)


def test_the_slider_reaches_the_end_and_a_move_that_fails_says_why(gpurun, site, page):
    gpurun("submit", gpurun.script("echo first; seq 100000"))
    page.log_in(gpurun).visit("jobs/1").expect("100000$", SCREEN)
    page.click("Start").expect("^first 1 2 ", SCREEN)
    page.type(SLIDER, Keys.END).expect("End of", ".paging").expect("100000$", SCREEN)

    gpurun("rm", "1")
    page.click("Start").expect("no job 1", ".toast")


def test_the_screen_holds_a_whole_window_of_short_lines(gpurun, site, page):
    gpurun("submit", gpurun.script("echo first; yes 0 | head -n 65000; echo last"))
    page.log_in(gpurun).visit("jobs/1").expect("last$", SCREEN)
    page.type(SEARCH, "first").expect("1 of 1")


def test_a_job_is_compared_with_its_namesake_behind_many_longer_names(gpurun, site, page):
    for name in ["gemm", *["gemm large"] * 21, "gemm"]:
        gpurun("submit", "./probe", "--name", name)
    page.log_in(gpurun).visit("jobs/23/compare").expect("Job 1 Job 23")


def test_a_half_typed_id_stays_while_the_job_changes(gpurun, site, page):
    gate = site.gate()
    job = gpurun.detach("./probe", "await", gate)
    page.log_in(gpurun).visit(f"jobs/{job}/compare").expect("Running", "h1")
    page.type(".job-choice", "4")
    gate.open()
    page.expect("Succeeded", "h1").type(".job-choice", "2" + Keys.ENTER).expect("no job 42")


@on("slurm-bash")
def test_a_library_whose_name_is_not_utf8_is_named(gpurun, site, page):
    name = os.fsdecode(b"libcaf\xe9.so")
    built = build_library(gpurun.root / "lib", "libcafe.so", "the laptop", f"-Wl,-soname,{name}")
    library = built.rename(built.with_name(name))
    gpurun("submit", build_probe(gpurun, library, f"-Wl,-rpath,{library.parent}"))
    page.log_in(gpurun).visit("jobs/1/details").expect("Libraries sent libcaf\ufffd.so")


def test_names_output_and_files_are_text_and_files_are_downloads(gpurun, site, page):
    link = r"printf '\e]8;;http://127.0.0.1:1/\aclick\e]8;;\a\n'"
    script = gpurun.script(f'echo "$1" | tee "$1" page.html; {link}')
    job = gpurun.detach(script, MARKUP, "--name", MARKUP)
    gpurun("wait", job)
    page.log_in(gpurun).expect_all(NAMES, [MARKUP]).click(MARKUP)
    for tab in ("Output", "Details", "Files"):
        page.click(tab).expect(re.escape(MARKUP), ".tab")
        assert page.texts("img, .tab b, .xterm a") == []

    page.click("Download page.html")
    assert page.downloaded("page.html") == f"{MARKUP}\n".encode()
    gpurun("fetch", job)
    page.driver.refresh()
    page.expect("page.html 32 B already on your machine")


@on("slurm-tcsh")
def test_dropped_source_is_compiled_and_a_refusal_says_why(gpurun, site, page):
    install_gpus(site)
    nvcc = install_nvcc(gpurun, 13)
    gpurun.stop_gateway()  # It compiles with the nvcc on the PATH that it starts with.
    page.log_in(gpurun)
    page.drop(gpurun.write("notes.txt", "not a program")).click("Run")
    page.expect("refused.*notes.txt is not a Linux program", "dialog").click("Remove notes.txt")

    source = """#include <cstdio>
        #include "answer.h"
        int main(int, char** argv) { std::printf("%d|%s|%s\\n", ANSWER, argv[1], argv[2]); }"""
    page.drop(gpurun.write("answer.h", "#define ANSWER 42"), gpurun.write("my kernel.cu", source))
    page.type("[name=args]", "'two words' $HOME").type("[name=--gpu-type]", "h100")
    page.type("[name=--time]", "5m" + Keys.ENTER)
    page.expect(r"42\|two words\|\$HOME", SCREEN).expect("my kernel.cu", "h1")
    assert "code=sm_90" in nvcc.compilations()[0]
    spec = gpurun.job()["spec"]
    assert (spec["resources"]["gpu_type"], spec["resources"]["time"]) == ("h100", 300)
    assert spec["needs"]["facts"]["cuda_version"] == "13.0"


@on("sge-bash")
def test_a_job_that_the_scheduler_refuses_says_so(gpurun, site, page, tracer):
    page.log_in(gpurun).drop(gpurun.folder / "probe")
    page.type("[name=options]", "'--scheduler-arg=-nonsense" + Keys.ENTER)
    page.expect("a quote is not closed", "dialog").type("[name=options]", "'" + Keys.ENTER)
    page.expect("The job was refused.*nonsense", "dialog")

    page.type("[name=profile]", Keys.SPACE)
    page.type("[name=options]", CLEAR + "--module absent/1.0" + Keys.ENTER)
    page.expect("Refused before it ran: .*absent/1.0").expect("It never ran")
    assert gpurun.job()["spec"]["profile"]["tool"] == "tracer"


@contextlib.contextmanager
def submitted_and_closed(gpurun, page, path):
    """The gateway answers only after the block."""
    gateway = gpurun.gateway()
    page.drop(path)
    gateway.suspend()
    try:
        page.click("Run").expect("submitting", "dialog").click("Close").expect_all("dialog", [])
        yield
    finally:
        gateway.resume()


def test_a_drop_whose_dialog_was_closed_still_says_why_it_is_refused(gpurun, site, page):
    page.log_in(gpurun)
    with submitted_and_closed(gpurun, page, gpurun.write("notes.txt", "not a program")):
        page.expect("No jobs yet")
    page.expect("is not a Linux program", ".toast")


def test_a_drop_whose_dialog_was_closed_leaves_the_next_dialog_open(gpurun, site, page):
    page.log_in(gpurun)
    with submitted_and_closed(gpurun, page, gpurun.folder / "probe"):
        page.drop(gpurun.write("next.cu", ""))
    page.expect("probe", "h1").expect("next.cu", "dialog")


def test_it_is_worked_by_keyboard_in_both_themes_and_fits_a_narrow_window(gpurun, site, page):
    for name in ("older " + "x" * 120, "newer"):
        gpurun("submit", "./probe", "say", "y" * 300, "--name", name)
    page.log_in(gpurun).expect("newer")
    page.press("j", "j", "k", "j", Keys.ENTER).expect("older", "h1").expect("yyy", SCREEN)
    page.press("5").expect("Scheduler script").press("g").expect("newer")
    page.press("/", "new").expect_all(NAMES, ["newer"])
    page.press(Keys.ENTER, "?").expect("Next and previous job", "dialog")
    page.press(Keys.ESCAPE).expect_all("dialog", [])

    def brightness():
        colour = page.script("return getComputedStyle(document.documentElement).backgroundColor")
        return int(re.search(r"\d+", colour)[0])

    assert brightness() > 200
    page.press("t")
    page.driver.refresh()
    page.expect("newer")
    assert brightness() < 50

    overflow = "const e = document.documentElement; return e.scrollWidth - e.clientWidth"
    views = {"jobs": "older", "sites": "local", "jobs/1": "yyy", "jobs/1/details": "Asked for"}
    with page.sized(380, 700):
        for place, text in views.items():
            page.visit(place).expect(text)
            assert page.script(overflow) <= 0, place


def test_a_groups_user_sees_their_own_jobs_until_revoked(group, page):  # noqa: F811
    alice, bob = group.member("alice"), group.member("bob")
    alice("submit", "./probe", "say", "hello", "--name", "hers")
    bob.detach("./probe", "--name", "his", group.site.held)
    page.devtools("Security.setIgnoreCertificateErrors", ignore=True)
    page.log_in(alice).expect_all(NAMES, ["hers"]).click("hers").expect("hello", SCREEN)
    assert page.driver.current_url.startswith(group.url)
    page.drop(alice.folder / "probe").expect("gpurun submit probe", "dialog")

    group.admin("user", "revoke", "1")
    page.expect("Log in from your terminal").expect_all("dialog", [])
