package keys

import (
	"bytes"
	"encoding/binary"
	"slices"

	"paimonidx/core/internal/value/types"
)

// Entries is a piece of sorted rows, grouped by key. Its first key may continue the
// piece before it, and its last may go on in the next.
type Entries struct {
	// Keys holds the stored form of each key; key i is Keys[KeyStarts[i]:KeyStarts[i+1]].
	Keys      []byte
	KeyStarts []int
	// IDs holds the ascending ids of each key in the same way.
	IDs      []int64
	IDStarts []int
	// NullFirst means that key 0 is the NULL of a scalar key. Its bytes mean nothing.
	NullFirst bool
}

// Len returns the number of keys.
func (e *Entries) Len() int { return len(e.IDStarts) - 1 }

// Key returns key i.
func (e *Entries) Key(i int) []byte { return e.Keys[e.KeyStarts[i]:e.KeyStarts[i+1]] }

// Rows returns the ids of key i.
func (e *Entries) Rows(i int) []int64 { return e.IDs[e.IDStarts[i]:e.IDStarts[i+1]] }

// fromRecords fills e with sorted records.
func (e *Entries) fromRecords(c *Codec, r *records) {
	rows := len(r.starts)
	e.IDs, e.Keys = resized(e.IDs, rows), resized(e.Keys, len(r.data))[:0]
	e.KeyStarts, e.IDStarts = resized(e.KeyStarts, rows+1)[:0], resized(e.IDStarts, rows+1)[:0]
	var last []byte
	for row, start := range r.starts {
		var key []byte
		if key, e.IDs[row] = splitBody(bodyAt(r.data, start)); !bytes.Equal(key, last) {
			e.KeyStarts, e.IDStarts = append(e.KeyStarts, len(e.Keys)), append(e.IDStarts, row)
			e.Keys, last = c.appendFromOrdered(e.Keys, key), key
		}
	}
	e.KeyStarts, e.IDStarts = append(e.KeyStarts, len(e.Keys)), append(e.IDStarts, rows)
	e.NullFirst = c.Scalar() && rows > 0 && bodyAt(r.data, r.starts[0])[0] != tagValue
}

// fromWords fills e with sorted words. It overwrites them, and buffer, which is as long.
func (e *Entries) fromWords(c *Codec, y layout, words []uint64, buffer []int64) {
	id := len(y.lanes) - 1
	e.IDs = resized(e.IDs, len(words)/y.limbs)
	y.extract(e.IDs, words, id)
	e.IDStarts = keepDistinct(resized(e.IDStarts, len(e.IDs)+1), words, y.limbs, uint(y.lanes[id].bits))
	e.KeyStarts = resized(e.KeyStarts, e.Len()+1)
	e.NullFirst = c.Scalar() && e.Len() > 0 && y.lanes[0].of(words) != 0

	values := buffer[:e.Len()]
	for i, f := range c.fields {
		plain := f.form == integer
		if plain && !c.Scalar() && y.lanes[2*i].min != 0 {
			y.extract(values, words, 2*i)
			plain = !slices.Contains(values, -1)
		}
		if !plain {
			e.encodeRows(c, y, words)
			return
		}
	}
	e.encodeColumns(c, y, words, values)
}

// keepDistinct moves one word of each key to the front, and returns, in the memory of
// starts, the row at which each key started and the last ended.
func keepDistinct(starts []int, words []uint64, limbs int, idBits uint) []int {
	rows, keys := len(words)/limbs, 0
	if limbs == 1 && rows > 0 {
		last := ^words[0]
		for row, w := range words {
			starts[keys], words[keys] = row, w
			if (w^last)>>(idBits&63) != 0 { // compiles to no branch, which repeated keys would mispredict
				keys++
			}
			last = w
		}
	} else {
		for row := range rows {
			w, last := words[row*limbs:][:limbs], words[max(keys-1, 0)*limbs:][:limbs]
			if row == 0 || (w[0]^last[0])>>idBits != 0 || !slices.Equal(w[1:], last[1:]) {
				copy(words[keys*limbs:], w)
				starts[keys] = row
				keys++
			}
		}
	}
	starts[keys] = rows
	return starts[:keys+1]
}

// encodeRows stores the keys of words one by one.
func (e *Entries) encodeRows(c *Codec, y layout, words []uint64) {
	keys := e.Keys[:0]
	for row := range e.Len() {
		start, limbs := len(keys), words[row*y.limbs:]
		e.KeyStarts[row], keys = start, c.appendHeader(keys)
		for i := range c.fields {
			if y.lanes[2*i].of(limbs) != 0 {
				c.setNull(keys[start:], i)
			} else {
				keys = c.fields[i].append(keys, types.IntValue(y.lanes[2*i+1].of(limbs)))
			}
		}
	}
	e.Keys, e.KeyStarts[e.Len()] = keys, len(keys)
}

// encodeColumns stores keys of integers with no NULLs, which all have one size, a field at a time.
func (e *Entries) encodeColumns(c *Codec, y layout, words []uint64, values []int64) {
	size := c.header
	for _, f := range c.fields {
		size += f.width
	}
	for i := range e.KeyStarts {
		e.KeyStarts[i] = i * size
	}
	e.Keys = resized(e.Keys, len(values)*size)
	clear(e.Keys)
	at := c.header
	for i, f := range c.fields {
		y.extract(values, words, 2*i+1)
		storeColumn(e.Keys, at, size, f.width, values)
		at += f.width
	}
}

func storeColumn(dst []byte, at, stride, width int, values []int64) {
	for _, n := range values {
		switch width {
		case 8:
			binary.LittleEndian.PutUint64(dst[at:at+8], uint64(n))
		case 4:
			binary.LittleEndian.PutUint32(dst[at:at+4], uint32(n))
		case 2:
			binary.LittleEndian.PutUint16(dst[at:at+2], uint16(n))
		default:
			dst[at] = byte(n)
		}
		at += stride
	}
}
