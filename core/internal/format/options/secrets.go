package options

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"paimonidx/core/internal/base/errs"
)

// Paimon, Hadoop, delta-rs and the clouds' own tools spell one setting in many ways,
// so these are compared in lower case and without punctuation.
const (
	secretEndings = `secret secretkey accesskey accesskeyid secretid token password passwd passphrase credential
		credentials accountkey privatekey apikey saskey masterkey encryptionkey customerkey connectionstring
		storagekey ssekey pwd authorization credentialsjson serviceaccountjson jaasconfig customerkeybase64`
	// These are followed by the name of an account, and may come after any prefix, such as Spark's.
	accountSecrets = "azureaccountkey azuresas wasbsas clientsecret sastoken connectionstring"
	// A store's settings may end in the name of an account or bucket.
	storeSecrets = "secret token password accountkey privatekey customerkey"
)

const storePrefixes = "fs. s3. s3a. s3_ aws_ aws. oss. azure. azure_ gs. gcs. google_ dlf. hadoop."

// IsStorageSetting reports whether a key configures a store and not a table.
func IsStorageSetting(key string) bool {
	key = strings.ToLower(key)
	return slices.ContainsFunc(strings.Fields(storePrefixes), func(p string) bool { return strings.HasPrefix(key, p) })
}

// IsSecret reports whether a key names a credential.
func IsSecret(key string) bool {
	if _, _, _, ofColumn := cutColumns(key); ofColumn || find(key) != nil {
		return false
	}
	plain := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, key)
	ends := func(word string) bool { return strings.HasSuffix(plain, word) }
	holds := func(word string) bool { return strings.Contains(plain, word) }
	return slices.ContainsFunc(strings.Fields(secretEndings), ends) ||
		slices.ContainsFunc(strings.Fields(accountSecrets), holds) ||
		IsStorageSetting(key) && slices.ContainsFunc(strings.Fields(storeSecrets), holds)
}

// RefuseSecrets keeps a credential out of options that are stored or sent to other machines.
func RefuseSecrets(m Map) error {
	for _, key := range slices.Sorted(maps.Keys(m)) {
		if IsSecret(key) {
			return errs.Invalid("%s is a credential, and every reader would see it in options; pass it in storage_options", key)
		}
	}
	return nil
}
