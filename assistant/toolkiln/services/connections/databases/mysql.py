"""MySQL and MariaDB."""

import math
import re
import ssl
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pymysql
from pymysql.constants import CLIENT
from pymysql.cursors import SSCursor

from toolkiln.services.connections.databases import terms
from toolkiln.services.connections.databases.rows import as_json
from toolkiln.services.connections.databases.statements import Dialect, bound
from toolkiln.services.connections.databases.urls import Address
from toolkiln.services.connections.databases.wire import Wire

DIALECT = Dialect(
    quoted=r"""' (?: [^'\\] | \\. )*+ '? | " (?: [^"\\] | \\. )*+ "? | ` [^`]*+ `?""",
    line_comment=r"(?: \# | -- (?= [\x00-\x20] | \Z ) ) [^\n]*+",
    # This list is a guard in itself: SET STATEMENT, CALL and BEGIN NOT ATOMIC can end a read-only transaction.
    reading_words=("SELECT", "WITH", "VALUES", "TABLE", "SHOW", "DESCRIBE", "DESC", "EXPLAIN"),
    in_nothing="IN (SELECT NULL FROM DUAL WHERE FALSE)",
    not_in_nothing="NOT IN (SELECT NULL FROM DUAL WHERE FALSE)",
    runs_comments=True,
)

_RESET_CONNECTION = 0x1F
_LOGIN_ERRORS = {1044, 1045, 1130, 1698, 1820, 1862, 3118, 4151}
_GONE_ERRORS = {1053, 1927}
_CUT_WARNINGS = {1260, 1301, 1931}
"""GROUP_CONCAT was cut, a long value became NULL, a recursion was ended early."""
_GRANT = re.compile(r"GRANT (.+?) ON (\*\.\*|`mysql`\.)")
_POWERS = {"ALL PRIVILEGES", "FILE", "SUPER"}


class _Connection(pymysql.Connection):
    """All that needs PyMySQL's private names."""

    received = 0
    _sock: Any
    _result: Any

    def wire(self) -> Wire:
        """Whoever holds it ends a wait that is too long, so the socket's own timeout is lifted."""
        self._read_timeout = self._write_timeout = None
        return Wire(self._sock.fileno())

    def reset(self) -> None:
        self._execute_command(_RESET_CONNECTION, b"")  # type: ignore[attr-defined]
        self._read_ok_packet()  # type: ignore[attr-defined]

    def abandon_result(self) -> None:
        """PyMySQL would otherwise read the rest of it, even an endless one."""
        if self._result:
            self._result.unbuffered_active = self._result.has_next = False

    def _read_bytes(self, num_bytes: int) -> bytes:
        self.received += num_bytes
        if self.received > terms.MAX_RECEIVED:
            raise terms.TooLarge
        return super()._read_bytes(num_bytes)  # type: ignore[misc, no-any-return]


