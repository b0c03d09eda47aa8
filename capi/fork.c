/*
 * A forked child has none of the Go runtime's threads, and would hang at its
 * first garbage collection. So nothing in a child may enter this copy of the
 * library's Go code: no call, and no signal. It may load another copy.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "bridge.h"

/* The signals that Go handles in a library. */
static const int taken[] = {SIGSEGV, SIGBUS, SIGFPE, SIGPIPE, SIGURG};
enum { TAKEN = sizeof taken / sizeof *taken };
static struct sigaction before_go[TAKEN];

/* A descendant may get the pid again, and a bare clone runs no fork handler, so it takes both. */
static pid_t pid_at_load;
static bool in_child;

bool pidx_forked(void) { return in_child || getpid() != pid_at_load; }

static bool in_this_library(const void *address) {
    Dl_info own, other;
    return dladdr(taken, &own) && dladdr(address, &other) && own.dli_fbase == other.dli_fbase;
}

/* Gives back the signals that are still Go's, or the next runtime would pass them on to the dead one. */
static void retire(void) {
    if (in_child) return;
    in_child = true;
    for (int i = 0; i < TAKEN; i++) {
        struct sigaction now;
        if (sigaction(taken[i], NULL, &now) == 0 && in_this_library((const void *)now.sa_sigaction)) {
            sigaction(taken[i], &before_go[i], NULL);
        }
    }
}

/* The priority puts it ahead of the constructor that starts Go. */
__attribute__((constructor(101))) static void prepare_for_forks(void) {
    pid_at_load = getpid();
    for (int i = 0; i < TAKEN; i++) sigaction(taken[i], NULL, &before_go[i]);
    pthread_atfork(NULL, NULL, retire);
}
