"""What the program creates or changes comes back, and never replaces what it did not start from."""

import os
import re
import shutil
import signal

from support.mishaps import kill_gateway
from support.sites import BOTH, on
from support.waiting import eventually


def exists(gpurun, *names):
    return [os.path.lexists(gpurun.folder / name) for name in names]


def start_until(gpurun, site, before, after=":"):
    """Starts a job, and returns when it has done `before`. Opening the gate lets it do `after`."""
    gate = site.gate()
    script = gpurun.script(f"{before}; echo ready; ./probe await {gate}; {after}")
    return gpurun.start("submit", script).expect("ready"), gate


@on("local", *BOTH)
def test_new_and_changed_files_return_to_their_paths(gpurun, site):
    data = os.urandom(3 << 20)
    changed, untouched = gpurun.write("changed", "old\n", 0o640), gpurun.write("untouched", "same")
    gpurun.write("deleted", "kept")
    before = untouched.stat()
    script = gpurun.script(
        f"""echo new >changed; rm deleted; touch empty $'odd \\xff\\n'; cp job.sh tool
        mkdir -p 'out put/deep'; cat {site.file(data)} >'out put/deep/image'; exit 3"""
    )
    assert "brought back 5 files" in gpurun("submit", script, status=3).err

    is_exact = (gpurun.folder / "out put/deep/image").read_bytes() == data
    assert is_exact
    assert (changed.read_text(), changed.stat().st_mode & 0o777) == ("new\n", 0o640)
    assert all(exists(gpurun, "deleted", "empty", os.fsdecode(b"odd \xff\n")))
    assert os.access(gpurun.folder / "tool", os.X_OK)
    assert untouched.stat().st_ctime_ns == before.st_ctime_ns
    eventually(lambda: not list(site.root.glob("jobs/*")), "the job's folder to be removed")


def test_forty_runs_that_append_a_row_leave_forty_rows(gpurun, site):
    script = gpurun.script("echo $1 >>results.csv")
    for number in range(40):
        gpurun("submit", script, number, "--hold", "5m")
    assert gpurun.read("results.csv").split() == list(map(str, range(40)))
    assert list(gpurun.folder.glob("results.job*")) == []


def test_data_that_starts_like_a_script_is_left_as_it_is(gpurun, site):
    table = gpurun.write("COLVAR", "#! FIELDS t x/y\r\n1 2\r\n")
    gpurun("submit", gpurun.script("echo 3 4 >>COLVAR"))
    assert table.read_bytes() == b"#! FIELDS t x/y\r\n1 2\r\n3 4\n"


def test_a_rewrite_of_the_same_size_is_noticed_on_both_sides(gpurun, site):
    counter = gpurun.write("counter", "0\n")
    script = gpurun.script("read -r n <counter; echo $((n + 1)) >counter")
    for _ in range(5):
        gpurun("submit", script, "--hold", "5m")
    assert counter.read_text() == "5\n"


def test_a_file_edited_or_made_meanwhile_is_kept_beside_the_jobs(gpurun, site):
    gpurun.write("results.csv", "start\n")
    client, gate = start_until(gpurun, site, "echo job | tee -a results.csv new.txt")
    for name in ("results.csv", "new.txt"):
        gpurun.write(name, "mine\n")
    gate.open()
    client.finish()
    job = gpurun.job()["id"]
    assert gpurun.read("results.csv") == gpurun.read("new.txt") == "mine\n"
    assert gpurun.read(f"results.job{job}.csv") == "start\njob\n"
    assert gpurun.read(f"new.job{job}.txt") == "job\n"
    assert f"results.job{job}.csv" in client.err


def test_of_two_jobs_from_one_version_the_later_lands_beside_the_earlier(gpurun, site):
    gpurun.write("rows", "start\n")
    jobs = [gpurun.detach(gpurun.script("echo $1 >>rows"), name) for name in "ab"]
    for job in jobs:
        gpurun("wait", job)
        gpurun("fetch", job)
    assert (gpurun.read("rows"), gpurun.read(f"rows.job{jobs[1]}")) == ("start\na\n", "start\nb\n")


def test_a_file_that_was_never_sent_is_not_replaced(gpurun, site):
    gpurun.write("notes", "mine\n")
    assert "notes.job" in gpurun("submit", "--bare", gpurun.script("echo job >notes")).err
    assert gpurun.read("notes") == "mine\n"


def test_nothing_lands_through_a_symlink_in_git_or_on_the_settings(gpurun, site):
    outside = gpurun.write(gpurun.root / "outside/file", "mine\n")
    (gpurun.folder / "folder").symlink_to(outside.parent)
    (gpurun.folder / "file").symlink_to(outside)
    guarded = [".git/config", "sub/.git/config", "gpurun.toml", ".gpurunignore"]
    script = gpurun.script(
        f"""mkdir -p folder .git sub/.git; ln -s {outside} pointer
        echo job | tee file folder/file folder/new fine {" ".join(guarded)}"""
    )
    result = gpurun("submit", script)
    assert (os.listdir(outside.parent), outside.read_text()) == (["file"], "mine\n")
    assert not any(exists(gpurun, "pointer", *guarded))
    assert gpurun.read("fine") == "job\n"
    assert all(name in result.err for name in guarded)


