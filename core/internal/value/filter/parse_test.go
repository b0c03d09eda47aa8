package filter

import (
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/value/types"
)

// normalForms has a filter and what it becomes on each line.
const normalForms = `
a == 7 and B = $seven → a = 7 AND b = 7
7 < a → a > 7
a = 2 * (3 + $seven) - 20 % 7 // 2 → a = 17
price = 0.1 + 0.2 AND s = upper('a') || 1 → price = 0.30 AND s = 'A1'
date > DATE '2024-03-31' - INTERVAL '1 month' AND a = DATE '2024-03-01' - DATE '2024-02-01' → date > DATE '2024-02-29' AND a = 29
a = CASE WHEN $seven > 5 THEN 1 ELSE 2 END → a = 1
a / b > 1 AND b <> 0 → b <> 0 AND a / b > 1.0
NOT (a + $seven BETWEEN 1 AND 5 OR lower(s) LIKE '%x') → a + $seven NOT BETWEEN 1 AND 5 AND lower(s) NOT LIKE '%x'
(a = 1) IS NULL OR coalesce(a, b) < -b → (a = 1) IS NULL OR coalesce(a, b) < -b
extract(year FROM ms) IN (1, 2) AND ok → ok = TRUE AND extract(year FROM ms) IN (1, 2)
a != 7 → a <> 7
a >= 1 AND ok AND a <= 5 → a BETWEEN 1 AND 5 AND ok = TRUE
a NOT BETWEEN 1 AND 5 → a NOT BETWEEN 1 AND 5
a BETWEEN 5 AND 1 → FALSE
a NOT BETWEEN NULL AND 5 → a > 5
a > 1 AND a < 2 → FALSE
a > 1 AND a < 3 → a = 2
a <= 1 OR a >= 2 → a IS NOT NULL
a <= 1 OR a >= 2 OR a IS NULL → TRUE
ok OR NOT ok OR ok IS NULL → TRUE
a = 1 OR b = 2 AND NOT ok → a = 1 OR (b = 2 AND ok = FALSE)
(a = 1 OR a > 5) AND b = 2 → (a = 1 OR a > 5) AND b = 2
NOT (a = 1 OR b < 2) → a <> 1 AND b >= 2
a = NULL → FALSE
NOT a = $nothing → FALSE
NOT NULL OR TRUE → TRUE
a IN (3, 1, 2, 1) → a IN (1, 2, 3)
a IN (1,2,3,4,5,6,7,8,9,10,11,12) → a IN (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, ... 2 more)
a NOT IN (1, 5) → a NOT IN (1, 5)
a IN (1, NULL) → a = 1
a NOT IN (1, NULL) → FALSE
a IN () → FALSE
a NOT IN () → TRUE
a NOT IN (2.5) → a IS NOT NULL
a IN $list → a IN (1, 3)
b IN ($list, 9) → b IN (1, 3, 9, 1099511627776)
a NOT IN $holey → FALSE
a NOT IN $empty → TRUE
a NOT IN $nothing → FALSE
7 IN (a, b) → a = 7 OR b = 7
(a, b) = (1, 2) → a = 1 AND b = 2
(a, b) <> (1, NULL) → a <> 1
(a, b) IN ((1, 2), (3, 4)) → (a = 1 AND b = 2) OR (a = 3 AND b = 4)
(a, b) IN $pairs → (a = 1 AND b = 2) OR (a = 3 AND b = 4)
(a, b) IN $ba → a = 2 AND b = 1
(b, a) IN $ba → b = 1 AND a = 2
(a, b) NOT IN $ba → a <> 2 OR b <> 1
(a, b) IN $ba_upper → a = 2 AND b = 1
(a, b) IN $bxa → a = 3 AND b = 1
(a, b) IN $ax → a = 1 AND b = 2
(Twin, twiN) IN $twins → Twin = 2 AND twiN = 1
(a, b) IN ($ba_row, (5, 6)) → (a = 2 AND b = 1) OR (a = 5 AND b = 6)
(a, b) = $ba_row → a = 2 AND b = 1
$ba_row <=> (a, b) → a = 2 AND b = 1
(a, a) IN $ba → FALSE
IDENTIFIER($name) = 1 AND identifier('in') = 2 → "two words" = 1 AND "in" = 2
s ^@ 'ab' → s LIKE 'ab%'
s ^@ '5%_!' → s LIKE '5!%!_!!%' ESCAPE '!'
NOT s ^@ NULL → FALSE
a = 7::INT32 AND s = 'abc'::VARCHAR(1) AND bin = 'a'::BLOB → a = 7 AND s = 'abc' AND bin = X'61'
(a, b) <=> (1, NULL) → a = 1 AND b IS NULL
a IS DISTINCT FROM 1 → a <> 1 OR a IS NULL
a IS NOT DISTINCT FROM NULL → a IS NULL
a <=> b → a = b OR (a IS NULL AND b IS NULL)
ok IS NOT TRUE → ok = FALSE OR ok IS NULL
a > 1 IS FALSE → a <= 1
tags IS NOT NULL → tags IS NOT NULL
tags IS NULL OR tags IS NOT NULL → TRUE
$nothing IS NULL OR a = $nothing → TRUE
$list IS NULL OR a IN $list → a IN (1, 3)
1 = 1.0 AND 'a' < 'b' AND 0.1 = $tenth AND '1970-01-02' = $day AND 1e-50 > 0 → TRUE
s LIKE 'ab' → s = 'ab'
s LIKE 'ab%%' → s LIKE 'ab%'
s NOT LIKE 'ab%' → s NOT LIKE 'ab%'
s LIKE '%' → s IS NOT NULL
s LIKE 'a_c' → s LIKE 'a%' AND s LIKE 'a_c'
s NOT LIKE 'a_c' → s NOT LIKE 'a_c'
s LIKE 'a\%' ESCAPE '\' → s = 'a%'
s LIKE 'a\%' → s LIKE 'a\%'
s LIKE '5#%%' ESCAPE '#' → s LIKE '5!%%' ESCAPE '!'
s ILIKE 'ab%' → s ILIKE 'ab%'
s NOT LIKE NULL → FALSE
'Éa' ILIKE 'é_' → TRUE
s = 'it''s' → s = 'it''s'
s = $text → s = 'x'' OR 1 = 1 --'
s >= '' → s IS NOT NULL
s < '' → FALSE
bin IN (x'00fF', 'a') → bin IN (X'00FF', X'61')
"two words" = 1 AND GRÖßE = 2 AND "in" = 3 → "two words" = 1 AND größe = 2 AND "in" = 3
Twin = 1 /* and */ AND _row_id < 5 -- done → Twin = 1 AND _ROW_ID < 5
a < 2.5 → a <= 2
a >= -2.5 → a > -3
a = 2.5 → FALSE
a = 25e-1 OR a = +.3E1 OR a = 4. → a IN (3, 4)
tiny = 1000 → FALSE
tiny <> 1000 → tiny IS NOT NULL
tiny > -1000 → tiny IS NOT NULL
tiny >= 127 → tiny = 127
b = -9223372036854775808 → b = -9223372036854775808
b = 9223372036854775808 → FALSE
b < 1e99999999999999999999 → b IS NOT NULL
b >= 1e-99999999999999999999 → b > 0
b >= 1.00000000000000000000000000000000000000000000001 → b > 1
b = 0000000000000000000000000000000000000000000001.000000000000000000000000000000000000000000 → b = 1
b < 'NaN'::DOUBLE AND b > CAST('-inf' AS REAL) → b IS NOT NULL
price = 1.5 → price = 1.50
price >= DECIMAL '-1.005' → price > -1.01
price = $tenth → FALSE
price < $tenth → price <= 0.10
wide = $huge → wide = 100000000000000000000.0000000000
wide > 9999999999999999999999999999.9999999998 → wide = 9999999999999999999999999999.9999999999
f = 0.1 → f = 0.1
f = $tenth → FALSE
f <= 0.1::DOUBLE PRECISION → f < 0.1
f = 16777217 → f = 16777216.0
f = 1e39 → FALSE
d = 0.1::FLOAT → d = 0.10000000149011612
d = -0.0 → d = 0.0
d NOT IN (0, 'NaN') → d < 0.0 OR d > 0.0 AND d < 'NaN'
d > 'Infinity' → d = 'NaN'
d <= 'nan' → d IS NOT NULL
date = date '2024-02-29' → date = DATE '2024-02-29'
date < '1969-12-31 00:00:01' → date <= DATE '1969-12-31'
date = $nanos → FALSE
time >= '1:02:03.0045' → time > TIME '01:02:03.004'
ms = $day → ms = TIMESTAMP '1970-01-02 00:00:00'
ms >= $nanos → ms > TIMESTAMP '1969-12-31 23:59:59.999'
ns < TIMESTAMP '9999-01-01' → ns IS NOT NULL
ns = '2024-01-01T00:00:00.000000001Z' → ns = TIMESTAMP '2024-01-01 00:00:00.000000001'
zoned = TIMESTAMPTZ '2024-01-01 05:30+05:30' → zoned = TIMESTAMP '2024-01-01 00:00:00+00:00'
zoned = TIMESTAMP(6) WITH LOCAL TIME ZONE '2023-12-31 16:00:00 -08' → zoned = TIMESTAMP '2024-01-01 00:00:00+00:00'
zoned = '2024-01-01' → zoned = TIMESTAMP '2024-01-01 00:00:00+00:00'
a = CAST('12' AS INTEGER) AND ok = 'true'::BOOL AND b <> NULL::BIGINT IS NOT TRUE → a = 12 AND ok = TRUE
NOT a < price → a >= price`

