package variant

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"

	"paimonidx/core/internal/value/types"
)

const (
	// maxDepth bounds the nesting of a value, and with it the recursion of all that walks one.
	maxDepth = 1000
	// maxSize is the most bytes of value or of metadata that Paimon Java reads.
	maxSize = 128 << 20
)

var (
	errShort = errors.New("it is cut short, or its parts overlap")
	errDeep  = fmt.Errorf("it is nested more than %d deep", maxDepth)
	errText  = errors.New("it holds text that is not UTF-8")
)

// Checker finds out whether bytes are a variant. The bytes of one call must stay unchanged until the next.
type Checker struct {
	// Storing also refuses what Paimon Java cannot read.
	Storing bool

	metadata Metadata // the last that passed, since rows tend to repeat it
}

// Check returns what is wrong with a variant. Its work is linear in the bytes.
func (c *Checker) Check(metadata, value []byte) error {
	if err := c.checkMetadata(metadata); err != nil {
		return err
	}
	if c.Storing && max(len(metadata), len(value)) > maxSize {
		return errLarge
	}
	_, err := c.size(value, 0)
	return err
}

func (c *Checker) checkMetadata(m Metadata) error {
	if c.metadata != nil && bytes.Equal(m, c.metadata) {
		return nil
	}
	if len(m) == 0 || len(m) < 1+m.width() {
		return errShort
	}
	if version := m[0] & 15; version != 1 {
		return fmt.Errorf("its metadata has version %d, not 1", version)
	}
	width, count := m.width(), m.count()
	start := 1 + width*(count+2)
	if start > len(m) {
		return errShort
	}
	for id := range count {
		from, to := unsigned(m[1:], id+1, width), unsigned(m[1:], id+2, width)
		if from > to || to > len(m)-start {
			return errShort
		}
		if !utf8.Valid(m[start+from : start+to]) {
			return errText
		}
	}
	c.metadata = m
	return nil
}

// size checks the value at the start of v, and returns its length.
func (c *Checker) size(v Value, depth int) (int, error) {
	switch {
	case len(v) == 0:
		return 0, errShort
	case v.IsScalar():
		return c.scalarSize(v)
	case depth >= maxDepth:
		return 0, errDeep
	case len(v) <= v.countWidth():
		return 0, errShort
	}
	parts := v.container()
	if parts.values > len(v) || parts.offset(parts.count) > len(v)-parts.values {
		return 0, errShort
	}
	// Items that share bytes could make a short value unfold without bound, so together they must fit.
	values := v[parts.values:][:parts.offset(parts.count)]
	room, names := len(values), c.metadata.count()
	for i := range parts.count {
		if v.IsObject() && parts.id(i) >= names {
			return 0, errors.New("a field has no name in the metadata")
		}
		item := values[min(parts.offset(i), len(values)):]
		size, err := c.size(item[:min(room, len(item))], depth+1)
		if err != nil {
			return 0, err
		}
		room -= size
	}
	return parts.values + len(values), nil
}

func (c *Checker) scalarSize(v Value) (int, error) {
	id, textAt := v.info(), 1
	if v.basic() == primitive {
		switch textAt = 5; {
		case id >= len(primitives):
			return 0, fmt.Errorf("it holds the unknown primitive type %d", id)
		case len(v) <= primitives[id].size:
			return 0, errShort
		case id >= idDecimal4 && id <= idDecimal16 && v[1] > types.MaxPrecision:
			return 0, fmt.Errorf("it holds a decimal of scale %d", v[1])
		case c.Storing && id >= idTime && id <= idTimestampNanos:
			return 0, errTime
		case id != idText && id != idBinary:
			return 1 + primitives[id].size, nil
		}
	}
	size := v.scalarSize()
	if size > len(v) {
		return 0, errShort
	}
	if (v.basic() == shortText || id == idText) && !utf8.Valid(v[textAt:size]) {
		return 0, errText
	}
	return size, nil
}
