package primarykey

import (
	"context"
	"slices"

	"github.com/goccy/go-json"

	"paimonidx/core/internal/engine/appendtable/scan"
	"paimonidx/core/internal/engine/primarykey/mergetree"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/filter"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

var everything filter.Expr = filter.Const(true)

func anyField(types.Field) bool { return true }

func isConst(e filter.Expr, value bool) bool {
	c, ok := e.(filter.Const)
	return ok && bool(c) == value
}

// Plan is the files that a query must read. It is immutable, and can be read many times.
type Plan struct {
	forest   *forest
	query    scan.Query
	sections []section
	buckets  int // that have a section
	hidden   int // level-0 files that await compaction
}

// section is files whose key ranges chain together, so that their records must be merged.
type section struct {
	files []*file
	*conditions
}

// conditions is a query within one partition.
type conditions struct {
	// A condition on the key holds for all records of a key or for none, so it goes below
	// the merge. Any other waits for the merged row, or an older record would resurface.
	early, late filter.Expr
	// onKey and onRow hold for every match, and are tested against statistics.
	onKey, onRow filter.Expr
	point        key // the one key that can match, if that is known
}

// New plans a query from metadata alone.
func New(v *view.View, q scan.Query) (*Plan, error) {
	f, err := forestOf(v)
	if err != nil {
		return nil, err
	}
	return f.plan(q, f.hidesLevelZero), nil
}

func (f *forest) plan(q scan.Query, hideLevelZero bool) *Plan {
	if q.Filter == nil {
		q.Filter = everything
	}
	p := &Plan{forest: f, query: q}
	if q.Changes {
		p.planChanges()
		return p
	}
	if q.Limit != nil && *q.Limit == 0 || q.Keys != nil && q.Keys.Columns[0].Len == 0 {
		return p
	}
	envelope := everything
	if q.Keys != nil {
		envelope = q.Keys.Envelope(anyField)
	}
	byPartition, buckets := map[string]*conditions{}, f.newBucketChoice(q)
	for _, t := range f.trees {
		c := byPartition[t.partition.Key]
		if c == nil {
			c = f.conditions(f.Bind(q.Filter, t.partition), f.Bind(envelope, t.partition))
			byPartition[t.partition.Key] = c
		}
		if !isConst(c.onRow, false) && buckets.has(t) {
			p.addTree(t, c, hideLevelZero)
		}
	}
	return p
}

func (f *forest) conditions(exact, envelope filter.Expr) *conditions {
	c := &conditions{onRow: filter.AllOf(exact, envelope)}
	c.early, c.late = splitByKey(exact, f.rules.Key)
	c.onKey, _ = splitByKey(c.onRow, f.rules.Key)
	if values := pointsOf(c.onKey, f.rules.Key, 1); values != nil {
		c.point = slices.Concat(values...)
	}
	return c
}

func among(fields, some []types.Field) bool {
	return !slices.ContainsFunc(some, func(f types.Field) bool { return types.IndexOf(fields, f.ID) < 0 })
}

func splitByKey(e filter.Expr, keyFields []types.Field) (onKey, rest filter.Expr) {
	var keyed, others []filter.Expr
	for _, conjunct := range filter.Conjuncts(e) {
		if among(keyFields, filter.Fields(conjunct)) {
			keyed = append(keyed, conjunct)
		} else {
			others = append(others, conjunct)
		}
	}
	return filter.AllOf(keyed...), filter.AllOf(others...)
}

// pointsOf returns, a column for each of fields, every tuple that e allows. It returns nil
// unless e lists the values of each field, and they make no more than most tuples.
func pointsOf(e filter.Expr, fields []types.Field, most int) [][]types.Value {
	var columns [][]types.Value
	tuples, conjuncts := 1, filter.Conjuncts(e)
	for _, field := range fields {
		i := slices.IndexFunc(conjuncts, func(e filter.Expr) bool {
			in, ok := e.(*filter.In)
			return ok && in.Field.ID == field.ID
		})
		if i < 0 {
			return nil
		}
		d := conjuncts[i].(*filter.In).Domain
		if d.Null || tuples*len(d.Ranges) > most {
			return nil
		}
		var column []types.Value
		for _, r := range d.Ranges {
			if !r.IsPoint() || r.Lo != r.Hi {
				return nil
			}
			column = append(column, slices.Repeat([]types.Value{r.Lo}, tuples)...)
		}
		for c := range columns {
			columns[c] = slices.Repeat(columns[c], len(d.Ranges))
		}
		columns, tuples = append(columns, column), len(column)
	}
	return columns
}

// bucketChoice tells which fixed buckets a query's keys fall in.
type bucketChoice struct {
	forest  *forest
	key     []*vec.Vector // nil if they can be any
	byTotal map[int32][]int32
}

func (f *forest) newBucketChoice(q scan.Query) *bucketChoice {
	const mostTuples = 10_000
	c := &bucketChoice{forest: f, byTotal: map[int32][]int32{}}
	// The two zeros match each other but hash apart, and so do NaNs.
	if f.buckets == dynamicBuckets || slices.ContainsFunc(f.bucketKey, func(f types.Field) bool { return f.Type.IsFloat() }) {
		return c
	}
	if q.Keys != nil && among(q.Keys.Fields, f.bucketKey) {
		for _, field := range f.bucketKey {
			c.key = append(c.key, q.Keys.Columns[types.IndexOf(q.Keys.Fields, field.ID)])
		}
		return c
	}
	for i, values := range pointsOf(q.Filter, f.bucketKey, mostTuples) {
		c.key = append(c.key, vec.FromValues(f.bucketKey[i].Type, values))
	}
	return c
}

func (c *bucketChoice) has(t *tree) bool {
	if c.key == nil || t.total <= 1 {
		return true
	}
	buckets, known := c.byTotal[t.total]
	if !known {
		buckets = make([]int32, c.key[0].Len)
		if c.forest.bucketOf(c.key, t.total, buckets) != nil {
			return true // keys that we cannot hash may lie anywhere
		}
		slices.Sort(buckets)
		c.byTotal[t.total] = buckets
	}
	_, found := slices.BinarySearch(buckets, t.bucket)
	return found
}

func (p *Plan) addTree(t *tree, c *conditions, hideLevelZero bool) {
	var files []*file
	for _, f := range t.files {
		if hideLevelZero && f.Level == 0 {
			p.hidden++
		} else if p.mayHoldKey(f, c) {
			files = append(files, f)
		}
	}
	groups := sections(files)
	if p.forest.hidesLevelZero && (len(files) == 0 || files[0].Level > 0) {
		groups = slices.Collect(slices.Chunk(files, 1))
	}
	before := len(p.sections)
	for _, files := range groups {
		// A folded row can match although no record does.
		folds := len(files) > 1 && p.forest.rules.Engine.Folds()
		if folds || slices.ContainsFunc(files, func(f *file) bool { return filter.MayMatch(c.onRow, f.group.Stats) }) {
			p.sections = append(p.sections, section{files, c})
		}
	}
	if len(p.sections) > before {
		p.buckets++
	}
}

func (p *Plan) mayHoldKey(f *file, c *conditions) bool {
	if c.point != nil {
		return f.min.compare(c.point) <= 0 && c.point.compare(f.max) <= 0
	}
	return filter.MayMatch(c.onKey, func(field types.Field) types.Stats {
		// The range of keys bounds a column as long as those before it are constant.
		if at := types.IndexOf(p.forest.rules.Key, field.ID); slices.Equal(f.min[:at], f.max[:at]) {
			return types.Stats{Min: f.min[at], Max: f.max[at], Nulls: -1, Rows: f.Rows}
		}
		return f.group.Stats(field)
	})
}

// Splits serialises the plan, a split for each section. An order or a limit holds across
// sections, so it makes one split of them all.
func (p *Plan) Splits() (splits [][]byte, err error) {
	common, err := scan.NewSplit(p.forest.View, p.query)
	if err != nil {
		return nil, err
	}
	size := 1
	if p.query.Limit != nil || p.query.Order != nil {
		size = max(len(p.sections), 1)
	}
	for sections := range slices.Chunk(p.sections, size) {
		split := common
		for _, s := range sections {
			for _, f := range s.files {
				split.Add(f.group)
			}
		}
		data, err := json.Marshal(split)
		if err != nil {
			return nil, err
		}
		splits = append(splits, data)
	}
	return splits, nil
}

// Count returns the number of rows that a query selects. It reads no value that the
// filter does not test, and nothing of a compacted file that overlaps no other.
func Count(ctx context.Context, v *view.View, q scan.Query) (count int64, err error) {
	q.Columns, q.Order = nil, nil
	p, err := New(v, q)
	if err != nil {
		return 0, err
	}
	var undecided []section
	for _, s := range p.sections {
		f := s.files[0]
		if !q.Changes && (q.Keys != nil || !isConst(s.onRow, true) || len(s.files) > 1 || f.mayRetract()) {
			undecided = append(undecided, s)
			continue
		}
		live, err := f.group.Live(ctx, view.RowsOf([]*view.Group{f.group}))
		if err != nil {
			return 0, err
		}
		count += live
	}
	p.sections = undecided
	err = p.each(ctx, vec.Scratch, new(scan.Metrics), func(c scan.Chunk) error {
		count += int64(c.Len)
		return nil
	})
	if q.Limit != nil {
		count = min(count, *q.Limit)
	}
	return count, err
}

// newestWins reports whether a key's record with the highest sequence number is all that counts.
func (f *forest) newestWins() bool {
	return f.rules.Engine == mergetree.Deduplicate && f.rules.Sequence == nil && !f.rules.IgnoreDelete
}