// refusals has a filter and a part of its error on each line.
const refusals = `
 → expected a column or a value but the filter ends
a = → the filter ends
a = 1 b = 2 → expected AND, OR or the end of the filter but found b
a + s = 2 → cannot compute +: it takes numbers, not STRING
a = 1 / 0 → cannot compute this value: division by zero
a = 9223372036854775807 + 1 → overflow
price // 2 = 1 → it takes integers
CASE WHEN ok THEN a ELSE s END = 1 → INT and STRING do not go together
CASE a THEN 1 END = 1 → expected WHEN
a.x = 1 → only a ROW has members
date + INTERVAL 1 FORTNIGHT > date → is no unit of time
round(price, a) = 1 → must be a constant
upper(s, s) = s → takes no more than 1
tags::INT = 1 → there is no cast from ARRAY<INT> to INT
(a = 1 → expected )
a IN (1, → expected a column or a value
a IN (1 2) → expected a comma or )
a IN 1 → a list in parentheses
a NOT 1 → BETWEEN, IN or LIKE
a IS 1 → NULL, TRUE, FALSE or DISTINCT FROM
a BETWEEN 1 OR 2 → expected AND
a = 1x → 1x is not a number
a = -s → it takes numbers
s = 'open → never closed
a = 1 /* open → never closed
s 'x' → a comparison after s
pirce = 1 → unknown column "pirce"; did you mean "price"?
s = "hello" → text goes in single quotes
"A" = 1 → unknown column "A"
twin = 1 → could be column "Twin" or "twiN"
lowr(s) = 'a' → there is no function lowr; did you mean lower?
a = $ → needs a name
a = $sevn → parameter $sevn has no value; did you mean $seven?
a = $column → has 2 rows
a = $list → is a list; test it with IN
a IN $nested → holds ARRAY<INT> values
a → column "a" is INT, not a condition
1 AND ok → a value, not a condition
a = 1 IS NULL → put this condition in parentheses
(a, b) < (1, 2) → a row compares only
(a, b) IN ((1, 2, 3)) → of the same length
a = '7' → column "a" of type INT with this value: it is the text '7'; write a number without quotes
d = '1.5' → write a number without quotes
s IN ('a', 7) → column "s" of type STRING with this value: it is a number; write text in single quotes
ok = 1 → write TRUE or FALSE
s = X'00' → it is a binary value
bin = X'0' → pairs of hexadecimal digits
tags = 1 → IS NULL or IS NOT NULL
a = s → column "a" of type INT with column "s" of type STRING
1 = 'a' → cannot compare these two values
date = '2023-02-29' → write a date or timestamp
date = '2023-00-01' → write a date or timestamp
date = '01/02/2023' → write a date or timestamp
ns = '2023-01-01 00:00:00.0000000001' → write a date or timestamp
time = '24:00' → write a time
date = DATE '2023-01-01 12:00' → cannot read this value as DATE
a = 2.5::INT → does not fit exactly
d = 1e400::DOUBLE → does not fit exactly
price = 100::DECIMAL(3, 1) → as DECIMAL(3, 1)
price = 1::DECIMAL(39) → a precision from 1 to 38
a = 1::'INT' → expected a type
IDENTIFIER('A') = 1 → unknown column "A"
IDENTIFIER($seven) = 1 → takes a column's name
IDENTIFIER(s) = 1 → takes a column's name
s ^@ 5 → as text in single quotes
a = 1::WIDGET → expected a type
a::DECIMAL = 1 → give this DECIMAL its precision
a LIKE '1%' → LIKE needs text, but column "a" is INT
s LIKE u → takes its pattern
s LIKE 'a!' ESCAPE '!' → ends with its escape character
s LIKE 'a' ESCAPE '!!' → a single character`

