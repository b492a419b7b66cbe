"""What the tables share."""

from datetime import UTC, datetime

from sqlalchemy import BigInteger, Column, DateTime, Dialect, ForeignKey, Integer, MetaData, Text, TypeDecorator


class Moment(TypeDecorator[datetime]):
    """A time in UTC. SQLite hands it back with no zone."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


def now() -> datetime:
    return datetime.now(UTC)


def moment(name: str) -> Column[datetime]:
    return Column(name, Moment, nullable=False, default=now)


def called_at() -> Column[datetime]:
    """Set for as long as the row holds a call's arguments or result."""
    return Column("called_at", Moment, index=True)


def long_id() -> Column[int]:
    """For a table that gets a row with each call: PostgreSQL's plain integer would run out."""
    return Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True)


def text(name: str) -> Column[str]:
    return Column(name, Text, nullable=False)


def owned_by(target: str) -> ForeignKey:
    return ForeignKey(target, ondelete="CASCADE")


metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)
