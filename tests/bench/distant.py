"""A group's gateway beside the cluster, with the slow link between it and the laptop."""

import contextlib
import socket
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from cluster import ACCOUNT, LOOPBACK, SLOW, Proxy
from laptop import Laptop
from report import Table
from uploads import compare, rsync_way
from ways import Way, race


def serve_group(host: Laptop) -> tuple[int, Path]:
    """Returns the port and the certificate."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    (settings := host.home / "gpurun").mkdir()
    certificate = settings / "gateway.pem"
    host.shell(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=gateway "
        f"-addext subjectAltName=DNS:localhost -out {certificate} -keyout {settings}/gateway.key"
    )
    (settings / "group.toml").write_text(
        f'listen = "127.0.0.1:{port}"\nurl = "https://localhost:{port}"\n'
        'certificate = "gateway.pem"\nkey = "gateway.key"\n'
    )
    return port, certificate


@contextlib.contextmanager
def ssh_agent(laptop: Laptop) -> Iterator[None]:
    address = laptop.home / "agent"
    laptop.env["SSH_AUTH_SOCK"] = str(address)
    with subprocess.Popen(["ssh-agent", "-D", "-a", address], stdout=subprocess.DEVNULL) as agent:
        try:
            while not address.exists() and agent.poll() is None:
                time.sleep(0.01)
            laptop.run(["ssh-add", laptop.cluster.bed / "ssh/id_ed25519"])
            yield
        finally:
            agent.terminate()


def distant_gateway(host: Laptop, rounds: int) -> Iterator[Table]:
    port, certificate = serve_group(host)
    site, proxy = host.add_site(LOOPBACK), Proxy(str(port))
    token = host.run(["gpurun", "user", "add", "ada", "--account", ACCOUNT]).strip()
    laptop = Laptop(host.cluster)
    with ssh_agent(laptop):
        laptop.shell(
            f"echo {token} | gpurun login https://localhost:{proxy.port} --ca {certificate}"
        )
        ways = [
            Way("gpurun", SLOW, f"{laptop.hold(site)} ./a.out", proxy=proxy),
            rsync_way(laptop, "-z -I", "a.out", "./a.out"),
        ]
        first_output = laptop.rebuild()
        for way in ways:
            way.run(laptop, first_output)
        race(laptop, ways, rounds, laptop.rebuild)
        laptop.run(["gpurun", "release"])
    title = "A rebuilt 1 MB program in a hold, 40 ms from a group's gateway"
    yield compare(title, ways, fewer_bytes=None, sooner=None)
