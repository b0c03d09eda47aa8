package meta

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/goccy/go-json"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/value/types"
)

// schemaVersion is the newest format of a schema file.
const schemaVersion = 3

// Options is a table's options, which are read through the handles of package options.
type Options = options.Map

// Schema is one version of a table's columns, keys and options.
type Schema struct {
	Version        int           `json:"version"`
	ID             int64         `json:"id"`
	Fields         []types.Field `json:"fields"`
	HighestFieldID int           `json:"highestFieldId"`
	PartitionKeys  []string      `json:"partitionKeys"`
	PrimaryKeys    []string      `json:"primaryKeys"`
	Options        Options       `json:"options"`
	Comment        *string       `json:"comment,omitempty"`
	TimeMillis     int64         `json:"timeMillis"`

	positions   map[string]int // of Fields by name; only a shortcut
	createdByUs bool           // see isOurFirstSchema
	stored      *Schema        // what WithOverrides started from
	delegated   []string       // see Delegating
}

// plainSchema is a Schema without its JSON methods.
type plainSchema Schema

// MarshalJSON implements json.Marshaler. Java needs the empty collections too.
func (s *Schema) MarshalJSON() ([]byte, error) {
	out := plainSchema(*s)
	out.PartitionKeys = append([]string{}, s.PartitionKeys...)
	out.PrimaryKeys = append([]string{}, s.PrimaryKeys...)
	if out.Options == nil {
		out.Options = Options{}
	}
	if out.Version == 0 {
		out.Version = schemaVersion
	}
	return json.Marshal(&out)
}

// UnmarshalJSON implements json.Unmarshaler.
func (s *Schema) UnmarshalJSON(data []byte) error {
	in := plainSchema{Version: 1, ID: -1}
	err := json.Unmarshal(data, &in)
	switch {
	case in.Version > schemaVersion:
		return errs.Unsupported("schema format version %d is not supported; the newest known is %d",
			in.Version, schemaVersion)
	case err != nil:
		return err
	case in.Version < 1 || in.ID < 0 || len(in.Fields) == 0:
		return errors.New("it lacks its version, id or fields")
	case in.Options == nil || in.PartitionKeys == nil || in.PrimaryKeys == nil:
		return errors.New("it lacks its options or keys")
	}
	*s = Schema(in)
	if s.Version < 2 {
		s.setIfUnset(options.Bucket.Key(), "1")
	}
	if s.Version < 3 {
		s.setIfUnset(options.FileFormat.Key(), "orc")
	}
	s.index()
	return s.checkStructure()
}

func (s *Schema) setIfUnset(key, value string) {
	if _, set := s.Options[key]; !set {
		s.Options[key] = value
	}
}

func (s *Schema) index() {
	s.positions = make(map[string]int, len(s.Fields))
	for i, f := range s.Fields {
		s.positions[f.Name] = i
	}
}

// checkStructure checks what all code that uses a Schema takes for granted.
func (s *Schema) checkStructure() error {
	ids := make(map[int]bool, len(s.Fields))
	for i, f := range s.Fields {
		switch {
		case f.Type == nil:
			return fmt.Errorf("column %q has no type", f.Name)
		case s.positions[f.Name] != i:
			return fmt.Errorf("there are two columns named %q", f.Name)
		case f.ID < 0 || ids[f.ID]:
			return fmt.Errorf("column %q has the id %d, which is negative or taken", f.Name, f.ID)
		}
		ids[f.ID] = true
	}
	for _, keys := range [][]string{s.PartitionKeys, s.PrimaryKeys} {
		for i, name := range keys {
			if s.position(name) < 0 {
				// Flattened, because to the reader of a schema file this is damage, not bad input.
				return errors.New("partition or primary key: " + errs.UnknownColumn(name, types.Names(s.Fields)).Error())
			}
			if slices.Contains(keys[:i], name) {
				return fmt.Errorf("a partition or primary key names column %q twice", name)
			}
		}
	}
	return nil
}

// position returns the place of a column in Fields, or -1.
func (s *Schema) position(name string) int {
	if i, ok := s.positions[name]; ok && i < len(s.Fields) && s.Fields[i].Name == name {
		return i
	}
	return slices.IndexFunc(s.Fields, func(f types.Field) bool { return f.Name == name })
}

// fieldsNamed returns the columns with these names, leaving out names that match none.
func (s *Schema) fieldsNamed(names []string) []types.Field {
	fields := make([]types.Field, 0, len(names))
	for _, name := range names {
		if i := s.position(name); i >= 0 {
			fields = append(fields, s.Fields[i])
		}
	}
	return fields
}

// PartitionFields returns the partition columns, in key order.
func (s *Schema) PartitionFields() []types.Field { return s.fieldsNamed(s.PartitionKeys) }

// RowTracking reports whether rows have ids.
func (s *Schema) RowTracking() bool { return options.RowTracking.Get(s.Options) }

// DataEvolution reports whether the columns of a row may lie in several files.
func (s *Schema) DataEvolution() bool { return options.DataEvolution.Get(s.Options) }

// DeletionVectors reports whether rows may be deleted by deletion vectors.
func (s *Schema) DeletionVectors() bool { return options.DeletionVectors.Get(s.Options) }

func (s *Schema) bucketed() bool { return options.Bucket.Get(s.Options) != -1 }

func (s *Schema) hasVectorFiles() bool { return !isBlank(options.VectorFileFormat.Get(s.Options)) }

// InSideFiles reports whether a column is stored in blob or vector files instead of normal ones.
func (s *Schema) InSideFiles(f types.Field) bool {
	if keyword(f.Type) == "VECTOR" {
		return s.hasVectorFiles()
	}
	stored := s.BlobStorage(f)
	return stored == BlobFiles || stored == VideoFiles
}

// keyword returns the first word of the name of a type that its Kind does not describe, such as VECTOR.
func keyword(t *types.Type) string {
	if t.Source == "" {
		return ""
	}
	text := strings.ToUpper(t.String())
	return text[:strings.IndexAny(text+" ", " <(")]
}

// clone returns a copy whose fields and options may be changed.
func (s *Schema) clone() *Schema {
	c := *s
	c.Fields, c.Options = slices.Clone(s.Fields), Options{}
	maps.Copy(c.Options, s.Options)
	return &c
}

// damaged names the file that a parser failed on. A format that we lack is not damage.
func damaged(path string, err error) error {
	if errors.Is(err, errs.ErrUnsupported) {
		return errs.Unsupported("%s: %w", path, err)
	}
	return errs.Corrupt(path, "%s", err.Error())
}
