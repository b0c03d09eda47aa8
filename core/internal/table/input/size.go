package input

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"paimonidx/core/internal/base/par"
)

// inPieces visits consecutive slices of record that convert to at most limit bytes each, or have one row.
// Dictionaries, runs and views can make that far more than the record itself takes.
func inPieces(record arrow.RecordBatch, limit int64, visit func(arrow.RecordBatch) error) error {
	rows := record.NumRows()
	if rows <= 1 {
		return visit(record)
	}
	size, malformed := measure(record, limit)
	if size <= limit || malformed != nil {
		return visit(record)
	}
	for _, half := range [][2]int64{{0, rows / 2}, {rows / 2, rows}} {
		slice := record.NewSlice(half[0], half[1])
		err := inPieces(slice, limit, visit)
		if slice.Release(); err != nil {
			return err
		}
	}
	return nil
}

// measure estimates the bytes of record as vectors, as far as to a limit.
// An array that is too malformed to measure is left for the conversion to refuse by name.
func measure(record arrow.RecordBatch, limit int64) (size int64, malformed error) {
	malformed = par.Safely(func() error {
		for i := 0; i < int(record.NumCols()) && size <= limit; i++ {
			size += convertedSize(record.Column(i), 0, int(record.NumRows()))
		}
		return nil
	})
	return size, malformed
}

// convertedSize estimates the bytes of rows start to end of an array as a vector.
func convertedSize(arr arrow.Array, start, end int) int64 {
	const offsetBytes = 4
	if start >= end {
		return 0
	}
	size := offsetBytes * int64(end-start)
	switch a := arr.(type) {
	case array.ExtensionArray:
		return convertedSize(a.Storage(), start, end)
	case *array.Dictionary:
		return size + dictionarySize(a, start, end)
	case *array.RunEndEncoded:
		for row := start; row < end; row++ {
			run := a.GetPhysicalIndex(row)
			size += convertedSize(a.Values(), run, run+1)
		}
	case *array.Struct:
		for i := range a.NumField() {
			size += convertedSize(a.Field(i), start, end)
		}
	case *array.ListView, *array.LargeListView:
		for row := start; row < end; row++ {
			if arr.IsValid(row) {
				size += itemsSize(arr.(array.ListLike), row, row+1)
			}
		}
	case array.ListLike:
		size += itemsSize(a, start, end)
	case array.ViewLike:
		for row := start; row < end; row++ {
			if a.IsValid(row) {
				size += int64(a.ValueHeader(row).Len())
			}
		}
	case array.BinaryLike:
		size += a.ValueOffset64(end-1) - a.ValueOffset64(start) + int64(a.ValueLen(end-1))
	default:
		if fixed, ok := arr.DataType().(arrow.FixedWidthDataType); ok {
			return int64(max(fixed.Bytes(), 1)) * int64(end-start)
		}
	}
	return size
}

// itemsSize measures the items of some lists that lie next to each other.
func itemsSize(lists array.ListLike, start, end int) int64 {
	first, _ := lists.ValueOffsets(start)
	_, last := lists.ValueOffsets(end - 1)
	return convertedSize(lists.ListValues(), int(first), int(last))
}

func dictionarySize(a *array.Dictionary, start, end int) (size int64) {
	entries := a.Dictionary()
	var known []int64 // the sizes of the entries, if they are fewer than the rows
	for i := 0; i < entries.Len() && entries.Len() < end-start; i++ {
		known = append(known, convertedSize(entries, i, i+1))
	}
	for row := start; row < end; row++ {
		if a.IsNull(row) {
			continue
		}
		if i := a.GetValueIndex(row); known != nil {
			size += known[i]
		} else {
			size += convertedSize(entries, i, i+1)
		}
	}
	return size
}
