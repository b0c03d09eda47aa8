package distributed

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/apache/arrow-go/v18/arrow"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// BlockFields are the columns that tasks yield and writers take. The key is the From of a slice, and
//
//	block = the key columns and row ids, as vec.AppendEncoded gives them | u64 LE CRC-32 of plan id, key and those
var BlockFields = func() []types.Field {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "writer", Type: arrow.PrimitiveTypes.Int32},
		{Name: "key", Type: arrow.BinaryTypes.Binary},
		{Name: "block", Type: arrow.BinaryTypes.Binary},
	}, nil)
	fields, _, _ := types.FromArrow(schema, 0)
	return fields
}()

const (
	sumSize = 8
	// blockSize keeps the 10,000 rows of one of Spark's Arrow batches at a bearable size.
	blockSize = 8 << 10
)

func blockSum(plan string, key, rows []byte) uint64 {
	sum := crc32.Update(crc32.ChecksumIEEE([]byte(plan)), crc32.IEEETable, key)
	return uint64(crc32.Update(sum, crc32.IEEETable, rows))
}

// blocks builds a batch of BlockFields.
type blocks struct {
	plan       string
	writers    []int32
	keys, data *vec.Vector
}

func newBlocks(plan string, size int64) *blocks {
	return &blocks{
		plan: plan,
		keys: &vec.Vector{Type: BlockFields[1].Type, Offsets: []int32{0}},
		data: &vec.Vector{Type: BlockFields[2].Type, Offsets: []int32{0}, Data: make([]byte, 0, size+size/16)},
	}
}

func (b *blocks) add(s slice, rows vec.Batch) {
	step := int(max(int64(rows.Len)*blockSize/rows.Size(), 1))
	for row := 0; row < rows.Len; row += step {
		start := len(b.data.Data)
		data := vec.AppendEncoded(b.data.Data, rows.Slice(row, min(row+step, rows.Len)))
		endValue(b.data, binary.LittleEndian.AppendUint64(data, blockSum(b.plan, s.From, data[start:])))
		endValue(b.keys, append(b.keys.Data, s.From...))
		b.writers = append(b.writers, s.Writer)
	}
}

func endValue(v *vec.Vector, data []byte) {
	v.Data, v.Offsets, v.Len = data, append(v.Offsets, int32(len(data))), v.Len+1
}

func (b *blocks) batch() vec.Batch {
	return vec.Batch{Len: len(b.writers), Columns: []*vec.Vector{vec.Of(BlockFields[0].Type, b.writers), b.keys, b.data}}
}

var errBadBlock = errs.Invalid("a block is damaged or comes from another plan; pass on the rows of this plan's tasks unchanged")

// decodeBlock returns rows that share memory with block.
func decodeBlock(plan string, key, block []byte, ts []*types.Type) (vec.Batch, error) {
	end := len(block) - sumSize
	if end < 0 || binary.LittleEndian.Uint64(block[end:]) != blockSum(plan, key, block[:end]) {
		return vec.Batch{}, errBadBlock
	}
	rows, err := vec.DecodeBatch(block[:end], ts)
	if err != nil {
		return vec.Batch{}, errBadBlock
	}
	return rows, nil
}
