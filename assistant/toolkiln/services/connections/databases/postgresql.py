"""PostgreSQL. Each statement has one transaction, which holds all its settings, so PgBouncer can sit between."""

import math
import os
import re
import ssl
import tempfile
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import psycopg
from psycopg import generators
from psycopg.adapt import PyFormat, Transformer
from psycopg.pq import ExecStatus, TransactionStatus
from psycopg.types.json import Jsonb

from toolkiln.services.connections.databases import terms
from toolkiln.services.connections.databases.rows import as_json
from toolkiln.services.connections.databases.statements import Dialect, bound
from toolkiln.services.connections.databases.urls import Address
from toolkiln.services.connections.databases.wire import Wire

DIALECT = Dialect(
    # Strings with only a line break between them are one string.
    quoted=r"""
        e' (?: [^'\\] | \\. | '' | ' [ \t]*+ [\r\n] \s*+ ' )*+ '? | ' (?: [^'] | ' [ \t]*+ [\r\n] \s*+ ' )*+ '?
        | " [^"]*+ "? | (?P<tag> \$ (?: [^\W\d]\w*+ )? \$ ) .*? (?: (?-i:(?P=tag)) | \Z )
    """,
    line_comment=r"-- [^\r\n]*+",
    reading_words=("SELECT", "WITH", "VALUES", "TABLE"),
    in_nothing=" = ANY('{}')",
    not_in_nothing=" <> ALL('{}')",
    nests_comments=True,
)

_NO_FILE = f"{os.devnull}/none"
_LOGIN = re.compile(r'password|authentication|pg_hba|permission denied for|role ".*" (does not|is not)|no such user')
# Before version 16, set_config can reset transaction_read_only, and no rollback undoes setval or nextval.
# The others could hide that call: they run SQL from a string, or spell a name in escapes.
_LIFTS_READ_ONLY = re.compile(
    r'\b(set_config|query_to_xml\w*|ts_stat|ts_rewrite|crosstab\d?|connectby|xpath_table)\b|\bU&"', re.I
)
# Every role that this one can become counts, since a SELECT can switch roles with set_config.
_POWERS = """
WITH mine AS (SELECT * FROM pg_catalog.pg_roles WHERE pg_catalog.pg_has_role(session_user, oid, 'MEMBER'))
SELECT 1, 'SUPERUSER' FROM mine WHERE rolsuper
UNION SELECT 2, 'REPLICATION' FROM mine WHERE rolreplication
UNION SELECT 2, 'membership of ' || rolname FROM mine WHERE rolname IN (
    'pg_execute_server_program', 'pg_read_server_files', 'pg_write_server_files', 'pg_signal_backend',
    'rds_superuser', 'cloudsqlsuperuser', 'azure_pg_admin')
UNION SELECT 3, p.oid::regprocedure::text FROM mine, pg_catalog.pg_proc p WHERE proname IN (
    'lo_import', 'lo_export', 'pg_read_file', 'pg_read_binary_file', 'pg_file_write', 'pg_file_rename',
    'pg_file_unlink', 'dblink', 'dblink_exec', 'dblink_connect', 'dblink_connect_u')
    AND pg_catalog.has_function_privilege(mine.oid, p.oid, 'EXECUTE')
    AND pg_catalog.has_schema_privilege(mine.oid, pronamespace, 'USAGE')
ORDER BY 1, 2
"""
_CANCELS = 4
_UNLOCK = "SELECT pg_catalog.pg_advisory_unlock_all()"


