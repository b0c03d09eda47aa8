// Package scripttest runs text scripts against a table, through the public API alone.
// Only tests import it. The syntax is that of github.com/cockroachdb/datadriven: a
// command with arguments, lines of input, "----", and the expected output.
//
//	create [partition-by=(…)] [primary-key=(…)] [option=value…]    a "name type" line for each column
//	set-options option=value…
//	append [mode=]                                                 rows
//	upsert [on=(…)] [update=(…)] [strategy=] [duplicates=]         rows
//	update [strategy=]                                             one row, and a "where" line
//	delete                                                         a "where" line
//	index, drop-index  columns=(…) [kind=]                         rows of partition values, or nothing
//	compact [full]
//	scan, explain  [columns=(…)] [limit=] [search-mode=] [no-index] [deferred]
//	                                                               "where" and "order by" lines, and rows of keys
//	changes from=
//	files, indexes, snapshots
//
// Rows are a line of column names and then lines of values, all separated by spaces.
// A value such as 1..100 repeats its line for each of those numbers. A name such as
// id:string sends a column with another type than the table's.
//
// Each create starts a new table. An error is output like any other. `go test -rewrite`
// replaces the expected output with the actual one.
package scripttest

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"paimonidx/core"
)

var commands = map[string]func(*command) (string, error){
	"create":      (*command).create,
	"set-options": (*command).setOptions,
	"append":      (*command).append,
	"upsert":      (*command).upsert,
	"update":      (*command).update,
	"delete":      (*command).delete,
	"index":       (*command).index,
	"drop-index":  (*command).dropIndex,
	"compact":     (*command).compact,
	"scan":        (*command).scan,
	"explain":     (*command).explain,
	"changes":     (*command).changes,
	"files":       (*command).files,
	"indexes":     (*command).indexes,
	"snapshots":   (*command).snapshots,
}

// Run runs each script in a directory as a subtest. The table must pass Verify after every command.
func Run(t *testing.T, directory string) {
	datadriven.Walk(t, directory, func(t *testing.T, path string) {
		s := &script{ctx: t.Context(), warehouse: t.TempDir()}
		datadriven.RunTest(t, path, s.run)
	})
}

// script is what lasts from one command to the next.
type script struct {
	ctx       context.Context
	warehouse string
	tables    int
	table     *core.Table
}

func (s *script) location() string {
	return filepath.Join(s.warehouse, "db.db", fmt.Sprint("t", s.tables))
}

func (s *script) run(t *testing.T, d *datadriven.TestData) string {
	run, known := commands[d.Cmd]
	if !known {
		d.Fatalf(t, "unknown command %q", d.Cmd)
	}
	if s.table == nil && d.Cmd != "create" {
		d.Fatalf(t, "%s needs a table: create one first", d.Cmd)
	}
	c := &command{script: s, t: t, d: d, args: slices.Clone(d.CmdArgs)}
	for line := range strings.Lines(d.Input) {
		c.lines = append(c.lines, strings.TrimSpace(line))
	}
	output, err := run(c)
	if len(c.args) > 0 || len(c.lines) > 0 {
		d.Fatalf(t, "%s does not take the arguments %v or the lines %q", d.Cmd, c.args, c.lines)
	}
	if err != nil {
		output = strings.ReplaceAll(fmt.Sprintf("error (%v): %v", core.ErrorKind(err), err), s.location(), "<table>")
	}
	if s.table != nil {
		if found, err := s.table.Verify(s.ctx); err != nil || len(found.Problems) > 0 {
			d.Fatalf(t, "the table is damaged: %v %v", found.Problems, err)
		}
	}
	return output
}

// command is one command of a script. Taking an argument or a line removes it, so that a misspelt one is left over.
type command struct {
	*script
	t     *testing.T
	d     *datadriven.TestData
	args  []datadriven.CmdArg
	lines []string
}

// check ends the test on an error that is not the command's own outcome.
func (c *command) check(err error) {
	if err != nil {
		c.d.Fatalf(c.t, "%v", err)
	}
}

// list takes an argument's values: nil if it is absent, and empty for a flag or for name=().
func (c *command) list(name string) []string {
	i := slices.IndexFunc(c.args, func(a datadriven.CmdArg) bool { return a.Key == name })
	if i < 0 {
		return nil
	}
	values := slices.DeleteFunc(append([]string{}, c.args[i].Vals...), func(v string) bool { return v == "" })
	c.args = slices.Delete(c.args, i, i+1)
	return values
}

func (c *command) text(name string) string { return strings.Join(c.list(name), ",") }

func (c *command) flag(name string) bool { return c.list(name) != nil }

// options takes all the remaining arguments.
func (c *command) options() map[string]string {
	options := map[string]string{}
	for len(c.args) > 0 {
		name := c.args[0].Key
		options[name] = c.text(name)
	}
	return options
}

// clause takes the line that starts with a keyword, and returns the rest of it.
func (c *command) clause(keyword string) string {
	for i, line := range c.lines {
		if rest, ok := strings.CutPrefix(line, keyword+" "); ok {
			c.lines = slices.Delete(c.lines, i, i+1)
			return rest
		}
	}
	return ""
}

func (c *command) filter() core.Filter { return core.Filter{Text: c.clause("where")} }
