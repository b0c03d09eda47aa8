package remote

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
)

// Option is a storage option.
type Option struct {
	// Names are its own name and then those of Paimon, Hadoop, delta-rs and Polars, with spaces between.
	Names string
	// Identity marks those that together say who we are. If a catalog vends any, none of the user's apply.
	Identity bool
	// Secret marks one whose value is masked in errors.
	Secret bool
}

func (o Option) name() string {
	name, _, _ := strings.Cut(o.Names, " ")
	return name
}

// commonOptions are those of every store.
var commonOptions = []Option{{Names: "timeout"}, {Names: "connect_timeout"}, {Names: "max_retries"}}

// Vocabulary is the options of a kind of store. Letter case and punctuation do not matter.
type Vocabulary struct {
	Options []Option
	// Prefixes do not matter either. They are taken off in this order.
	Prefixes []string
	// Verbatim are the prefixes of further options, which are taken under their keys as they stand.
	Verbatim []string
	// Scope, unless nil, handles a key that names a bucket or account. It returns the key without
	// that name if it is root's, and "" if it is another's. Any other key it returns as it is.
	Scope func(root Object, key string) string
}

func (v *Vocabulary) simplified(key string) string {
	key = strings.ToLower(key)
	for _, prefix := range v.Prefixes {
		key = strings.TrimPrefix(key, prefix)
	}
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(".-_", r) {
			return -1
		}
		return r
	}, key)
}

func (v *Vocabulary) find(key string) (Option, error) {
	var known []string
	plain := v.simplified(key)
	for _, option := range slices.Concat(v.Options, commonOptions) {
		for name := range strings.FieldsSeq(option.Names) {
			if v.simplified(name) == plain {
				return option, nil
			}
		}
		known = append(known, option.name())
	}
	for _, prefix := range v.Verbatim {
		if strings.HasPrefix(key, prefix) {
			return Option{Names: key}, nil
		}
		known = append(known, prefix+"*")
	}
	return Option{}, errs.Invalid("unknown storage option %q; the options are %s", key, strings.Join(known, ", "))
}

// setting is an option as it was given.
type setting struct {
	Option
	key, value string
	scoped     bool
}

// settings returns options by their own names. One that is scoped to root beats the general one.
func (v *Vocabulary) settings(root Object, options map[string]string, skipUnknown bool) (map[string]setting, error) {
	found := map[string]setting{}
	for _, key := range slices.Sorted(maps.Keys(options)) {
		general := key
		if v.Scope != nil {
			general = v.Scope(root, key)
		}
		option, err := v.find(general)
		if err != nil && (skipUnknown || general == "" && key != "") {
			continue
		} else if err != nil {
			return nil, err
		}
		next := setting{option, key, strings.TrimSpace(options[key]), general != key}
		earlier, given := found[option.name()]
		if given && earlier.scoped == next.scoped && earlier.value != next.value {
			return nil, errs.Invalid("the storage options %q and %q disagree; keep one", earlier.key, key)
		}
		if !earlier.scoped {
			found[option.name()] = next
		}
	}
	return found, nil
}

// Read lays the vended options, which may be nil, over the user's own.
func (v *Vocabulary) Read(root Object, own map[string]string, vended *storage.Credentials) (*Options, error) {
	settings, err := v.settings(root, own, false)
	if err != nil {
		return nil, err
	}
	if vended != nil {
		upper, err := v.settings(root, vended.Options, true)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(slices.Collect(maps.Values(upper)), func(s setting) bool { return s.Identity }) {
			maps.DeleteFunc(settings, func(_ string, s setting) bool { return s.Identity })
		}
		maps.Copy(settings, upper)
	}
	o := &Options{settings: settings}
	for _, s := range settings {
		if s.Secret {
			o.secrets = append(o.secrets, s.value)
		}
	}
	o.Timeout, o.ConnectTimeout = o.Duration("timeout", "30s"), o.Duration("connect_timeout", "5s")
	retries, err := strconv.ParseUint(cmp.Or(o.Text("max_retries"), "10"), 10, 16)
	o.maxRetries = int(retries)
	o.Require(err == nil, "max_retries", "a whole number")
	return o, o.Err
}

// Options holds options by their own names. Its errors never quote a value, which may be a secret.
type Options struct {
	Timeout, ConnectTimeout time.Duration
	// Err is the first fault that a method has found.
	Err error

	settings   map[string]setting
	secrets    []string
	maxRetries int
}

// Text returns an option without the space around it, or "".
func (o *Options) Text(name string) string { return o.settings[name].value }

// All returns every option that was given.
func (o *Options) All() map[string]string {
	all := map[string]string{}
	for name, s := range o.settings {
		all[name] = s.value
	}
	return all
}

// Require notes, unless sound, that an option must be what want says.
func (o *Options) Require(sound bool, name, want string) {
	if !sound && o.Err == nil {
		o.Err = errs.Invalid("the storage option %q must be %s", cmp.Or(o.settings[name].key, name), want)
	}
}

// Flag returns an option that is true or false.
func (o *Options) Flag(name string, absent bool) bool {
	on, err := strconv.ParseBool(cmp.Or(o.Text(name), strconv.FormatBool(absent)))
	o.Require(err == nil, name, "true or false")
	return on
}

// Duration returns an option such as "30s". A bare number is seconds.
func (o *Options) Duration(name, absent string) time.Duration {
	text := strings.ReplaceAll(cmp.Or(o.Text(name), absent), " ", "")
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	o.Require(err == nil && d > 0, name, "a duration such as 30s")
	return d
}

// Endpoint returns an option that is a server's address, without a slash at its end, or "".
func (o *Options) Endpoint(name string) string {
	endpoint := o.Text(name)
	if endpoint == "" {
		return ""
	}
	if !strings.Contains(endpoint, "://") {
		endpoint = "https://" + endpoint
	}
	u, err := url.Parse(endpoint)
	valid := err == nil && u.Host != "" && !strings.ContainsAny(endpoint, "@?#") && (u.Scheme == "http" || u.Scheme == "https")
	o.Require(valid, name, "an http:// or https:// address without credentials")
	o.Require(!valid || u.Scheme == "https" || o.Flag("allow_http", true), "allow_http", "true for an http:// endpoint")
	return strings.TrimRight(endpoint, "/")
}

// Keys returns an access key, its secret and its session token, which are all "" if none was given.
func (o *Options) Keys() (id, secret, token string) {
	id, secret, token = o.Text("access_key_id"), o.Text("secret_access_key"), o.Text("session_token")
	o.Require(id != "" || secret+token == "", "access_key_id", "given with the secret key or token")
	o.Require(secret != "" || id == "", "secret_access_key", "given with the access key")
	return id, secret, token
}

// KeyOptions are those that Keys reads.
var KeyOptions = []Option{
	{Names: "access_key_id access-key", Identity: true},
	{Names: "secret_access_key secret-key accessKeySecret", Identity: true, Secret: true},
	{Names: "session_token token security-token", Identity: true, Secret: true},
}