class PostgresLink:
    def __init__(self, target: terms.Target, address: Address, ca_bundle: Path | None) -> None:
        self._target, self._address = target, address
        with ExitStack() as stack:
            try:
                # The file outlives the login, because a request to cancel makes a connection of its own.
                self._connection = _connected(target, address, _authorities(address, ca_bundle, stack))
            except (psycopg.Error, OSError, UnicodeError) as error:
                raise terms.not_connected(error, target, login=bool(_LOGIN.search(str(error)))) from None
            stack.callback(self._connection.close)
            self._wire = stack.enter_context(closing(Wire(self._connection.fileno())))
            self._received = 0
            self._stack = stack.pop_all()

    def vet(self) -> str:
        with self._translated():
            powers = self._connection.execute(_POWERS).fetchall()
        if powers and not self._target.writable:
            raise self._too_powerful(powers)
        version = (self._connection.info.parameter_status("server_version") or "").partition(" ")[0]
        return terms.described(f"PostgreSQL {version}", self._address.user, [power for _, power in powers[:1]])

    def begin(self, *, write: bool, seconds: float) -> None:
        self._received = self._wire.received()
        with self._translated():
            self._connection.execute(
                f"BEGIN {'READ WRITE' if write else 'READ ONLY'};"
                f"SET LOCAL statement_timeout = {min(math.ceil(seconds * 1000), 2**31 - 1)};"
                "SET LOCAL standard_conforming_strings = on"
            )

    def read(self, sql: str, parameters: Mapping[str, Any]) -> Generator[Sequence[Any], None, None]:
        sql, values = _bound(sql, parameters, write=False)
        if self._connection.info.server_version < 160000 and (found := _LIFTS_READ_ONLY.search(sql)):
            raise terms.QueryFailed(
                f"A query cannot use {found[0]} before PostgreSQL 16, where it could lift read-only. Leave it out."
            )
        with self._translated(), self._connection.cursor() as cursor:
            # The server takes only a plain query for a cursor, and only one statement if results are binary.
            # Nothing is fetched from it: FETCH would gather its rows on the server before sending any.
            cursor.execute(f"DECLARE only_a_query NO SCROLL CURSOR FOR {sql}", values, binary=True)
            with closing(cursor.stream(sql, values)) as rows:  # type: ignore[type-var]
                for number, row in enumerate(rows):
                    if not number:
                        yield [column.name for column in cursor.description or ()]
                    yield row

    def reset(self) -> None:
        # Locks and the random seed survive a rollback. In one message, all reach the same server behind a pooler.
        seed = int.from_bytes(os.urandom(6)) / 2**48
        with self._translated():
            self._connection.execute(f"ROLLBACK; {_UNLOCK}, pg_catalog.setseed({seed})")

    def write(self, sql: str, parameters: Mapping[str, Any]) -> int:
        sql, values = _bound(sql, parameters, write=True)
        # psycopg's execute would hold every row that comes back, and its stream gives no count.
        libpq, adapter, count = self._connection.pgconn, Transformer(self._connection), 0
        with self._translated():
            dumped = adapter.dump_sequence(values, [PyFormat.AUTO] * len(values))
            libpq.send_query_params(sql.encode(), dumped, adapter.types, adapter.formats)
            libpq.set_single_row_mode()
            self._connection.wait(generators.send(libpq))
            while result := self._connection.wait(generators.fetch(libpq)):
                if result.status == ExecStatus.FATAL_ERROR:
                    raise psycopg.errors.error_from_result(result)
                if result.status in (ExecStatus.COPY_IN, ExecStatus.COPY_OUT):
                    raise terms.QueryFailed("A tool cannot use COPY. Use INSERT or SELECT.")
                count = result.command_tuples or 0
        return count

    def commit(self) -> None:
        with self._translated():
            self._connection.execute("COMMIT AND CHAIN")
        # The chained transaction keeps a pooler's server with us until it is clean for its next client.
        with suppress(psycopg.Error):
            self._connection.execute(
                f"RESET ROLE; RESET ALL; CLOSE ALL; UNLISTEN *; DISCARD TEMP; DISCARD SEQUENCES; {_UNLOCK}; COMMIT"
            )

    def is_flooded(self) -> bool:
        # libpq takes in a whole row or error before it shows any of it, and one can be a gigabyte.
        return self._wire.received() - self._received > terms.MAX_RECEIVED

    def abort(self) -> None:
        if self.is_flooded():
            self._wire.cut()
        # Otherwise the cut comes last, since a pooler passes the request on only while we are connected.
        with suppress(psycopg.Error):
            # The server ignores a request that arrives between two of a statement's messages.
            for _ in range(_CANCELS):
                self._connection.cancel_safe(timeout=terms.CANCEL_SECONDS)
                if self._connection.pgconn.transaction_status == TransactionStatus.INERROR:
                    break
        self._wire.cut()

    def close(self) -> None:
        self._stack.close()

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            reason = error.diag.message_primary or error
            if self._connection.broken or error.diag.severity_nonlocalized in ("FATAL", "PANIC"):
                raise terms.lost(reason) from None
            hint = error.diag.message_hint or ""
            if isinstance(error, psycopg.errors.IndeterminateDatatype):
                hint = "Give the parameter a type, as in :name::text."
            raise terms.refusal(f"{terms.sentence(reason)} {hint}") from None

    def _too_powerful(self, powers: list[tuple[int, str]]) -> terms.Unusable:
        database = '"{}"'.format(self._address.database.replace('"', '""'))
        role = terms.SAFE_ROLE
        remedy = [
            f"CREATE ROLE {role} LOGIN PASSWORD 'choose one';",
            f"GRANT CONNECT ON DATABASE {database} TO {role};",
            f"GRANT USAGE ON SCHEMA public TO {role};",
            f"GRANT SELECT ON ALL TABLES IN SCHEMA public TO {role};",
        ]
        worst = [power for rank, power in powers if rank == powers[0][0]]
        if powers[0][0] == 3:
            # An extension's functions are open to every role, so a new one alone would be refused too.
            remedy.append(f"REVOKE EXECUTE ON FUNCTION {', '.join(worst)} FROM PUBLIC;")
            worst = sorted({f"the right to call {function.partition('(')[0]}" for function in worst})
        return terms.too_powerful(self._address.user, worst, "\n".join(remedy))


