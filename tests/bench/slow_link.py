"""slow_link.py PORT ROUND_TRIP_SECONDS: a delaying proxy to PORT on 127.0.0.1.

It prints the port on which it listens. It has no bandwidth limit, loss or slow start.
"""

import asyncio
import contextlib
import sys
import time

HOST = "127.0.0.1"
CHUNK = 1 << 20


async def carry(source: asyncio.StreamReader, sink: asyncio.StreamWriter, delay: float) -> None:
    # SSH's window bounds what can be under way.
    under_way: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue()

    async def receive() -> None:
        with contextlib.suppress(ConnectionError):
            while data := await source.read(CHUNK):
                under_way.put_nowait((time.monotonic() + delay, data))
        under_way.put_nowait((time.monotonic() + delay, b""))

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
    async def connect(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await asyncio.sleep(round_trip)  # TCP's handshake
        far_reader, far_writer = await asyncio.open_connection(HOST, port, limit=CHUNK)
        await asyncio.gather(
            carry(reader, far_writer, round_trip / 2), carry(far_reader, writer, round_trip / 2)
        )

    server = await asyncio.start_server(connect, HOST, 0, limit=CHUNK)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(int(sys.argv[1]), float(sys.argv[2])))
