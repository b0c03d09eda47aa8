package budget

import (
	"os"
	"strconv"
	"strings"
)

func systemMemory() int64 {
	total := assumedMemory
	if kb, ok := firstNumber("/proc/meminfo"); ok {
		total = kb << 10
	}
	for _, path := range []string{"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"} {
		if limit, ok := firstNumber(path); ok {
			total = min(total, limit)
		}
	}
	return total
}

func firstNumber(path string) (int64, bool) {
	text, err := os.ReadFile(path)
	if err != nil {
		return 0, false
	}
	for word := range strings.FieldsSeq(string(text)) {
		if n, err := strconv.ParseInt(word, 10, 64); err == nil && n > 0 {
			return n, true
		}
	}
	return 0, false
}
