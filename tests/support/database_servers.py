"""Throwaway PostgreSQL and MariaDB servers on loopback, each with a small database named shop.

`reader` may select, `writer` may do anything in shop, and `boss` is a superuser. All log in with PASSWORD.
"""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
from pathlib import Path

PASSWORD = "tiles-and-glaze-9271"
SHOP = [
    "CREATE TABLE customers (id integer PRIMARY KEY, name varchar(100))",
    "CREATE TABLE orders (id integer PRIMARY KEY, customer_id integer, total decimal(10,2), placed date)",
    "INSERT INTO customers VALUES (1, 'Ada'), (2, 'Grace'), (3, 'Linus')",
    "INSERT INTO orders VALUES (1, 1, 19.90, '2024-01-05'), (2, 1, 5.00, '2024-02-11'), (3, 2, 120.50, '2024-03-20')",
]


def program(name):
    folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda folder: -float(folder.parent.name))
    found = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], "/usr/sbin", *map(str, folders)]))
    assert found, f"This test needs {name}. Run it through .ci/with-databases."
    return found


class _Server:
    """With `certificate`, a trustme leaf, the server also offers TLS."""

    def __init__(self, certificate=None):
        self._certificate, self._process = certificate, None
        self._owner = {}
        if os.getuid() == 0:  # Neither server runs as root.
            nobody = pwd.getpwnam("nobody")
            self._owner = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

    def __enter__(self):
        # Under /tmp, because a socket's path must be short and the server's user must be able to reach it.
        self.folder = Path(tempfile.mkdtemp(prefix=f"toolkiln-{self.scheme}.", dir="/tmp"))
        try:
            self._own(self.folder)
            if self._certificate:
                self._write("server.pem", self._certificate.private_key_and_cert_chain_pem.bytes())
            with socket.create_server(("127.0.0.1", 0)) as probe:
                self.port = probe.getsockname()[1]
            self._install()
            self.start()
            self._fill()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def url(self, user):
        return f"{self.scheme}://{user}@127.0.0.1:{self.port}/shop"

    def start(self):
        if self._process:
            return
        self._process = subprocess.Popen(
            self._command(), cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **self._owner
        )
        log, settled = [], threading.Event()

        def follow(output):
            with output:
                for line in output:
                    if not settled.is_set():
                        log.append(line.decode(errors="replace"))
                    if self._ready.encode() in line:
                        settled.set()
            settled.set()

        threading.Thread(target=follow, args=[self._process.stdout], daemon=True).start()
        settled.wait(120)
        assert self._ready in "".join(log), "".join(log)

    def stop(self):
        if process := self._process:
            self._process = None
            process.send_signal(self._stop_signal)
            try:
                process.wait(60)
            finally:
                process.kill()

    def _own(self, path):
        if self._owner:
            os.chown(path, self._owner["user"], self._owner["group"])

    def _write(self, name, content):
        (file := self.folder / name).write_bytes(content)
        file.chmod(0o600)
        self._own(file)
        return file

    def _call(self, *command):
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, **self._owner)
        assert done.returncode == 0, done.stdout + done.stderr


class PostgresServer(_Server):
    scheme, _ready, _stop_signal = "postgresql", "ready to accept connections", signal.SIGINT

    def connect(self, user, database="shop"):
        """The driver's own connection, with no guard."""
        import psycopg

        return psycopg.connect(self.url(user), dbname=database, password=PASSWORD, autocommit=True)

    def admin(self, sql):
        with self.connect("boss") as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else []

    def socket_url(self, user):
        return f"postgresql://{user}@:{self.port}/shop?host={self.folder}"

    def _install(self):
        password = self._write("password", PASSWORD.encode())
        options = ["--username=boss", "--auth=scram-sha-256", "--no-sync", "--encoding=UTF8", "--locale=C"]
        self._call(program("initdb"), "--pgdata=data", f"--pwfile={password}", *options)

    def _command(self):
        settings = ["listen_addresses=127.0.0.1", f"port={self.port}", f"unix_socket_directories={self.folder}"]
        if self._certificate:
            settings += ["ssl=on", f"ssl_cert_file={self.folder}/server.pem", f"ssl_key_file={self.folder}/server.pem"]
        return [program("postgres"), "-D", "data", "--fsync=off", *(f"--{setting}" for setting in settings)]

    def _fill(self):
        with self.connect("boss", "postgres") as connection:
            connection.execute("CREATE DATABASE shop")
        rights = [
            f"CREATE ROLE reader LOGIN PASSWORD '{PASSWORD}'",
            f"CREATE ROLE writer LOGIN PASSWORD '{PASSWORD}'",
            "GRANT ALL ON SCHEMA public TO writer",
            "ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO reader",
            "ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO writer",
            "ALTER DEFAULT PRIVILEGES GRANT ALL ON SEQUENCES TO writer",
        ]
        self.admin(";".join(rights + SHOP))


class MariaDbServer(_Server):
    scheme, _ready, _stop_signal = "mysql", "ready for connections", signal.SIGTERM
    _SMALL = ("--innodb-log-file-size=8M", "--innodb-buffer-pool-size=32M", "--innodb-flush-log-at-trx-commit=0")

    def connect(self, user):
        """The driver's own connection, with no guard."""
        import pymysql

        place = {"host": "127.0.0.1", "port": self.port, "database": "shop", "ssl_disabled": True}
        return pymysql.connect(user=user, password=PASSWORD, autocommit=True, **place)

    def admin(self, sql):
        with self.connect("boss") as connection, connection.cursor() as cursor:
            cursor.execute(sql)
            return list(cursor.fetchall())

    def socket_url(self, user):
        return f"mysql://{user}@/shop?unix_socket={self.folder}/socket"

    def _install(self):
        # A server that starts deletes the temporary tables in its tmpdir, even another server's.
        places = f"--datadir={self.folder}/data", f"--tmpdir={self.folder}"
        self._call(program("mariadb-install-db"), "--no-defaults", *places, "--skip-test-db", *self._SMALL)
        first = [
            "CREATE DATABASE IF NOT EXISTS shop CHARACTER SET utf8mb4;",
            f"CREATE USER IF NOT EXISTS boss IDENTIFIED BY '{PASSWORD}';",
            "GRANT ALL ON *.* TO boss WITH GRANT OPTION;",
        ]
        self._write("first.sql", "\n".join(first).encode())

    def _command(self):
        files = {"datadir": "data", "socket": "socket", "pid-file": "pid", "init-file": "first.sql", "tmpdir": ""}
        if self._certificate:
            files |= {"ssl-cert": "server.pem", "ssl-key": "server.pem"}
        places = [f"--{option}={self.folder}/{name}" for option, name in files.items()]
        network = ["--bind-address=127.0.0.1", f"--port={self.port}", "--skip-name-resolve"]
        return [program("mariadbd"), "--no-defaults", *places, *network, *self._SMALL]

    def _fill(self):
        for user, rights in (("reader", "SELECT"), ("writer", "ALL")):
            self.admin(f"CREATE USER {user} IDENTIFIED BY '{PASSWORD}'")
            self.admin(f"GRANT {rights} ON shop.* TO {user}")
        for statement in SHOP:
            self.admin(statement)
