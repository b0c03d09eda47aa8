// Package bucket decides which bucket of its partition a key belongs to. It must
// agree with Java's BucketFunction classes and HashBucketAssigner.
package bucket

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"
	"slices"
	"strings"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/format/meta/binaryrow"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// Function sets out[i] to the bucket, among count fixed ones, of row i of the bucket key.
type Function func(key []*vec.Vector, count int32, out []int32) error

// NewFunction returns the bucket function of the given name for a bucket key.
func NewFunction(name string, key []types.Field) (Function, error) {
	switch strings.ToLower(name) {
	case "default":
		return byHash, nil
	case "mod":
		if len(key) != 1 || key[0].Type.Kind != types.Int && key[0].Type.Kind != types.BigInt {
			return nil, errs.Invalid("bucket-function.type=mod needs a bucket key of one INT or BIGINT column")
		}
		return byModulo, nil
	case "hive":
		for _, f := range key {
			if f.Type.IsTimestamp() {
				return nil, errs.Invalid("bucket-function.type=hive cannot hash the timestamp column %q", f.Name)
			}
		}
		return byHiveHash, nil
	}
	return nil, errs.Unsupported("bucket-function.type=%s is not supported; use default, mod or hive", name)
}

func byHash(key []*vec.Vector, count int32, out []int32) error {
	err := Hash(key, out)
	for i, hash := range out {
		rest := hash % count
		out[i] = max(rest, -rest)
	}
	return err
}

func byModulo(key []*vec.Vector, count int32, out []int32) error {
	n := int64(count)
	for i := range out {
		out[i] = int32((key[0].Value(i).Int()%n + n) % n)
	}
	return nil
}

// Hash sets out[i] to the Murmur3 hash, with seed 42, of the BinaryRow of row i.
func Hash(key []*vec.Vector, out []int32) error {
	const seed, countPrefix, mostFieldsInOneWord = 42, 4, 56
	plain := len(key) <= mostFieldsInOneWord
	ts := make([]*types.Type, len(key))
	for c, v := range key {
		t := v.Type
		wide := t.Kind == types.Decimal && t.Precision > 18 || t.IsTimestamp() && t.Precision > 3
		if wide && v.Nulls != nil {
			// Paimon's writers encode this NULL in two ways, which hash differently.
			return errs.Unsupported("a NULL of type %s in a bucket key is not supported", t.Nullable())
		}
		ts[c], plain = t, plain && v.Nulls == nil && !wide && !t.IsFloat() && (t.Width() == 4 || t.Width() == 8)
	}
	if plain {
		hashIntegers(key, mix(mix(seed, 0), 0), out)
		return nil
	}
	values := make([]types.Value, len(key))
	for i := range out {
		for c, v := range key {
			values[c] = v.Value(i)
		}
		row, h := binaryrow.Encode(ts, values)[countPrefix:], uint32(seed)
		for at := 0; at < len(row); at += 4 {
			h = mix(h, binary.LittleEndian.Uint32(row[at:]))
		}
		out[i] = finish(h, len(row))
	}
	return nil
}

// hashIntegers hashes rows whose slots are their values, a column at a time.
func hashIntegers(key []*vec.Vector, header uint32, out []int32) {
	state := vec.View[uint32](vec.Raw(out))
	for i := range state {
		state[i] = header
	}
	for _, v := range key {
		if v.Type.Width() == 4 {
			for i, n := range vec.Values[uint32](v) {
				state[i] = mix(mix(state[i], n), 0)
			}
			continue
		}
		for i, n := range vec.Values[uint64](v) {
			state[i] = mix(mix(state[i], uint32(n)), uint32(n>>32))
		}
	}
	for i, h := range state {
		out[i] = finish(h, 8+8*len(key))
	}
}

func mix(h, word uint32) uint32 {
	return bits.RotateLeft32(h^bits.RotateLeft32(word*0xcc9e2d51, 15)*0x1b873593, 13)*5 + 0xe6546b64
}

func finish(h uint32, length int) int32 {
	h ^= uint32(length)
	h = (h ^ h>>16) * 0x85ebca6b
	h = (h ^ h>>13) * 0xc2b2ae35
	return int32(h ^ h>>16)
}

func byHiveHash(key []*vec.Vector, count int32, out []int32) error {
	for i := range out {
		var h int32
		for _, v := range key {
			h = 31*h + hiveHash(v.Type, v.Value(i))
		}
		out[i] = h & math.MaxInt32 % count
	}
	return nil
}

func hiveHash(t *types.Type, v types.Value) (h int32) {
	switch {
	case v.Null, t.IsFloat() && v.Float() == 0:
		return 0
	case t.IsBytes():
		for i := range len(v.Bytes) {
			h = 31*h + int32(int8(v.Bytes[i]))
		}
		return h
	case t.Kind == types.Decimal:
		return decimalHash(v.Big(), t.Scale)
	case t.Kind == types.Float:
		return int32(math.Float32bits(float32(v.Float())))
	case t.Kind == types.Double:
		v.Lo = math.Float64bits(v.Float())
	case t.Kind != types.BigInt:
		return int32(v.Lo)
	}
	return int32(v.Lo ^ v.Lo>>32)
}

// decimalHash is Java's BigDecimal.hashCode, once the zeros that end the fraction are gone.
func decimalHash(unscaled *big.Int, scale int) (h int32) {
	ten := big.NewInt(10)
	for ; scale > 0 && new(big.Int).Rem(unscaled, ten).Sign() == 0; scale-- {
		unscaled.Quo(unscaled, ten)
	}
	magnitude := unscaled.FillBytes(make([]byte, 16))
	for at := 0; at < len(magnitude); at += 4 {
		h = 31*h + int32(binary.BigEndian.Uint32(magnitude[at:]))
	}
	return 31*h*int32(unscaled.Sign()) + int32(scale)
}

// Divide divides rows by their buckets, keeping their order.
func Divide(rows, buckets []int32, visit func(bucket int32, rows []int32)) {
	counts := make([]int32, slices.Max(buckets)+1)
	for _, bucket := range buckets {
		counts[bucket]++
	}
	lists := make([][]int32, len(counts))
	for i, bucket := range buckets {
		if lists[bucket] == nil {
			lists[bucket] = make([]int32, 0, counts[bucket])
		}
		lists[bucket] = append(lists[bucket], rows[i])
	}
	for bucket, rows := range lists {
		if rows != nil {
			visit(int32(bucket), rows)
		}
	}
}

// ErrRescaled refuses to add to a partition whose files have another count of buckets than the table.
func ErrRescaled(stored, wanted int32) error {
	return errs.Invalid("a partition was written with bucket=%d, and the table now has bucket=%d; "+
		"overwrite the partition to rescale it", stored, wanted)
}
