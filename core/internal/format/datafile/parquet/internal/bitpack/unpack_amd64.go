package bitpack

import "golang.org/x/sys/cpu"

// maxSIMDWidth is the widest value that lies within four bytes wherever it starts.
const maxSIMDWidth = 25

// layout tells the kernel where eight values lie in two 16-byte loads, the second at byte 4*width/8.
type layout struct {
	shuffle [32]byte
	shifts  [8]uint32
	mask    uint32
}

var layouts = func() (all [maxSIMDWidth + 1]layout) {
	for width := range all {
		l := &all[width]
		l.mask = 1<<width - 1
		for i := range 8 {
			bit := i*width - i/4*(width/2*8)
			l.shifts[i] = uint32(bit % 8)
			for b := range 4 {
				l.shuffle[4*i+b] = byte(bit/8 + b)
			}
		}
	}
	return all
}()

// unpackSIMD unpacks as many leading groups of eight as it can, and returns the number of values.
func unpackSIMD(dst []uint32, src []byte, width int) int {
	if !cpu.X86.HasAVX2 || width > maxSIMDWidth || len(dst) < 8 || len(src) < 32 {
		return 0
	}
	groups := len(dst) / 8
	if (groups-1)*width+32 > len(src) {
		groups = (len(src)-32)/width + 1
	}
	unpackAVX2(&dst[0], &src[0], groups, width, &layouts[width])
	return groups * 8
}

//go:noescape
func unpackAVX2(dst *uint32, src *byte, groups, width int, l *layout)
