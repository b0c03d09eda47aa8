package query

import (
	"fmt"
	"strconv"
	"strings"
)

// Outline is a tree of lines.
type Outline struct {
	text     string
	children []*Outline
}

// NewOutline returns a tree of one line.
func NewOutline(format string, args ...any) *Outline {
	return &Outline{text: fmt.Sprintf(format, args...)}
}

// Add adds a line below the first, and returns it.
func (o *Outline) Add(format string, args ...any) *Outline {
	child := NewOutline(format, args...)
	o.children = append(o.children, child)
	return child
}

func (o *Outline) String() string {
	var b strings.Builder
	o.write(&b, "")
	return b.String()
}

func (o *Outline) write(b *strings.Builder, indent string) {
	b.WriteString(o.text)
	for i, child := range o.children {
		branch, below := "├─ ", "│  "
		if i == len(o.children)-1 {
			branch, below = "└─ ", "   "
		}
		b.WriteString("\n" + indent + branch)
		child.write(b, indent+below)
	}
}

// Thousands formats a count as 1,234,567.
func Thousands(n int64) string {
	if n < 1000 {
		return strconv.FormatInt(n, 10)
	}
	return fmt.Sprintf("%s,%03d", Thousands(n/1000), n%1000)
}

// Counted formats a count with its noun, as "2 files".
func Counted(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Thousands(n) + " " + noun
}
