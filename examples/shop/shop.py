"""A shop in three programs: `python shop.py web`, `api` or `migrate`. It knows nothing of mkp."""

import json
import os
import signal
import sqlite3
import sys
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from select import select
from threading import Event
from urllib.request import urlopen


def query(statement):
    with closing(sqlite3.connect(os.environ["DATABASE"], timeout=60)) as database, database:
        return database.execute(statement).fetchall()


class Handler(BaseHTTPRequestHandler):
    def reply(self, code, body=b""):
        self.send_response(code)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


class Web(Handler):
    """The front end passes each order to the back end, by its Service's name. It never tries twice."""

    def do_POST(self):
        with urlopen("http://api/orders", data=b"") as answer:
            self.reply(200, answer.read())


class Api(Handler):
    """The back end is ready when it can read its table."""

    def do_GET(self):
        try:
            query("SELECT id FROM orders LIMIT 1")
            self.reply(200)
        except sqlite3.Error as error:
            print("not ready:", error)
            self.reply(503)

    def do_POST(self):
        [[number]] = query("INSERT INTO orders DEFAULT VALUES RETURNING id")
        order = {"number": number, "release": os.environ["RELEASE"], "pod": os.environ["HOSTNAME"]}
        self.reply(200, json.dumps(order).encode())


def serve(handler):
    """On SIGTERM, it answers those who have already connected, and exits."""
    stopping = Event()
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    with ThreadingHTTPServer(("", 8080), handler) as server:
        server.timeout, server.daemon_threads = 0.1, False
        while not stopping.is_set() or select([server], [], [], 0)[0]:
            server.handle_request()


match sys.argv[1]:
    case "web":
        serve(Web)
    case "api":
        serve(Api)
    case "migrate":
        query("CREATE TABLE IF NOT EXISTS orders (id INTEGER PRIMARY KEY)")
        print("made the table orders")
