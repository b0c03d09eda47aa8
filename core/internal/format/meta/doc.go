// Package meta reads and writes a Paimon table's metadata, and knows where its files lie.
//
// A Store is one branch of one table. It hands out a Schema (columns, keys and
// options), a Snapshot (one commit) and a State (the data and index files that
// are live in a snapshot):
//
//	schema/schema-<id>      JSON
//	snapshot/snapshot-<id>  JSON ─┬─ base manifest list  ── manifests ── data files
//	                              ├─ delta manifest list ── manifests ── data files
//	                              └─ index manifest ──────────────────── index files
//
// Everything handed out is shared and immutable: copy a struct to change it.
// Manifests have unique names, so they are cached for the whole process. The
// name of a schema or snapshot can come back with other content, after a
// rollback or when a table is made again, so those are known by their bytes.
package meta
