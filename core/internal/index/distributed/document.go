// Package distributed runs one index build on many machines:
//
//	Plan ─► Task.Read, anywhere ─► a shuffle by writer, sorted by key ─► Plan.Write, anywhere ─► Plan.Collect ─► a commit
//
// The plan cuts the order (partition, row range, key, row id) into slices, and gives
// each writer a run of them. Rows travel in blocks that lie within one slice and carry
// its lower bound as order-preserving bytes, so the engine that shuffles handles a
// row for each block, not for each key.
//
// Which slice a row belongs to depends only on the plan, and a writer takes each row
// once. So if a range's files hold as many rows as the snapshot has, they hold every
// row exactly once, however often tasks were repeated.
package distributed

import (
	"bytes"
	"fmt"
	"hash/crc32"

	"github.com/goccy/go-json"

	"paimonidx/core/internal/base/errs"
)

// A plan, task or message is a line of text and then JSON:
//
//	paimonidx-index-<kind> <version> <CRC-32 of the JSON, in hex>\n
const formatVersion = 1

// document is a plan, task or message.
type document interface {
	kind() string
	wellFormed() bool
}

func encode(d document) (string, error) {
	body, err := json.Marshal(d)
	return seal(d.kind(), body), err
}

func seal(kind string, body []byte) string {
	return fmt.Sprintf("paimonidx-index-%s %d %08x\n%s", kind, formatVersion, crc32.ChecksumIEEE(body), body)
}

func decode(text string, d document) error {
	line, body, _ := bytes.Cut([]byte(text), []byte("\n"))
	var version int
	var sum uint32
	if _, err := fmt.Sscanf(string(line), "paimonidx-index-"+d.kind()+" %d %x", &version, &sum); err != nil {
		return errs.Invalid("this text is not the %s of an index build", d.kind())
	}
	if version != formatVersion {
		return errs.Unsupported("the index build's %s has format version %d; run the same release on every machine",
			d.kind(), version)
	}
	if sum != crc32.ChecksumIEEE(body) || json.Unmarshal(body, d) != nil || !d.wellFormed() {
		return errs.Invalid("the index build's %s is incomplete or damaged; plan the build again", d.kind())
	}
	return nil
}
