package input

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/array"

	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// Check converts rows to the types of the columns with their names, and keeps nothing.
func Check(ctx context.Context, columns []types.Field, rows array.RecordReader) error {
	in := &Input{}
	for i, given := range rows.Schema().Fields() {
		field, err := types.Find(columns, given.Name)
		if err != nil {
			return err
		}
		in.Fields, in.positions = append(in.Fields, field), append(in.positions, i)
	}
	return in.Each(ctx, rows, func(_ vec.Batch, release func()) error {
		release()
		return nil
	})
}