func cases(table string) (pairs [][2]string) {
	for line := range strings.SplitSeq(table[1:], "\n") {
		text, want, _ := strings.Cut(line, " → ")
		pairs = append(pairs, [2]string{text, want})
	}
	return pairs
}

func TestNormalForms(t *testing.T) {
	for _, c := range append(cases(normalForms), [2]string{"`two words` = 1", `"two words" = 1`}) {
		if got := mustParse(t, c[0]).String(); got != c[1] {
			t.Errorf("%s\n got %s\nwant %s", c[0], got, c[1])
		}
	}
}

func wantInvalid(t *testing.T, text string, params Params, want string) {
	t.Helper()
	e, err := Parse(text, testFields, params)
	if e != nil || !errors.Is(err, errs.ErrInvalidInput) || !strings.Contains(err.Error(), want) {
		t.Errorf("%s\n got %v, %v\nwant %s", brief(text), e, err, want)
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range cases(refusals) {
		wantInvalid(t, c[0], testParams, c[1])
	}
	wantInvalid(t, "(a, b) IN $bx", testParams, "in another place")
	wantInvalid(t, "s = '\xff'", nil, "not valid UTF-8")
	if _, err := Parse("shape IS NULL", testFields, nil); !errors.Is(err, errs.ErrUnsupported) {
		t.Errorf("a GEOMETRY column gave %v", err)
	}
}

func TestErrorsPointAtThePlace(t *testing.T) {
	wantInvalid(t, "größe = 1\nAND ?", nil, "at position 15 of the filter:\n  größe = 1 AND ?\n                ^")
	padding := strings.Repeat("1, ", 1000)
	excerpt := padding[len(padding)-50:] + "? " + padding[:48]
	wantInvalid(t, "a IN ("+padding+"? "+padding, nil,
		"at position 3007 of the filter:\n  ..."+excerpt+"...\n"+strings.Repeat(" ", 55)+"^")
}

func TestLimits(t *testing.T) {
	wantInvalid(t, strings.Repeat(" ", MaxLength+1), nil, "the limit is 67108864")
	for _, opener := range []string{"(", "NOT ", "CAST(", "IDENTIFIER(", "a IN ((", "- ", "abs(", "CASE ", "a + "} {
		wantInvalid(t, strings.Repeat(opener, MaxDepth+1), nil, "more than 10000 levels")
	}
	params := Params{}
	for i := range MaxParams + 1 {
		params[strconv.Itoa(i)] = nil
	}
	wantInvalid(t, "ok", params, "the limit is 100000")

	deepest := mustParse(t, strings.Repeat("a = 1 OR b = 2 AND (", MaxDepth)+"ok"+strings.Repeat(")", MaxDepth))
	if _, err := Unmarshal(Marshal(deepest), testFields); err != nil {
		t.Errorf("the deepest filter does not survive serialisation: %v", err)
	}
}

// repeated joins n copies of format, each given its number.
func repeated(n int, format, separator string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = fmt.Sprintf(format, i*7919%n*3)
	}
	return strings.Join(parts, separator)
}

