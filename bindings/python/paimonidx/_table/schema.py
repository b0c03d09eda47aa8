"""The calls that change a table's columns and options."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from .. import _native
from .._display.logs import logged, long_running
from .._input.inputs import Inputs, sql_type
from .._native import arguments
from .base import TableBase


class SchemaChanges(TableBase):
    @logged
    def add_columns(self, schema: Any) -> None:
        """Adds columns, which are NULL in the existing rows. schema is as for create_table.

        To add a member to a ROW, give the column that has it, with just that member.

        >>> t.add_columns({"total": pa.decimal128(10, 2), "address": pa.struct({"city": "string"})})
        >>> t.add_columns("address ROW<zip INT>")
        """
        with Inputs() as inputs:
            _native.call("add_columns", self._handle, inputs.schema(schema))

    @long_running
    def alter_column(self, name: str, *, type: pa.DataType | str) -> None:
        """Widens a column, or a member such as "address.zip". It rewrites no data, but builds its indexes again.

        type is a pyarrow type, the name of one, or SQL.

        >>> t.alter_column("id", type="DECIMAL(20, 0)")
        >>> t.schema.field("id").type
        Decimal128Type(decimal128(20, 0))
        """
        column = arguments.text("name", name)
        _native.call("alter_column", self._handle, column, arguments.text("type", sql_type(type)))

    @logged
    def rename_column(self, name: str, new_name: str) -> None:
        """Renames a column, and rewrites no data.

        >>> t.rename_column("status", "state")
        >>> t.schema.names
        ['id', 'state']
        """
        _native.call("rename_column", self._handle, arguments.text("name", name), arguments.text("new_name", new_name))

    @logged
    def drop_column(self, name: str) -> None:
        """Drops a column, and rewrites no data.

        >>> t.drop_column("status")
        >>> t.schema.names
        ['id']
        """
        _native.call("drop_column", self._handle, arguments.text("name", name))

    @logged
    def set_options(self, options: Mapping[str, str | bool | int | float | None]) -> None:
        """Stores table options. None removes one. A change that could alter the rows is refused.

        >>> t.set_options({"snapshot.num-retained.min": 20, "file.compression": None})
        """
        given = arguments.mapping("options", options).items()
        stored = arguments.pairs("options", {key: value for key, value in given if value is not None})
        removed = arguments.names("options", [key for key, value in given if value is None])
        _native.call("set_options", self._handle, stored, removed)
