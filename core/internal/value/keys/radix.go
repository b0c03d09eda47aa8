package keys

import (
	"math/bits"
	"unsafe"
)

// word is an unsigned number of one or more limbs, the least significant first.
type word interface {
	[1]uint64 | [2]uint64 | [4]uint64 | [maxLimbs]uint64
}

const (
	maxLimbs       = 8
	maxDigitBits   = 11 // two tables of counters then fit the first-level cache
	insertionLimit = 20
)

// sortLimbs sorts the words of that many limbs in data. It overwrites scratch, which is as long.
func sortLimbs(data, scratch []uint64, limbs int) {
	switch limbs {
	case 1:
		sortWords(asWords[[1]uint64](data), asWords[[1]uint64](scratch))
	case 2:
		sortWords(asWords[[2]uint64](data), asWords[[2]uint64](scratch))
	case 4:
		sortWords(asWords[[4]uint64](data), asWords[[4]uint64](scratch))
	default:
		sortWords(asWords[[maxLimbs]uint64](data), asWords[[maxLimbs]uint64](scratch))
	}
}

func asWords[W word](limbs []uint64) []W {
	var w W
	return unsafe.Slice((*W)(unsafe.Pointer(unsafe.SliceData(limbs))), len(limbs)/len(w))
}

// sortWords radix-sorts on just enough of the leading bits that vary to tell most
// words apart, and then sorts the groups that those bits left out of order.
func sortWords[W word](words, scratch []W) {
	if len(words) <= insertionLimit {
		for i := 1; i < len(words); i++ {
			w, j := words[i], i
			for ; j > 0 && less(&w, &words[j-1]); j-- {
				words[j] = words[j-1]
			}
			words[j] = w
		}
		return
	}
	if nextDescent(words, 1) == len(words) {
		return
	}
	limb, varying := leadingDifference(words)
	top := bits.Len64(varying)
	width := min(top-bits.TrailingZeros64(varying), bits.Len(uint(len(words)))+6, 2*maxDigitBits)
	shift := uint(top - width)
	sortDigits(words, scratch[:len(words)], limb, shift, uint(width+1)/2)

	for i := nextDescent(words, 1); i < len(words); i = nextDescent(words, i) {
		group, start := words[i][limb]>>shift, i-1
		for start > 0 && words[start-1][limb]>>shift == group {
			start--
		}
		for i < len(words) && words[i][limb]>>shift == group {
			i++
		}
		sortWords(words[start:i], scratch)
	}
}

func less[W word](x, y *W) bool {
	for i := len(*x) - 1; i > 0; i-- {
		if (*x)[i] != (*y)[i] {
			return (*x)[i] < (*y)[i]
		}
	}
	return (*x)[0] < (*y)[0]
}

// nextDescent returns the first position from i on whose word is less than the one before.
func nextDescent[W word](words []W, i int) int {
	for i < len(words) && !less(&words[i], &words[i-1]) {
		i++
	}
	return i
}

// leadingDifference returns the highest limb in which words differ, and its bits that do.
func leadingDifference[W word](words []W) (limb int, varying uint64) {
	for limb = len(words[0]) - 1; ; limb-- {
		first := words[0][limb]
		for i := range words {
			varying |= words[i][limb] ^ first
		}
		if varying != 0 || limb == 0 {
			return limb, varying
		}
	}
}

// sortDigits sorts on two digits of a limb, the lower of which starts at bit shift.
func sortDigits[W word](words, scratch []W, limb int, shift, digitBits uint) {
	const tableMask = 1<<maxDigitBits - 1
	var low, high [1 << maxDigitBits]uint32
	limb &= len(words[0]) - 1 // the masks spare the loops their bounds checks
	mask := (uint64(1)<<digitBits - 1) & tableMask
	lowShift, highShift := shift&63, min(shift+digitBits, 63)&63
	for i := range words {
		n := words[i][limb]
		low[n>>lowShift&mask]++
		high[n>>highShift&mask]++
	}
	var lowSum, highSum uint32
	for d := range mask + 1 {
		low[d], lowSum = lowSum, lowSum+low[d]
		high[d], highSum = highSum, highSum+high[d]
	}
	scatter(scratch, words, &low, limb, lowShift, mask)
	scatter(words, scratch, &high, limb, highShift, mask)
}

func scatter[W word](dst, src []W, next *[1 << maxDigitBits]uint32, limb int, shift uint, mask uint64) {
	limb &= len(src[0]) - 1
	mask &= uint64(len(next) - 1)
	for i := range src {
		place := &next[src[i][limb]>>(shift&63)&mask]
		at := *place
		*place = at + 1
		dst[at] = src[i]
	}
}
