"""A loopback proxy in front of sshd or a gateway, which counts what the laptop sends."""

import contextlib
import socket
import threading

from support.cluster import SSH_PORT


class CountingProxy:
    def __init__(self, to_port=SSH_PORT):
        self._to_port = to_port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.sent = 0
        self.cut_at = None
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                laptop, _ = self._listener.accept()
                server = socket.create_connection(("127.0.0.1", self._to_port))
                for way in (laptop, server, self._count), (server, laptop, bool):
                    threading.Thread(target=self._pass_on, args=way, daemon=True).start()

    def _count(self, data):
        """False, once, when `cut_at` is reached."""
        if self.cut_at is not None and self.sent >= self.cut_at:
            self.cut_at = None
            return False
        self.sent += len(data)
        return True

    @staticmethod
    def _pass_on(source, sink, goes_on):
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while (data := source.recv(1 << 16)) and goes_on(data):
                sink.sendall(data)
        for end in source, sink:
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def bytes_for(self, action):
        before = self.sent
        action()
        return self.sent - before

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
