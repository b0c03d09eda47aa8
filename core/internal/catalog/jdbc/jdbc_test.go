package jdbc

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/pgconn"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/catalog"
	"paimonidx/core/internal/format/meta"
)

func TestAddresses(t *testing.T) {
	parse := func(uri string) (address, error) {
		a, _, err := parseAddress(catalog.Config{Options: map[string]string{"uri": uri, "jdbc.User": "option"}})
		return a, err
	}
	for uri, want := range map[string]address{
		"jdbc:postgresql://h/d":                      {"h", "5432", "d", map[string]string{"user": "option"}},
		"jdbc:mysql://[::1]:7/a%20b?USER=uri":        {"::1", "7", "a b", map[string]string{"user": "uri"}},
		"jdbc:mysql://h?password=a#b@c,%26&useSSL=1": {"h", "3306", "", map[string]string{"user": "option", "password": "a#b@c,&", "usessl": "1"}},
	} {
		if got, err := parse(uri); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, %v", uri, got, err)
		}
	}
	for _, uri := range []string{
		"postgresql://h/d", "jdbc:mysql://a,b/d", "jdbc:mysql:///d", "jdbc:mysql://u:s3cr3t@h/d", "jdbc:mysql://u:1/s3cr3t@h/d",
		"jdbc:mysql://h/d;password=s3cr3t", "jdbc:postgresql://h/d&password=s3cr3t", "jdbc:postgresql://h/d?password=s3cr3t%",
	} {
		if _, err := parse(uri); !errors.Is(err, errs.ErrInvalidInput) || strings.Contains(err.Error(), "s3cr3t") {
			t.Errorf("%s: got %v", uri, err)
		}
	}
}

func TestAZoneHasPOSIXsSign(t *testing.T) {
	for ahead, want := range map[time.Duration]string{0: "UTC+00:00", 330 * time.Minute: "UTC-05:30", -210 * time.Minute: "UTC+03:30"} {
		if got := posixZone(ahead); got != want {
			t.Errorf("%s ahead is %s", ahead, got)
		}
	}
}

// fake is a database that records its statements, and fails those that start with a word as told, once each.
type fake struct {
	driver.Connector
	driver.Conn
	failures map[string]error
	run      []string
}

func (f *fake) do(text string) error {
	word, _, _ := strings.Cut(text, " ")
	err := f.failures[word]
	delete(f.failures, word)
	f.run = append(f.run, word)
	return err
}

func (f *fake) Connect(context.Context) (driver.Conn, error)                 { return f, nil }
func (f *fake) BeginTx(context.Context, driver.TxOptions) (driver.Tx, error) { return f, nil }
func (f *fake) Commit() error                                                { return f.do("COMMIT") }
func (f *fake) Rollback() error                                              { return f.do("ROLLBACK") }
func (*fake) Close() error                                                   { return nil }

func (f *fake) ExecContext(_ context.Context, text string, _ []driver.NamedValue) (driver.Result, error) {
	return driver.RowsAffected(1), f.do(text)
}

func (f *fake) database(t *testing.T) *database {
	db := &database{dialects["postgresql"], sql.OpenDB(f), "h/d", time.Minute}
	t.Cleanup(func() { _ = db.pool.Close() })
	return db
}

func TestALockIsReleasedOnlyWhileItIsSurelyOurs(t *testing.T) {
	for name, c := range map[string]struct {
		taking, releasing map[string]error
		heldFor           time.Duration
		held              bool
		kind              error
		released          string
	}{
		"free":               {held: true, released: "DELETE COMMIT"},
		"busy":               {taking: map[string]error{"INSERT": &pgconn.PgError{Code: "23505"}}},
		"deadlock":           {taking: map[string]error{"INSERT": &mysql.MySQLError{Number: 1213}}},
		"waited for its row": {taking: map[string]error{"DELETE": &mysql.MySQLError{Number: 1205}}},
		"denied":             {taking: map[string]error{"DELETE": &pgconn.PgError{Code: "42501"}}, kind: errs.ErrStorage},
		"taken in doubt":     {taking: map[string]error{"COMMIT": io.EOF}, kind: errs.ErrStorage},
		"past its lease":     {held: true, heldFor: lease - time.Second},
		"a dead connection":  {held: true, releasing: map[string]error{"DELETE": io.EOF}, released: "DELETE ROLLBACK DELETE COMMIT"},
		"released in doubt":  {held: true, releasing: map[string]error{"COMMIT": io.EOF}, released: "DELETE COMMIT"},
	} {
		f := &fake{failures: c.taking}
		lock := &claim{db: f.database(t), id: "k.d.t"}
		held, err := lock.Try(t.Context())
		if held != c.held || !errors.Is(err, c.kind) || errs.OutcomeOf(err) != errs.NotCommitted {
			t.Errorf("%s: held is %v, and the error %v", name, held, err)
		}
		lock.taken, f.failures, f.run = lock.taken.Add(-c.heldFor), c.releasing, nil
		if _ = lock.Release(t.Context()); strings.Join(f.run, " ") != c.released {
			t.Errorf("%s: the release ran %v", name, f.run)
		}
	}
}

func TestNamesAndValuesAreParameters(t *testing.T) {
	const odd = "'; -- ? $1"
	m := &metastore{db: new(fake).database(t), key: odd, mirrors: true}
	options := map[string]string{odd: odd, "s3.secret-key": "s", "long": strings.Repeat("é", 1001), "just": strings.Repeat("é", 1000)}
	var keys []any
	for _, s := range m.mirror(catalog.Name{Database: odd, Table: odd}, &meta.Schema{Options: options}) {
		if text := m.db.textOf(s); strings.ContainsAny(text, "?'") || strings.Count(text, "$") != len(s.arguments) {
			t.Errorf("the statement is %s", text)
		}
		if len(s.arguments) > 3 {
			keys = append(keys, s.arguments[3])
		}
	}
	if !slices.Equal(keys, []any{odd, "just"}) {
		t.Errorf("copied %v", keys)
	}
}