func TestLongChainsBecomeOneList(t *testing.T) {
	const n = 5000
	list := "IN (" + repeated(n, "%d", ",") + ")"
	for chain, same := range map[string]string{
		repeated(n, "a = %d", " OR "):                           "a " + list,
		repeated(n, "a <> %d", " AND "):                         "a NOT " + list,
		strings.Repeat("(", n) + repeated(n, "a = %d)", " OR "): "a " + list,
	} {
		if got := mustParse(t, chain); !reflect.DeepEqual(got, mustParse(t, same)) {
			t.Errorf("%s gave %s", brief(chain), got)
		}
	}
}

func TestParseOrder(t *testing.T) {
	got, err := ParseOrder(`A, "two words" desc, date ASC NULLS FIRST, s DESC nulls last`, testFields)
	want := []SortKey{
		{Field: field("a")}, {Field: field("two words"), Descending: true},
		{Field: field("date"), NullsFirst: true}, {Field: field("s"), Descending: true},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	for _, text := range []string{"", "a,", "a ASC DESC", "a NULLS", "1", "tags", "nowhere"} {
		if _, err := ParseOrder(text, testFields); !errors.Is(err, errs.ErrInvalidInput) {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

func TestConstructors(t *testing.T) {
	d := field("d")
	keys := NewIn(d, Points(d.Type, []types.Value{types.FloatValue(2), types.Null, zeros.Lo, zeros.Hi}))
	e := AllOf(keys, Const(true), mustParse(t, "a < b AND (d < 1 OR d IS NULL)"))
	if got, want := e.String(), "(d = 0.0 OR d IS NULL) AND a < b"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got := types.Names(Fields(AnyOf(e, mustParse(t, "a = 1")))); !reflect.DeepEqual(got, []string{"d", "a", "b"}) {
		t.Errorf("Fields gave %v", got)
	}
	if len(Conjuncts(e)) != 2 || len(Conjuncts(keys)) != 1 || Conjuncts(AllOf()) != nil || AnyOf() != Const(false) {
		t.Error("wrong conjuncts")
	}
	if Bind(keys, func(types.Field) (types.Value, bool) { return types.Null, false }) != keys {
		t.Error("Bind copied an expression that it did not change")
	}
}
