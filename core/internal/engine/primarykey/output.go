package primarykey

import (
	"context"
	"math"
	"slices"

	"paimonidx/core/internal/base/par"
	"paimonidx/core/internal/engine/appendtable/scan"
	"paimonidx/core/internal/engine/appendtable/txn"
	"paimonidx/core/internal/engine/primarykey/mergetree"
	"paimonidx/core/internal/format/datafile"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/table/commit"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// fileMaker makes the data and changelog files of one commit. Both kinds have the columns
//
//	_KEY_<name> of each key column (unless thin), _SEQUENCE_NUMBER, _VALUE_KIND, the table's columns
type fileMaker struct {
	*reader // whose format has every column
	*txn.Files
	staging *commit.Staging
	fields  []types.Field
	places  []int // of fields in the format
}

func (f *forest) newFileMaker(ctx context.Context, staging *commit.Staging) (*fileMaker, error) {
	const firstKeyID = math.MaxInt32 / 2
	files, err := txn.NewFiles(f.Layout, staging)
	if err != nil {
		return nil, err
	}
	if files.TargetSize, err = f.Schema.Options.Size("target-file-size", 128<<20); err != nil {
		return nil, err
	}
	m := &fileMaker{reader: f.reader(ctx, f.Schema.Fields...), Files: files, staging: staging}
	thin, err := f.Schema.Options.Bool("data-file.thin-mode", false)
	if !thin {
		for at, field := range f.rules.Key {
			m.fields = append(m.fields, types.Field{ID: firstKeyID + field.ID, Name: "_KEY_" + field.Name, Type: field.Type})
			m.places = append(m.places, at)
		}
	}
	rest := slices.Concat([]types.Field{types.SequenceNumber, mergetree.ValueKind}, f.Schema.Fields)
	m.fields, m.places = append(m.fields, rest...), append(m.places, m.format.Places(rest...)...)
	return m, err
}

// output writes ascending records to the files of one tree and level. It is for one goroutine.
type output struct {
	*fileMaker
	tree    *tree
	level   int32
	source  meta.FileSource
	newName func(*meta.Schema) string

	open     datafile.Writer
	name     string
	min, max key
	retracts int64
	finished []*meta.DataFile

	held     []scan.Chunk // that the open file may still refer to, oldest first
	heldRows int64
}

// outputs is where the result of a merge goes.
type outputs struct{ data, changelog *output }

func (m *fileMaker) newOutputs(t *tree, level int32, source meta.FileSource) outputs {
	return outputs{
		&output{fileMaker: m, tree: t, level: level, source: source, newName: meta.NewDataFileName},
		&output{fileMaker: m, tree: t, level: level, source: meta.FromAppend, newName: meta.NewChangelogFileName},
	}
}

func (o outputs) close() {
	o.data.close()
	o.changelog.close()
}

// product is the records that one step of a flush or compaction makes.
type product struct{ data, changelog scan.Chunk }

// step makes a product, whose arenas are given.
type step func(p *product) error

// run takes steps until next returns nil, width of them at a time, and writes their products in order.
func (o outputs) run(width int, next func() (step, error)) error {
	for more := true; more; {
		var steps []step
		for more && len(steps) < width {
			s, err := next()
			if err != nil {
				return err
			}
			if more = s != nil; more {
				steps = append(steps, s)
			}
		}
		products := make([]product, len(steps))
		err := par.EachOn(o.data.ctx, width, len(steps), func(i int) error {
			products[i].data.Arena, products[i].changelog.Arena = vec.Scratch(), vec.Scratch()
			return steps[i](&products[i])
		})
		for i := 0; i < len(products) && err == nil; i++ {
			if err = o.data.write(products[i].data); err == nil {
				err = o.changelog.write(products[i].changelog)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// widthFor returns how many steps each of n trees may take at a time, if all are at work.
func widthFor(trees int) int { return max(par.Cores()/max(trees, 1), 1) }

// write takes over c, starting another file whenever one is full.
func (o *output) write(c scan.Chunk) error {
	o.held, o.heldRows = append(o.held, c), o.heldRows+int64(c.Len)
	step := max(o.TargetSize/(c.Size()/int64(max(c.Len, 1))+1), 1)
	for start := 0; start < c.Len; {
		if o.open == nil {
			if err := o.create(keyAt(c.Columns[:len(o.format.Key)], start)); err != nil {
				return err
			}
		}
		end := start + int(min(step, o.TargetRows-o.open.Rows(), int64(c.Len-start)))
		if err := o.append(c.Slice(start, end)); err != nil {
			return err
		}
		if start = end; o.open.Rows() >= o.TargetRows || o.open.Size() >= o.TargetSize {
			if err := o.finish(); err != nil {
				return err
			}
		}
	}
	o.release()
	return nil
}

func (o *output) create(first key) error {
	schema := o.forest.Schema
	dir, err := o.forest.Store.BucketDir(schema, o.tree.partition, o.tree.bucket)
	if err != nil {
		return err
	}
	o.name, o.min, o.retracts = o.newName(schema), first, 0
	o.open, err = o.Options.NewWriter(o.ctx, o.forest.Store.FS, o.staging.Add(dir+"/"+o.name), o.fields)
	return err
}

func (o *output) append(b vec.Batch) error {
	o.max = keyAt(b.Columns[:len(o.format.Key)], b.Len-1)
	o.retracts += countRetracts(b.Columns[o.format.KindAt()])
	arranged := vec.Batch{Len: b.Len, Columns: make([]*vec.Vector, len(o.places))}
	for i, at := range o.places {
		arranged.Columns[i] = b.Columns[at]
	}
	return o.open.Write(arranged)
}

func countRetracts(kinds *vec.Vector) (n int64) {
	for _, kind := range vec.Values[mergetree.Kind](kinds) {
		if kind.Retracts() {
			n++
		}
	}
	return n
}

// finish ends the open file, if there is one.
func (o *output) finish() error {
	if o.open == nil {
		return nil
	}
	written, err := o.open.Close()
	if err != nil {
		return err
	}
	o.open = nil
	schema, keyTypes := o.forest.Schema, types.TypesOf(o.format.Key)
	firstValue := len(o.fields) - len(schema.Fields)
	values, sequences := written.Stats[firstValue:], written.Stats[firstValue-2]
	f, err := meta.NewDataFile(schema, o.tree.partition, o.name, written.Size, written.Rows, schema.Fields, values)
	if err != nil {
		return err
	}
	keyStats := make([]types.Stats, len(keyTypes))
	for i, field := range o.format.Key {
		keyStats[i] = values[types.IndexOf(schema.Fields, field.ID)]
	}
	f.Bucket, f.TotalBuckets, f.Level, f.Source = o.tree.bucket, o.tree.total, o.level, o.source
	f.MinKey, f.MaxKey = meta.EncodeRow(keyTypes, o.min), meta.EncodeRow(keyTypes, o.max)
	f.KeyStats, f.DeleteRows = meta.EncodeStats(keyTypes, keyStats), o.retracts
	f.MinSequence, f.MaxSequence = sequences.Min.Int(), sequences.Max.Int()
	o.finished = append(o.finished, f)
	return nil
}

// release frees the batches that the open file no longer refers to.
func (o *output) release() {
	var buffered int64
	if o.open != nil {
		buffered = o.open.Buffered()
	}
	for len(o.held) > 0 && o.heldRows-int64(o.held[0].Len) >= buffered {
		o.held[0].Arena.Free()
		o.held, o.heldRows = o.held[1:], o.heldRows-int64(o.held[0].Len)
	}
}

// close drops an unfinished file.
func (o *output) close() {
	if o.open != nil {
		o.open.Abort()
		o.open = nil
	}
	o.release()
}

func additions(files []*meta.DataFile) []meta.Entry {
	entries := make([]meta.Entry, len(files))
	for i, f := range files {
		entries[i].File = f
	}
	return entries
}
