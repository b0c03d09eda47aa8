package meta

import (
	"github.com/goccy/go-json"

	"paimonidx/core/internal/format/meta/binaryrow"
	"paimonidx/core/internal/value/types"
)

// Partition is the values of the partition columns. An unpartitioned table has one, with no values.
type Partition struct {
	Values []types.Value
	Bytes  []byte // the BinaryRow as stored; equal values can be stored in more than one way
	Key    string // equal for equal values
}

// emptyRow is the BinaryRow of no fields.
var emptyRow = EncodeRow(nil, nil)

var unpartitioned = &Partition{Bytes: emptyRow, Key: string(emptyRow)}

// EncodeRow returns values as a BinaryRow with its count prefix.
func EncodeRow(ts []*types.Type, values []types.Value) []byte { return binaryrow.Encode(ts, values) }

// DecodeRow is the inverse of EncodeRow. Its error has no kind: the caller names the file.
func DecodeRow(ts []*types.Type, data []byte) ([]types.Value, error) {
	return binaryrow.Decode(ts, data)
}

// NewPartition returns the partition with these values, which it keeps. Java tells
// partitions apart by their Bytes, so prefer the Partition of a file that is already there.
func NewPartition(fields []types.Field, values []types.Value) *Partition {
	if len(fields) == 0 {
		return unpartitioned
	}
	row := EncodeRow(types.TypesOf(fields), values)
	return &Partition{Values: values, Bytes: row, Key: string(row)}
}

// partitionDecoder decodes each distinct partition of a manifest once.
type partitionDecoder struct {
	types []*types.Type
	seen  map[string]*Partition
}

func newPartitionDecoder(ts []*types.Type) *partitionDecoder {
	return &partitionDecoder{ts, map[string]*Partition{}}
}

func (d *partitionDecoder) decode(row []byte) (*Partition, error) {
	// Some writers cut the empty row short.
	if len(d.types) == 0 && len(row) <= len(emptyRow) && string(row) == unpartitioned.Key[:len(row)] {
		return unpartitioned, nil
	}
	if p := d.seen[string(row)]; p != nil {
		return p, nil
	}
	values, err := DecodeRow(d.types, row)
	if err != nil {
		return nil, err
	}
	p := &Partition{Values: values, Bytes: row, Key: string(EncodeRow(d.types, values))}
	d.seen[string(row)] = p
	return p, nil
}

// partitionJSON holds strings as bytes, which JSON carries even when they are not UTF-8.
type partitionJSON struct {
	Values []valueJSON `json:"Values"`
	Bytes  []byte      `json:"Bytes"`
	Key    []byte      `json:"Key"`
}

type valueJSON struct {
	Hi    int64  `json:"Hi,omitempty"`
	Lo    uint64 `json:"Lo,omitempty"`
	Bytes []byte `json:"Bytes,omitempty"`
	Null  bool   `json:"Null,omitempty"`
}

// MarshalJSON implements json.Marshaler.
func (p *Partition) MarshalJSON() ([]byte, error) {
	out := partitionJSON{Bytes: p.Bytes, Key: []byte(p.Key)}
	for _, v := range p.Values {
		out.Values = append(out.Values, valueJSON{v.Hi, v.Lo, []byte(v.Bytes), v.Null})
	}
	return json.Marshal(out)
}

// UnmarshalJSON implements json.Unmarshaler.
func (p *Partition) UnmarshalJSON(data []byte) error {
	var in partitionJSON
	if err := json.Unmarshal(data, &in); err != nil {
		return err
	}
	*p = Partition{Bytes: in.Bytes, Key: string(in.Key)}
	for _, v := range in.Values {
		p.Values = append(p.Values, types.Value{Hi: v.Hi, Lo: v.Lo, Bytes: string(v.Bytes), Null: v.Null})
	}
	return nil
}
