/* What every call does before and after it enters Go. */
#include <string.h>

#include "bridge.h"

/* No options struct will be this large, so a larger struct_size is uninitialised. */
#define MAX_STRUCT_SIZE 4096

#define FAIL(call, status, literal) pidx_fail(call, status, PAIMONIDX_NOT_COMMITTED, literal, sizeof literal - 1)

pidx_call pidx_begin(const void *handle, paimonidx_token *token, paimonidx_error *error) {
    pidx_call call = {.handle = (uintptr_t)handle, .token = (uintptr_t)token, .error = error};
    if (error) *error = (paimonidx_error){0};
    if (pidx_forked()) {
        FAIL(&call, PAIMONIDX_UNSUPPORTED,
             "paimonidx cannot run in a process that was forked after the library was loaded; spawn workers, or fork "
             "before loading it. In Python, this only holds for a stream that was opened before the fork");
        return call;
    }
    if (pidx_logging()) { /* it would wait for a lock that this thread holds */
        FAIL(&call, PAIMONIDX_INVALID_INPUT, "a log callback must not call paimonidx");
        return call;
    }
    call.interrupts = pidx_interrupts();
    call.interruptible = pidx_prepare_sigint();
    return call;
}

/* Returns a buffer with offset spare bytes, then text and a NUL. */
static char *copy_text(size_t offset, const char *text, size_t size) {
    char *buffer = pidx_allocate(offset + size + 1);
    if (!buffer) return NULL;
    if (size) memcpy(buffer + offset, text, size);
    buffer[offset + size] = '\0';
    return buffer;
}

/*
 * Callers allocate paimonidx_error and it has no struct_size, so it cannot grow.
 * The outcome is therefore the byte before the message.
 */
static const char *const no_memory[] = {
    [PAIMONIDX_NOT_COMMITTED] = "\0out of memory",
    [PAIMONIDX_COMMITTED] = "\1out of memory",
    [PAIMONIDX_COMMIT_UNKNOWN] = "\2out of memory",
};

static void release_error(paimonidx_error *error) {
    const char *buffer = error->message - 1;
    if (buffer != no_memory[(int)*buffer]) pidx_unreference(buffer);
    *error = (paimonidx_error){0};
}

void pidx_fail(pidx_call *call, paimonidx_status status, paimonidx_outcome outcome, const char *message, size_t size) {
    if (call->status != PAIMONIDX_OK) return;
    call->status = status;
    if (!call->error) return;
    char *buffer = copy_text(1, message, size);
    if (buffer) *buffer = (char)outcome;
    *call->error = (paimonidx_error){(buffer ? buffer : no_memory[outcome]) + 1, release_error};
}

paimonidx_outcome paimonidx_error_outcome(const paimonidx_error *error) {
    return error && error->release == release_error ? error->message[-1] : PAIMONIDX_COMMIT_UNKNOWN;
}

static void release_bytes(paimonidx_bytes *bytes) {
    pidx_unreference(bytes->data);
    *bytes = (paimonidx_bytes){0};
}

bool pidx_set_bytes(paimonidx_bytes *bytes, const char *data, size_t size) {
    const char *copy = copy_text(0, data, size);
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
