package reading

import (
	"cmp"
	"slices"
)

// Requests that are sent together take as long as one, so a few are worth hardly any wasted bytes. Once they
// must queue, each costs about as much as reading RequestBytes more. Large ranges arrive sooner in parallel pieces.
const (
	RequestBytes   = 256 << 10
	remoteRequests = 48
	freeGap        = 1 << 10 // less than the headers of a request
	remoteSpan     = 8 << 20
)

// merged returns the requests that fetch some extents at the least cost. Crowded means that other reads will queue with them.
func merged(extents []Extent, crowded bool) []Extent {
	slices.SortFunc(extents, func(a, b Extent) int { return cmp.Compare(a.Offset, b.Offset) })
	if few := bridged(extents, freeGap); !crowded && len(few) <= remoteRequests {
		return few
	}
	return bridged(extents, RequestBytes)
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
