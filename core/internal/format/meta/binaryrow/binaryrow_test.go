package binaryrow

import (
	"encoding/hex"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"paimonidx/core/internal/base/fuzztest"
	"paimonidx/core/internal/value/types"
)

func parseTypes(t testing.TB, list string) (ts []*types.Type) {
	for text := range strings.FieldsSeq(list) {
		parsed, err := types.Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		ts = append(ts, parsed)
	}
	return ts
}

func unhex(text string) []byte {
	data, _ := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	return data
}

func TestBytesAsJavaWritesThem(t *testing.T) {
	type row = []types.Value
	number, text := types.IntValue, types.BytesValue
	const one = "00000001 0000000000000000 "
	for _, c := range []struct {
		types  string
		values row
		hex    string
	}{
		{"", row{}, "00000000 0000000000000000"},
		{"INT STRING", row{number(1), text("ab")}, "00000002 0000000000000000 0100000000000000 6162000000000082"},
		{"STRING", row{text("2026-08-22")}, one + "0a00000010000000 323032362d30382d 3232000000000000"},
		{"STRING", row{text("")}, one + "0000000000000080"},
		{"STRING", row{text("1234567")}, one + "3132333435363787"},
		{"STRING", row{text("12345678")}, one + "0800000010000000 3132333435363738"},
		{"INT", row{number(-1)}, one + "ffffffff00000000"},
		{"BIGINT", row{number(-1)}, one + "ffffffffffffffff"},
		{"FLOAT", row{types.FloatValue(0.25)}, one + "0000803e00000000"},
		{"FLOAT", row{types.FloatValue(math.NaN())}, one + "0000c07f00000000"},
		{"DECIMAL(10,2)", row{number(1234567)}, one + "87d6120000000000"},
		{"DECIMAL(20,2)", row{number(128)}, one + "0200000010000000 0080000000000000 0000000000000000"},
		{"DECIMAL(20,2)", row{number(-128)}, one + "0100000010000000 8000000000000000 0000000000000000"},
		{"TIMESTAMP(3)", row{number(1001)}, one + "e903000000000000"},
		{"TIMESTAMP(6)", row{number(1000001)}, one + "e803000010000000 e803000000000000"},
		{"TIMESTAMP(9)", row{number(-1)}, one + "3f420f0010000000 ffffffffffffffff"},
		{"TIMESTAMP(6)", row{types.Null}, "00000001 0001000000000000 0000000000000000"},
	} {
		ts, want := parseTypes(t, c.types), unhex(c.hex)
		if got := Encode(ts, c.values); !slices.Equal(got, want) {
			t.Errorf("%s %v: encoded %x, want %x", c.types, c.values, got, want)
		}
		if got, err := Decode(ts, want); err != nil || !slices.Equal(got, c.values) {
			t.Errorf("%s %s: decoded %v, %v", c.types, c.hex, got, err)
		}
	}
}

const allTypes = `BOOLEAN TINYINT SMALLINT INT BIGINT FLOAT DOUBLE DECIMAL(18,2) DECIMAL(38,2) STRING BYTES DATE
	TIME(3) TIMESTAMP(3) TIMESTAMP(6) TIMESTAMP_LTZ(9)`

func randomValue(r *rand.Rand, t *types.Type) types.Value {
	n := []int64{math.MinInt64, math.MaxInt64, int64(r.Uint64()), int64(r.Uint64()) >> r.IntN(64)}[r.IntN(4)]
	switch {
	case r.IntN(6) == 0:
		return types.Null
	case t.Kind == types.Boolean:
		return types.IntValue(n & 1)
	case t.IsBytes():
		return types.BytesValue(strings.Repeat("\x00\xff\x80", 8)[:r.IntN(20)])
	case t.IsFloat():
		return types.FloatValue(float64(math.Float32frombits(uint32(n))))
	case t.Precision > compactDecimal && r.IntN(2) == 0:
		return types.Value{Hi: n, Lo: r.Uint64()}
	}
	return types.IntValue(n >> unusedBits(t))
}

func TestRandomRowsRoundTrip(t *testing.T) {
	r, all := rand.New(rand.NewPCG(1, 2)), parseTypes(t, allTypes)
	for width := range 200 { // passes the widths at which the header grows
		ts, values := make([]*types.Type, width), make([]types.Value, width)
		for i := range ts {
			ts[i] = all[r.IntN(len(all))]
			values[i] = randomValue(r, ts[i])
		}
		if got, err := Decode(ts, Encode(ts, values)); err != nil || !slices.Equal(got, values) {
			t.Fatalf("%v: got %v, %v; want %v", ts, got, err, values)
		}
	}
}

func TestDamagedRows(t *testing.T) {
	const one = "00000001 0000000000000000 "
	for _, c := range [][2]string{
		{"INT", "00000001 0000000000000000"},
		{"INT", "00000002 0000000000000000 0100000000000000 0100000000000000"},
		{"STRING", one + "0000000000000088"},
		{"STRING", one + "ffffff7f10000000"},
		{"DECIMAL(20,0)", one + "0000000010000000"},
		{"TIMESTAMP(6)", one + "e803000000000000"},
		{"TIMESTAMP(9)", one + "0000000010000000 ffffffffffffff7f"},
	} {
		if values, err := Decode(parseTypes(t, c[0]), unhex(c[1])); err == nil {
			t.Errorf("%v decoded as %v", c, values)
		}
	}
}

func FuzzDecode(f *testing.F) {
	r, ts := rand.New(rand.NewPCG(1, 2)), parseTypes(f, allTypes)
	values := make([]types.Value, len(ts))
	for i, t := range ts {
		values[i] = randomValue(r, t)
	}
	f.Add(Encode(ts, values))
	f.Fuzz(func(t *testing.T, data []byte) {
		fuzztest.LimitAllocation(t, len(data))
		if values, err := Decode(ts, data); err == nil {
			if again, err := Decode(ts, Encode(ts, values)); err != nil || !slices.Equal(again, values) {
				t.Fatalf("%v became %v, %v", values, again, err)
			}
		}
	})
}
