// Package catalog says what the library needs from whatever keeps track of tables:
// a table's location and store, its schemas, snapshots and tags, and the commit point.
//
// Manifests, data files and index files are not its business. Every catalog leaves
// those under the table's root, where meta.Directory finds them.
package catalog

import (
	"context"
	"errors"
	"time"

	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/format/options"
)

// MainBranch is the branch that every table has.
const MainBranch = "main"

// Ref names one branch of a table. Splits and index plans carry it to other processes,
// so its JSON is part of their formats, and it never holds a credential.
type Ref struct {
	Root   string `json:"root"`             // the table's directory, as a path or URL
	Branch string `json:"branch,omitempty"` // empty means MainBranch

	// Database and Table are the table's name, if a Metastore found it.
	Database string `json:"database,omitempty"`
	Table    string `json:"table,omitempty"`
	// Server has the options, less the secrets, of a catalog that a reader must ask for access to Root.
	Server map[string]string `json:"server,omitempty"`
}

// Catalog finds and makes tables. It is safe for concurrent use.
type Catalog interface {
	// Table returns the table that ref names. A missing one may show only at the first read.
	Table(ctx context.Context, ref Ref) (Table, error)
	// CreateTable makes an empty table. It is errs.ErrAlreadyExists if there is one.
	CreateTable(ctx context.Context, ref Ref, first *meta.Schema) (Table, error)
}

// Table is one branch of a table. It is safe for concurrent use.
type Table interface {
	// Ref returns the table's name, with an absolute Root and a Branch that is not empty.
	Ref() Ref
	// Store returns the store that holds Root.
	Store() storage.FS
	// Branches returns the names of the table's branches besides MainBranch, sorted.
	Branches(ctx context.Context) ([]string, error)
	// Reopen returns a branch of the same table on fs. It remembers nothing that this one has read.
	Reopen(fs storage.FS, branch string) (Table, error)
	// Duties says what the catalog does for this table. It never changes.
	Duties() Duties
	// Authorize returns nil if the caller may read these columns, or with nil all, unfiltered and unmasked.
	Authorize(ctx context.Context, columns []string) error

	History
	Committer
}

// History is the reading half of a Table. Something missing is errs.ErrNotFound.
type History interface {
	// LatestSchema asks for the newest schema each time, and returns the same pointer while that is unchanged.
	LatestSchema(ctx context.Context) (*meta.Schema, error)
	// Schema returns a schema of the table that LatestSchema last found.
	Schema(ctx context.Context, id int64) (*meta.Schema, error)

	// Latest asks for the newest snapshot each time. It is nil if the table was never written.
	Latest(ctx context.Context) (*meta.Snapshot, error)
	// EarliestID returns the id of the oldest snapshot, or 0 if there is none.
	EarliestID(ctx context.Context) (int64, error)
	// HiddenBefore returns the id of the snapshot at which Paimon starts the history, or 0. Older ones may be left
	// from before a fast-forward of Java's, and then need not lead to it, nor have their schemas and files.
	HiddenBefore(ctx context.Context) (int64, error)
	Snapshot(ctx context.Context, id int64) (*meta.Snapshot, error)
	// Snapshots returns all snapshots, oldest first.
	Snapshots(ctx context.Context) ([]*meta.Snapshot, error)
	// SnapshotName says where a snapshot is kept, for messages.
	SnapshotName(id int64) string
	// Changelogs returns the expired snapshots that are kept for their changelog files, oldest first.
	Changelogs(ctx context.Context) ([]*meta.Snapshot, error)

	// Tag returns the snapshot that a tag preserves.
	Tag(ctx context.Context, name string) (*meta.Snapshot, error)
	Tags(ctx context.Context) (map[string]*meta.Snapshot, error)
	// Consumer returns a consumer's position, without the time when it was stored.
	Consumer(ctx context.Context, name string) (Consumer, error)
	Consumers(ctx context.Context) (map[string]Consumer, error)
	// TemporaryFiles returns, by path, the files that the catalog's unfinished commits have left in the store.
	TemporaryFiles(ctx context.Context) (map[string]storage.Entry, error)
}

