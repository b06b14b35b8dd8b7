"""Chooses ports for servers that another process will start a moment later."""

import socket


def keep_free(listener: socket.socket) -> int:
    """The listener's port, which the system then gives to nobody else for about a minute after it is closed.

    A connection that the server's end closes first leaves the port in TIME_WAIT. Only who asks for its number gets it.
    """
    host, port = listener.getsockname()
    with socket.create_connection((host, port)):
        listener.accept()[0].close()
    return int(port)


def free_port() -> int:
    """A port on loopback that nothing listens on."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return keep_free(listener)
