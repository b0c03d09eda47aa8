package variant_test

import (
	"encoding/hex"
	"encoding/json"
	"math"
	"strings"
	"testing"

	"paimonidx/core/internal/base/fuzztest"
	"paimonidx/core/internal/value/variant"
)

func encode(text string) (metadata, value []byte, err error) {
	b := variant.Builder{Storing: true}
	b.JSON([]byte(text))
	return b.Finish(nil, nil)
}

func spell(metadata, value []byte) string {
	return string(variant.AppendJSON(nil, metadata, value, math.MaxInt32))
}

func unhex(text string) []byte {
	data, _ := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	return data
}

var spellings = map[string]string{
	` { "b" : [ 1 , -128, 128 , 2147483648 ] , "a" : { } }`: `{"a":{},"b":[1,-128,128,2147483648]}`,
	`[1.0, 0.10, -0.5, -0, -0.0, 1e2, 1E-400]`:              `[1.0,0.10,-0.5,0,-0.0,100.0,0.0]`,
	`[-99999999999999999999999999999999999999, 1e22]`:       `[-99999999999999999999999999999999999999,1.0E22]`,
	`0.000000000000000000000000000000000000001`:             `1.0E-39`,
	`["\u00e9\n<\"", "\ud83d\ude00", true, false, null]`:    `["é\n<\"","😀",true,false,null]`,
}

func TestJSONKeepsItsValues(t *testing.T) {
	for text, want := range spellings {
		metadata, value, err := encode(text)
		if err != nil || new(variant.Checker).Check(metadata, value) != nil || spell(metadata, value) != want {
			t.Errorf("%s became %s: %v", text, spell(metadata, value), err)
		}
	}
}

func TestBadJSONIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		``: "not JSON", `{"a":1} x`: "not JSON", `NaN`: "not JSON", `{"a":1,"\u0061":2}`: `"a" twice`, `1e999`: "too large",
		"\"\xff\"": "UTF-8", strings.Repeat("[", 1001) + strings.Repeat("]", 1001): "nested",
	} {
		if _, _, err := encode(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20s: got %v", text, err)
		}
	}
}

func TestTypesThatJSONLacksAreStrings(t *testing.T) {
	for value, want := range map[string]string{
		"2c ffffffff":                         `"1969-12-31"`,
		"30 41420f0000000000":                 `"1970-01-01 00:00:01.000001+00:00"`,
		"34 0000000000000000":                 `"1970-01-01 00:00:00"`,
		"38 0000c07f":                         `"NaN"`,
		"38 cdcccc3d":                         `0.1`,
		"3c 02000000 00ff":                    `"AP8="`,
		"44 41420f0000000000":                 `"00:00:01.000001"`,
		"4c 0100000000000000":                 `"1970-01-01 00:00:00.000000001"`,
		"50 000102030405060708090a0b0c0d0e0f": `"00010203-0405-0607-0809-0a0b0c0d0e0f"`,
	} {
		if got := spell(unhex("010000"), unhex(value)); got != want {
			t.Errorf("%s: got %s", value, got)
		}
	}
}

func TestDamageIsFound(t *testing.T) {
	for _, parts := range [][2]string{
		{"", "00"}, {"020000", "00"}, {"c1 ffffffff", "00"}, {"01 01 00 05 61", "00"}, {"01 01 00 01 ff", "00"},
		{"010000", ""}, {"010000", "54"}, {"010000", "10 01"}, {"010000", "40 ffffffff 61"}, {"010000", "05 ff"},
		{"010000", "20 27 01000000"}, {"010000", "13 ffffffff 00"}, {"010000", "02 01 00 00 01 00"},
		{"010000", "03 02 00 00 01 00"}, // both elements are the same byte
	} {
		if new(variant.Checker).Check(unhex(parts[0]), unhex(parts[1])) == nil {
			t.Errorf("%q passed", parts)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for text := range spellings {
		metadata, value, _ := encode(text)
		f.Add(metadata, value)
	}
	path, _ := variant.ParsePath("$.b[1]")
	f.Fuzz(func(t *testing.T, metadata, value []byte) {
		fuzztest.LimitAllocation(t, len(metadata)+len(value))
		if new(variant.Checker).Check(metadata, value) != nil {
			return
		}
		if text := spell(metadata, value); !json.Valid([]byte(text)) {
			t.Fatalf("%s is not JSON", text)
		}
		if part := path.Find(metadata, value); part != nil {
			spell(metadata, part)
		}
		var b variant.Builder
		b.Copy(metadata, value)
		if metadata, value, err := b.Finish(nil, nil); err == nil && new(variant.Checker).Check(metadata, value) != nil {
			t.Errorf("its copy %x %x is not sound", metadata, value)
		}
	})
}

func FuzzJSON(f *testing.F) {
	for text := range spellings {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		fuzztest.LimitAllocation(t, len(text))
		metadata, value, err := encode(text)
		if err != nil {
			return
		}
		if err := (&variant.Checker{Storing: true}).Check(metadata, value); err != nil {
			t.Fatal(err)
		}
		first := spell(metadata, value)
		if metadata, value, err = encode(first); err != nil || spell(metadata, value) != first {
			t.Errorf("%s became %s and then %s: %v", text, first, spell(metadata, value), err)
		}
	})
}
