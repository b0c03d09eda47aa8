package blob

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/par"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/value/keys"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// An array or a map is one record. Its indexes are coded as the file's, and hold bare lengths or -1 for NULL.
// The keys are stored as those of a BTree, and binary ones as they are.
//
//	array  "BCBA" | 01 | i32 count | elements | index | i32 length of the index
//	map    "BCBM" | 01 | i32 count | keys | values | index of keys | index of values | i32 length of each index

const nestedHeadSize = 9

var nestedMagic = map[types.Kind]string{types.Array: "BCBA\x01", types.Map: "BCBM\x01"}

func elementType(t *types.Type) *types.Type { return t.Children[len(t.Children)-1].Type }

// keyCodec returns nil for binary keys, and for an array.
func keyCodec(t *types.Type) *keys.Codec {
	if t.Kind != types.Map || !keys.Indexable(t.Children[0].Type) {
		return nil
	}
	codec, _ := keys.NewCodec([]*types.Type{t.Children[0].Type}) // it fails only for a type that is not indexable
	return codec
}

// members is what one array or map holds.
type members struct {
	keys     []types.Value
	elements []Extent
}

// readPayload returns a part of a payload, which lies within its length.
type readPayload func(offset, length int64) ([]byte, error)

var errNested = errors.New("it is malformed")

func readMembers(t *types.Type, e Extent, read readPayload) (members, error) {
	m, err := parseMembers(t, e, read)
	if errors.Is(err, errNested) || errors.Is(err, errIndex) || errors.Is(err, keys.ErrMalformed) {
		err = errs.Corrupt(e.File.Path, "the %s at offset %d: %w", t.Nullable(), e.Offset, err)
	}
	return m, err
}

func parseMembers(t *types.Type, e Extent, read readPayload) (m members, err error) {
	lengths, err := readLengths(t, e.Length, read)
	if err != nil {
		return m, err
	}
	offset := int64(nestedHeadSize)
	if t.Kind == types.Map {
		count := len(lengths) / 2
		if slices.Contains(lengths[:count], nullLength) {
			return m, errs.Unsupported("a MAP in %s has a NULL key, which Arrow cannot hold", e.File.Path)
		}
		if m.keys, offset, err = readKeys(t, lengths[:count], read); err != nil {
			return m, err
		}
		lengths = lengths[count:]
	}
	m.elements = make([]Extent, len(lengths))
	for i, length := range lengths {
		m.elements[i] = Extent{e.File, e.Offset + offset, length}
		offset += max(length, 0)
	}
	return m, nil
}

// readLengths returns the lengths of the keys, if any, and then those of the elements.
func readLengths(t *types.Type, size int64, read readPayload) (lengths []int64, err error) {
	indexes := int64(len(t.Children))
	end := size - 4*indexes
	if end < nestedHeadSize {
		return nil, errNested
	}
	head, err := read(0, nestedHeadSize)
	if err != nil {
		return nil, err
	}
	tail, err := read(end, 4*indexes)
	if err != nil {
		return nil, err
	}
	sizes := []int64{int64(binary.LittleEndian.Uint32(tail)), 0}
	if t.Kind == types.Map {
		sizes[1] = int64(binary.LittleEndian.Uint32(tail[4:]))
	}
	start := end - sizes[0] - sizes[1]
	if string(head[:5]) != nestedMagic[t.Kind] || start < nestedHeadSize {
		return nil, errNested
	}
	encoded, err := read(start, end-start)
	if err != nil {
		return nil, err
	}
	count, left := int(binary.LittleEndian.Uint32(head[5:])), start-nestedHeadSize
	for i, size := range sizes[:indexes] {
		if left, err = eachLength(encoded[:size], nullLength, left, func(n int64) { lengths = append(lengths, n) }); err != nil {
			return nil, err
		}
		if encoded = encoded[size:]; len(lengths) != (i+1)*count {
			return nil, errIndex
		}
	}
	if left != 0 {
		return nil, errIndex
	}
	return lengths, nil
}

// readKeys also returns where the keys end.
func readKeys(t *types.Type, lengths []int64, read readPayload) (values []types.Value, end int64, err error) {
	var size int64
	for _, length := range lengths {
		size += length
	}
	stored, err := read(nestedHeadSize, size)
	if err != nil {
		return nil, 0, err
	}
	codec := keyCodec(t)
	for _, length := range lengths {
		key := []types.Value{types.BytesValue(string(stored[:length]))}
		if codec != nil {
			if key, err = codec.Decode(stored[:length]); err != nil {
				return nil, 0, err
			}
		}
		values, stored = append(values, key[0]), stored[length:]
	}
	return values, nestedHeadSize + size, nil
}

