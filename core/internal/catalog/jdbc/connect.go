package jdbc

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/wallclock"
	"paimonidx/core/internal/catalog"
)

const connectTimeout = 5 * time.Second

// dialect is what sets one kind of database apart.
type dialect struct {
	port      string
	connector func(a address, config catalog.Config) (driver.Connector, error)
	numbered  bool   // its placeholders are $1, $2 and so on
	lockAge   string // in seconds
	charset   string // ends a CREATE TABLE
}

var dialects = map[string]dialect{
	"postgresql": {port: "5432", connector: postgreSQL, numbered: true, lockAge: "EXTRACT(EPOCH FROM AGE(NOW(), acquired_at))"},
	// Four columns of four-byte characters would pass InnoDB's limit on a key.
	"mysql": {port: "3306", connector: mySQL, lockAge: "TIMESTAMPDIFF(SECOND, acquired_at, NOW())", charset: " CHARACTER SET utf8mb3"},
}

// address is a JDBC URL, with the jdbc.* options.
type address struct {
	host, port, database string
	properties           map[string]string // by their keys in lower case
}

func parseAddress(config catalog.Config) (address, dialect, error) {
	uri, err := config.Require("uri", "a JDBC URL such as jdbc:postgresql://host/database")
	if err != nil {
		return address{}, dialect{}, err
	}
	malformed := errs.Invalid("the catalog option uri must be a JDBC URL with one host, such as jdbc:postgresql://host:5432/database " +
		"or jdbc:mysql://host:3306/database; give the account as jdbc.user and jdbc.password")
	rest, isJDBC := strings.CutPrefix(uri, "jdbc:")
	kind, _, found := strings.Cut(rest, ":")
	d, known := dialects[kind]
	if isJDBC && found && !known {
		return address{}, d, errs.Unsupported("a JDBC catalog on %s is not supported; it must be on postgresql or mysql", kind)
	}
	// A # is part of a password, and a password that is out of place must not pass for the database, which messages name.
	rest, properties, _ := strings.Cut(rest, "?")
	u, err := url.Parse(rest)
	if !isJDBC || !known || err != nil || u.Hostname() == "" || strings.ContainsAny(rest, ",@;&=#") {
		return address{}, d, malformed
	}
	query, err := url.ParseQuery(properties)
	if err != nil {
		return address{}, d, malformed
	}
	a := address{u.Hostname(), cmp.Or(u.Port(), d.port), strings.TrimPrefix(u.Path, "/"), map[string]string{}}
	for key, value := range config.Under("jdbc.") {
		a.properties[strings.ToLower(key)] = value
	}
	for key := range query {
		a.properties[strings.ToLower(key)] = query.Get(key)
	}
	return a, d, nil
}

func postgreSQL(a address, config catalog.Config) (driver.Connector, error) {
	p := a.properties
	settings := url.Values{}
	if strings.EqualFold(p["ssl"], "true") {
		settings.Set("sslmode", "verify-full")
	}
	for _, key := range []string{"user", "sslmode", "sslrootcert", "sslcert", "sslkey"} {
		if p[key] != "" {
			settings.Set(key, p[key])
		}
	}
	target := url.URL{Scheme: "postgres", Host: net.JoinHostPort(a.host, a.port), Path: "/" + a.database, RawQuery: strings.ReplaceAll(settings.Encode(), "+", "%20")}
	parsed, err := pgx.ParseConfig(target.String())
	if err != nil {
		return nil, errs.Invalid("the catalog's uri or jdbc.* options are unusable: %w", err)
	}
	parsed.Password, parsed.ConnectTimeout = cmp.Or(p["password"], parsed.Password), connectTimeout
	parsed.DefaultQueryExecMode = pgx.QueryExecModeExec // a pooler in between keeps no prepared statements
	if schema := p["currentschema"]; schema != "" {
		parsed.RuntimeParams["search_path"] = schema
	}
	// A lock's time has no zone, so its age is right only if all sessions share one. Java's is its JVM's.
	zone := config.Get("paimonidx.jdbc.time-zone")
	return stdlib.GetConnector(*parsed, stdlib.OptionBeforeConnect(func(_ context.Context, c *pgx.ConnConfig) error {
		*c = *c.Copy()
		c.RuntimeParams["timezone"] = cmp.Or(zone, posixZone(wallclock.Offset()))
		return nil
	})), nil
}

// posixZone names the zone that is so far ahead of UTC, with POSIX's inverted sign.
func posixZone(ahead time.Duration) string {
	return "UTC" + time.Now().In(time.FixedZone("", -int(ahead.Seconds()))).Format("-07:00")
}

