package side

import (
	"context"
	"encoding/binary"
	"hash/crc32"
	"path"
	"slices"
	"sync"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/value/vec"
)

// Paimon's index files leave their footers, Bloom filters and bitmaps without a checksum, so the
// listing has one for every byte. A file is cut into blocks of 8 KiB, and block n gets the CRC-32
// (IEEE) of its bytes, started from n. A page is the smallest power of two of blocks that leaves
// at most 1,024 pages. File.Sums has, for each page, the sum of its blocks' CRCs as a u32 LE.
const (
	blockSize = 8 << 10
	mostPages = 1024
	sumSize   = 4
)

func pageSize(fileSize int64) int64 {
	size := int64(blockSize)
	for (fileSize-1)/size >= mostPages {
		size *= 2
	}
	return size
}

func (f *File) hasAllSums() bool {
	return f.Size > 0 && int64(len(f.Sums)) == sumSize*((f.Size-1)/pageSize(f.Size)+1)
}

// summingFS notes the checksums of the files that are written through it.
type summingFS struct {
	storage.FS
	sums sync.Map // by file name
}

func (fs *summingFS) Create(ctx context.Context, location string) (storage.Writer, error) {
	w, err := fs.FS.Create(ctx, location)
	if err != nil {
		return nil, err
	}
	summing := &summingWriter{Writer: w}
	fs.sums.Store(path.Base(location), summing)
	return summing, nil
}

// sumsOf returns File.Sums of a finished file.
func (fs *summingFS) sumsOf(name string) (sums []byte) {
	stored, _ := fs.sums.LoadAndDelete(name)
	w := stored.(*summingWriter)
	for page := range slices.Chunk(w.blocks, int(pageSize(w.size)/blockSize)) {
		var sum uint32
		for _, crc := range page {
			sum += crc
		}
		sums = binary.LittleEndian.AppendUint32(sums, sum)
	}
	return sums
}

type summingWriter struct {
	storage.Writer
	size   int64
	blocks []uint32
}

func (w *summingWriter) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0; {
		if w.size%blockSize == 0 {
			w.blocks = append(w.blocks, uint32(len(w.blocks)))
		}
		n, crc := min(len(rest), int(blockSize-w.size%blockSize)), &w.blocks[len(w.blocks)-1]
		*crc, w.size, rest = crc32.Update(*crc, crc32.IEEETable, rest[:n]), w.size+int64(n), rest[n:]
	}
	return w.Writer.Write(data)
}

// checkingFS opens one index file, and holds all that is read against its checksums.
type checkingFS struct {
	storage.FS
	file *File
}

func (fs checkingFS) Open(ctx context.Context, path string, _ int64) (storage.File, error) {
	f, err := fs.FS.Open(ctx, path, fs.file.Size)
	if err != nil {
		return nil, err
	}
	return checkedFile{f, fs.file.Sums}, nil
}

type checkedFile struct {
	storage.File
	sums []byte
}

func (f checkedFile) ReadAt(p []byte, offset int64) error {
	size := f.Size()
	if len(p) == 0 || offset < 0 || offset > size-int64(len(p)) {
		return f.File.ReadAt(p, offset)
	}
	page := pageSize(size)
	start, end := offset/page*page, min((offset+int64(len(p))+page-1)/page*page, size)
	arena := vec.Scratch()
	defer arena.Free()
	data := arena.Bytes(int(end - start))
	if err := f.File.ReadAt(data, start); err != nil {
		return err
	}
	for at := start; at < end; at += page {
		var sum uint32
		for block := at; block < min(at+page, end); block += blockSize {
			sum += crc32.Update(uint32(block/blockSize), crc32.IEEETable, data[block-start:min(block+blockSize, end)-start])
		}
		if sum != binary.LittleEndian.Uint32(f.sums[at/page*sumSize:]) {
			return errs.Corrupt(f.Path(), "the bytes from offset %d do not match their checksum", at)
		}
	}
	copy(p, data[offset-start:])
	return nil
}
