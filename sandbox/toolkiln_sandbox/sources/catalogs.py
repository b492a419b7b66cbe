"""What to ask each database engine about its tables. No statement here reads a table's rows."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Catalog:
    title: str
    quote: str
    tables: str
    """Gives id, space (the schema, where a statement must name it), name, is_view, size, note and fields."""
    columns: str
    """Takes :id, and gives name, type, required, is_key and note."""
    references: str
    """Takes :id, and gives name, target and field."""


_SQLITE = Catalog(
    "SQLite",
    '"',
    """SELECT name AS id, NULL AS space, name, type = 'view' AS is_view, NULL AS size, sql AS fields,
        CASE WHEN type = 'view' OR sql LIKE '%CHECK%' OR instr(sql, '--') THEN sql END AS note
    FROM sqlite_master WHERE type IN ('table', 'view') AND substr(name, 1, 7) <> 'sqlite_' ORDER BY name""",
    """SELECT name, type, "notnull" AS required, pk AS is_key, NULL AS note
    FROM pragma_table_xinfo(:id) WHERE hidden <> 1 ORDER BY cid""",
    """SELECT "from" AS name, "table" AS target, "to" AS field FROM pragma_foreign_key_list(:id)""",
)
_POSTGRESQL = Catalog(
    "PostgreSQL",
    '"',
    """SELECT c.oid::bigint AS id, CASE WHEN NOT pg_table_is_visible(c.oid) THEN n.nspname END AS space,
        c.relname AS name, c.relkind IN ('v', 'f') AS is_view, c.reltuples::bigint AS size,
        obj_description(c.oid, 'pg_class') AS note,
        (SELECT string_agg(attname, ' ') FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0) AS fields
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
        AND n.nspname <> 'information_schema' AND n.nspname !~ '^pg_'
        AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')
    ORDER BY n.nspname, c.relname""",
    """SELECT a.attname AS name, a.attnotnull AS required, col_description(a.attrelid, a.attnum) AS note,
        coalesce(
            (SELECT 'enum(' || string_agg(quote_literal(enumlabel), ',' ORDER BY enumsortorder) || ')'
            FROM pg_enum WHERE enumtypid = a.atttypid), format_type(a.atttypid, a.atttypmod)) AS type,
        EXISTS (SELECT FROM pg_index WHERE indrelid = a.attrelid AND indisprimary AND a.attnum = ANY (indkey)) AS is_key
    FROM pg_attribute a
    WHERE a.attrelid = CAST(:id AS bigint)::oid AND a.attnum > 0 AND NOT a.attisdropped
        AND has_column_privilege(a.attrelid, a.attnum, 'SELECT')
    ORDER BY a.attnum""",
    """SELECT own.attname AS name, k.confrelid::regclass::text AS target, other.attname AS field
    FROM pg_constraint k CROSS JOIN unnest(k.conkey, k.confkey) AS pair (own, other)
    JOIN pg_attribute own ON own.attrelid = k.conrelid AND own.attnum = pair.own
    JOIN pg_attribute other ON other.attrelid = k.confrelid AND other.attnum = pair.other
    WHERE k.contype = 'f' AND k.conrelid = CAST(:id AS bigint)::oid""",
)
_MYSQL = Catalog(
    "MySQL or MariaDB",
    "`",
    """SELECT t.table_name AS id, NULL AS space, t.table_name AS name, t.table_type = 'VIEW' AS is_view,
        t.table_rows AS size, nullif(t.table_comment, 'VIEW') AS note, c.names AS fields
    FROM information_schema.tables t JOIN (
        SELECT table_name, group_concat(column_name SEPARATOR ' ') AS names FROM information_schema.columns
        WHERE table_schema = database() GROUP BY table_name) c ON c.table_name = t.table_name
    WHERE t.table_schema = database() ORDER BY t.table_name""",
    """SELECT column_name AS name, column_type AS type, is_nullable = 'NO' AS required, column_key = 'PRI' AS is_key,
        column_comment AS note
    FROM information_schema.columns WHERE table_schema = database() AND table_name = :id ORDER BY ordinal_position""",
    """SELECT column_name AS name, referenced_table_name AS target, referenced_column_name AS field
    FROM information_schema.key_column_usage
    WHERE table_schema = database() AND table_name = :id AND referenced_table_name IS NOT NULL""",
)
CATALOGS = {"sqlite": _SQLITE, "postgresql": _POSTGRESQL, "mysql": _MYSQL}
