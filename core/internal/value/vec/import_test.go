package vec_test

import (
	"errors"
	"math"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
	"paimonidx/core/internal/value/vec/vectest"
)

var (
	prim, fixed, text = arrow.PrimitiveTypes, arrow.FixedWidthTypes, arrow.BinaryTypes
	naiveSeconds      = &arrow.TimestampType{Unit: arrow.Second}
	naiveNanos        = &arrow.TimestampType{Unit: arrow.Nanosecond}
)

func decimalOf(precision, scale int32) arrow.DataType {
	return &arrow.Decimal128Type{Precision: precision, Scale: scale}
}

func fromJSON(t *testing.T, dataType arrow.DataType, rows string) arrow.Array {
	t.Helper()
	arr, _, err := array.FromJSON(memory.DefaultAllocator, dataType, strings.NewReader("["+rows+"]"))
	if err != nil {
		t.Fatalf("%s %s: %v", dataType, rows, err)
	}
	return arr
}

func fromBuffers(dataType arrow.DataType, n int, children []arrow.ArrayData, buffers ...[]byte) arrow.Array {
	wrapped := make([]*memory.Buffer, len(buffers))
	for i, b := range buffers {
		wrapped[i] = memory.NewBufferBytes(b)
	}
	return array.MakeFromData(array.NewData(dataType, n, wrapped, children, array.UnknownNullCount, 0))
}

// checkImport wants either the rows, joined by "|", or "!" and a part of the error. Rows count from 100.
func checkImport(t *testing.T, arr arrow.Array, to *types.Type, want string) {
	t.Helper()
	field := types.Field{Name: "c", Type: to}
	if part, fails := strings.CutPrefix(want, "!"); fails {
		_, err := vec.Import(arr, field, 100)
		if !errors.Is(err, errs.ErrInvalidInput) || !strings.Contains(err.Error(), part) {
			t.Errorf("%s into %s: got %v, want %q", arr.DataType(), to, err, part)
		}
		return
	}
	rows := strings.Split(want, "|")
	for start := range len(rows) + 1 {
		for end := start; end <= len(rows); end++ {
			expect(t, rows[start:end])(vec.Import(array.NewSlice(arr, int64(start), int64(end)), field, 100))
		}
	}
}

