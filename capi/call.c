/* What every call does before and after it enters Go. */
#include <string.h>
#include <unistd.h>

#include "bridge.h"

/* Above any options struct there will be: a larger size was never set. */
#define MAX_STRUCT_SIZE 4096

#define FAIL(call, status, literal) pidx_fail(call, status, literal, sizeof literal - 1)

static pid_t loader;

__attribute__((constructor)) static void remember_loader(void) { loader = getpid(); }

/* A child has none of the Go runtime's threads, and would hang at its first garbage collection. */
bool pidx_forked(void) { return getpid() != loader; }

pidx_call pidx_begin(const void *handle, paimonidx_token *token, paimonidx_error *error) {
    pidx_call call = {.handle = (uintptr_t)handle, .token = (uintptr_t)token, .error = error};
    if (error) *error = (paimonidx_error){0};
    if (pidx_forked()) {
        FAIL(&call, PAIMONIDX_UNSUPPORTED,
             "paimonidx cannot run in a process that was forked after the library was loaded; start workers with "
             "spawn (in Python, multiprocessing.get_context(\"spawn\")), or fork before the first call");
        return call;
    }
    call.interrupts = pidx_interrupts();
    call.interruptible = pidx_prepare_sigint();
    return call;
}

static char *copy_text(const char *text, size_t size) {
    char *copy = pidx_allocate(size + 1);
    if (!copy) return NULL;
    if (size) memcpy(copy, text, size);
    copy[size] = '\0';
    return copy;
}

static const char no_memory[] = "out of memory";

static void release_error(paimonidx_error *error) {
    if (error->message != no_memory) pidx_unreference(error->message);
    *error = (paimonidx_error){0};
}

void pidx_fail(pidx_call *call, paimonidx_status status, const char *message, size_t size) {
    if (call->status != PAIMONIDX_OK) return;
    call->status = status;
    if (!call->error) return;
    const char *copy = copy_text(message, size);
    *call->error = (paimonidx_error){copy ? copy : no_memory, release_error};
}

static void release_bytes(paimonidx_bytes *bytes) {
    pidx_unreference(bytes->data);
    *bytes = (paimonidx_bytes){0};
}

bool pidx_set_bytes(paimonidx_bytes *bytes, const char *data, size_t size) {
    const char *copy = copy_text(data, size);
    if (copy) *bytes = (paimonidx_bytes){copy, size, release_bytes};
    return copy != NULL;
}

void pidx_output(pidx_call *call, void *output, size_t size) {
    if (output) {
        memset(output, 0, size);
    } else {
        FAIL(call, PAIMONIDX_INVALID_INPUT, "an output argument is NULL");
    }
}

/* Returns the size that a struct starts with, or 0 after failing the call. */
static size_t struct_size(pidx_call *call, const void *sized) {
    size_t size = *(const size_t *)sized;
    if (size > sizeof size && size <= MAX_STRUCT_SIZE && size % sizeof size == 0) return size;
    FAIL(call, PAIMONIDX_INVALID_INPUT, "the struct_size of the options or result must be set to their sizeof");
    return 0;
}

void pidx_options(pidx_call *call, const void *options, void *copy, size_t size) {
    memset(copy, 0, size);
    if (!options) return;
    size_t given = struct_size(call, options);
    memcpy(copy, options, given < size ? given : size);
    for (size_t i = size; i < given; i++) {
        if (((const char *)options)[i] != 0) {
            FAIL(call, PAIMONIDX_UNSUPPORTED, "an option is set that libpaimonidx " PAIMONIDX_VERSION " lacks");
        }
    }
}

void pidx_expect_result(pidx_call *call, paimonidx_write_result *result) {
    size_t size = result ? struct_size(call, result) : 0;
    if (size == 0) return;
    memset(result, 0, size);
    result->struct_size = size;
    call->result = result;
}

void pidx_set_result(pidx_call *call, const paimonidx_write_result *result) {
    if (!call->result) return;
    size_t size = call->result->struct_size;
    memcpy(call->result, result, size < sizeof *result ? size : sizeof *result);
    call->result->struct_size = size;
}

bool pidx_report_progress(const paimonidx_index_options *options, int64_t done, int64_t total) {
    return options->progress(options->progress_context, done, total);
}
