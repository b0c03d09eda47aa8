package storage_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
)

// vendor numbers the credentials that it hands out. Its tests run on a simulated clock.
type vendor struct {
	*storage.CredentialSource
	fetches int
	delay   time.Duration
	err     error
}

func newVendor(lifetime time.Duration) *vendor {
	v := &vendor{}
	v.CredentialSource = storage.NewCredentialSource(func(context.Context) (storage.Credentials, error) {
		v.fetches++
		time.Sleep(v.delay)
		options := map[string]string{"key": fmt.Sprint("secret-", v.fetches)}
		return storage.Credentials{Options: options, Expires: time.Now().Add(lifetime)}, v.err
	})
	return v
}

func (v *vendor) wantAfter(t *testing.T, pause time.Duration, number int) {
	t.Helper()
	time.Sleep(pause)
	c, err := v.Get(t.Context())
	if err != nil || c.Options["key"] != fmt.Sprint("secret-", number) || strings.Contains(fmt.Sprintf("%+v %#v", c, *c), "secret") {
		t.Errorf("want key %d, and no secret in print; got %v, %v after %d fetches", number, c, err, v.fetches)
	}
}

func TestCredentialsRefreshAtAShareOfTheirLifetime(t *testing.T) {
	for _, lifetime := range []time.Duration{20 * time.Second, 12 * time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			v := newVendor(lifetime)
			v.wantAfter(t, 0, 1)
			v.wantAfter(t, lifetime*7/10, 1)
			v.wantAfter(t, lifetime/10, 2)
		})
	}
}

func TestCredentialsThatArriveExpiredAreStillUsed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := newVendor(-time.Hour)
		v.wantAfter(t, 0, 1)
		v.wantAfter(t, time.Millisecond, 1)
		v.wantAfter(t, time.Second, 2)
	})
}

func TestOldCredentialsServeUntilTheyExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := newVendor(time.Hour)
		v.wantAfter(t, 0, 1)
		v.err = errs.Storage("the catalog is down")
		v.wantAfter(t, 50*time.Minute, 1)
		if v.wantAfter(t, time.Minute, 1); v.fetches != 2 {
			t.Errorf("%d fetches", v.fetches)
		}
		time.Sleep(10 * time.Minute)
		_, err := v.Get(t.Context())
		wantKind(t, err, v.err)
		v.err = nil
		v.wantAfter(t, 0, 4)
	})
}

func TestASlowRefreshHoldsUpOnlyThoseWithoutCredentials(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := newVendor(time.Hour)
		v.wantAfter(t, 0, 1)
		v.delay = 20 * time.Minute
		go v.wantAfter(t, 50*time.Minute, 2)
		v.wantAfter(t, 51*time.Minute, 1)
		time.Sleep(10 * time.Minute)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		_, err := v.Get(ctx)
		wantKind(t, err, context.DeadlineExceeded)
		v.wantAfter(t, 0, 2)
	})
}
