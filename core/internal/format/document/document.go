// Package document is the envelope of our own formats: a line of text, and then JSON.
//
//	paimonidx-index-<kind> <version> <CRC-32 (IEEE) of the JSON, as 8 hex digits>\n
package document

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/goccy/go-json"
)

// The ways in which Decode fails. They have no kind: the caller knows whose fault it is.
var (
	ErrOtherKind = errors.New("it is another kind of text")
	ErrDamaged   = errors.New("it is incomplete, or does not match its checksum")
)

// VersionError is a document in a version of its format that the caller lacks.
type VersionError int

func (v VersionError) Error() string { return fmt.Sprintf("it has format version %d", int(v)) }

// Encode returns value as a document.
func Encode(kind string, version int, value any) ([]byte, error) {
	body, err := json.Marshal(value)
	return Seal(kind, version, body), err
}

// Seal puts JSON in the envelope.
func Seal(kind string, version int, body []byte) []byte {
	return append(fmt.Appendf(nil, "paimonidx-index-%s %d %08x\n", kind, version, crc32.ChecksumIEEE(body)), body...)
}

// Decode fills value from a document of that kind and version.
func Decode(data []byte, kind string, version int, value any) error {
	line, body, _ := bytes.Cut(data, []byte("\n"))
	var found int
	var sum uint32
	if _, err := fmt.Sscanf(string(line), "paimonidx-index-"+kind+" %d %x", &found, &sum); err != nil {
		return ErrOtherKind
	}
	if found != version {
		return VersionError(found)
	}
	if sum != crc32.ChecksumIEEE(body) || json.Unmarshal(body, value) != nil {
		return ErrDamaged
	}
	return nil
}
