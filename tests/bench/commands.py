"""Commands that must answer at once."""

import http.client
import socket
import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from cluster import HERE, LOOPBACK, run
from laptop import Laptop, cuda_toolkit
from report import Table, milliseconds, ratio, verdict

CALLS_A_ROUND = 15
FEW_JOBS = 5
MANY_JOBS = 2000


def time_in_turn(actions: list[Callable[[], object]], rounds: int) -> list[list[float]]:
    results: list[list[float]] = [[] for _ in actions]
    for _ in range(rounds * CALLS_A_ROUND):
        for action, samples in zip(actions, results):
            start = time.perf_counter()
            action()
            samples.append(time.perf_counter() - start)
    return results


def get(address: str, path: str) -> None:
    """On a new connection, as a command would."""
    connection = http.client.HTTPConnection("localhost")
    with socket.socket(socket.AF_UNIX) as connection.sock:
        connection.sock.connect(address)
        connection.request("GET", path)
        response = connection.getresponse()
        reply = response.read()
    if response.status != http.HTTPStatus.OK:
        raise RuntimeError(f"{path}: {reply!r}")


def ls(laptop: Laptop, rounds: int) -> Iterator[Table]:
    table = Table(
        "Listing jobs", ["Jobs", "`gpurun ls`", "`GET /v1/jobs`", "`ssh squeue`", "Ratio", "Target"]
    )
    job = ["gpurun", "run", "--site", "local", "--gpus", "0", "--remote", "true"]
    squeue = [*laptop.open_shared_ssh(LOOPBACK).split(), LOOPBACK.host, "squeue"]
    jobs = 0
    for wanted in [FEW_JOBS, MANY_JOBS]:
        with ThreadPoolExecutor(8) as pool:
            jobs += len(list(pool.map(laptop.run, [job] * (wanted - jobs))))
        address = laptop.json("gateway", "status")["socket"]
        command, api, manual = time_in_turn(
            [
                partial(laptop.run, ["gpurun", "ls"]),
                partial(get, address, "/v1/jobs"),
                partial(laptop.run, squeue),
            ],
            rounds,
        )
        table.add(
            f"{jobs:,}",
            *map(milliseconds, [command, api, manual]),
            ratio(manual, command),
            verdict(1000 * statistics.median(command), 10, "ms"),
        )
    yield table


def inspect(laptop: Laptop, rounds: int) -> Iterator[Table]:
    table = Table("Reading a CUDA program", ["Command", "Time", "Ratio", "Target"])
    tools = cuda_toolkit() / "bin"
    run([tools / "nvcc", HERE / "../../examples/saxpy.cu"], laptop.project)
    ours, theirs = time_in_turn(
        [
            partial(laptop.run, ["gpurun", "inspect", "a.out"]),
            partial(laptop.run, [tools / "cuobjdump", "--list-elf", "--list-ptx", "a.out"]),
        ],
        rounds,
    )
    judged = verdict(1000 * statistics.median(ours), 20, "ms")
    table.add("`gpurun inspect`", milliseconds(ours), ratio(ours, ours), judged)
    table.add("`cuobjdump --list-elf --list-ptx`", milliseconds(theirs), ratio(theirs, ours), "")
    yield table
