package scan

import (
	"fmt"
	"strconv"
	"strings"
)

// outline is a tree of lines.
type outline struct {
	text     string
	children []*outline
}

func newOutline(format string, args ...any) *outline {
	return &outline{text: fmt.Sprintf(format, args...)}
}

func (o *outline) add(format string, args ...any) *outline {
	child := newOutline(format, args...)
	o.children = append(o.children, child)
	return child
}

func (o *outline) String() string {
	var b strings.Builder
	o.write(&b, "")
	return b.String()
}

func (o *outline) write(b *strings.Builder, indent string) {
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

// thousands formats a count as 1,234,567.
func thousands(n int64) string {
	if n < 1000 {
		return strconv.FormatInt(n, 10)
	}
	return fmt.Sprintf("%s,%03d", thousands(n/1000), n%1000)
}

func counted(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return thousands(n) + " " + noun
}
