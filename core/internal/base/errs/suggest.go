package errs

import (
	"fmt"
	"strings"
)

// UnknownColumn reports a name that is not among columns, and suggests the nearest one.
func UnknownColumn(name string, columns []string) error {
	if near := Nearest(name, columns); near != "" {
		return Invalid("unknown column %q; did you mean %q?", name, near)
	}
	const shown = 20
	list := strings.Join(columns[:min(len(columns), shown)], ", ")
	if len(columns) > shown {
		list += fmt.Sprintf(" and %d more", len(columns)-shown)
	}
	return Invalid("unknown column %q; the columns are %s", name, list)
}

// Nearest returns the candidate that name most likely misspells, or "" if none is close.
func Nearest(name string, candidates []string) string {
	const longest = 256 // keeps the quadratic distance quick
	typed := []rune(strings.ToLower(name))
	if len(typed) > longest {
		return ""
	}
	best, bestDistance := "", max(2, len(typed)/2)+1
	for _, candidate := range candidates {
		meant := []rune(strings.ToLower(candidate))
		if d := editDistance(typed, meant); d < bestDistance && d < max(len(typed), len(meant)) {
			best, bestDistance = candidate, d
		}
	}
	return best
}

func editDistance(a, b []rune) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		diagonal := row[0]
		row[0] = i + 1
		for j := range b {
			replace := diagonal
			if a[i] != b[j] {
				replace++
			}
			diagonal = row[j+1]
			row[j+1] = min(replace, row[j]+1, diagonal+1)
		}
	}
	return row[len(b)]
}