func TestImportConvertsOnlyWithoutLoss(t *testing.T) {
	long := strings.Repeat("long ", 9)
	for _, c := range []struct {
		from           arrow.DataType
		rows, to, want string
	}{
		{prim.Int64, `127, null, -128`, "TINYINT", "127|NULL|-128"},
		{prim.Int64, `1, 128`, "TINYINT", `!column "c", row 101: 128 does not fit TINYINT`},
		{prim.Int8, `-1`, "BIGINT", "-1"},
		{prim.Uint8, `255`, "SMALLINT", "255"},
		{prim.Uint16, `65535`, "SMALLINT", "!65535"},
		{prim.Uint32, `4294967295`, "INT", "!4294967295"},
		{prim.Uint64, `"18446744073709551615"`, "DECIMAL(20, 0)", "18446744073709551615"},
		{prim.Uint64, `5, "9223372036854775807"`, "BIGINT", "5|9223372036854775807"},
		{prim.Uint64, `"9223372036854775808"`, "BIGINT", "!9223372036854775808"},
		{prim.Uint64, `"18446744073709551615"`, "DOUBLE", "!18446744073709551615"},
		{prim.Int64, `"9007199254740992"`, "DOUBLE", "9007199254740992.0"},
		{prim.Int64, `"9007199254740993"`, "DOUBLE", "!9007199254740993"},
		{prim.Int64, `"9223372036854775807"`, "DOUBLE", "!9223372036854775807"},
		{prim.Int32, `16777216`, "FLOAT", "16777216.0"},
		{prim.Int32, `16777217`, "FLOAT", "!16777217"},
		{prim.Int32, `-999`, "DECIMAL(5, 2)", "-999.00"},
		{prim.Int32, `1000`, "DECIMAL(5, 2)", "!1000"},
		{prim.Int32, `1, null`, "INT NOT NULL", "!row 101: NULL is not allowed"},
		{prim.Int32, `null, 1`, "STRING", "!row 101: 1 of the Arrow type int32 cannot be stored as STRING"},
		{prim.Int32, `1`, "BOOLEAN", "!cast the column"},
		{fixed.Boolean, `true, null, false`, "BOOLEAN", "TRUE|NULL|FALSE"},

		{fixed.Float16, `1.5, -0.25, 65504, "Inf"`, "FLOAT", "1.5|-0.25|65504.0|'Infinity'"},
		{prim.Float64, `3, "NaN", null, -0.0`, "INT", "3|NULL|NULL|0"},
		{prim.Float64, `"NaN"`, "INT NOT NULL", "!NULL is not allowed"},
		{prim.Float64, `"NaN", "NaN"`, "STRING", "NULL|NULL"},
		{prim.Float64, `"NaN", 2`, "STRING", "!row 101: 2.0"},
		{prim.Float64, `2.5`, "BIGINT", "!2.5"},
		{prim.Float64, `9223372036854775808`, "BIGINT", "!does not fit"},
		{prim.Float64, `"Inf"`, "DECIMAL(9, 2)", "!Infinity"},
		{prim.Float64, `0.5, "NaN"`, "FLOAT", "0.5|'NaN'"},
		{prim.Float64, `0.1, -19.99, 3.4e38, 1e-45`, "FLOAT", "0.1|-19.99|3.4e+38|1e-45"},
		{prim.Float64, `0.1, 0.123456789`, "FLOAT", "!0.123456789 does not fit FLOAT"},
		{prim.Float64, `16777217`, "FLOAT", "!16777217.0 does not fit FLOAT"},
		{prim.Float64, `3.5e38`, "FLOAT", "!does not fit FLOAT"},
		{prim.Float64, `1e-46`, "FLOAT", "!does not fit FLOAT"},
		{prim.Float32, `0.5`, "DOUBLE", "0.5"},
		{prim.Float64, `19.99, -0.1, "NaN", 7`, "DECIMAL(4, 2)", "19.99|-0.10|NULL|7.00"},
		{prim.Float32, `19.99`, "DECIMAL(4, 2)", "19.99"},
		{prim.Float64, `0.30000000000000004`, "DECIMAL(9, 2)", "!0.30000000000000004"},
		{prim.Float64, `0.30000000000000004, 1e20`, "DECIMAL(38, 17)",
			"0.30000000000000004|100000000000000000000.00000000000000000"},
		{prim.Float64, `1e-300`, "DECIMAL(38, 38)", "!1e-300"},

		{decimalOf(10, 3), `"1.250", null, "-999.990"`, "DECIMAL(5, 2)", "1.25|NULL|-999.99"},
		{decimalOf(10, 3), `"1.251"`, "DECIMAL(5, 2)", "!1.251"},
		{decimalOf(10, 2), `"999.99", "-999.99", "-1000.00", "0"`, "DECIMAL(5, 2)", "!row 102: -1000.00"},
		{decimalOf(38, 0), `"42"`, "TINYINT", "42"},
		{decimalOf(5, 1), `"4.2"`, "INT", "!4.2"},
		{decimalOf(5, 1), `"0.1"`, "DOUBLE", "0.1"},
		{decimalOf(5, 1), `"0.1"`, "FLOAT", "0.1"},
		{decimalOf(38, 20), `"0.10000000000000000001"`, "DOUBLE", "!0.10000000000000000001"},
		{&arrow.Decimal32Type{Precision: 5, Scale: 1}, `"-1.5"`, "DECIMAL(30, 20)", "-1.50000000000000000000"},
		{&arrow.Decimal64Type{Precision: 12, Scale: 4}, `"12.5"`, "DECIMAL(3, 1)", "12.5"},
		{&arrow.Decimal256Type{Precision: 70, Scale: 45}, `"-12.5", null`, "DECIMAL(3, 1)", "-12.5|NULL"},
		{&arrow.Decimal256Type{Precision: 70}, `"1` + strings.Repeat("0", 38) + `"`, "DECIMAL(38, 0)", "!does not fit"},

		{text.String, `"é語😀", null, ""`, "CHAR(3)", "'é語😀'|NULL|''"},
		{text.String, `"ab", "é語😀x"`, "VARCHAR(3)", "!row 101: 'é語😀x' has 4 characters"},
		{text.LargeString, `"a", null, "bc"`, "STRING", "'a'|NULL|'bc'"},
		{text.StringView, `"twelve bytes", null, "` + long + `", ""`, "STRING", "'twelve bytes'|NULL|'" + long + "'|''"},
		{text.String, `"é"`, "BYTES", "X'C3A9'"},
		{text.String, `"é"`, "BINARY(1)", "!2 bytes"},
		{text.Binary, `"YQ==", "/w=="`, "STRING", "!row 101: X'FF' is not valid UTF-8"},
		{text.Binary, `"ww==", "qQ=="`, "STRING", "!row 100: X'C3' is not valid UTF-8"},
		{&arrow.FixedSizeBinaryType{ByteWidth: 2}, `"AQI=", null, "AwQ="`, "BYTES", "X'0102'|NULL|X'0304'"},
		{text.String, `"7"`, "INT", "!'7' of the Arrow type utf8"},
		{arrow.Null, `null, null`, "ARRAY<DATE>", "NULL|NULL"},
		{&arrow.DictionaryType{IndexType: prim.Uint8, ValueType: text.String}, `"a", null, "b", "a"`, "CHAR(1)",
			"'a'|NULL|'b'|'a'"},
		{arrow.RunEndEncodedOf(prim.Int16, prim.Int64), `1, 1, null, null, 2`, "INT", "1|1|NULL|NULL|2"},
		{extensions.NewBool8Type(), `true, false`, "BOOLEAN", "TRUE|FALSE"},

		{fixed.Date64, `"1969-12-31"`, "DATE", "DATE '1969-12-31'"},
		{naiveNanos, `"1969-12-31 00:00:00"`, "DATE", "DATE '1969-12-31'"},
		{naiveNanos, `"1969-12-31 00:00:01"`, "DATE", "!1969-12-31 00:00:01 does not fit DATE"},
		{fixed.Date32, `"2024-02-29"`, "TIMESTAMP(9)", "TIMESTAMP '2024-02-29 00:00:00'"},
		{fixed.Date32, `"9999-12-31"`, "TIMESTAMP(9)", "!9999-12-31"},
		{naiveSeconds, `-1`, "TIMESTAMP(6)", "TIMESTAMP '1969-12-31 23:59:59'"},
		{naiveNanos, `-100000`, "TIMESTAMP(4)", "TIMESTAMP '1969-12-31 23:59:59.9999'"},
		{naiveNanos, `-10000`, "TIMESTAMP(4)", "!23:59:59.99999 does not fit TIMESTAMP(4)"},
		{naiveNanos, `1`, "TIMESTAMP_LTZ(9)", "!needs a time zone"},
		{fixed.Timestamp_us, `1`, "TIMESTAMP(6)", "!drop the zone"},
		{&arrow.TimestampType{Unit: arrow.Second, TimeZone: "+02:00"}, `0`, "TIMESTAMP_LTZ(3)",
			"TIMESTAMP '1970-01-01 00:00:00+00:00'"},
		{fixed.Time32s, `"23:59:59"`, "TIME(3)", "TIME '23:59:59'"},
		{fixed.Time64ns, `"01:02:03.004"`, "TIME(0)", "TIME '01:02:03.004'"},
		{fixed.Time64us, `"01:02:03.000004"`, "TIME(6)", "!milliseconds"},
		{fixed.Time32s, `86400`, "TIME", "!not a time of day"},
		{fixed.Duration_s, `1`, "BIGINT", "!duration"},

		{arrow.LargeListOf(prim.Int64), `[1, null], null, [], [2]`, "ARRAY<INT>", "[1, NULL]|NULL|[]|[2]"},
		{arrow.ListViewOf(prim.Int64), `[1], null, [2, 3]`, "ARRAY<INT>", "[1]|NULL|[2, 3]"},
		{arrow.FixedSizeListOf(2, prim.Int64), `[1, 2], null, [3, 4]`, "ARRAY<INT NOT NULL>", "[1, 2]|NULL|[3, 4]"},
		{arrow.ListOf(arrow.Null), `[], [null]`, "ARRAY<STRING>", "[]|[NULL]"},
		{arrow.ListOf(prim.Int64), `[1, 2], [], [3, 300]`, "ARRAY<TINYINT>", `!"c.element", row 102: 300`},
		{arrow.ListOf(prim.Int64), `[1], [null]`, "ARRAY<INT NOT NULL>", "!row 101: NULL"},
		{arrow.ListOf(prim.Int64), `[1]`, "INT", "!cast the column"},
	} {
		checkImport(t, fromJSON(t, c.from, c.rows), vectest.Type(c.to), c.want)
	}
}