// assemble returns arrays or maps that lack only their elements, and the extents of those.
func assemble(t *types.Type, extents []Extent, rows []members) (*vec.Vector, []Extent, error) {
	out := &vec.Vector{Type: t, Len: len(rows), Nulls: Nulls(extents), Offsets: make([]int32, len(rows)+1)}
	var all members
	for i, m := range rows {
		all.keys, all.elements = append(all.keys, m.keys...), append(all.elements, m.elements...)
		if len(all.elements) > math.MaxInt32 {
			return nil, nil, vec.ErrTooLarge
		}
		out.Offsets[i+1] = int32(len(all.elements))
	}
	if t.Kind == types.Map {
		out.Children = []*vec.Vector{vec.FromValues(t.Children[0].Type, all.keys)}
	}
	return out, all.elements, nil
}

// decodeNested turns the payloads of some extents into their arrays or maps.
func decodeNested(a *vec.Arena, t *types.Type, extents []Extent, payloads *vec.Vector) (*vec.Vector, error) {
	rows := make([]members, len(extents))
	for i, e := range extents {
		if e.IsNull() {
			continue
		}
		var err error
		rows[i], err = readMembers(t, e, func(offset, length int64) ([]byte, error) { return payloads.Bytes(i)[offset:][:length], nil })
		if err != nil {
			return nil, err
		}
	}
	out, all, err := assemble(t, extents, rows)
	if err != nil {
		return nil, err
	}
	elements, err := layOut(a, elementType(t), all)
	if err != nil {
		return nil, err
	}
	into := elements.Data
	for i, m := range rows {
		for _, e := range m.elements {
			into = into[copy(into, payloads.Bytes(i)[e.Offset-extents[i].Offset:][:max(e.Length, 0)]):]
		}
	}
	out.Children = append(out.Children, elements)
	return out, nil
}

// describeNested is Describe for arrays and maps. It reads their indexes and keys, but no element.
func describeNested(ctx context.Context, t *types.Type, extents []Extent) (*vec.Vector, error) {
	rows, workers := make([]members, len(extents)), 1
	if i := slices.IndexFunc(extents, func(e Extent) bool { return !e.IsNull() }); i >= 0 {
		workers = storage.Workers(extents[i].File.FS)
	}
	err := par.EachOn(ctx, workers, len(extents), func(i int) (err error) {
		e := extents[i]
		if e.IsNull() {
			return nil
		}
		rows[i], err = readMembers(t, e, func(offset, length int64) ([]byte, error) {
			part := make([]byte, length)
			return part, e.ReadAt(ctx, part, offset)
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	out, all, err := assemble(t, extents, rows)
	if err != nil {
		return nil, err
	}
	elements, err := Describe(ctx, elementType(t), all)
	out.Children = append(out.Children, elements)
	return out, err
}

// writeNested writes the payload of one row of v.
func (w *Writer) writeNested(v *vec.Vector, row int) error {
	from, to := int(v.Offsets[row]), int(v.Offsets[row+1])
	w.put(binary.LittleEndian.AppendUint32([]byte(nestedMagic[v.Type.Kind]), uint32(to-from)))
	indexes := make([]lengthList, len(v.Children))
	if v.Type.Kind == types.Map {
		if err := w.writeKeys(v.Type, v.Children[0].Slice(from, to), &indexes[0]); err != nil {
			return err
		}
	}
	last := len(indexes) - 1
	for i := from; i < to; i++ {
		if v.Children[last].IsNull(i) {
			indexes[last].add(nullLength)
			continue
		}
		start := w.size
		if err := w.writeValue(v.Children[last].Bytes(i)); err != nil {
			return err
		}
		indexes[last].add(w.size - start)
	}
	for _, x := range indexes {
		w.put(x.encoded)
	}
	for _, x := range indexes {
		w.put(binary.LittleEndian.AppendUint32(nil, uint32(len(x.encoded))))
	}
	return nil
}

func (w *Writer) writeKeys(t *types.Type, v *vec.Vector, index *lengthList) error {
	codec, seen := keyCodec(t), make(map[types.Value]bool, v.Len)
	for i := range v.Len {
		key := v.Value(i)
		if seen[key] {
			return errs.Invalid("a MAP of BLOBs has the key %s twice; keep one", types.Format(v.Type, key))
		}
		seen[key] = true
		stored := []byte(key.Bytes)
		if codec != nil {
			stored = codec.Append(nil, []types.Value{key})
		}
		w.put(stored)
		index.add(int64(len(stored)))
	}
	return nil
}