@on("sge-tcsh")
def test_a_detached_jobs_files_wait_for_fetch_even_across_a_restart(gpurun, site):
    job = gpurun.detach(gpurun.script("echo made >result"))
    assert f"gpurun fetch {job}" in gpurun("wait", job).err
    assert "fetch" in gpurun("ls").out
    assert exists(gpurun, "result") == [False]
    kill_gateway(gpurun, site)
    assert gpurun.json("fetch", job, cwd=gpurun.root)["fetched"] == ["result"]
    assert gpurun.read("result") == "made\n"
    assert "no new files" in gpurun("fetch", job).err


@on("local", "slurm-bash")
def test_fetch_in_mid_run_is_followed_by_the_final_version(gpurun, site):
    client, gate = start_until(gpurun, site, "echo 1 | tee log early", "echo 2 >>log")
    eventually(lambda: gpurun.json("fetch", "last")["fetched"], "the first files")
    assert gpurun.read("log") == "1\n"
    (gpurun.folder / "early").write_text("edited\n")
    gate.open()
    client.finish()
    assert (gpurun.read("log"), gpurun.read("early")) == ("1\n2\n", "edited\n")
    assert list(gpurun.folder.glob("*.job*")) == []


def test_files_outlast_a_time_limit_and_a_ctrl_c(gpurun, site):
    script = gpurun.script("echo saved >$1; echo ready; exec sleep 300")
    job = gpurun.detach(script, "limited", "--time", "2s")
    client = gpurun.start("submit", script, "interrupted").expect("ready")
    client.process.send_signal(signal.SIGINT)
    client.finish(130)
    gpurun("wait", job, status=124)
    gpurun("fetch", job, "--to", "elsewhere")
    assert gpurun.read("interrupted") == gpurun.read("elsewhere/limited") == "saved\n"


def test_files_return_to_a_folder_that_was_made_anew_meanwhile(gpurun, site):
    gate = site.gate()
    script = gpurun.script(f"echo up; until [ -e {gate} ]; do sleep .1; done; echo 42 >answer")
    client = gpurun.start("submit", script).expect("up")
    shutil.rmtree(gpurun.folder)
    gpurun.folder.mkdir()
    gate.open()
    client.finish()
    assert gpurun.read("answer") == "42\n"
    stranded = gpurun.shell("mkdir gone; cd gone; rmdir ../gone; gpurun submit --remote true")
    assert "cd to it again" in stranded.finish(125).err


def test_out_narrows_what_returns_and_fetch_gets_the_rest(gpurun, site):
    names = ["a.csv", "runs/1/b.csv", "plots/p.png", "core"]
    script = gpurun.script(f"mkdir -p runs/1 plots; touch {' '.join(names)}")
    result = gpurun("submit", script, "--out", "*.csv", "--out", "plots")
    assert exists(gpurun, *names) == [True, True, True, False]
    assert re.search("core.*gpurun fetch", result.err)
    assert gpurun.json("fetch", "last", "--out", "*")["fetched"] == ["core"]


def test_past_1_gib_the_rest_stays_until_fetch_or_rm(gpurun, site):
    script = gpurun.script("truncate -s 1025M huge; truncate -s 1G whole; echo made >small")
    result = gpurun("submit", script, "--hold", "5m")
    job = gpurun.job()
    assert exists(gpurun, "small", "whole", "huge") == [True, False, False]
    assert re.search(rf"{re.escape(job['folder'])}.*huge.*gpurun fetch {job['id']}", result.err)
    gpurun("submit", "./probe")
    gpurun("release")
    assert os.path.getsize(f"{job['folder']}/huge") == 1025 << 20
    assert gpurun.json("fetch", job["id"], "--out", "huge")["fetched"] == ["huge"]
    assert os.path.getsize(gpurun.folder / "huge") == 1025 << 20
    os.remove(gpurun.folder / "huge")
    gpurun("rm", job["id"])
    assert not os.path.exists(job["folder"])


def test_results_that_the_site_has_purged_are_reported(gpurun, site):
    job = gpurun.json("wait", gpurun.detach(gpurun.script("echo made >result")))
    site.configure(file_delay="1s")
    os.remove(f"{job['folder']}/result")
    message = gpurun.refusal("fetch", job["id"])
    assert "result" in message and "safe" not in message


@on("sge-bash")
def test_an_unreadable_result_does_not_keep_the_others_back(gpurun, site):
    script = gpurun.script("echo made | tee first locked rest; chmod 0 locked")
    assert "locked" in gpurun("submit", script, status=None).err
    assert exists(gpurun, "first", "rest") == [True, True]


def test_files_return_after_a_closed_pipe(gpurun, site):
    script = gpurun.script("echo made >result; exec yes")
    assert gpurun.shell(f"gpurun submit {script} | head -1").finish().out == "y\n"
    assert exists(gpurun, "result") == [True]
