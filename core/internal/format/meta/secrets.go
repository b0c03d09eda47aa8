package meta

import (
	"maps"
	"regexp"
	"slices"

	"paimonidx/core/internal/base/errs"
)

// secretOption matches the names that Paimon, Hadoop and delta-rs give to a store's secrets.
var secretOption = regexp.MustCompile(
	`(?i)^((fs|s3|s3a)\.|aws_).*(secret|token|password)|^(secret[_.-](access[_.-])?key|session[_.-]token)$`)

// RefuseSecrets keeps a credential out of options that are stored or sent to other machines.
func RefuseSecrets(options map[string]string) error {
	for _, key := range slices.Sorted(maps.Keys(options)) {
		if secretOption.MatchString(key) {
			return errs.Invalid("%s is a credential, and every reader would see it in options; pass it in storage_options", key)
		}
	}
	return nil
}

// WithoutSecrets returns s less the credentials that another engine stored in its options.
func (s *Schema) WithoutSecrets() *Schema {
	c := *s
	c.Options = maps.Clone(s.Options)
	maps.DeleteFunc(c.Options, func(key, _ string) bool { return secretOption.MatchString(key) })
	return &c
}