func TestImportMatchesMembersByName(t *testing.T) {
	structOf := func(names ...string) arrow.DataType {
		var fields []arrow.Field
		for _, name := range names {
			fields = append(fields, arrow.Field{Name: name, Type: prim.Int64, Nullable: true})
		}
		return arrow.StructOf(fields...)
	}
	number := vectest.Type("INT")
	row := &types.Type{Kind: types.Row, Children: []types.Field{
		{Name: "x", Type: vectest.Type("INT NOT NULL")}, {ID: 1, Name: "zip", Type: number},
	}}
	checkImport(t, fromJSON(t, structOf("zip", "x"), `{"x": 1, "zip": 2}, null, {"x": 3}`), row, "(1, 2)|NULL|(3, NULL)")
	checkImport(t, fromJSON(t, structOf("x"), `{"x": 1}`), row, "(1, NULL)")
	checkImport(t, fromJSON(t, structOf("zip"), `null, {"zip": 1}`), row, `!"c.x", row 101: NULL`)
	checkImport(t, fromJSON(t, structOf("x", "zap"), `{"x": 1}`), row, `!did you mean "zip"`)

	mapping, pairs := types.MapOf(number, number), arrow.LargeListOf(structOf("value", "key"))
	entries := `[{"key": 1, "value": 2}, {"key": 3, "value": null}], null, []`
	checkImport(t, fromJSON(t, pairs, entries), mapping, "{1: 2, 3: NULL}|NULL|{}")
	checkImport(t, fromJSON(t, arrow.MapOf(prim.Int8, prim.Int64), entries), mapping, "{1: 2, 3: NULL}|NULL|{}")
	checkImport(t, fromJSON(t, pairs, `[], [{"value": 2}]`), mapping, "!row 101: the key of a MAP cannot be NULL")
	checkImport(t, fromJSON(t, pairs, `[null]`), mapping, "!an entry of a MAP")
	checkImport(t, fromJSON(t, arrow.ListOf(structOf("a", "b")), `[{"a": 1}]`), mapping, "!cannot be stored as MAP")

	vector := types.ArrayOf(number)
	vector.Length = 2
	checkImport(t, fromJSON(t, arrow.ListOf(prim.Int32), `[1, 2], null, [3]`), vector, "!row 102: a list of 1 values")
}

