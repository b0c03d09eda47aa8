package s3store

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"paimonidx/core/internal/base/errs"
)

// settings are the storage options, parsed. An empty one is left to the SDK's standard chain.
type settings struct {
	accessKey, secretKey, sessionToken string
	profile, region, endpoint          string
	pathStyle                          bool // with an endpoint, put the bucket in the path and not the host name
	anonymous                          bool
	timeout, connectTimeout            time.Duration
	maxRetries                         int
}

// spellings lists each option under its own name and then those of Paimon, pypaimon, delta-rs
// and Polars. Letter case, punctuation and a prefix such as "aws_" or "fs.s3a." do not matter.
var spellings = [][]string{
	{"access_key_id", "access-key"},
	{"secret_access_key", "secret-key", "accessKeySecret"},
	{"session_token", "token", "security-token"},
	{"profile"},
	{"region", "endpoint.region"},
	{"default_region"},
	{"endpoint_url", "endpoint"},
	{"force_path_style", "path.style.access"},
	{"virtual_hosted_style_request"},
	{"allow_http"},
	{"skip_signature", "anonymous"},
	{"timeout"},
	{"connect_timeout"},
	{"max_retries"},
	// delta-rs users pass these to choose how to commit. We always use a conditional put.
	{"conditional_put"},
	{"allow_unsafe_rename"},
}

func simplified(key string) string {
	key = strings.ToLower(key)
	for _, prefix := range []string{"aws_", "fs.", "s3a.", "s3.", "s3_"} {
		key = strings.TrimPrefix(key, prefix)
	}
	return strings.NewReplacer(".", "", "-", "", "_", "").Replace(key)
}

// ownName returns the first spelling of an option.
func ownName(key string) (string, error) {
	var known []string
	for _, names := range spellings {
		if slices.ContainsFunc(names, func(name string) bool { return simplified(name) == simplified(key) }) {
			return names[0], nil
		}
		known = append(known, names[0])
	}
	return "", errs.Invalid("unknown storage option %q; the options are %s", key, strings.Join(known, ", "))
}

// optionReader holds options by their own names. Its errors never quote a value, which may be a secret.
type optionReader struct {
	values map[string]string
	keys   map[string]string // as the caller spelled them
	err    error
}

func (r *optionReader) require(sound bool, name, want string) {
	if !sound && r.err == nil {
		r.err = errs.Invalid("the storage option %q must be %s", cmp.Or(r.keys[name], name), want)
	}
}

func (r *optionReader) flag(name string, absent bool) bool {
	on, err := strconv.ParseBool(cmp.Or(r.values[name], strconv.FormatBool(absent)))
	r.require(err == nil, name, "true or false")
	return on
}

func (r *optionReader) duration(name, absent string) time.Duration {
	text := strings.ReplaceAll(cmp.Or(r.values[name], absent), " ", "")
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	r.require(err == nil && d > 0, name, "a duration such as 30s")
	return d
}

func (r *optionReader) endpoint() string {
	endpoint := r.values["endpoint_url"]
	if endpoint == "" {
		return ""
	}
	if !strings.Contains(endpoint, "://") {
		endpoint = "https://" + endpoint
	}
	u, err := url.Parse(endpoint)
	valid := err == nil && u.Host != "" && u.RawQuery == "" && !strings.Contains(endpoint, "@") &&
		(u.Scheme == "http" || u.Scheme == "https")
	r.require(valid, "endpoint_url", "an http:// or https:// address without credentials")
	r.require(!valid || u.Scheme == "https" || r.flag("allow_http", true), "allow_http", "true for an http:// endpoint")
	return endpoint
}

func parseOptions(options map[string]string) (settings, error) {
	r := optionReader{values: map[string]string{}, keys: map[string]string{}}
	for _, key := range slices.Sorted(maps.Keys(options)) {
		name, err := ownName(key)
		if err != nil {
			return settings{}, err
		}
		value := strings.TrimSpace(options[key])
		if earlier, given := r.values[name]; given && earlier != value {
			return settings{}, errs.Invalid("the storage options %q and %q disagree; keep one", r.keys[name], key)
		}
		r.values[name], r.keys[name] = value, key
	}
	s := settings{
		accessKey: r.values["access_key_id"], secretKey: r.values["secret_access_key"],
		sessionToken: r.values["session_token"], profile: r.values["profile"],
		region:    cmp.Or(r.values["region"], r.values["default_region"]),
		endpoint:  r.endpoint(),
		pathStyle: r.flag("force_path_style", !r.flag("virtual_hosted_style_request", false)),
		anonymous: r.flag("skip_signature", false),
		timeout:   r.duration("timeout", "30s"), connectTimeout: r.duration("connect_timeout", "5s"),
	}
	retries, err := strconv.ParseUint(cmp.Or(r.values["max_retries"], "10"), 10, 16)
	s.maxRetries = int(retries)
	r.require(err == nil, "max_retries", "a whole number")
	r.require(s.accessKey != "" || s.secretKey+s.sessionToken == "", "access_key_id", "given with the secret key or token")
	r.require(s.secretKey != "" || s.accessKey == "", "secret_access_key", "given with the access key")
	return s, r.err
}
