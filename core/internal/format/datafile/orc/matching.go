package orc

import (
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"paimonidx/core/internal/format/datafile"
	"paimonidx/core/internal/format/datafile/internal/reading"
	"paimonidx/core/internal/value/rowset"
	"paimonidx/core/internal/value/types"
)

// statistics is a ColumnStatistics message.
type statistics struct {
	values int64 // that are not NULL; -1 if unknown
	bytes  int64 // of all text or binary values
	// The bounds are in the field of that number, as a number or as text.
	field    protowire.Number
	min, max types.Value
}

// The fields of ColumnStatistics that have what we use.
const integerBounds, stringBounds, decimalBounds, dateBounds, binarySum, timestampBounds = 2, 4, 6, 7, 8, 9

func parseStatistics(m *message) statistics {
	s := statistics{values: -1, min: types.Null, max: types.Null}
	for m.next() {
		switch m.field {
		case 1:
			s.values = m.count()
		case integerBounds, stringBounds, decimalBounds, dateBounds, binarySum, timestampBounds:
			s.field = m.field
			s.parseBounds(m.inner())
		}
	}
	return s
}

func (s *statistics) parseBounds(m *message) {
	for m.next() {
		number := protowire.DecodeZigZag(m.value)
		value := types.IntValue(number)
		if m.delimited {
			value = types.BytesValue(string(m.bytes))
		}
		switch {
		case s.field == binarySum && m.field == 1, s.field == stringBounds && m.field == 3:
			s.bytes = number
		case s.field == timestampBounds && m.field == 4: // in milliseconds and UTC
			s.max = value
		case s.field == timestampBounds:
		case m.field == 1:
			s.min = value
		case m.field == 2:
			s.max = value
		}
	}
}

// Matching returns the rows of those row groups whose statistics for a column may meet a condition.
func (r *Reader) Matching(c datafile.Column, condition datafile.Condition) (rowset.Set, error) {
	n, err := r.member(r.footer.root, c.Name)
	if err != nil {
		return nil, r.Failure(c.Name, err)
	}
	if n == nil || !c.Type.IsScalar() || !n.fits(c.Type) || r.footer.groupRows == 0 {
		return reading.MatchingWhole(condition, r.NumRows(), n != nil), nil
	}
	d := newDecoder(r)
	defer d.release()
	ranges, err := d.matching(n, c.Type, condition)
	if err != nil {
		return nil, r.Failure(c.Name, err)
	}
	return rowset.Of(ranges...), nil
}

func (d *decoder) matching(n *node, t *types.Type, condition datafile.Condition) (ranges []rowset.Range, err error) {
	if d.Remote {
		if _, err := d.prefetchIndexes([]*node{n}, datafile.Rows{End: d.NumRows()}, true); err != nil {
			return nil, err
		}
	}
	for i := range d.footer.stripes {
		s, err := d.stripe(&d.footer.stripes[i])
		if err != nil {
			return nil, err
		}
		end := s.first + s.rows
		if !d.indexed(s, n) {
			ranges = append(ranges, rowset.Range{Start: s.first, End: end})
			continue
		}
		groups, err := d.rowIndex(s, n)
		if err != nil {
			return nil, err
		}
		for g := range groups {
			start := s.first + int64(g)*d.footer.groupRows
			rows := rowset.Range{Start: start, End: min(start+d.footer.groupRows, end)}
			if condition.MayMatch(d.safeStats(groups[g].statistics, n, t, rows.Len())) {
				ranges = append(ranges, rows)
			}
		}
	}
	return ranges, nil
}

// safeStats returns those statistics that describe the values as we read them. Bounds of floats
// leave NaN out, those of a CHAR are padded, and those of timestamps depend on the writer's zone.
func (d *decoder) safeStats(data []byte, n *node, t *types.Type, rows int64) types.Stats {
	stats, m := types.UnknownStats(rows), newMessage(data)
	s := parseStatistics(m)
	if *m.failed || s.values < 0 || s.values > rows {
		return stats
	}
	if stats.Nulls = rows - s.values; s.values == 0 || s.min.Null || s.max.Null {
		return stats
	}
	switch {
	case s.field == integerBounds && (t.IsInteger() || t.Kind == types.Time), s.field == dateBounds && n.kind == kindDate:
	case s.field == stringBounds && (n.kind == kindString || n.kind == kindVarChar) && d.footer.writerVersion > 0:
	case s.field == decimalBounds && n.kind == kindDecimal && d.footer.writerVersion > 6:
		s.min, s.max = decimalBound(s.min.Bytes, t), decimalBound(s.max.Bytes, t)
	default:
		return stats
	}
	if !s.min.Null && !s.max.Null && s.min.Compare(s.max) <= 0 {
		stats.Min, stats.Max = s.min, s.max
	}
	return stats
}

// decimalBound reads a number of up to 18 digits, and gives NULL for any other.
func decimalBound(text string, t *types.Type) types.Value {
	whole, fraction, _ := strings.Cut(text, ".")
	if len(fraction) > t.Scale {
		return types.Null
	}
	n, err := strconv.ParseInt(whole+fraction+strings.Repeat("0", t.Scale-len(fraction)), 10, 64)
	if err != nil {
		return types.Null
	}
	return types.IntValue(n)
}
