package catalog

import (
	"context"
	"slices"
	"strings"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/format/meta"
)

// Metastore is a catalog that finds a table by the Database and Table of its Ref.
// Something missing is errs.ErrNotFound, and a name that is taken errs.ErrAlreadyExists.
type Metastore interface {
	Catalog
	// Config returns its options, with those that its server added.
	Config() Config
	// Duties says what it does for the tables that it manages.
	Duties() Duties

	Databases(ctx context.Context) ([]string, error)
	CreateDatabase(ctx context.Context, database string) error
	// DropDatabase refuses one that is not empty.
	DropDatabase(ctx context.Context, database string) error
	Tables(ctx context.Context, database string) ([]string, error)
	// DropTable removes the table's files too, unless it is external.
	DropTable(ctx context.Context, name Name) error
	RenameTable(ctx context.Context, from, to Name) error
}

// Name is a table's name in a Metastore.
type Name struct{ Database, Table string }

// Name returns the table's name, if it has one.
func (r Ref) Name() Name { return Name{r.Database, r.Table} }

// At returns a branch of the named table, whose directory is root.
func (n Name) At(root, branch string) Ref {
	return Ref{Root: root, Branch: branch, Database: n.Database, Table: n.Table}
}

// Object returns the table's name in Paimon's protocols, in which a branch is a table of its own.
func (r Ref) Object() string {
	if r.Branch == "" || r.Branch == MainBranch {
		return r.Table
	}
	return r.Table + "$branch_" + r.Branch
}

// String returns the text that ParseName reads.
func (n Name) String() string { return quoted(n.Database) + "." + quoted(n.Table) }

func quoted(part string) string {
	if strings.ContainsAny(part, ".`") {
		return "`" + strings.ReplaceAll(part, "`", "``") + "`"
	}
	return part
}

// ParseName reads database.table. As in Paimon, the first dot divides them; either may stand in backticks.
func ParseName(text string) (Name, error) {
	database, rest, ok := cutPart(text, ".")
	table, _, whole := cutPart(rest+"\x00", "\x00")
	if !ok || !whole || strings.ContainsRune(text, 0) {
		return Name{}, errs.Invalid("%q is not a table's name; write it as database.table", text)
	}
	if strings.Contains(table, "$") {
		return Name{}, errs.Invalid("%q names a branch or a system table; open the table itself, and give the branch as an argument", text)
	}
	if err := meta.CheckName("database", database); err != nil {
		return Name{}, err
	}
	return Name{database, table}, meta.CheckName("table", table)
}

// cutPart returns the part of a name that comes before end, without its backticks.
func cutPart(text, end string) (part, rest string, ok bool) {
	rest, inBackticks := strings.CutPrefix(text, "`")
	if !inBackticks {
		return strings.Cut(text, end)
	}
	for {
		piece, after, closed := strings.Cut(rest, "`")
		if !closed || !strings.HasPrefix(after, "`") {
			rest, ok = strings.CutPrefix(after, end)
			return part + piece, rest, ok
		}
		part, rest = part+piece+"`", after[1:]
	}
}

// CheckDatabase returns nil if m has a database of exactly this name.
func CheckDatabase(ctx context.Context, m Metastore, database string) error {
	names, err := m.Databases(ctx)
	if err == nil && !slices.Contains(names, database) {
		return NoDatabase(database)
	}
	return err
}

// NoDatabase is the error for a database that a Metastore lacks.
func NoDatabase(database string) error {
	return errs.NotFound("the catalog has no database %q; check the name, or create the database", database)
}

// NoTable is the error for a table that a Metastore lacks.
func NoTable(name Name) error {
	return errs.NotFound("the catalog has no table %s; check the name against the list of the database's tables", name)
}

// DatabaseExists is the error for a database's name that is taken.
func DatabaseExists(database string) error {
	return errs.AlreadyExists("the catalog already has a database %q", database)
}

// TableExists is the error for a table's name that is taken.
func TableExists(name Name) error {
	return errs.AlreadyExists("the catalog already has a table %s; open it instead, or choose another name", name)
}

// NotEmpty is the error for dropping a database that holds something.
func NotEmpty(database, content string) error {
	return errs.Invalid("database %q is not empty: it holds %q; drop its tables first", database, content)
}