// Consumer is the stored position of a streaming reader. Other engines know only Next.
type Consumer struct {
	Next     int64     // the first snapshot that it needs, and so must not expire
	Modified time.Time // when that was stored
	// Read, if set, means that it has read Next, and needs only its rows. It is that snapshot's delta manifest list.
	Read string
	// Full means that it has yet to acknowledge the table whole. With Read, it was offered the rows of Next.
	Full bool
}

// Unread returns the first snapshot that the consumer has yet to read.
func (c Consumer) Unread() int64 {
	if c.Read != "" && !c.Full {
		return c.Next + 1
	}
	return c.Next
}

// LastRead returns the snapshot whose rows the consumer's reader may hold, or 0.
func (c Consumer) LastRead() int64 {
	switch {
	case c.Read != "":
		return c.Next
	case c.Full:
		return 0
	}
	return max(c.Next-1, 0)
}

// Committer is the changing half of a Table. Only the attempts of table.Mutate use it.
// A change is durable when its call returns nil. One that may have taken effect although
// it failed has the outcome errs.Unknown; after any other error nothing has changed.
type Committer interface {
	Brancher

	// Commit makes one try to publish a snapshot. It is ErrStale if the base is not the newest.
	// After an unknown outcome it may be called again, and must not publish the snapshot twice.
	Commit(ctx context.Context, c Commit) error
	// CommitSchema publishes the next schema. It is ErrStale if the id is taken.
	CommitSchema(ctx context.Context, next *meta.Schema) error
	// CreateTag is errs.ErrAlreadyExists if the name is taken.
	CreateTag(ctx context.Context, name string, snap *meta.Snapshot) error
	// DeleteTag removes a tag, but none of the files that only it refers to.
	DeleteTag(ctx context.Context, name string) error
	// RemoveSnapshots removes the snapshots from first up to, but not including, end, but none of their files.
	RemoveSnapshots(ctx context.Context, first, end int64) error
	// AdvanceChangelogs removes the long-lived changelogs before first, oldest first, but none of their files.
	// Then it makes one of each of the added snapshots, in place of any that has the same id.
	AdvanceChangelogs(ctx context.Context, first int64, added []*meta.Snapshot) error
	// StoreConsumer stores a consumer's position, in place of any that it has.
	StoreConsumer(ctx context.Context, name string, c Consumer) error
	// RemoveConsumer removes a consumer. A missing one is no error.
	RemoveConsumer(ctx context.Context, name string) error
	// Hold takes the lock that other engines respect too, if the catalog has one. Commit and CommitSchema
	// are called under it. It is ErrLocked if the wait is in vain. Release works after ctx is cancelled.
	Hold(ctx context.Context) (release func(), err error)
	// Lock takes an advisory lock if the catalog has one, or gives up after wait. Either way, call unlock.
	// It keeps a busy writer from starving another, and correctness never depends on it.
	Lock(ctx context.Context, exclusive bool, wait time.Duration) (unlock func())
}

// Duties are what a catalog does besides keeping track of a table.
type Duties struct {
	Serializes bool // it decides between writers, by its own commit or a lock, so the store need not
	Partitions bool // it keeps its list of the table's partitions, if it has one, up to date
	Authorizes bool // it is asked before rows are read
}

// Options returns the keys of the table options that ask for these duties.
func (d Duties) Options() (keys []string) {
	if d.Serializes {
		keys = append(keys, options.LockEnabled.Key())
	}
	if d.Partitions {
		keys = append(keys, options.MetastorePartitions.Key())
	}
	if d.Authorizes {
		keys = append(keys, options.QueryAuth.Key())
	}
	return keys
}

// ErrLocked ends the conflict of a writer that has waited for the catalog's lock as long as it may.
var ErrLocked = errors.New("nothing was committed")

// ErrStale means that another writer committed first.
var ErrStale = errors.New("another writer committed first")
