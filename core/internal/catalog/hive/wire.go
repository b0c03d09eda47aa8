package hive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/thrift/lib/go/thrift"
)

// record is a Thrift struct by its field ids. It keeps the fields that we do not know, because altering
// a table replaces all of it. A value is a bool, int8, int16, int32, int64, float64, string, record or collection.
type record map[int16]any

// collection is a list, set or map. A map's items alternate keys and values.
type collection struct {
	kind, keyType, itemType thrift.TType
	items                   []any
}

func listOf[T any](items ...T) collection {
	var zero T
	c := collection{kind: thrift.LIST, itemType: typeOf(zero)}
	for _, item := range items {
		c.items = append(c.items, item)
	}
	return c
}

func textMap(m map[string]string) collection {
	c := collection{kind: thrift.MAP, keyType: thrift.STRING, itemType: thrift.STRING}
	for _, key := range slices.Sorted(maps.Keys(m)) {
		c.items = append(c.items, key, m[key])
	}
	return c
}

// get returns a field, or the zero value if it is absent or of another type.
func get[T any](r record, id int16) T {
	value, _ := r[id].(T)
	return value
}

func items[T any](r record, id int16) (found []T) {
	for _, item := range get[collection](r, id).items {
		if value, ok := item.(T); ok {
			found = append(found, value)
		}
	}
	return found
}

func (r record) textMap(id int16) map[string]string {
	m := map[string]string{}
	for texts := items[string](r, id); len(texts) >= 2; texts = texts[2:] {
		m[texts[0]] = texts[1]
	}
	return m
}

func typeOf(value any) thrift.TType {
	switch v := value.(type) {
	case bool:
		return thrift.BOOL
	case int8:
		return thrift.BYTE
	case int16:
		return thrift.I16
	case int32:
		return thrift.I32
	case int64:
		return thrift.I64
	case float64:
		return thrift.DOUBLE
	case string:
		return thrift.STRING
	case collection:
		return v.kind
	}
	return thrift.STRUCT
}

// The binary protocol has no marks around a struct, or after a field or collection, so those calls are left out.

func write(ctx context.Context, p *thrift.TBinaryProtocol, value any) (err error) {
	switch v := value.(type) {
	case bool:
		return p.WriteBool(ctx, v)
	case int8:
		return p.WriteByte(ctx, v)
	case int16:
		return p.WriteI16(ctx, v)
	case int32:
		return p.WriteI32(ctx, v)
	case int64:
		return p.WriteI64(ctx, v)
	case float64:
		return p.WriteDouble(ctx, v)
	case string:
		return p.WriteString(ctx, v)
	case collection:
		if v.kind == thrift.MAP {
			err = p.WriteMapBegin(ctx, v.keyType, v.itemType, len(v.items)/2)
		} else {
			err = p.WriteListBegin(ctx, v.itemType, len(v.items))
		}
		for _, item := range v.items {
			err = cmp.Or(err, write(ctx, p, item))
		}
		return err
	case record:
		for _, id := range slices.Sorted(maps.Keys(v)) {
			err = cmp.Or(err, p.WriteFieldBegin(ctx, "", typeOf(v[id]), id), write(ctx, p, v[id]))
		}
		return cmp.Or(err, p.WriteFieldStop(ctx))
	}
	return fmt.Errorf("a %T has no Thrift type", value)
}

func read(ctx context.Context, p *thrift.TBinaryProtocol, t thrift.TType, depth int) (any, error) {
	if depth > thrift.DEFAULT_RECURSION_DEPTH {
		return nil, errors.New("the reply is nested too deeply")
	}
	switch t {
	case thrift.BOOL:
		return p.ReadBool(ctx)
	case thrift.BYTE:
		return p.ReadByte(ctx)
	case thrift.I16:
		return p.ReadI16(ctx)
	case thrift.I32:
		return p.ReadI32(ctx)
	case thrift.I64:
		return p.ReadI64(ctx)
	case thrift.DOUBLE:
		return p.ReadDouble(ctx)
	case thrift.STRING:
		return p.ReadString(ctx)
	case thrift.LIST, thrift.SET, thrift.MAP:
		return readCollection(ctx, p, t, depth+1)
	case thrift.STRUCT:
		r := record{}
		for {
			_, t, id, err := p.ReadFieldBegin(ctx)
			if err != nil || t == thrift.STOP {
				return r, err
			}
			if r[id], err = read(ctx, p, t, depth+1); err != nil {
				return r, err
			}
		}
	}
	return nil, fmt.Errorf("the reply has a value of the unknown type %d", t)
}

func readCollection(ctx context.Context, p *thrift.TBinaryProtocol, kind thrift.TType, depth int) (c collection, err error) {
	var size int
	if c.kind = kind; kind == thrift.MAP {
		c.keyType, c.itemType, size, err = p.ReadMapBegin(ctx)
		size *= 2
	} else {
		c.itemType, size, err = p.ReadListBegin(ctx)
	}
	for i := 0; err == nil && i < size; i++ {
		t := c.itemType
		if kind == thrift.MAP && i%2 == 0 {
			t = c.keyType
		}
		c.items = append(c.items, nil)
		c.items[i], err = read(ctx, p, t, depth)
	}
	return c, err
}