func mySQL(a address, _ catalog.Config) (driver.Connector, error) {
	p, c := a.properties, mysql.NewConfig()
	c.Net, c.Addr, c.DBName, c.User, c.Passwd = "tcp", net.JoinHostPort(a.host, a.port), a.database, p["user"], p["password"]
	c.Timeout, c.Logger = connectTimeout, &mysql.NopLogger{}
	mode := strings.ToUpper(p["sslmode"])
	switch {
	case mode != "":
	case strings.EqualFold(p["usessl"], "false"):
		mode = "DISABLED"
	case strings.EqualFold(p["verifyservercertificate"], "true"):
		mode = "VERIFY_CA"
	case strings.EqualFold(p["requiressl"], "true"):
		mode = "REQUIRED"
	}
	modes := map[string]string{"": "preferred", "PREFERRED": "preferred", "DISABLED": "false", "REQUIRED": "skip-verify", "VERIFY_CA": "true", "VERIFY_IDENTITY": "true"}
	if c.TLSConfig = modes[mode]; c.TLSConfig == "" {
		return nil, errs.Invalid("the JDBC property sslMode must be DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY")
	}
	return mysql.NewConnector(c)
}

// database runs statements, in which every name and value is a parameter.
type database struct {
	dialect
	pool    *sql.DB
	name    string // for messages
	timeout time.Duration
}

func connect(config catalog.Config) (*database, error) {
	a, d, err := parseAddress(config)
	if err != nil {
		return nil, err
	}
	timeout, err := config.Timeout()
	if err != nil {
		return nil, err
	}
	connector, err := d.connector(a, config)
	if err != nil {
		return nil, err
	}
	db := &database{d, sql.OpenDB(connector), net.JoinHostPort(a.host, a.port) + "/" + a.database, timeout}
	db.pool.SetMaxOpenConns(8)
	db.pool.SetConnMaxIdleTime(30 * time.Second)
	db.pool.SetConnMaxLifetime(time.Minute) // so that a session's zone follows daylight saving time
	return db, nil
}

type statement struct {
	text      string
	arguments []any
}

func stmt(text string, arguments ...any) statement { return statement{text, arguments} }

func (db *database) textOf(s statement) string {
	text := s.text
	for i := 1; db.numbered && i <= len(s.arguments); i++ {
		text = strings.Replace(text, "?", "$"+strconv.Itoa(i), 1)
	}
	return text
}

// names returns the one column of a query.
func (db *database) names(ctx context.Context, s statement) (names []string, err error) {
	bounded, cancel := context.WithTimeout(ctx, db.timeout)
	defer cancel()
	rows, err := db.pool.QueryContext(bounded, db.textOf(s), s.arguments...)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), db.explain(err))
	}
	defer rows.Close()
	for err == nil && rows.Next() {
		names = append(names, "")
		err = rows.Scan(&names[len(names)-1])
	}
	return names, cmp.Or(ctx.Err(), db.explain(cmp.Or(err, rows.Err())))
}

// change runs statements as one transaction, which no cancellation leaves in doubt. It returns the rows that the first changed.
func (db *database) change(ctx context.Context, statements ...statement) (changed int64, err error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), db.timeout)
	defer cancel()
	tx, err := db.pool.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted})
	if err != nil {
		return 0, db.explain(err)
	}
	defer func() { _ = tx.Rollback() }() // it does nothing after a commit
	for i, s := range statements {
		result, err := tx.ExecContext(ctx, db.textOf(s), s.arguments...)
		if err == nil && i == 0 {
			changed, err = result.RowsAffected()
		}
		if err != nil {
			return 0, db.explain(err)
		}
	}
	return changed, errs.WithOutcome(errs.Unknown, db.explain(tx.Commit()))
}

// explain gives a failure its kind and remedy. A duplicate key is errs.ErrAlreadyExists, and a missing table errs.ErrNotFound.
func (db *database) explain(err error) error {
	if err == nil {
		return nil
	}
	code, message := "", err.Error()
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		code, message = e.Code, e.Message
	} else if e, ok := errors.AsType[*mysql.MySQLError](err); ok {
		code, message = fmt.Sprint(e.Number), e.Message
	}
	at := "the catalog's database at " + db.name
	switch code { // PostgreSQL's codes have five characters, and MySQL's four
	case "":
		return errs.Storage("%s does not answer (%s); check the option uri, and that the server runs", at, strings.Join(strings.Fields(message), " "))
	case "23505", "1062":
		return errs.AlreadyExists("%s: %s", at, message)
	case "42P01", "1146":
		return errs.NotFound("%s: %s", at, message)
	case "40P01", "40001", "55P03", "1205", "1213":
		return errs.Conflict("%s: %s; try again", at, message)
	case "3D000", "1049":
		return errs.Storage("%s does not exist (%s); check the option uri, or create that database", at, message)
	case "28000", "28P01", "1045":
		return errs.Storage("%s does not accept the credentials (%s); check the options jdbc.user and jdbc.password", at, message)
	case "42501", "1044", "1142":
		return errs.Storage("%s denies access (%s); grant jdbc.user the rights on the paimon_* tables", at, message)
	case "22001", "22021", "1267", "1366", "1406", "3988":
		return errs.Invalid("%s cannot store a name or value (%s); choose a shorter or plainer one", at, message)
	}
	return errs.Storage("%s failed: %s", at, message)
}
