package main

// #include "bridge.h"
import "C"

import (
	"os"
	"slices"
	"strings"
	"sync"
	"unsafe"
)

// storageOptions converts the options of a call that opens a store, and brings
// the environment that the store falls back on up to date.
func (a *arguments) storageOptions(texts C.pidx_list) map[string]string {
	syncEnvironment()
	return a.pairs("storage_options", texts)
}

func isSynced(name string) bool {
	return strings.HasPrefix(name, "AWS_") || strings.HasSuffix(name, "_PROXY") || strings.HasSuffix(name, "_proxy") ||
		slices.Contains([]string{"HOME", "TMPDIR", "TZ", "SSL_CERT_FILE", "SSL_CERT_DIR"}, name)
}

var environmentMu sync.Mutex

// syncEnvironment copies the host's present values. Go has its own copy of the environment,
// as it was when the process began, so it would miss what setenv or os.environ did since.
func syncEnvironment() {
	environmentMu.Lock()
	defer environmentMu.Unlock()
	host := map[string]string{}
	for entry := C.pidx_environment(); entry != nil && *entry != nil; entry = (**C.char)(unsafe.Add(unsafe.Pointer(entry), unsafe.Sizeof(*entry))) {
		if name, value, _ := strings.Cut(C.GoString(*entry), "="); isSynced(name) {
			host[name] = value
		}
	}
	// Neither call fails on a name and a value that the C library holds.
	for name, value := range host {
		if own, set := os.LookupEnv(name); !set || own != value {
			_ = os.Setenv(name, value)
		}
	}
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if _, set := host[name]; !set && isSynced(name) {
			_ = os.Unsetenv(name)
		}
	}
}
