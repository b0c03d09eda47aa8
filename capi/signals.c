/*
 * SIGINT. Any handler may run on one of Go's threads, whose stacks are too small
 * for it, so it needs SA_ONSTACK; Polars installs one without. And an interpreter
 * acts on SIGINT only between calls, so on request a relay handler runs first,
 * to cancel the call.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "bridge.h"

static atomic_bool enabled;
static atomic_uint interrupts;
static atomic_int notified = -1;

void paimonidx_cancel_on_sigint(bool enable) { enabled = enable; }
void pidx_notify_interrupts(int fd) { notified = fd; }
uint32_t pidx_interrupts(void) { return interrupts; }

/*
 * Others install handlers over ours, call ours from theirs, and put ours back
 * later. Each handler that we replace therefore gets a relay of its own, which
 * never changes its target: no order of installing makes a cycle or loses one.
 */
enum { RELAYS = 6 };
static struct sigaction replaced[RELAYS];
static int replaced_count; /* only the main thread changes these two */

static void relay(int slot, int number, siginfo_t *info, void *context) {
    int saved = errno;
    interrupts++;
    if (notified >= 0 && !pidx_forked()) {
        ssize_t written = write(notified, "", 1);
        (void)written; /* a full pipe wakes its reader anyway */
    }
    errno = saved;
    if (replaced[slot].sa_flags & SA_SIGINFO) {
        replaced[slot].sa_sigaction(number, info, context);
    } else {
        replaced[slot].sa_handler(number);
    }
}

#define RELAY(slot) \
    static void relay##slot(int number, siginfo_t *info, void *context) { relay(slot, number, info, context); }
RELAY(0) RELAY(1) RELAY(2) RELAY(3) RELAY(4) RELAY(5)
static void (*const relays[RELAYS])(int, siginfo_t *, void *) = {relay0, relay1, relay2, relay3, relay4, relay5};

/* Puts a relay in front of the action's handler, and reports whether that changed the action. */
static bool add_relay(struct sigaction *action) {
    int slot = 0;
    for (; slot < replaced_count; slot++) {
        if (action->sa_sigaction == relays[slot]) return false;
        if (action->sa_sigaction == replaced[slot].sa_sigaction) break;
    }
    if (slot == RELAYS) return false;
    if (slot == replaced_count) replaced[replaced_count++] = *action;
    action->sa_sigaction = relays[slot];
    action->sa_flags |= SA_SIGINFO;
    return true;
}

static bool on_main_thread(void) {
    static _Thread_local enum { UNKNOWN, MAIN, OTHER } thread;
    if (thread == UNKNOWN) thread = pidx_is_main_thread() ? MAIN : OTHER;
    return thread == MAIN;
}

bool pidx_prepare_sigint(void) {
    struct sigaction action;
    if (sigaction(SIGINT, NULL, &action) != 0) return false;
    if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) return false;
    bool interruptible = enabled && on_main_thread();
    bool relayed = interruptible && add_relay(&action);
    if (relayed || !(action.sa_flags & SA_ONSTACK)) {
        action.sa_flags |= SA_ONSTACK;
        sigaction(SIGINT, &action, NULL);
    }
    return interruptible;
}
