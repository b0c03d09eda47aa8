package diskcache

import (
	"context"
	"encoding/binary"
	"hash/crc32"
	"os"
	"strconv"
	"sync"
	"time"

	"paimonidx/core/internal/base/storage"
)

// Block n of a file lies at n × slotSize:
//
//	checksum (4, little-endian) | the file's bytes from n × blockSize on, of which the last block has fewer
//
// The checksum is the CRC-32C of the file's location, its size, n and the bytes, with its lowest bit set
// so that a hole never passes. A slot fills one page of the disk.
const (
	slotSize  = 4 << 10
	blockSize = slotSize - 4
	// slotsAtOnce bounds the buffer of one read or write.
	slotsAtOnce = 64
	// A file's time tells eviction when it was last used, to this precision.
	useResolution = 10 * time.Minute
)

var (
	castagnoli  = crc32.MakeTable(crc32.Castagnoli)
	slotBuffers = sync.Pool{New: func() any { return new([slotsAtOnce * slotSize]byte) }}
)

// file reads from the cache, and else from the store.
type file struct {
	storage.File
	ctx   context.Context
	cache *cached

	opening sync.Once
	local   *os.File // nil if the cache cannot be used
	seed    uint32
}

func newFile(ctx context.Context, f storage.File, c *cached) *file {
	return &file{File: f, ctx: ctx, cache: c}
}

func (f *file) open() {
	path := f.cache.pathOf(f.Path())
	f.seed = crc32.Checksum(strconv.AppendInt([]byte(f.Path()+"\x00"), f.Size(), 10), castagnoli)
	local, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if os.IsNotExist(err) && os.MkdirAll(f.cache.dir, 0o700) == nil {
		local, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	}
	if err != nil {
		f.cache.space.warn(err)
		return
	}
	if f.local = local; f.cache.space.firstUseOfLate(f.ID()) {
		_ = os.Chtimes(path, time.Time{}, time.Now())
	}
}

func (f *file) Close() {
	if f.opening.Do(func() {}); f.local != nil {
		_ = f.local.Close()
	}
	f.File.Close()
}

func (f *file) checksum(block int64, data []byte) uint32 {
	return crc32.Update(f.seed+uint32(block), castagnoli, data) | 1
}

// blockLength is how many bytes a block has.
func (f *file) blockLength(block int64) int64 { return min(blockSize, f.Size()-block*blockSize) }

func (f *file) ReadAt(p []byte, offset int64) error {
	if err := storage.CheckRange(f, offset, len(p)); err != nil {
		return err
	}
	if err := f.ctx.Err(); err != nil {
		return err
	}
	if f.opening.Do(f.open); f.local == nil {
		return f.File.ReadAt(p, offset)
	}
	have := f.readCached(p, offset)
	if storage.CounterOf(f.ctx).Add(have); have == len(p) {
		return nil
	}
	// One request fetches all the rest, since a second would cost more than what it might spare.
	p, offset = p[have:], offset+int64(have)
	start, end := offset/blockSize*blockSize, (offset+int64(len(p))+blockSize-1)/blockSize*blockSize
	fetched := make([]byte, min(end, f.Size())-start)
	if err := f.File.ReadAt(fetched, start); err != nil {
		return err
	}
	copy(p, fetched[offset-start:])
	f.store(fetched, start/blockSize)
	return nil
}

// readCached fills p from its start, as far as the cache can, and returns the number of bytes.
func (f *file) readCached(p []byte, offset int64) (done int) {
	buffer := slotBuffers.Get().(*[slotsAtOnce * slotSize]byte)
	defer slotBuffers.Put(buffer)
	last := (offset + int64(len(p)) - 1) / blockSize
	for block := offset / blockSize; done < len(p); {
		end := min(block+slotsAtOnce, last+1)
		slots := buffer[:(end-block-1)*slotSize+4+f.blockLength(end-1)]
		n, _ := f.local.ReadAt(slots, block*slotSize) // whatever fails is a miss
		for slots = slots[:n]; block < end; block++ {
			length := f.blockLength(block)
			if int64(len(slots)) < 4+length || binary.LittleEndian.Uint32(slots) != f.checksum(block, slots[4:4+length]) {
				return done
			}
			done += copy(p[done:], slots[4 : 4+length][offset+int64(done)-block*blockSize:])
			slots = slots[4+length:]
		}
	}
	return done
}

// store writes whole blocks, from the given one on.
func (f *file) store(data []byte, block int64) {
	if !f.cache.space.reserve(int64(len(data)+blockSize-1) / blockSize * slotSize) {
		return
	}
	buffer := slotBuffers.Get().(*[slotsAtOnce * slotSize]byte)
	defer slotBuffers.Put(buffer)
	for len(data) > 0 {
		slots, at := buffer[:0], block*slotSize
		for ; len(data) > 0 && len(slots) < len(buffer); block++ {
			length := f.blockLength(block)
			slots = append(binary.LittleEndian.AppendUint32(slots, f.checksum(block, data[:length])), data[:length]...)
			data = data[length:]
		}
		if _, err := f.local.WriteAt(slots, at); err != nil {
			f.cache.space.warn(err)
			return
		}
	}
}
