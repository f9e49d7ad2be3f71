"""slow_link.py PORT ROUND_TRIP_SECONDS: a delaying proxy to PORT on 127.0.0.1.

It prints the port on which it listens. Each line of its input sets the rate of each direction in
bits a second, and is answered with the bytes carried so far. It has no loss or slow start.
"""

import asyncio
import contextlib
import math
import os
import sys
import time
from dataclasses import dataclass

HOST = "127.0.0.1"
CHUNK = 1 << 20


@dataclass
class Direction:
    """All connections share it, as they would a wire."""

    delay: float
    bits_a_second: float = math.inf
    carried: int = 0
    busy_until: float = 0

    def send(self, size: int) -> float:
        """Returns when the last of the bytes arrives."""
        self.carried += size
        self.busy_until = max(self.busy_until, time.monotonic()) + 8 * size / self.bits_a_second
        return self.busy_until + self.delay


async def carry(source: asyncio.StreamReader, sink: asyncio.StreamWriter, wire: Direction) -> None:
    # SSH's window bounds what can be under way.
    under_way: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue()

    async def receive() -> None:
        with contextlib.suppress(ConnectionError):
            while data := await source.read(CHUNK):
                under_way.put_nowait((wire.send(len(data)), data))
        under_way.put_nowait((wire.send(0), b""))

    async def deliver() -> None:
        with contextlib.closing(sink):
            while True:
                due, data = await under_way.get()
                await asyncio.sleep(due - time.monotonic())
                if not data or sink.is_closing():
                    return
                sink.write(data)

    await asyncio.gather(receive(), deliver())


async def serve(port: int, round_trip: float) -> None:
    up, down = Direction(round_trip / 2), Direction(round_trip / 2)

    async def connect(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await asyncio.sleep(round_trip)  # TCP's handshake
        far_reader, far_writer = await asyncio.open_connection(HOST, port, limit=CHUNK)
        await asyncio.gather(carry(reader, far_writer, up), carry(far_reader, writer, down))

    def answer() -> None:
        if not (line := sys.stdin.readline()):
            os._exit(0)  # The benchmark has ended; its connections need no goodbye.
        up.bits_a_second = down.bits_a_second = float(line)
        print(up.carried + down.carried, flush=True)

    server = await asyncio.start_server(connect, HOST, 0, limit=CHUNK)
    print(server.sockets[0].getsockname()[1], flush=True)
    asyncio.get_running_loop().add_reader(sys.stdin, answer)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(int(sys.argv[1]), float(sys.argv[2])))
