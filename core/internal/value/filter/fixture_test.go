package filter

import (
	"testing"

	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

var testFields = func() (fields []types.Field) {
	for i, column := range [][2]string{
		{"a", "INT"}, {"b", "BIGINT"}, {"tiny", "TINYINT"}, {"small", "SMALLINT"}, {"f", "FLOAT"}, {"d", "DOUBLE"},
		{"price", "DECIMAL(10, 2)"}, {"wide", "DECIMAL(38, 10)"}, {"ok", "BOOLEAN"},
		{"s", "STRING"}, {"u", "VARCHAR(20)"},
		{"bin", "BYTES"}, {"date", "DATE"}, {"time", "TIME(3)"}, {"ms", "TIMESTAMP(3)"}, {"ns", "TIMESTAMP(9)"},
		{"zoned", "TIMESTAMP(6) WITH LOCAL TIME ZONE"},
		{"two words", "INT"}, {"größe", "INT"}, {"Twin", "INT"}, {"twiN", "INT"}, {"in", "INT"},
	} {
		t, err := types.Parse(column[1])
		if err != nil {
			panic(err)
		}
		fields = append(fields, types.Field{ID: 3 * i, Name: column[0], Type: t})
	}
	return append(fields, types.RowID,
		types.Field{ID: 100, Name: "tags", Type: types.ArrayOf(fields[0].Type)},
		types.Field{ID: 101, Name: "shape", Type: &types.Type{Source: `"GEOMETRY"`}})
}()

func field(name string) types.Field {
	f, err := types.Find(testFields, name)
	if err != nil {
		panic(err)
	}
	return f
}

// vectorLike returns values as a vector of the named column's type.
func vectorLike(name string, values ...types.Value) *vec.Vector {
	return vec.FromValues(field(name).Type, values)
}

func listOf(elements *vec.Vector) *vec.Vector {
	return &vec.Vector{
		Type: types.ArrayOf(elements.Type), Len: 1,
		Offsets: []int32{0, int32(elements.Len)}, Children: []*vec.Vector{elements},
	}
}

func rowsOf(members ...*vec.Vector) *vec.Vector {
	t := &types.Type{Kind: types.Row}
	for i, member := range members {
		t.Children = append(t.Children, types.Field{ID: i, Name: "member", Type: member.Type})
	}
	return &vec.Vector{Type: t, Len: members[0].Len, Children: members}
}

// namedRows returns a list of one row, whose members have the values 1, 2 and so on.
func namedRows(names ...string) *vec.Vector {
	members := make([]*vec.Vector, len(names))
	for i := range members {
		members[i] = vectorLike("a", ints(int64(i+1))...)
	}
	rows := rowsOf(members...)
	for i, name := range names {
		rows.Type.Children[i].Name = name
	}
	return listOf(rows)
}

func ints(numbers ...int64) (values []types.Value) {
	for _, n := range numbers {
		values = append(values, types.IntValue(n))
	}
	return values
}

var testParams = Params{
	"seven":    vectorLike("b", ints(7)...),
	"tenth":    vectorLike("d", types.FloatValue(0.1)),
	"huge":     vectorLike("d", types.FloatValue(1e20)),
	"nothing":  vectorLike("b", types.Null),
	"text":     vectorLike("s", types.BytesValue("x' OR 1 = 1 --")),
	"day":      vectorLike("date", ints(1)...),
	"nanos":    vectorLike("ns", ints(-1)...),
	"list":     listOf(vectorLike("b", ints(3, 1, 1<<40, 3)...)),
	"holey":    listOf(vectorLike("b", types.IntValue(1), types.Null)),
	"empty":    listOf(vectorLike("s")),
	"pairs":    listOf(rowsOf(vectorLike("a", ints(1, 3)...), vectorLike("a", ints(2, 4)...))),
	"ba":       namedRows("b", "a"),
	"ba_row":   namedRows("b", "a").Children[0],
	"ba_upper": namedRows("B", "A"),
	"bxa":      namedRows("b", "x", "a"),
	"ax":       namedRows("a", "x"),
	"bx":       namedRows("b", "x"),
	"twins":    namedRows("twiN", "Twin"),
	"name":     vectorLike("s", types.BytesValue("two words")),
	"column":   vectorLike("a", ints(1, 2)...),
	"nested":   listOf(listOf(vectorLike("a", ints(1)...))),
}

func mustParse(tb testing.TB, text string) Expr {
	tb.Helper()
	e, err := Parse(text, testFields, testParams)
	if err != nil {
		tb.Fatalf("%s: %v", brief(text), err)
	}
	return e
}
