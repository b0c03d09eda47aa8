package orc

import (
	"slices"
	"sync"

	"paimonidx/core/internal/format/datafile/internal/columnar"
)

// A chunk often holds the rows of many batches, and each of their reads would decompress it. So the
// chunks in which reads lately began or ended are kept. They would crowd the metadata out of package cache.
const recentBytes, recentChunks = 32 << 20, 1024

// chunk is a decompressed piece of a stream.
type chunk struct {
	file        uint64
	offset, end int64 // of its stored form
	data        []byte
}

// chunkQueue holds chunks, and drops the oldest.
type chunkQueue struct {
	mu     sync.Mutex
	chunks []chunk
	bytes  int
}

var recent chunkQueue

func (q *chunkQueue) find(file uint64, offset int64) (chunk, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for i := len(q.chunks) - 1; i >= 0; i-- {
		if c := &q.chunks[i]; c.offset == offset && c.file == file {
			return *c, true
		}
	}
	return chunk{}, false
}

// add keeps a copy of c.
func (q *chunkQueue) add(c chunk) {
	if _, known := q.find(c.file, c.offset); known {
		return
	}
	c.data = slices.Clone(c.data[:len(c.data)+columnar.Slack])[:len(c.data)]
	q.mu.Lock()
	defer q.mu.Unlock()
	q.chunks, q.bytes = append(q.chunks, c), q.bytes+cap(c.data)
	for q.bytes > recentBytes || len(q.chunks) > recentChunks {
		q.bytes -= cap(q.chunks[0].data)
		q.chunks[0], q.chunks = chunk{}, q.chunks[1:]
	}
}
