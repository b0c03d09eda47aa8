package vec

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"paimonidx/core/internal/value/types"
)

// Export returns b as an Arrow batch of the given schema, which follows types.ToArrow or is that of Reshape.
// Each buffer of the result is a whole allocation of to: those that a drew from it are
// handed over, and the rest are copied. The caller still frees a, and releases the result.
func Export(schema *arrow.Schema, b Batch, a *Arena, to memory.Allocator) arrow.RecordBatch {
	if a != nil && a.allocator != to {
		a = nil
	}
	e := exporter{arena: a, to: to, slots: make([]*memory.Buffer, 0, 3*len(b.Columns))}
	columns := make([]arrow.Array, len(b.Columns))
	for c, v := range b.Columns {
		data := e.vector(schema.Field(c).Type, v)
		columns[c] = array.MakeFromData(data)
		data.Release()
	}
	batch := array.NewRecordBatch(schema, columns, int64(b.Len))
	for _, column := range columns {
		column.Release()
	}
	return batch
}

type exporter struct {
	arena *Arena
	to    memory.Allocator
	slots []*memory.Buffer // the buffer lists of all columns, cut from one allocation
}

func (e *exporter) vector(dataType arrow.DataType, v *Vector) arrow.ArrayData {
	var validity *memory.Buffer
	nulls := v.NullCount()
	if nulls > 0 {
		validity = e.bitmap(v.Nulls, 0xff)
	}
	switch t := v.Type; {
	case t.Kind == types.Boolean:
		return e.assemble(dataType, v.Len, nulls, nil, validity, e.bitmap(Values[bool](v), 0))
	case dataType.ID() == arrow.LARGE_BINARY:
		from, to := v.extent(0, v.Len)
		return e.assemble(dataType, v.Len, nulls, nil, validity, e.largeOffsets(v), e.bytes(v.Data[from:to]))
	case t.IsBytes():
		from, to := v.extent(0, v.Len)
		return e.assemble(dataType, v.Len, nulls, nil, validity, e.offsets(v), e.bytes(v.Data[from:to]))
	case t.Kind == types.Row || dataType.ID() == arrow.FIXED_SIZE_LIST:
		return e.assemble(dataType, v.Len, nulls, e.children(dataType, v), validity)
	case t.Kind == types.Array:
		return e.assemble(dataType, v.Len, nulls, e.children(dataType, v), validity, e.offsets(v))
	case t.Kind == types.Map:
		entryType := dataType.(*arrow.MapType).Elem()
		pairs := e.children(entryType, v)
		entries := e.assemble(entryType, pairs[0].Len(), 0, pairs, nil)
		return e.assemble(dataType, v.Len, nulls, []arrow.ArrayData{entries}, validity, e.offsets(v))
	default:
		return e.assemble(dataType, v.Len, nulls, nil, validity, e.bytes(v.Data[:v.Len*t.Width()]))
	}
}

func (e *exporter) children(dataType arrow.DataType, v *Vector) []arrow.ArrayData {
	children := make([]arrow.ArrayData, len(v.Children))
	for c, field := range dataType.(arrow.NestedType).Fields() {
		children[c] = e.vector(field.Type, v.Children[c].Slice(v.extent(0, v.Len)))
	}
	return children
}

// assemble builds array data that takes over the references to children and buffers.
func (e *exporter) assemble(
	dataType arrow.DataType, rows, nulls int, children []arrow.ArrayData, buffers ...*memory.Buffer,
) arrow.ArrayData {
	start := len(e.slots)
	e.slots = append(e.slots, buffers...)
	data := array.NewData(dataType, rows, e.slots[start:len(e.slots):len(e.slots)], children, nulls, 0)
	for _, buffer := range buffers {
		if buffer != nil {
			buffer.Release()
		}
	}
	for _, child := range children {
		child.Release()
	}
	return data
}

func (e *exporter) allocate(n int) *memory.Buffer {
	return memory.NewBufferWithAllocator(e.to.Allocate(n), e.to)
}

func (e *exporter) bytes(data []byte) *memory.Buffer {
	if len(data) == 0 {
		return nil
	}
	if whole := e.arena.transfer(data); whole != nil {
		return memory.NewBufferWithAllocator(whole, e.to)
	}
	buffer := e.allocate(len(data))
	copy(buffer.Bytes(), data)
	return buffer
}

func (e *exporter) offsets(v *Vector) *memory.Buffer {
	if v.Offsets[0] == 0 {
		return e.bytes(Raw(v.Offsets[:v.Len+1]))
	}
	buffer := e.allocate(4 * (v.Len + 1))
	shiftOffsets(View[int32](buffer.Bytes())[:v.Len+1], v.Offsets, -v.Offsets[0])
	return buffer
}

func (e *exporter) largeOffsets(v *Vector) *memory.Buffer {
	buffer := e.allocate(8 * (v.Len + 1))
	large := View[int64](buffer.Bytes())
	for i, offset := range v.Offsets[:v.Len+1] {
		large[i] = int64(offset - v.Offsets[0])
	}
	return buffer
}

func (e *exporter) bitmap(flags []bool, flip byte) *memory.Buffer {
	if len(flags) == 0 {
		return nil
	}
	buffer := e.allocate((len(flags) + 7) / 8)
	packBits(buffer.Bytes(), flags, flip)
	return buffer
}
