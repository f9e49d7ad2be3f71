"""Nothing unchanged is sent twice, and the caches are bounded and heal themselves."""

import hashlib
import os
import shutil
from pathlib import Path

import pytest

from support.api import Api
from support.frames import blob_piece
from support.proxy import CountingProxy
from support.sites import ClusterSite
from support.ssh import SshFiles
from support.waiting import eventually

MIB = 1 << 20
# A job's order, and SSH's own traffic.
LITTLE = 32 << 10


@pytest.fixture
def link(gpurun, new_account):
    """The proxy between the laptop and its default site."""
    proxy, site = CountingProxy(), ClusterSite(gpurun, new_account(), "sge")
    SshFiles(site.ssh.config.parent, site.account, proxy.port)
    site.add()
    yield proxy
    gpurun.close()
    proxy.close()


@pytest.fixture
def distant(group):
    """A user of a group's gateway, and the proxy between the two."""
    member, proxy = group.member("alice"), CountingProxy(group.port)
    member.log_in(member.token, f"https://localhost:{proxy.port}", "--ca", group.certificate)
    yield member, proxy
    member.close()
    proxy.close()


def digest(data):
    return hashlib.sha256(data).hexdigest()


def send(gpurun, data, *options):
    """Runs a job that must find exactly `data`."""
    gpurun.write("data", data)
    result = gpurun("submit", "--bare", gpurun.script('sha256sum <"$1"'), "data", *options)
    assert result.out.split()[0] == digest(data)


def edited(data):
    return data[:1000] + b"inserted" + data[1000:-5000] + b"changed" + data[-4993:]


def overwrite(path, content):
    path.chmod(0o700)
    path.write_bytes(content)


def backdate(cache):
    for blob in cache.iterdir():
        os.utime(blob, (blob.stat().st_atime - 3600, blob.stat().st_mtime - 3600))


def test_only_what_has_changed_crosses_the_link(gpurun, link):
    data = os.urandom(2 * MIB)
    assert link.bytes_for(lambda: send(gpurun, data, "--hold", "5m")) > len(data)
    assert link.bytes_for(lambda: send(gpurun, data)) < LITTLE
    data = edited(data)
    assert link.bytes_for(lambda: send(gpurun, data)) < LITTLE
    data = edited(data)
    assert link.bytes_for(lambda: send(gpurun, data, "--fresh")) < LITTLE

    gpurun.stop_gateway()
    assert link.bytes_for(lambda: send(gpurun, edited(data))) < 2 * LITTLE


def write_small_files(gpurun, count=1500):
    for number in range(count):
        gpurun.write(f"data/{number % 7}/{number}", os.urandom(number % 2000))


def send_folder(gpurun, *options):
    """Runs a job that must find exactly what is in data/."""
    script = gpurun.script("find data -type f | LC_ALL=C sort | xargs cat | sha256sum")
    paths = sorted(str(path) for path in gpurun.folder.glob("data/*/*"))
    expected = digest(b"".join(Path(path).read_bytes() for path in paths))
    assert gpurun("submit", "--bare", "--in", "data", script, *options).out.split()[0] == expected


def test_many_small_files_are_kept_in_packs_and_go_as_deltas(gpurun, link):
    write_small_files(gpurun)
    assert link.bytes_for(lambda: send_folder(gpurun, "--hold", "5m")) > 1_000_000
    assert len(list(gpurun.state.glob("blobs/*"))) < 50
    list_only = link.bytes_for(lambda: send_folder(gpurun))
    assert list_only < 100_000
    gpurun.write("data/3/500", "edited")
    gpurun.write("data/5/added", "added")
    (gpurun.folder / "data/0/700").unlink()
    assert link.bytes_for(lambda: send_folder(gpurun)) < list_only + LITTLE


def test_a_packed_file_comes_back_changed_and_a_damaged_pack_is_mended(gpurun, site):
    site.configure(file_delay="1s")
    write_small_files(gpurun, 100)
    before = (gpurun.folder / "data/1/50").read_bytes()
    script = gpurun.script("echo row >>data/1/50", name="append.sh")
    gpurun("submit", "--bare", "--in", "data", script, "--hold", "5m")
    assert (gpurun.folder / "data/1/50").read_bytes() == before + b"row\n"

    send_folder(gpurun)
    packs = gpurun.json("status", "last")["spec"]["packs"]
    flipped(site.root / "blobs" / packs[0]["sha256"])
    send_folder(gpurun, "--fresh")


def test_an_interrupted_upload_resumes(gpurun, link):
    data = os.urandom(32 * MIB)
    link.cut_at = link.sent + 24 * MIB
    assert link.bytes_for(lambda: send(gpurun, data)) < 44 * MIB
    assert link.cut_at is None


