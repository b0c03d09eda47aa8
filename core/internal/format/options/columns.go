package options

import (
	"cmp"
	"slices"
	"strings"
)

const (
	fieldsPrefix    = "fields."
	fileIndexPrefix = "file-index."
)

// cutColumns splits a key around the column names in it. A name may itself hold dots,
// so the known settings are cut from the end.
func cutColumns(key string) (prefix, columns, suffix string, ok bool) {
	s := find(key)
	switch {
	case s != nil && strings.HasPrefix(s.Keys[0], fieldsPrefix+"*"), s != nil && strings.HasSuffix(s.Keys[0], "#*"):
		prefix, suffix, _ = strings.Cut(s.Keys[0], "*")
		return prefix, key[len(prefix) : len(key)-len(suffix)], suffix, true
	case s == nil && strings.HasPrefix(key, fieldsPrefix):
		columns, _, _ = strings.Cut(key[len(fieldsPrefix):], ".")
		return fieldsPrefix, columns, key[len(fieldsPrefix)+len(columns):], true
	}
	kind, column, ok := FileIndexSetting(key)
	if !ok {
		return "", "", "", false
	}
	prefix = fileIndexPrefix + kind + "."
	return prefix, column, key[len(prefix)+len(column):], true
}

// FileIndexSetting splits a key of the form file-index.<kind>.<column>.<setting>.
func FileIndexSetting(key string) (kind, column string, ok bool) {
	rest, ok := strings.CutPrefix(key, fileIndexPrefix)
	kind, rest, _ = strings.Cut(rest, ".")
	end := strings.LastIndexByte(rest, '.')
	if !ok || end < 0 || strings.HasSuffix(key, ".columns") {
		return "", "", false
	}
	return kind, rest[:end], true
}

// CutMapKey splits "m[k]", by which a file index names one key of a map, into "m" and "[k]".
func CutMapKey(item string) (column, mapKey string) {
	if i := strings.IndexByte(item, '['); i >= 0 && strings.HasSuffix(item, "]") {
		return item[:i], item[i:]
	}
	return item, ""
}

// mapColumns returns an option with each column name in it replaced.
func mapColumns(key, text string, replace func(column string, inKey bool) string) (newKey, newText string) {
	each := func(items []string, inKey bool) []string {
		items = slices.Clone(items)
		for i, item := range items {
			column, mapKey := item, ""
			if strings.HasPrefix(key, fileIndexPrefix) {
				column, mapKey = CutMapKey(item)
			}
			items[i] = replace(column, inKey) + mapKey
		}
		return items
	}
	newKey, newText = key, text
	if prefix, columns, suffix, ok := cutColumns(key); ok {
		items := []string{columns}
		if _, isGroup := match(SequenceGroup.pattern.Key(), key); isGroup {
			items = strings.Split(columns, ",")
		}
		newKey = prefix + strings.Join(each(items, true), ",") + suffix
	}
	if s := find(key); s != nil && s.Traits&listsColumns != 0 {
		items := SplitList(text)
		if replaced := each(items, false); !slices.Equal(replaced, items) {
			newText = strings.Join(replaced, ",")
		}
	}
	return newKey, newText
}

// ColumnsIn returns the columns that an option names, in its key or its value.
func ColumnsIn(key, text string) (columns []string) {
	mapColumns(key, text, func(column string, _ bool) string {
		columns = append(columns, column)
		return column
	})
	return columns
}

// RenameColumns returns the options with the new names of columns in place of their old ones.
func RenameColumns(m Map, newNames map[string]string) Map {
	renamed := make(Map, len(m))
	for key, text := range m {
		newKey, newText := mapColumns(key, text, func(column string, _ bool) string {
			return cmp.Or(newNames[column], column)
		})
		// What an earlier column of the new name left behind gives way.
		if _, taken := renamed[newKey]; !taken || newKey != key {
			renamed[newKey] = newText
		}
	}
	return renamed
}

// DropColumn removes the options that belong to a column alone.
func DropColumn(m Map, name string) {
	for key, text := range m {
		own, named := true, false
		mapColumns(key, text, func(column string, inKey bool) string {
			own, named = own && inKey && column == name, true
			return column
		})
		if named && own {
			delete(m, key)
		}
	}
}
