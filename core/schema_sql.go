package core

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/table/input"
	"paimonidx/core/internal/value/types"
)

// ParseSchema reads columns in SQL, such as "id BIGINT NOT NULL, name VARCHAR(10)", for Create and
// AddColumns. The lengths and precisions that Arrow's types lack travel in each column's metadata.
func ParseSchema(columns string) (*arrow.Schema, error) {
	fields, err := types.ParseColumns(columns)
	if err != nil {
		return nil, err
	}
	return types.DeclaredSchema(fields), nil
}

// DescribeSchema returns the Paimon types that a table created from schema would have.
func DescribeSchema(schema *arrow.Schema) ([]ColumnInfo, error) {
	fields, err := fieldsOf(schema)
	if err != nil {
		return nil, err
	}
	columns := make([]ColumnInfo, len(fields))
	for i, f := range fields {
		columns[i] = ColumnInfo{Name: f.Name, Type: f.Type.String()}
	}
	return columns, nil
}

// CheckRows reads rows and reports the first value that a table created from schema could not hold.
// It writes nothing, so a loader can find bad data before it creates the table.
func CheckRows(ctx context.Context, schema *arrow.Schema, rows array.RecordReader) error {
	fields, err := fieldsOf(schema)
	if err != nil {
		return err
	}
	if rows == nil {
		return errs.Invalid("there are no rows to check")
	}
	return input.Check(ctx, fields, rows)
}

func fieldsOf(schema *arrow.Schema) ([]types.Field, error) {
	if schema == nil {
		return nil, errs.Invalid("the schema is missing")
	}
	fields, _, err := types.FromArrow(schema, 0)
	return fields, err
}
