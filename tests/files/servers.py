"""Servers for a folder, on this machine's loopback address."""

import contextlib
import functools
import os
import socket
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import paramiko

PASSWORD = "opensesame"


@contextlib.contextmanager
def web_server(folder):
    """Yields its URL, and the paths that it was asked to send."""
    sent = []

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            sent.append(self.path)
            super().do_GET()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", sent
        finally:
            server.shutdown()


class _Login(paramiko.ServerInterface):
    def check_auth_password(self, username, password):
        return paramiko.AUTH_SUCCESSFUL if password == PASSWORD else paramiko.AUTH_FAILED

    def check_channel_request(self, kind, channel):
        return paramiko.OPEN_SUCCEEDED


class _Handle(paramiko.SFTPHandle):
    def stat(self):
        return paramiko.SFTPAttributes.from_stat(os.fstat(self.readfile.fileno()))


class _Folder(paramiko.SFTPServerInterface):
    def __init__(self, server, folder):
        self._folder = folder

    def list_folder(self, path):
        entries = (self._folder / path.lstrip("/")).iterdir()
        return [paramiko.SFTPAttributes.from_stat(each.lstat(), each.name) for each in entries]

    def stat(self, path):
        place = self._folder / path.lstrip("/")
        return paramiko.SFTPAttributes.from_stat(place.stat()) if place.exists() else paramiko.SFTP_NO_SUCH_FILE

    def mkdir(self, path, attributes):
        (self._folder / path.lstrip("/")).mkdir()
        return paramiko.SFTP_OK

    def open(self, path, flags, attributes):
        handle = _Handle(flags)
        handle.readfile = handle.writefile = (self._folder / path.lstrip("/")).open(
            "wb" if flags & os.O_CREAT else "rb"
        )
        return handle


@contextlib.contextmanager
def sftp_server(folder):
    """Yields its URL, and its connections."""
    key, connections = paramiko.ECDSAKey.generate(), []

    def serve():
        with contextlib.suppress(OSError):
            while True:
                client = listener.accept()[0]
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                connections.append(connection := paramiko.Transport(client))
                connection.add_server_key(key)
                connection.set_subsystem_handler("sftp", paramiko.SFTPServer, _Folder, folder)
                connection.start_server(threading.Event(), _Login())

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        try:
            yield f"sftp://user:{PASSWORD}@127.0.0.1:{listener.getsockname()[1]}", connections
        finally:
            for connection in connections:
                connection.close()


@contextlib.contextmanager
def closed_port():
    """Held, so that nothing else takes it, but never listened on."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]
