"""Real databases for the tests: a SQLite file, and a PostgreSQL server on loopback."""

import contextlib
import glob
import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg


class Sqlite:
    def __init__(self, folder):
        self.file = folder / "data" / "germane.db"
        self.env = {"GERMANE_DATABASE_FILE": str(self.file)}

    def sql(self, statement):
        with contextlib.closing(sqlite3.connect(self.file, timeout=60)) as connection, connection:
            return connection.execute(statement).fetchall()

    def dump(self):
        """Everything that is stored."""
        return b"".join(file.read_bytes() for file in self.file.parent.iterdir()).decode("latin-1")


class Postgres:
    """One database of a `PostgresServer`."""

    def __init__(self, url):
        self.url, self.env = url, {"DATABASE_URL": url}

    def sql(self, statement):
        with psycopg.connect(self.url, autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def tables(self):
        listed = self.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
        return {name for (name,) in listed}

    def dump(self):
        return str([self.sql(f'SELECT * FROM "{table}"') for table in self.tables()])


class PostgresServer:
    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.folder = folder
        # PostgreSQL refuses to run as root.
        self.user = "nobody" if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(folder, self.user)
        self._run("initdb", "--auth=trust", "--username=germane", "--no-sync", "--encoding=UTF8")

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k '' -c fsync=off"
        self._run("pg_ctl", "start", "--wait", "--log=log", f"--options={options}")

    def stop(self):
        """As in a crash."""
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def create_database(self):
        base, name = f"postgresql://germane@127.0.0.1:{self.port}", f"test_{uuid.uuid4().hex}"
        Postgres(f"{base}/postgres").sql(f"CREATE DATABASE {name}")
        return Postgres(f"{base}/{name}")

    def _run(self, program, *arguments):
        # Debian keeps the server's programs off the path.
        folders = [os.environ["PATH"], *glob.glob("/usr/lib/postgresql/*/bin")]
        found = shutil.which(program, path=os.pathsep.join(folders))
        assert found, "the tests need PostgreSQL, which scripts/test installs"
        subprocess.run(
            [found, *arguments],
            cwd=self.folder,
            env={"PGDATA": str(self.folder / "data"), "LC_ALL": "C", "PATH": os.defpath},
            user=self.user,
            stdout=subprocess.DEVNULL,
            check=True,
        )


@contextlib.contextmanager
def postgres_server():
    with tempfile.TemporaryDirectory() as folder:
        server = PostgresServer(Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.stop()
