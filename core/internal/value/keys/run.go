package keys

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"os"
	"sort"
	"sync"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/value/vec"
)

// run is sorted rows: words if it has a layout, else records.
type run struct {
	records
	layout  layout
	samples []sample
	size    int // of data, also when spilled

	spilled   bool
	spilledAt int64
}

// sample marks a row of a run. Samples of all runs of a sorter compare as bytes.
type sample struct {
	key    []byte // the record's body, perhaps cut short, or each lane in 8 ordered bytes
	offset int    // of the row in the run's data
	weight int    // the bytes since the sample before
}

const maxSampleSize = 1 << 10

func (r *run) words() []uint64 { return vec.View[uint64](r.data) }

func (r *run) rows() int {
	if r.layout.limbs > 0 {
		return len(r.data) / (8 * r.layout.limbs)
	}
	return len(r.starts)
}

// offset returns where a row starts in the data, or where the last one ends.
func (r *run) offset(row int) int {
	switch {
	case r.layout.limbs > 0:
		return row * 8 * r.layout.limbs
	case row < len(r.starts):
		return r.starts[row]
	}
	return len(r.data)
}

// takeSamples marks a row about every gap bytes. Each run starts at another phase:
// runs of like keys would otherwise all be sampled at the same few places.
func (r *run) takeSamples(gap, ordinal int) {
	r.size = len(r.data)
	var keys []byte
	rows, last := r.rows(), 0
	for next := 1 + int(uint64(ordinal+1)*goldenHash>>32)%gap; ; next = last + gap {
		row := sort.Search(rows, func(row int) bool { return r.offset(row) >= next })
		if row == rows {
			return
		}
		start, offset := len(keys), r.offset(row)
		keys = r.appendSampleKey(keys, offset)
		r.samples = append(r.samples, sample{keys[start:], offset, offset - last})
		last = offset
	}
}

func (r *run) appendSampleKey(dst []byte, offset int) []byte {
	if r.layout.limbs == 0 {
		body := bodyAt(r.data, offset)
		return append(dst, body[:min(len(body), maxSampleSize)]...)
	}
	for i := range r.layout.lanes {
		dst = binary.BigEndian.AppendUint64(dst, uint64(r.layout.canonical(r.words()[offset/8:], i))^signBit)
	}
	return dst
}

// compare orders a row against the key of a sample.
func (r *run) compare(row int, key []byte) int {
	if r.layout.limbs == 0 {
		return bytes.Compare(bodyAt(r.data, r.starts[row]), key)
	}
	limbs := r.words()[row*r.layout.limbs:]
	for i := range r.layout.lanes {
		order := cmp.Compare(r.layout.canonical(limbs, i), int64(binary.BigEndian.Uint64(key[8*i:])^signBit))
		if order != 0 {
			return order
		}
	}
	return 0
}

// seek returns the first row from start on that is not below key, expected about step rows
// ahead. No row reaches a nil key.
func (r *run) seek(key []byte, start, step int) int {
	end := r.rows()
	if key == nil {
		return end
	}
	for ; start+step < end; step *= 2 {
		if r.compare(start+step, key) >= 0 {
			end = start + step
			break
		}
		start += step
	}
	return start + sort.Search(end-start, func(i int) bool { return r.compare(start+i, key) >= 0 })
}

// reach returns an offset in the data that no row below key lies past.
func (r *run) reach(key []byte) int {
	i := sort.Search(len(r.samples), func(i int) bool { return bytes.Compare(r.samples[i].key, key) >= 0 })
	if key == nil || i == len(r.samples) {
		return r.size
	}
	return r.samples[i].offset
}

// spillFile holds the runs that do not fit in memory. It is unlinked as soon as it is
// made, so that nothing is left however the process ends.
type spillFile struct {
	mu   sync.Mutex
	file *os.File
	size int64
}

// append writes data, and returns its offset. It is safe for concurrent use.
func (f *spillFile) append(data []byte) (offset int64, err error) {
	f.mu.Lock()
	if f.file == nil {
		if f.file, err = os.CreateTemp("", "paimonidx-sort-"); err == nil {
			err = os.Remove(f.file.Name())
		}
	}
	file, offset := f.file, f.size
	f.size += int64(len(data))
	f.mu.Unlock()
	if err == nil {
		_, err = file.WriteAt(data, offset)
	}
	if err != nil {
		return 0, errs.Storage("cannot spill sorted keys to %s (free space there, point TMPDIR elsewhere "+
			"or raise the memory limit): %w", os.TempDir(), err)
	}
	return offset, nil
}

func (f *spillFile) read(data []byte, offset int64) error {
	if _, err := f.file.ReadAt(data, offset); err != nil {
		return errs.Storage("cannot read back the sorted keys spilled to %s: %w", os.TempDir(), err)
	}
	return nil
}

func (f *spillFile) close() {
	if f.file != nil {
		f.file.Close()
	}
}