def _connected(target: terms.Target, address: Address, authorities: str) -> psycopg.Connection[Any]:
    # What is left out here, libpq takes from the operator's PG* variables and home folder.
    return psycopg.connect(
        host=address.socket or address.host,
        hostaddr="",
        port=address.port,
        dbname=address.database,
        user=address.user,
        password=target.password or "",
        passfile=_NO_FILE,
        options="",
        sslmode=address.sslmode,
        sslrootcert=authorities,
        sslcert=_NO_FILE,
        gssencmode="disable",
        target_session_attrs="any",
        application_name="toolkiln",
        client_encoding="utf8",
        connect_timeout=terms.CONNECT_SECONDS,
        autocommit=True,
        prepare_threshold=None,
        cursor_factory=psycopg.RawCursor,
    )


def _authorities(address: Address, ca_bundle: Path | None, stack: ExitStack) -> str:
    """libpq takes one file of authorities, so the system's and the operator's are joined."""
    if not address.verifies or "sslrootcert" in address.options:
        return address.options.get("sslrootcert", _NO_FILE)
    system = ssl.get_default_verify_paths()
    files = [Path(system.cafile)] if system.cafile else list(Path(system.capath or _NO_FILE).glob("*.[0-9]"))
    joined = stack.enter_context(tempfile.NamedTemporaryFile(prefix="toolkiln-", suffix=".pem"))  # noqa: SIM115
    joined.write(b"\n".join(file.read_bytes() for file in [*files, ca_bundle] if file))
    joined.flush()
    return joined.name


def _bound(sql: str, parameters: Mapping[str, Any], *, write: bool) -> tuple[str, list[Any]]:
    values: list[Any] = []
    numbers: dict[tuple[str, bool], int] = {}

    def place(name: str, value: Any, tested: bool) -> str:
        if value is None:
            return "NULL"
        # A name keeps its number, or GROUP BY would not match the same expression in the SELECT list.
        if (name, tested) not in numbers:
            values.append(Jsonb(value, as_json) if _is_json(value) else value)
            numbers[name, tested] = len(values)
        # Text is sent without a type, so that it can stand for a date or an enum, and IS NULL suggests none.
        return f"${numbers[name, tested]}{'::text' if tested and isinstance(value, str) else ''}"

    return bound(sql, parameters, DIALECT, place, write=write), values


def _is_json(value: Any) -> bool:
    return isinstance(value, dict) or (isinstance(value, list) and any(map(_is_json, value)))
