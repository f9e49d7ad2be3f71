"""Ways to lose a part of the chain, and the check that no output went with it."""

from support.waiting import await_exit, kill


def kill_gateway(gpurun, site):
    kill(gpurun.gateway())


def stop_gateway(gpurun, site):
    gateway = gpurun.gateway()
    gateway.terminate()
    await_exit(gateway.pid)


def kill_ssh(gpurun, site):
    (ssh,) = [child for child in gpurun.gateway().children(True) if child.name() == "ssh"]
    kill(ssh)


def kill_relay(gpurun, site):
    kill(site.account.relay())


def assert_is_a_whole_count(output):
    *lines, last = output.splitlines()
    assert lines == [str(number) for number in range(len(lines))]
    assert last == f"counted {len(lines)}"