class MysqlLink:
    def __init__(self, target: terms.Target, address: Address, ca_bundle: Path | None) -> None:
        self._target, self._address, self._ca_bundle = target, address, ca_bundle
        self._connection = self._connected(terms.CONNECT_SECONDS)
        self._wire = self._connection.wire()
        self._version: str = self._connection.get_server_info()
        self._is_mariadb = "MariaDB" in self._version

    def vet(self) -> str:
        with self._translated():
            grants = [match.groups() for line in self._grants() if (match := _GRANT.match(line))]
            version = self._run("SELECT VERSION()")[0][0].partition("-")[0]
        powers = {
            f"{right} on {'*.*' if scope == '*.*' else 'the mysql database'}"
            for rights, scope in grants
            for right in _POWERS.intersection(re.split(r", ?| \(", rights))
        }
        if powers and not self._target.writable:
            raise terms.too_powerful(self._address.user, sorted(powers), self._safe_role())
        product = f"{'MariaDB' if self._is_mariadb else 'MySQL'} {version}"
        return terms.described(product, self._address.user, sorted(powers))

    def begin(self, *, write: bool, seconds: float) -> None:
        self._connection.received = 0
        milliseconds, mode = math.ceil(seconds * 1000), "READ WRITE" if write else "READ ONLY"
        limit = (
            f"max_statement_time = {milliseconds / 1000}"
            if self._is_mariadb
            else f"max_execution_time = {milliseconds}"
        )
        with self._translated():
            # Strings must end where DIALECT says, and a server's own sql_select_limit would cut a result in silence.
            self._run(
                f"SET NAMES utf8mb4, {limit}, sql_mode = REPLACE(@@sql_mode, 'NO_BACKSLASH_ESCAPES', ''), "
                f"sql_select_limit = {2**64 - 1}, group_concat_max_len = {terms.MAX_BYTES}"
            )
            # The first stops DDL, which commits before it runs. The second holds if the variable is changed.
            self._run(f"SET SESSION TRANSACTION {mode}")
            self._run(f"START TRANSACTION {mode}")

    def read(self, sql: str, parameters: Mapping[str, Any]) -> Generator[Sequence[Any], None, None]:
        with self._streamed(bound(sql, parameters, DIALECT, self._literal, write=False)) as cursor:
            yield [column[0] for column in cursor.description or ()]
            yield from iter(cursor.fetchone, None)
            for _, code, message in self._run("SHOW WARNINGS") if cursor.warning_count else ():
                if code in _CUT_WARNINGS:
                    raise terms.QueryFailed(f"The server cut the result: {terms.sentence(message)} Ask for less.")

    def reset(self) -> None:
        with self._translated():
            self._connection.reset()

    def write(self, sql: str, parameters: Mapping[str, Any]) -> int:
        with self._streamed(bound(sql, parameters, DIALECT, self._literal, write=True)) as cursor:
            count = sum(1 for _ in iter(cursor.fetchone, None)) if cursor.description else cursor.rowcount
            while cursor.nextset():
                for _ in iter(cursor.fetchone, None):
                    pass
            return count

    def commit(self) -> None:
        with self._translated():
            self._connection.commit()

    def is_flooded(self) -> bool:
        return False  # _Connection stops reading by itself.

    def abort(self) -> None:
        self._wire.cut()
        with suppress(terms.Unusable, pymysql.Error), closing(self._connected(terms.CANCEL_SECONDS)) as other:
            other.query(f"KILL {self._connection.thread_id():d}")  # type: ignore[no-untyped-call]

    def close(self) -> None:
        self._wire.close()
        self._connection.close()

    def _connected(self, seconds: float) -> _Connection:
        address = self._address
        try:
            return _Connection(
                host=address.host,
                port=address.port,
                unix_socket=address.socket,
                database=address.database,
                user=address.user,
                password=(self._target.password or "").encode(),  # PyMySQL would encode it as Latin-1.
                ssl=_tls(address, self._ca_bundle),
                ssl_disabled=address.sslmode == "disable" or bool(address.socket),
                charset="utf8mb4",
                # An UPDATE counts the rows that it matched, as on the other engines.
                client_flag=CLIENT.FOUND_ROWS,
                local_infile=False,
                autocommit=None,
                connect_timeout=seconds,
                read_timeout=seconds,
                write_timeout=seconds,
            )
        except (pymysql.Error, OSError, RuntimeError, UnicodeError) as error:
            code, reason = _parts(error)
            raise terms.not_connected(reason, self._target, login=code in _LOGIN_ERRORS) from None

    def _run(self, sql: str, *values: Any) -> Sequence[Any]:
        with self._connection.cursor() as cursor:
            cursor.execute(sql, values or None)
            return list(cursor.fetchall())

    def _literal(self, _name: str, value: Any, _tested: bool) -> str:
        if isinstance(value, datetime) and value.tzinfo:  # PyMySQL would drop the zone.
            return f"CONVERT_TZ('{value.astimezone(UTC).replace(tzinfo=None)}', '+00:00', @@time_zone)"
        return str(self._connection.escape(as_json(value) if isinstance(value, list | dict) else value))

    @contextmanager
    def _streamed(self, sql: str) -> Iterator[SSCursor]:
        with self._translated(), self._connection.cursor(SSCursor) as cursor:
            try:
                cursor.execute(sql)
                yield cursor
            finally:
                self._connection.abandon_result()

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except pymysql.Error as error:
            code, reason = _parts(error)
            raise (terms.refusal if self._connection.open and code not in _GONE_ERRORS else terms.lost)(
                reason
            ) from None

    def _grants(self) -> Iterator[str]:
        """The account's grants, with those of each role that it could switch to."""
        yield from (line for (line,) in self._run("SHOW GRANTS"))
        if not self._is_mariadb and self._version.startswith("5."):  # It has no roles.
            return
        ((current,),) = self._run("SELECT CURRENT_ROLE()")
        switches, back = ["ALL"], current
        if self._is_mariadb:
            roles = self._run(
                "SELECT role_name FROM information_schema.applicable_roles WHERE grantee = CURRENT_USER()"
            )
            switches, back = [_quoted(role) for (role,) in roles], _quoted(current) if current else "NONE"
        for role in switches:
            self._run(f"SET ROLE {role}")
            yield from (line for (line,) in self._run("SHOW GRANTS"))
        if switches:
            self._run(f"SET ROLE {back}")

    def _safe_role(self) -> str:
        return (
            f"CREATE USER {terms.SAFE_ROLE} IDENTIFIED BY 'choose one';\n"
            f"GRANT SELECT ON {_quoted(self._address.database)}.* TO {terms.SAFE_ROLE};"
        )


def _tls(address: Address, ca_bundle: Path | None) -> ssl.SSLContext | None:
    """With None, PyMySQL uses TLS if the server offers it. With a context, it insists."""
    if address.sslmode in ("disable", "prefer"):
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = address.sslmode == "verify-full"
    if not address.verifies:
        context.verify_mode = ssl.CERT_NONE
    elif "sslrootcert" in address.options:
        context.load_verify_locations(address.options["sslrootcert"])
    else:
        context.load_default_certs()
        if ca_bundle:
            context.load_verify_locations(ca_bundle)
    return context


def _parts(error: Exception) -> tuple[object, object]:
    return (error.args[0], error.args[1]) if len(error.args) == 2 else (None, error)


def _quoted(name: str) -> str:
    return "`{}`".format(name.replace("`", "``"))
