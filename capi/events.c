/* The parts of logging that Go cannot do, or that must not enter Go. */
#include <stdatomic.h>
#include <string.h>

#include "bridge.h"

static _Thread_local bool logging;
static atomic_bool queue_has_events;

void pidx_log(paimonidx_log_callback callback, uintptr_t context, int32_t level, const char *text, size_t count) {
    const char *attributes[count + 1];
    const char *next = text;
    for (size_t i = 0; i < count; i++) attributes[i] = next += strlen(next) + 1;
    attributes[count] = NULL;
    logging = true;
    callback((void *)context, level, text, attributes);
    logging = false;
}

bool pidx_logging(void) { return logging; }

void pidx_set_has_events(bool has_events) { queue_has_events = has_events; }
bool paimonidx_has_events(void) { return queue_has_events && !pidx_forked(); }
