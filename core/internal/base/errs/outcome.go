package errs

import "errors"

// Outcome says whether a change that ended in an error took effect.
type Outcome int8

const (
	// NotCommitted means that the table is as it was, so the call may be repeated.
	NotCommitted Outcome = iota
	// Committed means that the change stands, and only something after it failed.
	Committed
	// Unknown means that the change may have taken effect, or may yet.
	Unknown
)

type withOutcome struct {
	error
	outcome Outcome
}

func (e *withOutcome) Unwrap() error { return e.error }

// WithOutcome gives err an outcome, and leaves its kind and text as they are. A nil error stays nil.
func WithOutcome(outcome Outcome, err error) error {
	if err == nil {
		return nil
	}
	return &withOutcome{err, outcome}
}

// OutcomeOf returns the outermost outcome of err. An error that has none changed nothing.
func OutcomeOf(err error) Outcome {
	if e, ok := errors.AsType[*withOutcome](err); ok {
		return e.outcome
	}
	return NotCommitted
}
