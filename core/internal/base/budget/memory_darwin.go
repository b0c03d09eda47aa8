package budget

import "golang.org/x/sys/unix"

func systemMemory() int64 {
	if bytes, err := unix.SysctlUint64("hw.memsize"); err == nil && bytes > 0 {
		return int64(bytes)
	}
	return assumedMemory
}
