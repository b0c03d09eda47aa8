package types

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"paimonidx/core/internal/base/errs"
)

// MaxPrecision is the most digits that a DECIMAL has.
const MaxPrecision = 38

const notNullSuffix = " NOT NULL"

var keywords = [...]string{
	Boolean: "BOOLEAN", TinyInt: "TINYINT", SmallInt: "SMALLINT", Int: "INT", BigInt: "BIGINT",
	Float: "FLOAT", Double: "DOUBLE", Decimal: "DECIMAL", Char: "CHAR", VarChar: "VARCHAR",
	Binary: "BINARY", VarBinary: "VARBINARY", Date: "DATE", Time: "TIME",
	Timestamp: "TIMESTAMP", TimestampLTZ: "TIMESTAMP", Array: "ARRAY", Map: "MAP", Row: "ROW",
}

// String returns t as Paimon's SQL text, such as "DECIMAL(10, 2) NOT NULL".
func (t *Type) String() string { return t.withNullability(t.bareString()) }

func (t *Type) withNullability(text string) string {
	if t.NotNull {
		return text + notNullSuffix
	}
	return text
}

func (t *Type) bareString() string {
	keyword := keywords[t.Kind]
	switch {
	case t.Kind == Opaque:
		return t.sourceName()
	case t.Kind == VarChar && t.Length == MaxLength:
		return "STRING"
	case t.Kind == VarBinary && t.Length == MaxLength:
		return "BYTES"
	case t.IsBytes():
		return fmt.Sprintf("%s(%d)", keyword, t.Length)
	case t.Kind == Decimal:
		return fmt.Sprintf("DECIMAL(%d, %d)", t.Precision, t.Scale)
	case t.Kind == Time || t.Kind == Timestamp:
		return fmt.Sprintf("%s(%d)", keyword, t.Precision)
	case t.Kind == TimestampLTZ:
		return fmt.Sprintf("TIMESTAMP(%d) WITH LOCAL TIME ZONE", t.Precision)
	case t.Kind == Array && t.Length > 0:
		return fmt.Sprintf("VECTOR<%s, %d>", t.Children[0].Type, t.Length)
	case t.Kind == Map && t.Source != "":
		return fmt.Sprintf("MULTISET<%s>", t.Children[0].Type)
	case t.IsNested():
		members := make([]string, len(t.Children))
		for i, child := range t.Children {
			members[i] = child.Type.String()
			if t.Kind == Row {
				members[i] = "`" + strings.ReplaceAll(child.Name, "`", "``") + "` " + members[i]
			}
		}
		return keyword + "<" + strings.Join(members, ", ") + ">"
	default:
		return keyword
	}
}

// bareTypes holds each atomic type name with the parameters that it has when none is written.
var bareTypes = map[string]Type{
	"BOOLEAN": {Kind: Boolean}, "TINYINT": {Kind: TinyInt}, "SMALLINT": {Kind: SmallInt},
	"INT": {Kind: Int}, "INTEGER": {Kind: Int}, "BIGINT": {Kind: BigInt},
	"FLOAT": {Kind: Float}, "DOUBLE": {Kind: Double}, "DOUBLE PRECISION": {Kind: Double},
	"DECIMAL": {Kind: Decimal, Precision: 10}, "DEC": {Kind: Decimal, Precision: 10},
	"NUMERIC": {Kind: Decimal, Precision: 10},
	"CHAR":    {Kind: Char, Length: 1}, "VARCHAR": {Kind: VarChar, Length: 1},
	"BINARY": {Kind: Binary, Length: 1}, "VARBINARY": {Kind: VarBinary, Length: 1},
	"STRING": {Kind: VarChar, Length: MaxLength}, "BYTES": {Kind: VarBinary, Length: MaxLength},
	"DATE": {Kind: Date}, "TIME": {Kind: Time}, "TIME WITHOUT TIME ZONE": {Kind: Time},
	"TIMESTAMP":                      {Kind: Timestamp, Precision: 6},
	"TIMESTAMP WITHOUT TIME ZONE":    {Kind: Timestamp, Precision: 6},
	"TIMESTAMP_LTZ":                  {Kind: TimestampLTZ, Precision: 6},
	"TIMESTAMP WITH LOCAL TIME ZONE": {Kind: TimestampLTZ, Precision: 6},
}

// Parse reads the text of an atomic type, in any letter case.
func Parse(text string) (*Type, error) {
	bare, notNull := cutNullability(strings.ToUpper(strings.Join(strings.Fields(text), " ")))
	var parameters []string
	if before, rest, open := strings.Cut(bare, "("); open {
		if inside, after, closed := strings.Cut(rest, ")"); closed {
			bare = strings.Join(strings.Fields(before+" "+after), " ")
			parameters = strings.Split(inside, ",")
		}
	}
	t, known := bareTypes[bare]
	if !known {
		return nil, errs.Invalid("%q is not a type that can be read or written", text)
	}
	t.NotNull = notNull
	if !t.setParameters(parameters) {
		return nil, errs.Invalid("the type %q has a wrong length, precision or scale", text)
	}
	return &t, nil
}

var nullability = regexp.MustCompile(`(?i)\s*\b(NOT\s+)?NULL\s*$`)

// cutNullability splits a final NULL or NOT NULL off the text of a type.
func cutNullability(text string) (bare string, notNull bool) {
	if !strings.ContainsAny(text[max(len(text)-1, 0):], "Ll \t\n") {
		return text, false
	}
	match := nullability.FindStringSubmatchIndex(text)
	if match == nil {
		return text, false
	}
	return text[:match[0]], match[2] >= 0
}

// setParameters fills in the numbers written after a type's name, and reports whether they are valid.
func (t *Type) setParameters(parameters []string) bool {
	var slots []*int
	switch {
	case t.IsBytes() && t.Length != MaxLength:
		slots = []*int{&t.Length}
	case t.Kind == Decimal:
		slots = []*int{&t.Precision, &t.Scale}
	case t.Kind == Time || t.IsTimestamp():
		slots = []*int{&t.Precision}
	}
	if len(parameters) > len(slots) {
		return false
	}
	for i, parameter := range parameters {
		n, err := strconv.ParseUint(strings.TrimSpace(parameter), 10, 31)
		if err != nil {
			return false
		}
		*slots[i] = int(n)
	}
	switch {
	case t.IsBytes():
		return t.Length >= 1
	case t.Kind == Decimal:
		return t.Precision >= 1 && t.Precision <= MaxPrecision && t.Scale <= t.Precision
	default:
		return t.Precision <= 9
	}
}
