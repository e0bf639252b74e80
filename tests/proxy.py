"""A TCP proxy on loopback that records all traffic, and can lose a reply."""

import contextlib
import socket
import threading


class Proxy:
    """Stands before the plain-HTTP relay at `port`. Clients use `url`.

    `connect` takes the place of `socket.create_connection`, for a relay in another network.
    """

    def __init__(self, port, connect=socket.create_connection):
        self.port = port
        self._connect = connect
        self.dropped = 0
        self._streams = []
        self._lose = []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def traffic(self):
        """Every byte so far, in both directions."""
        return b"\n".join(bytes(stream) for stream in self._streams)

    def lose_reply_to(self, start):
        """Let the next request that begins with these bytes be done, then cut its connection."""
        self._lose.append(start)

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client):
        doomed = threading.Event()

        def watch(chunk):
            if self._lose and chunk.startswith(self._lose[0]):
                self._lose.pop(0)
                doomed.set()
            return True

        def unless_doomed(_chunk):
            self.dropped += doomed.is_set()
            return not doomed.is_set()

        with (
            client,
            contextlib.suppress(OSError),
            self._connect(("127.0.0.1", self.port)) as relay,
        ):
            up = threading.Thread(target=self._pump, args=[client, relay, watch], daemon=True)
            up.start()
            self._pump(relay, client, unless_doomed)
            up.join()

    def _pump(self, source, sink, passes):
        self._streams.append(stream := bytearray())
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while (chunk := source.recv(1 << 16)) and passes(chunk):
                stream += chunk
                sink.sendall(chunk)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