def test_a_distant_gateway_gets_deltas_and_resumes(distant):
    member, link = distant
    data = os.urandom(16 * MIB)
    link.cut_at = link.sent + 12 * MIB
    assert 16 * MIB < link.bytes_for(lambda: send(member, data, "--hold", "5m")) < 20 * MIB
    assert link.cut_at is None
    data = edited(data)
    assert link.bytes_for(lambda: send(member, data)) < 2 * LITTLE

    flipped(member.state / "sent/blobs" / digest(data))
    assert link.bytes_for(lambda: send(member, edited(data))) > 16 * MIB

    (member.folder / "data").unlink()
    write_small_files(member)
    assert link.bytes_for(lambda: send_folder(member)) > 1_000_000
    unchanged = link.bytes_for(lambda: send_folder(member))
    member.write("data/3/500", "added")
    # The list of files goes twice: before the upload, and after it.
    assert link.bytes_for(lambda: send_folder(member)) < 2 * unchanged + LITTLE


def test_bad_pieces_and_packs_are_refused(gpurun):
    api, blob = Api(gpurun), {"sha256": digest(b"whole"), "size": 5}
    for body, status, cause in [
        (blob_piece(blob, 0, b"whole")[:-1], 400, "not whole frames"),
        (blob_piece(blob, 0, b"wrong"), 400, "hash"),
        (blob_piece(blob, 2, b"ole"), 409, "start of an upload"),
        (blob_piece(blob, 0, b"", size=4 * MIB) * 17, 413, "send fewer"),
    ]:
        assert cause in api("post", "/v1/blobs/pieces", body, status=status)["message"]
    assert api("post", "/v1/blobs/missing", {"blobs": [blob]})["blobs"][0]["received"] == 0

    spec = api.spec(gpurun.write("program", "whole"))
    for files, size in [([1], 5), ([0, 0], 10), ([0], 6), ([], 0)]:
        packed = spec | {"packs": [blob | {"size": size, "files": files}]}
        assert "pack" in api("post", "/v1/jobs", packed, status=400)["message"]


def test_an_unchanged_file_is_not_sent_to_the_gateway_again(gpurun, site):
    data = os.urandom(8 * MIB)

    def written_by_the_gateway():
        gateway = gpurun.gateway()
        before = gateway.io_counters().write_chars
        send(gpurun, data)
        return gateway.io_counters().write_chars - before

    gpurun.hold()
    assert written_by_the_gateway() > len(data)
    assert written_by_the_gateway() < MIB


def purged(blob):
    for path in blob.parent.iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def cut_short(blob):
    overwrite(blob, blob.read_bytes()[:100])


def flipped(blob):
    overwrite(blob, b"rot" + blob.read_bytes()[3:])


@pytest.mark.parametrize("options", [[], ["--hold", "5m"]], ids=["batch", "held"])
@pytest.mark.parametrize("damage", [purged, cut_short, flipped])
def test_a_damaged_cache_at_the_site_is_mended(gpurun, site, damage, options):
    site.configure(file_delay="1s")
    data = os.urandom(MIB)
    send(gpurun, data, *options)
    damage(site.root / "blobs" / digest(data))
    send(gpurun, edited(data))

    data = edited(data)
    damage(site.root / "blobs" / digest(data))
    send(gpurun, data)


@pytest.mark.parametrize("side", ["laptop", "site"])
def test_a_cache_drops_old_files_but_none_that_a_job_needs(gpurun, site, side):
    if side == "site":
        site.configure(cache_size="1M")
    else:
        gpurun.write(gpurun.home / "gateway.toml", 'cache_size = "1M"\n')
    cache = {"site": site.root, "laptop": gpurun.state}[side] / "blobs"
    old, needed, new = (os.urandom(MIB) for _ in range(3))
    send(gpurun, old, "--hold", "5m")
    gate = site.gate()
    gpurun.detach("--bare", "./probe", "await", gate)
    gpurun.write("needed", needed)
    waiting = gpurun.detach("--bare", "./probe", "stdout", "needed")
    eventually((cache / digest(needed)).exists, "the waiting job's file to arrive")

    backdate(cache)
    gpurun.write("new", new)
    gpurun("submit", "--fresh", "--bare", "--in", "new", "./probe")
    eventually(lambda: not (cache / digest(old)).exists(), "the old file to be dropped")
    gate.open()
    is_exact = gpurun("logs", "-f", waiting).stdout == needed
    assert is_exact
    assert gpurun.job(waiting)["notes"] == []
    send(gpurun, old)


def test_a_program_that_writes_to_its_input_does_not_harm_the_cache(gpurun, site):
    data = os.urandom(MIB)
    gpurun.write("data", data)
    script = gpurun.script("printf spoilt | dd of=data conv=notrunc", name="spoil.sh")
    gpurun("submit", script, "--out", "none", "--hold", "5m")
    send(gpurun, data)
    is_exact = (site.root / "blobs" / digest(data)).read_bytes() == data
    assert is_exact
