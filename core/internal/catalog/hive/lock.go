package hive

import (
	"context"
	"os"

	"github.com/google/uuid"

	"paimonidx/core/internal/base/errs"
)

const lockRemedy = "find it with SHOW LOCKS in Hive, and have the metastore unlock it"

// claim is a request for a table's exclusive lock. It outlives its connection, whether it is granted or waits. It needs
// no heartbeat: each check is one, and a commit takes less than the five minutes after which a metastore gives up on it.
type claim struct {
	client           *client
	database, object string
	agent            string // tells our request from others, once it may have been made
	id               int64
}

func (c *claim) Try(ctx context.Context) (bool, error) {
	const exclusive, tableLevel, noTransaction, acquired, waiting int32 = 3, 2, 6, 1, 2
	method, request := "check_lock", record{1: c.id}
	if c.id == 0 {
		host, _ := os.Hostname()
		c.agent = "paimonidx-" + uuid.NewString()
		component := record{1: exclusive, 2: tableLevel, 3: c.database, 4: c.object, 6: noTransaction}
		method, request = "lock", record{1: listOf(component), 3: c.client.user, 4: host, 5: c.agent}
	}
	reply, err := c.client.call(ctx, method, record{1: request}, false)
	if err != nil {
		if errs.OutcomeOf(err) == errs.NotCommitted {
			c.agent = ""
		}
		return false, errs.Storage("cannot take the catalog's lock, so nothing was committed: %s", err.Error())
	}
	response := get[record](reply, 0)
	c.id = get[int64](response, 1)
	state := get[int32](response, 2)
	if state != acquired && state != waiting {
		return false, errs.Storage("the Hive metastore refuses the lock on %s.%s, so nothing was committed; try again", c.database, c.object)
	}
	return state == acquired, nil
}

func (c *claim) Release(ctx context.Context) error {
	if c.id == 0 && c.agent != "" { // the reply with its id was lost
		reply, err := c.client.ask(ctx, "show_locks", record{1: record{1: c.database, 2: c.object}})
		if err != nil {
			return err
		}
		for _, lock := range items[record](get[record](reply, 0), 1) {
			if get[string](lock, 13) == c.agent {
				c.id = get[int64](lock, 1)
			}
		}
	}
	if c.id == 0 {
		return nil
	}
	const noSuchLock = 1
	unlock := func() error {
		if _, err := c.client.ask(ctx, "unlock", record{1: record{1: c.id}}); !threw(err, noSuchLock) {
			return err
		}
		return nil
	}
	if unlock() != nil {
		return unlock() // an id is never reused, so a repeat is harmless
	}
	return nil
}
