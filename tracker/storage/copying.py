"""Copying rows between databases, by what the tables' foreign keys say of them."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Column, Connection, Row, Select, insert, select, update

from tracker.storage.bulk import insert_rows
from tracker.storage.tables import Base

BATCH_ROWS = 10_000


class RowCopier:
    """Is told what models, datasets and runs are new, and copies all that depends on them."""

    def __init__(self, source: Connection, target: Connection) -> None:
        self._source, self._target = source, target
        # By the name of a table: the target's id for each of the source's, and which are new.
        self.ids: defaultdict[str, dict[int, int]] = defaultdict(dict)
        self.added: defaultdict[str, set[int]] = defaultdict(set)

    def add(self, table: type[Base], row: Row[Any], changes: dict[str, Any]) -> Row[Any]:
        """Insert a source's row, changed. An `id` among the changes names one to overwrite."""
        values = {name: value for name, value in row._asdict().items() if name != "id"} | changes
        times = {name: value for name, value in values.items() if isinstance(value, datetime)}
        values |= {name: time.replace(tzinfo=UTC) for name, time in times.items()}
        statement = (
            update(table).filter_by(id=values.pop("id")) if "id" in values else insert(table)
        )
        added = self._target.execute(statement.returning(table), values).one()
        self.ids[table.__tablename__][row.id] = added.id
        self.added[table.__tablename__].add(row.id)
        return added

    def copy_dependents(self) -> None:
        classes = {mapper.local_table: mapper.class_ for mapper in Base.registry.mappers}
        stored = sa.inspect(self._source).get_table_names()  # a user's own task declares more
        for table in Base.metadata.sorted_tables:
            referring = (column for column in table.c if column.foreign_keys)
            links = {column: name for column in referring if (name := _referred_table(column))}
            if table.name == "runs" or table.name not in stored or not links:
                continue
            # A row that refers to a run is that run's. Any other goes with its first reference.
            owner = max(links, key=lambda column: links[column] == "runs")
            columns = [column for column in table.c if column is not table.autoincrement_column]
            new = sorted(self.added[links[owner]])  # written out: there is a limit on parameters
            query = select(*columns).where(owner.in_(sa.bindparam(None, new, literal_execute=True)))
            rows = self._converted(query.order_by(*table.primary_key), links)
            insert_rows(self._target, classes[table], [c.name for c in columns], rows)
            if table.autoincrement_column is not None:
                self._match_in_order(table, owner, links[owner])

    def _converted(self, query: Select[Any], links: dict[Any, str]) -> Iterator[tuple[object, ...]]:
        """The source's rows as the target's driver takes them, with the target's ids."""
        found = self._source.execute(query, execution_options={"yield_per": BATCH_ROWS})
        for batch in found.partitions():
            values: list[Iterable[Any]] = list(zip(*batch, strict=True))
            for i, column in enumerate(query.selected_columns):
                if column in links:
                    ours = self.ids[links[column]] | {None: None}
                    values[i] = map(ours.__getitem__, values[i])
                elif isinstance(column.type, sa.JSON):
                    values[i] = [None if v is None else json.dumps(v) for v in values[i]]
            yield from zip(*values, strict=True)

    def _match_in_order(self, table: sa.Table, owner: Column[Any], parent: str) -> None:
        """Rows with ids of their own, such as categories, are in one order under equal parents."""
        for their_parent, our_parent in self.ids[parent].items():
            ordered = select(*table.primary_key).order_by(*table.primary_key)
            theirs = self._source.scalars(ordered.where(owner == their_parent)).all()
            ours = self._target.scalars(ordered.where(owner == our_parent)).all()
            self.ids[table.name].update(zip(theirs, ours, strict=True))
            if their_parent in self.added[parent]:
                self.added[table.name].update(theirs)


def _referred_table(column: Column[Any]) -> str | None:
    """The table whose ids a column holds, at the end of its chain of foreign keys."""
    for key in column.foreign_keys:
        return _referred_table(key.column)
    return column.table.name if column is column.table.autoincrement_column else None
