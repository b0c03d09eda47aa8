package reading

import (
	"cmp"
	"slices"
)

// Requests that are sent together take as long as one, so a few are not worth any wasted bytes. Once they
// must queue, each costs about as much as reading queuedGap more. Large ranges arrive sooner in parallel pieces.
const (
	remoteRequests = 48
	freeGap        = 1 << 10 // less than the headers of a request
	queuedGap      = 256 << 10
	remoteSpan     = 8 << 20
)

// merged returns the requests that fetch some extents at the least cost.
func merged(extents []Extent) []Extent {
	slices.SortFunc(extents, func(a, b Extent) int { return cmp.Compare(a.Offset, b.Offset) })
	if few := bridged(extents, freeGap); len(few) <= remoteRequests {
		return few
	}
	return bridged(extents, queuedGap)
}

// bridged joins sorted extents across the gaps of at most that size.
func bridged(extents []Extent, gap int64) (joined []Extent) {
	for _, e := range extents {
		if last := len(joined) - 1; last >= 0 && e.Offset-joined[last].End() <= gap && e.End()-joined[last].Offset <= remoteSpan {
			joined[last].Size = max(joined[last].Size, e.End()-joined[last].Offset)
		} else {
			joined = append(joined, e)
		}
	}
	return joined
}
