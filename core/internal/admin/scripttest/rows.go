package scripttest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"paimonidx/core"
)

const null = "NULL"

var arrowTypes = map[string]arrow.DataType{
	"int":    arrow.PrimitiveTypes.Int32,
	"bigint": arrow.PrimitiveTypes.Int64,
	"double": arrow.PrimitiveTypes.Float64,
	"string": arrow.BinaryTypes.String,
}

func (c *command) field(name, typeName string) arrow.Field {
	if arrowTypes[typeName] == nil {
		c.d.Fatalf(c.t, "column %s has the unknown type %q", name, typeName)
	}
	return arrow.Field{Name: name, Type: arrowTypes[typeName], Nullable: true}
}

// header returns the columns that a line names.
func (c *command) header(line string) *arrow.Schema {
	stored, err := c.table.Schema(c.ctx)
	c.check(err)
	var fields []arrow.Field
	for word := range strings.FieldsSeq(line) {
		name, typeName, typed := strings.Cut(word, ":")
		if same, ok := stored.FieldsByName(name); ok && !typed {
			fields = append(fields, arrow.Field{Name: name, Type: same[0].Type, Nullable: true})
		} else {
			fields = append(fields, c.field(name, typeName))
		}
	}
	return arrow.NewSchema(fields, nil)
}

// batch takes all the remaining lines as rows.
func (c *command) batch() arrow.RecordBatch {
	if len(c.lines) == 0 {
		c.d.Fatalf(c.t, "%s needs rows", c.d.Cmd)
	}
	b := array.NewRecordBuilder(memory.DefaultAllocator, c.header(c.lines[0]))
	for _, line := range c.lines[1:] {
		cells := strings.Fields(line)
		if len(cells) != len(b.Fields()) {
			c.d.Fatalf(c.t, "%q does not have %d values", line, len(b.Fields()))
		}
		repeats := 1
		for _, cell := range cells {
			if _, n := numbers(cell); n > 0 {
				repeats = n
			}
		}
		for i, cell := range cells {
			c.fill(b.Field(i), cell, repeats)
		}
	}
	c.lines = nil
	return b.NewRecordBatch()
}

// numbers returns the start and the length of a range such as 1..100. Any other value has length 0.
func numbers(cell string) (first, n int) {
	var last int
	if _, err := fmt.Sscanf(cell, "%d..%d", &first, &last); err != nil {
		return 0, 0
	}
	return first, last - first + 1
}

func (c *command) fill(column array.Builder, cell string, repeats int) {
	first, n := numbers(cell)
	for i := range repeats {
		switch {
		case cell == null:
			column.AppendNull()
		case n > 0:
			c.check(column.AppendValueFromString(strconv.Itoa(first + i%n)))
		default:
			c.check(column.AppendValueFromString(cell))
		}
	}
}

func (c *command) rows() array.RecordReader {
	batch := c.batch()
	reader, err := array.NewRecordReader(batch.Schema(), []arrow.RecordBatch{batch})
	c.check(err)
	return reader
}

// read returns the rows of a scan as text.
func (c *command) read(scan *core.Scan) ([][]string, error) {
	reader, err := scan.Read(c.ctx, memory.DefaultAllocator)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	var rows [][]string
	for {
		batch, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return nil, err
		}
		for i := range int(batch.NumRows()) {
			row := make([]string, batch.NumCols())
			for j, column := range batch.Columns() {
				if row[j] = null; column.IsValid(i) {
					row[j] = strings.Clone(column.ValueStr(i))
				}
			}
			rows = append(rows, row)
		}
		batch.Release()
	}
}

// sortRows gives rows a fixed order. Shorter values come first, which puts 9 before 10.
func sortRows(rows [][]string) {
	slices.SortFunc(rows, func(a, b []string) int {
		return slices.CompareFunc(a, b, func(x, y string) int { return cmp.Or(len(x)-len(y), strings.Compare(x, y)) })
	})
}

func cells(values ...any) []string {
	row := make([]string, len(values))
	for i, value := range values {
		row[i] = fmt.Sprint(value)
	}
	return row
}

// aligned lays out rows under a header.
func aligned(header []string, rows [][]string) string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range slices.Concat([][]string{header}, rows) {
		fmt.Fprintln(w, strings.Join(row, "\t"))
	}
	w.Flush()
	return text.String()
}
