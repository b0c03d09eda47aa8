package distributed

// The tests commit through the engine, which imports this package, so they stand outside it.

type (
	Document = document
	Message  = message
)

var Seal, Decode, KindOf = seal, decode, document.kind
