#include "textflag.h"

// Go code cannot take the address of a dynamic symbol. The same text serves amd64 and arm64.
TEXT jumpToGetrlimit<>(SB), NOSPLIT, $0-0
	JMP libc_getrlimit(SB)

GLOBL ·getrlimitAddress(SB), RODATA, $8
DATA ·getrlimitAddress(SB)/8, $jumpToGetrlimit<>(SB)
