package catalog

import (
	"context"
	"fmt"
	"io"
	"maps"
	"strings"
	"time"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/format/options"
)

// Config is a catalog's options, under Paimon's own keys, and the way to its stores. As in Paimon,
// a key that nothing reads is ignored. Errors name a key but never quote its value, which may be a secret.
type Config struct {
	Options map[string]string
	Resolve func(ctx context.Context, location string, access storage.Access) (fs storage.FS, root string, err error)
}

// Format keeps the secrets out of anything printed.
func (Config) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "catalog options") }

// Get returns an option without the space around it, or "".
func (c Config) Get(key string) string { return strings.TrimSpace(c.Options[key]) }

// Require returns an option that must be given. Want says what it is.
func (c Config) Require(key, want string) (string, error) {
	if c.Get(key) == "" {
		return "", errs.Invalid("the catalog needs the option %s: %s", key, want)
	}
	return c.Get(key), nil
}

// Flag returns an option that is true or false.
func (c Config) Flag(key string, absent bool) (bool, error) {
	switch text := strings.ToLower(c.Get(key)); text {
	case "":
		return absent, nil
	case "true", "false":
		return text == "true", nil
	}
	return false, errs.Invalid("the catalog option %s must be true or false", key)
}

// Duration returns an option such as "30 s".
func (c Config) Duration(key string, absent time.Duration) (time.Duration, error) {
	if c.Get(key) == "" {
		return absent, nil
	}
	d, ok := options.ParseDuration(c.Get(key))
	if !ok || d <= 0 {
		return 0, errs.Invalid(`the catalog option %s must be a duration such as "500 ms" or "30 s"`, key)
	}
	return d, nil
}

// TimeoutOption is the key of Timeout.
const TimeoutOption = "paimonidx.catalog.timeout"

// Timeout returns how long the catalog's server may take over one request.
func (c Config) Timeout() (time.Duration, error) {
	return c.Duration(TimeoutOption, time.Minute)
}

// Under returns the options whose keys have a prefix, without it.
func (c Config) Under(prefix string) map[string]string {
	found := map[string]string{}
	for key, value := range c.Options {
		if rest, ok := strings.CutPrefix(key, prefix); ok {
			found[rest] = value
		}
	}
	return found
}

// Vendor fetches storage options that are laid over the catalog's.
type Vendor func(context.Context) (storage.Credentials, error)

// Access returns the way to the catalog's stores. Vend may be nil; see storage.Access for serialized.
// The options travel as credentials, of which a store skips those that are meant for another.
func (c Config) Access(serialized bool, vend Vendor) storage.Access {
	own := StorageOptions(c.Options)
	fetch := func(ctx context.Context) (vended storage.Credentials, err error) {
		if vend != nil {
			vended, err = vend(ctx)
		}
		vended.Options = Overlay(own, StorageOptions(vended.Options))
		return vended, err
	}
	return storage.Access{Credentials: storage.NewCredentialSource(fetch), Serialized: serialized}
}

// StorageOptions returns the options that a store may see. A catalog's own credentials are not among them.
func StorageOptions(all map[string]string) map[string]string {
	kept := map[string]string{}
	for key, value := range all {
		switch first, _, _ := strings.Cut(key, "."); first {
		case "token", "header", "jdbc", "dlf", "uri", "table-default":
		default:
			kept[strings.TrimPrefix(key, "hadoop.")] = value
		}
	}
	return kept
}

// Overlay returns lower with the storage options of upper in the place of its own, however each spells
// them. A store's keys belong together, so if upper has any, none of lower's are left but those that encrypt files.
func Overlay(lower, upper map[string]string) map[string]string {
	merged, replaced, hasKeys := map[string]string{}, map[string]bool{}, false
	isKey := func(key string) bool {
		encrypts := strings.Contains(key, "encryption") || strings.Contains(key, "sse.") || strings.Contains(key, "sse_")
		return options.IsStorageSetting(key) && options.IsSecret(key) && !strings.HasPrefix(key, "dlf.") && !encrypts
	}
	for key := range upper {
		replaced[spelling(key)], hasKeys = true, hasKeys || isKey(key)
	}
	for key, value := range lower {
		if !replaced[spelling(key)] && (!hasKeys || !isKey(key)) {
			merged[key] = value
		}
	}
	maps.Copy(merged, upper)
	return merged
}

// spelling is equal for the keys by which Paimon and Hadoop mean one setting of a store.
func spelling(key string) string {
	if !options.IsStorageSetting(key) {
		return key
	}
	key = strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(key), "hadoop."), "fs.")
	return strings.NewReplacer("s3a.", "s3.", "-", ".").Replace(key)
}