func TestImportIgnoresWhatNoRowShows(t *testing.T) {
	firstOnly, tiny := []byte{0b01}, vectest.Type("TINYINT")
	numbers := fromJSON(t, prim.Int64, `1, 1000`)
	under := []arrow.ArrayData{numbers.Data()}
	offsets := vec.Raw([]int32{0, 1, 2})
	checkImport(t, fromBuffers(prim.Int64, 2, nil, firstOnly, vec.Raw([]int64{1, 1000})), tiny, "1|NULL")
	checkImport(t, fromBuffers(decimalOf(2, 0), 2, nil, firstOnly, vec.Raw([]int64{1, 0, -1, 5})),
		vectest.Type("DECIMAL(2, 0)"), "1|NULL")
	checkImport(t, fromBuffers(text.String, 2, nil, firstOnly, offsets, []byte("a\xff")), vectest.Type("STRING"), "'a'|NULL")
	checkImport(t, fromBuffers(text.StringView, 2, nil, firstOnly, vec.Raw([]int32{1, 'a', 0, 0, 1 << 30, 0, 9, 9})),
		vectest.Type("STRING"), "'a'|NULL")
	checkImport(t, fromBuffers(arrow.ListOf(prim.Int64), 2, under, firstOnly, offsets), types.ArrayOf(tiny), "[1]|NULL")
	checkImport(t, fromBuffers(arrow.StructOf(arrow.Field{Name: "x", Type: prim.Int64}), 2, under, firstOnly),
		&types.Type{Kind: types.Row, Children: []types.Field{{Name: "x", Type: tiny}}}, "(1)|NULL")

	encoded := &arrow.DictionaryType{IndexType: prim.Int8, ValueType: prim.Int64}
	indexes := fromBuffers(prim.Int8, 2, nil, firstOnly, []byte{0, 99})
	checkImport(t, array.NewDictionaryArray(encoded, indexes, numbers), tiny, "1|NULL")
	checkImport(t, array.NewDictionaryArray(encoded, fromJSON(t, prim.Int8, `2`), numbers), tiny, "!malformed")
}

