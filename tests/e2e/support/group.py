"""A group's gateway with TLS, its administrator, and users with a laptop and an account each."""

import contextlib
import shutil
import socket
import ssl
import subprocess

import pytest

from support.api import Api
from support.client import Gpurun
from support.cluster import administer
from support.sites import ClusterSite, Site, toml
from support.waiting import eventually


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def make_certificate(folder, name="gateway", host="localhost"):
    certificate, key = folder / f"{name}.pem", folder / f"{name}.key"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes".split()
    request += ["-subj", f"/CN={name}", "-addext", f"subjectAltName=DNS:{host}"]
    subprocess.run([*request, "-out", certificate, "-keyout", key], check=True, capture_output=True)
    return certificate, key


class Member(Gpurun):
    """A laptop whose ssh-agent holds the only key to its user's cluster account."""

    def __init__(self, group, name, account):
        (root := group.admin.root / name).mkdir()
        super().__init__(group.admin.prefix, root)
        self.group, self.name, self.account, self.site = group, name, account, Site(account.home)
        shutil.copy(group.admin.folder / "probe", self.folder)
        self.env["SSH_AUTH_SOCK"] = str(root / "agent")
        agent = ["ssh-agent", "-D", "-a", root / "agent"]
        self.agent = subprocess.Popen(agent, stdout=subprocess.DEVNULL)
        eventually((root / "agent").exists, "ssh-agent to listen")
        self.new_key("ed25519")

    def new_key(self, kind, certified=False):
        key = self.root / f"id_{kind}"
        administer("ssh-keygen", "-q", "-t", kind, "-N", "", "-f", key)
        accepted = key.with_suffix(".pub").read_text()
        if certified:  # by itself
            administer("ssh-keygen", "-s", key, "-I", self.name, "-n", self.account.name, key)
            accepted = f"cert-authority {accepted}"
        self.account.write(".ssh/authorized_keys", accepted, 0o600)
        administer("env", f"SSH_AUTH_SOCK={self.env['SSH_AUTH_SOCK']}", "ssh-add", key)
        key.unlink()

    def log_in(self, token, *options, status=0):
        self.token = token
        with self.write(self.root / "token", f"{token}\r\n").open() as typed:
            options = options or (self.group.url, "--ca", self.group.certificate)
            return self("login", *options, stdin=typed, status=status)

    def without_agent(self):
        return {name: value for name, value in self.env.items() if name != "SSH_AUTH_SOCK"}

    def api(self):
        return self.group.api(self.token)

    def close(self):
        super().close()
        self.agent.terminate()
        self.agent.wait()


class Group:
    def __init__(self, admin, new_account, scheduler="slurm"):
        self.admin, self.new_account, self.members = admin, new_account, []
        admin.home.mkdir(exist_ok=True)
        self.certificate, key = make_certificate(admin.home)
        self.port = free_port()
        self.url = f"https://localhost:{self.port}"
        self.settings = {"listen": f"0.0.0.0:{self.port}", "url": self.url}
        self.configure(certificate=self.certificate.name, key=key.name)
        self.site = ClusterSite(admin, new_account(), scheduler).add()

    def configure(self, **settings):
        self.settings |= settings
        lines = [f"{key} = {toml(value)}\n" for key, value in self.settings.items() if value]
        self.admin.write(self.admin.home / "group.toml", "".join(lines))

    def member(self, name, *options):
        """A new user, logged in."""
        member = Member(self, name, self.new_account())
        self.members.append(member)
        self.admin.log_sources.append(lambda: {name: member.logs()["commands"]})
        added = self.admin("user", "add", name, "--account", member.account.name, *options)
        member.log_in(added.out.strip())
        return member

    def api(self, token):
        tls = ssl.create_default_context(cafile=self.certificate)
        return Api.at(f"localhost:{self.port}", token, tls)

    def restart(self):
        self.admin.stop_gateway()
        self.admin("gateway", "status")

    def close(self):
        for member in self.members:
            member.close()


@pytest.fixture
def group(gpurun, new_account):
    """`gpurun` is then the administrator's, on the gateway's machine."""
    with contextlib.closing(Group(gpurun, new_account)) as made:
        yield made
