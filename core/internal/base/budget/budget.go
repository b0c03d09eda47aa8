// Package budget decides how much memory the library's work may hold.
package budget

import (
	"sync"

	"paimonidx/core/internal/base/par"
)

// Limit is a memory limit in bytes. Its methods give each use its share; the
// shares leave room for garbage that awaits collection.
type Limit int64

// Sort bounds the keys that an index build holds before it spills.
func (l Limit) Sort() int64 { return int64(l) / 2 }

// Order bounds the rows that an ordered scan sorts at once. A sort key's text must fit one vector.
func (l Limit) Order() int64 { return min(int64(l)/4, 3<<29) }

// Rows bounds one buffer of rows, such as an upsert's source. The cap keeps a
// buffer's text within the 32-bit offsets of one batch.
func (l Limit) Rows() int64 { return min(int64(l)/8, 1<<30) }

// Batch is the size that a batch of a scan aims at. Several are in flight for each core.
func (l Limit) Batch() int64 { return min(l.perWorker()/4, 32<<20) }

// Piece bounds the rows that one worker has in hand: a row group that it writes, a slice of the
// caller's batch, or a batch of a scan whose rows proved wider than estimated. The floor keeps
// what each column costs by itself, in memory and in a file's footer, small beside its values.
func (l Limit) Piece(columns int) int64 {
	return min(max(l.perWorker(), 1<<20, int64(columns)*8<<10), 1<<29)
}

// Garbage bounds what may be allocated between two collections, under a low limit.
func (l Limit) Garbage() int64 { return max(int64(l)/4, 8<<20) }

// Writers returns how many of n files may be read and written anew at a time.
func (l Limit) Writers(n int) int { return int(min(max(int64(l)/(32<<20), 1), int64(n))) }

func (l Limit) perWorker() int64 { return int64(l) / int64(4*max(par.Cores(), 4)) }

// Cache bounds the cache of file metadata and index blocks. All tables share it, so
// the floor keeps one table with a low limit from turning it off for the others.
func (l Limit) Cache() int64 { return max(int64(l)/8, 8<<20) }

// Default is half the memory of the machine, or of the container if that is less.
var Default = sync.OnceValue(func() Limit { return Limit(systemMemory() / 2) })

// assumedMemory is for a system that does not tell.
const assumedMemory int64 = 8 << 30
