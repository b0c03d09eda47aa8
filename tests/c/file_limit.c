/* A limit on open files that main sets while Go is still starting stays as it was set. */
#define _POSIX_C_SOURCE 200809L
#include <sys/resource.h>

#include "rows.h"

int main(void) {
    struct rlimit limit = {300, 1000};
    CHECK(setrlimit(RLIMIT_NOFILE, &limit) == 0);
    OK(paimonidx_release_memory(&error));
    CHECK(getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur == 300 && limit.rlim_max == 1000);
    return 0;
}
