package meta

import (
	"fmt"
	"strings"
	"sync"

	"github.com/twmb/avro"
)

// The schemas that we write are Java's, field for field: it reads the top level of
// a manifest entry by position, and copies blocks only between equal schemas.

var listSchema = lazySchema(record("",
	required("_VERSION", `"int"`),
	required("_FILE_NAME", `"string"`),
	required("_FILE_SIZE", `"long"`),
	required("_NUM_ADDED_FILES", `"long"`),
	required("_NUM_DELETED_FILES", `"long"`),
	required("_PARTITION_STATS", statsType("__PARTITION_STATS")),
	required("_SCHEMA_ID", `"long"`),
	optional("_MIN_BUCKET", `"int"`),
	optional("_MAX_BUCKET", `"int"`),
	optional("_MIN_LEVEL", `"int"`),
	optional("_MAX_LEVEL", `"int"`),
	optional("_MIN_ROW_ID", `"long"`),
	optional("_MAX_ROW_ID", `"long"`),
	optional("_TOTAL_BUCKETS", `"int"`),
	optional("_EXTRA_FILES", array(`"string"`)),
))

var entrySchema = lazySchema(record("",
	required("_VERSION", `"int"`),
	required("_KIND", `"int"`),
	required("_PARTITION", `"bytes"`),
	required("_BUCKET", `"int"`),
	required("_TOTAL_BUCKETS", `"int"`),
	required("_FILE", record("__FILE",
		required("_FILE_NAME", `"string"`),
		required("_FILE_SIZE", `"long"`),
		required("_ROW_COUNT", `"long"`),
		required("_MIN_KEY", `"bytes"`),
		required("_MAX_KEY", `"bytes"`),
		required("_KEY_STATS", statsType("__FILE__KEY_STATS")),
		required("_VALUE_STATS", statsType("__FILE__VALUE_STATS")),
		required("_MIN_SEQUENCE_NUMBER", `"long"`),
		required("_MAX_SEQUENCE_NUMBER", `"long"`),
		required("_SCHEMA_ID", `"long"`),
		required("_LEVEL", `"int"`),
		required("_EXTRA_FILES", array(`"string"`)),
		optional("_CREATION_TIME", `{"type":"long","logicalType":"timestamp-millis"}`),
		optional("_DELETE_ROW_COUNT", `"long"`),
		optional("_EMBEDDED_FILE_INDEX", `"bytes"`),
		optional("_FILE_SOURCE", `"int"`),
		optional("_VALUE_STATS_COLS", array(`"string"`)),
		optional("_EXTERNAL_PATH", `"string"`),
		optional("_FIRST_ROW_ID", `"long"`),
		optional("_WRITE_COLS", array(`"string"`)),
		optional("_WRITE_COLS_SEQUENCES", array(`"long"`)),
	)),
))

var indexSchema = lazySchema(record("",
	required("_VERSION", `"int"`),
	required("_KIND", `"int"`),
	required("_PARTITION", `"bytes"`),
	required("_BUCKET", `"int"`),
	required("_INDEX_TYPE", `"string"`),
	required("_FILE_NAME", `"string"`),
	required("_FILE_SIZE", `"long"`),
	required("_ROW_COUNT", `"long"`),
	optional("_DELETIONS_VECTORS_RANGES", array(nullable(record("__DELETIONS_VECTORS_RANGES",
		required("f0", `"string"`),
		required("f1", `"int"`),
		required("f2", `"int"`),
		optional("_CARDINALITY", `"long"`),
	)))),
	optional("_EXTERNAL_PATH", `"string"`),
	optional("_GLOBAL_INDEX", record("__GLOBAL_INDEX",
		required("_ROW_RANGE_START", `"long"`),
		required("_ROW_RANGE_END", `"long"`),
		required("_INDEX_FIELD_ID", `"int"`),
		optional("_EXTRA_FIELD_IDS", array(`"int"`)),
		optional("_INDEX_META", `"bytes"`),
		optional("_SOURCE_META", `"bytes"`),
	)),
))

func statsType(suffix string) string {
	return record(suffix,
		required("_MIN_VALUES", `"bytes"`),
		required("_MAX_VALUES", `"bytes"`),
		optional("_NULL_COUNTS", array(nullable(`"long"`))),
	)
}

// lazySchema leaves the parsing to the first writer, so that loading the library stays quick.
func lazySchema(text string) func() *avro.Schema {
	return sync.OnceValue(func() *avro.Schema { return avro.MustParse(text) })
}

func record(suffix string, fields ...string) string {
	namespace := ""
	if suffix == "" {
		namespace = `"namespace":"org.apache.paimon.avro.generated",`
	}
	return fmt.Sprintf(`{"type":"record","name":"record%s",%s"fields":[%s]}`, suffix, namespace, strings.Join(fields, ","))
}

func required(name, avroType string) string { return `{"name":"` + name + `","type":` + avroType + `}` }

func optional(name, avroType string) string {
	return required(name, nullable(avroType)+`,"default":null`)
}

func nullable(avroType string) string { return `["null",` + avroType + `]` }

func array(items string) string { return `{"type":"array","items":` + items + `}` }
