"""Column types as SQL spells them, for --schema and for messages."""

import re

import pyarrow as pa

from .._errors import InvalidInputError
from .kernels import Type
from .terminal import quoted

# The first name of each type is Paimon's.
_NAMES: dict[Type, str] = {
    pa.bool_(): "BOOLEAN BOOL",
    pa.int8(): "TINYINT",
    pa.int16(): "SMALLINT INT16",
    pa.int32(): "INT INTEGER INT32",
    pa.int64(): "BIGINT LONG INT64",
    pa.float32(): "FLOAT REAL FLOAT32",
    pa.float64(): "DOUBLE FLOAT64",
    pa.string(): "STRING TEXT VARCHAR",
    pa.binary(): "BYTES BINARY VARBINARY BYTEA",
    pa.date32(): "DATE",
    pa.time32("ms"): "TIME",
}
_PLAIN = {name: kind for kind, names in _NAMES.items() for name in names.split()}
_TOKEN = re.compile(r'"(?:[^"]|"")*"|`[^`]*`|\w+|[^\s:]')
_KNOWN = ", ".join(names.split()[0] for names in _NAMES.values())
_KNOWN += ", DECIMAL(p,s), TIMESTAMP(p), TIMESTAMPTZ(p), ARRAY<t>, MAP<k,v> or ROW<name t, ...>"


def is_number(kind: Type) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def type_name(kind: Type) -> str:
    if pa.types.is_decimal(kind):
        return f"DECIMAL({kind.precision}, {kind.scale})"
    if pa.types.is_timestamp(kind):
        return f"TIMESTAMP{'TZ' if kind.tz else ''}({3 * ['s', 'ms', 'us', 'ns'].index(kind.unit)})"
    return _NAMES.get(kind, str(kind).partition("<")[0].upper()).split()[0]


def parse_schema(text: str) -> pa.Schema:
    """Parses `id BIGINT NOT NULL, price DECIMAL(10,2)`. A colon may follow each name."""
    parser = _Parser(text)
    fields = parser.fields()
    parser.expect("")
    return pa.schema(fields)


class _Parser:
    def __init__(self, text: str) -> None:
        self._tokens: list[str] = ["", *reversed(_TOKEN.findall(text))]

    def _unexpected(self, wanted: str) -> InvalidInputError:
        found = quoted(self._tokens[-1]) if self._tokens[-1] else "its end"
        return InvalidInputError(f"--schema has {found} in place of {wanted}")

    def _accept(self, *words: str) -> bool:
        found = [token.upper() for token in self._tokens[: -len(words) - 1 : -1]] == list(words)
        if found:
            del self._tokens[-len(words) :]
        return found

    def expect(self, word: str) -> None:
        if not self._accept(word):
            raise self._unexpected(quoted(word or ","))

    def _number(self, lowest: int, highest: int) -> int:
        if self._tokens[-1] not in map(str, range(lowest, highest + 1)):
            raise self._unexpected(f"a number from {lowest} to {highest}")
        return int(self._tokens.pop())

    def fields(self) -> list[Type]:
        fields = [self._field(self._name())]
        while self._accept(","):
            fields.append(self._field(self._name()))
        return fields

    def _name(self) -> str:
        if not re.match(r'\w|["`].', self._tokens[-1], re.DOTALL):
            raise self._unexpected("a column name")
        name = self._tokens.pop()
        return name[1:-1].replace(name[0] * 2, name[0]) if name[0] in '"`' else name

    def _field(self, name: str) -> Type:
        kind = self._type()
        while self._accept("[", "]"):
            kind = pa.list_(kind)
        return pa.field(name, kind, nullable=not self._accept("NOT", "NULL"))

    def _type(self) -> Type:
        if self._accept("DECIMAL", "(") or self._accept("NUMERIC", "("):
            precision = self._number(1, 38)
            scale = self._number(0, precision) if self._accept(",") else 0
            self.expect(")")
            return pa.decimal128(precision, scale)
        if (zoned := self._accept("TIMESTAMPTZ")) or self._accept("TIMESTAMP"):
            return self._timestamp(zoned)
        if self._tokens[-1].upper() not in _PLAIN:
            return self._nested()
        kind = _PLAIN[self._tokens.pop().upper()]
        self._accept("PRECISION")
        if self._tokens[-1] == "(":
            raise self._unexpected(f'",": write {type_name(kind)}, without a length')
        return kind

    def _timestamp(self, zoned: bool) -> Type:
        digits = 6
        if self._accept("("):
            digits = self._number(0, 9)
            self.expect(")")
        zoned = zoned or self._accept("WITH", "TIME", "ZONE") or self._accept("WITH", "LOCAL", "TIME", "ZONE")
        unit: Type = ["s", "ms", "us", "ns"][(digits + 2) // 3]
        return pa.timestamp(unit, "UTC") if zoned else pa.timestamp(unit)

    def _nested(self) -> Type:
        kind: Type
        if self._accept("ARRAY", "<"):
            kind = pa.list_(self._field("item"))
        elif self._accept("MAP", "<"):
            key = self._type()
            self.expect(",")
            kind = pa.map_(key, self._field("value"))
        elif self._accept("ROW", "<") or self._accept("STRUCT", "<"):
            kind = pa.struct(self.fields())
        else:
            raise self._unexpected(f"a type: {_KNOWN}")
        self.expect(">")
        return kind