func TestImportRefusesDisorderedOffsets(t *testing.T) {
	for at := 1; at < 30; at++ {
		for _, wrong := range []int32{math.MinInt32, -1, int32(at - 2), int32(at + 2), math.MaxInt32} {
			offsets := make([]int32, 31)
			for i := range offsets {
				offsets[i] = int32(i)
			}
			offsets[at] = wrong
			arr := fromBuffers(text.Binary, 30, nil, nil, vec.Raw(offsets), make([]byte, 30))
			checkImport(t, arr, vectest.Type("BYTES"), "!malformed")
		}
	}
}

func TestImportFindsOneBadByteAnywhere(t *testing.T) {
	for at := range 150 {
		data := []byte(strings.Repeat("a", 150))
		data[at] = 0x80
		arr := fromBuffers(text.String, 1, nil, nil, vec.Raw([]int32{0, 150}), data)
		checkImport(t, arr, vectest.Type("STRING"), "!not valid UTF-8")
	}
}

func TestImportCopiesOnlyUnalignedBuffers(t *testing.T) {
	block := vec.Raw(make([]int64, 2))
	for start := range 2 {
		copy(block[start:], vec.Raw([]int64{-5}))
		v, err := vec.ImportAny(fromBuffers(prim.Int64, 1, nil, nil, block[start:start+8]))
		expect(t, []string{"-5"})(v, err)
		if shared := &v.Data[0] == &block[start]; shared != (start == 0) {
			t.Errorf("at %d, shared is %t", start, shared)
		}
	}
}

func TestImportAnyKeepsTheArraysOwnType(t *testing.T) {
	expect(t, []string{"TIMESTAMP '1970-01-01 00:00:00.000000001'"})(vec.ImportAny(fromJSON(t, naiveNanos, `1`)))
	expect(t, []string{"NULL"})(vec.ImportAny(array.NewNull(1)))
	expect(t, []string{"[255, NULL]"})(vec.ImportAny(fromJSON(t, arrow.ListOf(prim.Uint8), `[255, null]`)))
}

// A number is accepted exactly if it is a multiple of the target's last digit and within its precision.
func TestImportedDecimalsAgreeWithExactArithmetic(t *testing.T) {
	r := vectest.Seeded(1)
	randomDecimal := func() *types.Type {
		precision := 1 + r.IntN(38)
		return &types.Type{Kind: types.Decimal, Precision: precision, Scale: r.IntN(precision + 1), NotNull: true}
	}
	exactly := func(row string) *big.Rat {
		n, _ := new(big.Rat).SetString(row)
		return n
	}
	for range 4000 {
		from, to := randomDecimal(), randomDecimal()
		switch r.IntN(3) {
		case 0:
			to.Scale = min(from.Scale, to.Precision)
		case 1:
			from = vectest.Type("DOUBLE NOT NULL")
		}
		v := vectest.RandomVector(r, from, 1+r.IntN(2))
		fits := true
		for _, row := range vectest.Rows(v) {
			n := exactly(row)
			if n == nil || from.IsFloat() && n.IsInt() && n.Num().BitLen() > 53 {
				v, fits = v.Slice(0, 0), true // not finite, or a whole float whose text is not its value
				break
			}
			n.Mul(n, exactly("1"+strings.Repeat("0", to.Scale)))
			fits = fits && n.IsInt() && len(new(big.Int).Abs(n.Num()).String()) <= to.Precision
		}
		arr := vec.Export(types.ArrowSchema([]types.Field{{Type: from}}), single(v), nil, memory.DefaultAllocator).Column(0)
		got, err := vec.Import(arr, types.Field{Type: to}, 0)
		if (err == nil) != fits || fits && !slices.EqualFunc(vectest.Rows(got), vectest.Rows(v), func(a, b string) bool {
			return exactly(a).Cmp(exactly(b)) == 0
		}) {
			t.Fatalf("%q into %s: fits is %t, but got %v, %v", vectest.Rows(v), to, fits, got, err)
		}
	}
}
