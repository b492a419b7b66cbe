"""pandas and numpy values as plain ones, with their labels."""

import sys
from typing import Any

# What `value_counts` calls its result. Its index is the values counted, whatever their type.
_TALLIES = ("count", "proportion")


def from_pandas(value: Any) -> Any:
    pandas = sys.modules.get("pandas")
    if pandas is None:
        return NotImplemented
    if value is pandas.NaT or value is pandas.NA:
        return None
    if isinstance(value, pandas.DataFrame):
        return _records(value)
    if isinstance(value, pandas.Series):
        return _from_series(value)
    if isinstance(value, pandas.Index | pandas.api.extensions.ExtensionArray):
        return _cells(value)
    return str(value) if isinstance(value, pandas.Period | pandas.Interval) else NotImplemented


def from_numpy(value: Any) -> Any:
    numpy = sys.modules.get("numpy")
    if numpy is None or not isinstance(value, numpy.ndarray | numpy.generic):
        return NotImplemented
    if value.dtype.kind in "mM" and numpy.datetime_data(value.dtype)[0] in ("ns", "ps", "fs", "as"):
        # Finer than microseconds, tolist() gives bare integers.
        value = value.astype(f"{value.dtype.kind}8[us]")
    if _is_short_float(value.dtype):
        # Widened directly, a float32's 0.1 becomes 0.10000000149011612.
        return value.astype(str).astype(float).tolist()
    return value.astype(float).tolist() if value.dtype.kind == "f" else value.tolist()


def _from_series(series: Any) -> Any:
    index = series.index
    if _is_row_numbers(index) and not _has_own_labels(series):
        return _cells(series)
    if index.nlevels == 1 and index.is_unique:
        return dict(zip(_cells(index), _cells(series), strict=True))
    return _records(series.to_frame("value" if series.name is None else series.name))


def _has_own_labels(series: Any) -> bool:
    """A table's column has a name, and whatever row numbers a filter left. Other numbers were given to it."""
    if series.name is None:
        return bool((series.index >= len(series)).any())
    return isinstance(series.name, str) and series.name in _TALLIES


def _records(table: Any) -> list[dict[str, Any]]:
    columns = [(_heading(label), _cells(column)) for label, column in table.items()]
    # `set_index(drop=False)` leaves the same column in both places.
    labels = [level for level in _index_levels(table.index) if not _is_among(level, columns)]
    # The table's own columns choose their names first.
    names = _distinct([name for name, _ in columns + labels])
    names = names[len(columns) :] + names[: len(columns)]
    rows = zip(*(cells for _, cells in labels + columns), strict=True)
    return [dict(zip(names, row, strict=True)) for row in rows]


def _index_levels(index: Any) -> list[tuple[str, list[Any]]]:
    if _is_row_numbers(index):
        return []
    unnamed = "index" if index.nlevels == 1 else "level_{}"
    return [
        (unnamed.format(level) if name is None else _heading(name), _cells(index.get_level_values(level)))
        for level, name in enumerate(index.names)
    ]


def _is_among(level: tuple[str, list[Any]], columns: list[tuple[str, list[Any]]]) -> bool:
    # Compared as text, because pandas' NA has no truth value.
    return any(name == level[0] and repr(cells) == repr(level[1]) for name, cells in columns)


def _is_row_numbers(index: Any) -> bool:
    return index.nlevels == 1 and index.name is None and index.dtype.kind in "iu" and not (index < 0).any()


def _heading(label: Any) -> str:
    if isinstance(label, tuple):
        return "_".join(filter(None, map(_heading, label)))
    return label.isoformat() if hasattr(label, "isoformat") else str(label)


def _distinct(names: list[str]) -> list[str]:
    """A repeated name is numbered as `read_csv` does it: a, a.1, a.2."""
    written = set(names)
    repeats: dict[str, int] = {}
    distinct = []
    for name in names:
        chosen = name
        while name in repeats and chosen in written:
            repeats[name] += 1
            chosen = f"{name}.{repeats[name]}"
        repeats.setdefault(name, 0)
        distinct.append(chosen)
    return distinct


def _cells(column: Any) -> list[Any]:
    if _is_short_float(column.dtype):
        column = column.to_numpy(dtype=f"f{column.dtype.itemsize}", na_value=float("nan"))
        return list(from_numpy(column))
    return list(column.tolist())


def _is_short_float(dtype: Any) -> bool:
    return bool(dtype.kind == "f" and getattr(dtype, "itemsize", 8) < 8)
