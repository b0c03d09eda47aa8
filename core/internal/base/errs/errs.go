// Package errs defines the kinds of error that the library reports. Each kind
// maps to one C status and one Python exception; test for it with errors.Is.
// An error of no kind is a cancelled context or a bug of ours.
package errs

import (
	"errors"
	"fmt"
)

var (
	// ErrNotFound means that a table, snapshot, tag, branch, index or file does not exist.
	ErrNotFound = errors.New("not found")
	// ErrAlreadyExists means that something to be created is already there.
	ErrAlreadyExists = errors.New("already exists")
	// ErrInvalidInput means that the caller's data, filter or arguments are wrong.
	ErrInvalidInput = errors.New("invalid input")
	// ErrUnsupported means that the table uses a Paimon feature that we lack.
	ErrUnsupported = errors.New("unsupported")
	// ErrConflict means that other writers kept a commit from landing.
	ErrConflict = errors.New("conflict")
	// ErrCorrupt means that a file of the table is damaged.
	ErrCorrupt = errors.New("corrupt")
	// ErrStorage means that the file system or object store failed.
	ErrStorage = errors.New("storage failure")
)

// kinded gives an error its kind without adding to its text.
type kinded struct{ kind, cause error }

func (e *kinded) Error() string   { return e.cause.Error() }
func (e *kinded) Unwrap() []error { return []error{e.kind, e.cause} }

// Kind returns the outermost kind of err, or nil if it has none.
func Kind(err error) error {
	if k, ok := errors.AsType[*kinded](err); ok {
		return k.kind
	}
	return nil
}

// NotFound formats an ErrNotFound.
func NotFound(format string, args ...any) error {
	return &kinded{ErrNotFound, fmt.Errorf(format, args...)}
}

// AlreadyExists formats an ErrAlreadyExists.
func AlreadyExists(format string, args ...any) error {
	return &kinded{ErrAlreadyExists, fmt.Errorf(format, args...)}
}

// Invalid formats an ErrInvalidInput.
func Invalid(format string, args ...any) error {
	return &kinded{ErrInvalidInput, fmt.Errorf(format, args...)}
}

// Unsupported formats an ErrUnsupported.
func Unsupported(format string, args ...any) error {
	return &kinded{ErrUnsupported, fmt.Errorf(format, args...)}
}

// Conflict formats an ErrConflict.
func Conflict(format string, args ...any) error {
	return &kinded{ErrConflict, fmt.Errorf(format, args...)}
}

// Storage formats an ErrStorage.
func Storage(format string, args ...any) error {
	return &kinded{ErrStorage, fmt.Errorf(format, args...)}
}

// Corrupt formats an ErrCorrupt about the file at path.
func Corrupt(path, format string, args ...any) error {
	return &kinded{ErrCorrupt, fmt.Errorf("%s is damaged: %w", path, fmt.Errorf(format, args...))}
}
