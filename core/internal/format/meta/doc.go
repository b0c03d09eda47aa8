// Package meta reads and writes a Paimon table's metadata, and knows where its files lie.
//
// A catalog hands out a Schema (columns, keys and options) and a Snapshot (one commit).
// A Directory turns a snapshot into a State, the data and index files that are live in it:
//
//	snapshot ─┬─ base manifest list  ── manifests ── data files
//	          ├─ delta manifest list ── manifests ── data files
//	          └─ index manifest ──────────────────── index files
//
// Everything handed out is shared and immutable: copy a struct to change it.
// Manifests have unique names, so they are cached for the whole process. The id of a
// schema or snapshot can come back with other content, after a rollback or when a
// table is made again, so compare those with Same.
package meta
