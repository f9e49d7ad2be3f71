"""A user's SSH files, and extra SSH servers with ways of logging in that the cluster's lacks."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support.cluster import BED, SSH_PORT, administer, scheduler_environment
from support.waiting import eventually

TRANSPORTS = ("openssh", "libssh2")

# The test key of RFC 4226, and the first codes that it gives.
CODE_KEY = "3132333435363738393031323334353637383930"
CODES = ["755224", "287082", "359152"]


def host_key(kind):
    return " ".join((BED / f"ssh/host_{kind}.pub").read_text().split()[:2])


def use_libssh2_1_11(gpurun):
    """For a gateway that has not started yet."""
    script = Path(__file__).parents[3] / "deploy/libssh2-1.11.sh"
    library = subprocess.run([script], capture_output=True, text=True)
    if library.returncode != 0:
        pytest.skip(library.stderr)
    gpurun.env["LD_LIBRARY_PATH"] = library.stdout.strip()


class SshFiles:
    """An ssh config in which the host `login` is the cluster. Its parts can be changed in place."""

    def __init__(self, folder, account, port=SSH_PORT):
        folder.mkdir(mode=0o700, exist_ok=True)
        self.destination = f"{account.name}@login"
        self.port = port
        self.config, self.key, self.known_hosts = (folder / n for n in ("config", "key", "hosts"))
        self.use_key("ed25519")
        self.trust(*map(host_key, ("ed25519", "ecdsa", "rsa")))
        self.config.write_text(
            f"Host login\n HostName 127.0.0.1\n Port {port}\n IdentityFile {self.key}\n"
            f" UserKnownHostsFile {self.known_hosts}\n GlobalKnownHostsFile /dev/null\n"
            " KexAlgorithms curve25519-sha256\n"  # the default is most of a login's CPU time
        )

    def configure(self, *lines):
        self.config.write_text(self.config.read_text() + "".join(f" {line}\n" for line in lines))

    def use_key(self, kind):
        shutil.copy(BED / f"ssh/id_{kind}", self.key)

    def lock_key(self, passphrase):
        administer("ssh-keygen", "-p", "-a", "1", "-P", "", "-N", passphrase, "-f", self.key)

    def trust(self, *keys):
        self.known_hosts.write_text("".join(f"[127.0.0.1]:{self.port} {key}\n" for key in keys))

    def options(self, transport):
        return ["--ssh", self.destination, "--ssh-config", self.config, "--transport", transport]


class SshServer:
    """An sshd for one account. With UsePAM, it asks for CODES, each good once, through pam_oath."""

    def __init__(self, folder, account, **settings):
        self.port = SSH_PORT + account.uid
        self.log = folder / "sshd.log"
        settings = {
            "ListenAddress": f"127.0.0.1:{self.port}",
            "AllowUsers": account.name,
            "AuthenticationMethods": "publickey",
            "PidFile": "none",
            "SetEnv": " ".join(map("=".join, scheduler_environment().items())),
        } | settings
        lines = [f"{key} {value}" for key, value in settings.items()]
        lines += [f"HostKey {BED}/ssh/host_{kind}" for kind in ("ed25519", "ecdsa", "rsa")]
        (folder / "sshd_config").write_text("\n".join(lines) + "\n")

        # sshd takes its PAM service from the name that it is started under.
        program = folder / f"sshd-{account.name}"
        program.symlink_to("/usr/sbin/sshd")
        (folder / "codes").write_text(f"HOTP {account.name} - {CODE_KEY}\n")
        Path("/etc/pam.d", program.name).write_text(
            f"auth required pam_oath.so usersfile={folder}/codes window=3\n"
            "account required pam_permit.so\nsession required pam_permit.so\n"
        )
        self.log.touch()
        self.process = subprocess.Popen(
            [program, "-D", "-f", folder / "sshd_config", "-E", self.log]
        )
        eventually(lambda: "Server listening" in self.log.read_text(), "sshd to listen")

    def logins(self):
        return len(re.findall(r"(?m)^Accepted ", self.log.read_text()))

    def close(self):
        self.process.terminate()
        self.process.wait()
