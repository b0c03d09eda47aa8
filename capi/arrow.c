/*
 * The callbacks of the Arrow C interfaces. Releasing an array or a schema never
 * enters Go, so it is safe on any thread, at exit and in a forked child.
 */
#include <errno.h>
#include <string.h>

#include "_cgo_export.h"

void pidx_consume_stream(struct ArrowArrayStream *stream) {
    if (stream && stream->release) stream->release(stream);
}

void pidx_consume_schema(struct ArrowSchema *schema) {
    if (schema && schema->release) schema->release(schema);
}

void pidx_consume_array(struct ArrowArray *array) {
    if (array && array->release) array->release(array);
}

void pidx_release_array(struct ArrowArray *array) {
    for (int64_t i = 0; i < array->n_children; i++) pidx_consume_array(array->children[i]);
    for (int64_t i = 0; i < array->n_buffers; i++) pidx_unreference(array->buffers[i]);
    array->release = NULL;
    pidx_unreference(array->private_data);
}

void pidx_release_schema(struct ArrowSchema *schema) {
    for (int64_t i = 0; i < schema->n_children; i++) pidx_consume_schema(schema->children[i]);
    schema->release = NULL;
    pidx_unreference(schema->private_data);
}

/* The private_data of our streams. */
struct source {
    void *handle;
    paimonidx_status status; /* of the last callback */
    paimonidx_error error;
};

static void clear_error(struct source *source) {
    if (source->error.release) source->error.release(&source->error);
}

static int to_errno(paimonidx_status status) {
    switch (status) {
    case PAIMONIDX_OK: return 0;
    case PAIMONIDX_NOT_FOUND: return ENOENT;
    case PAIMONIDX_INVALID_INPUT: return EINVAL;
    case PAIMONIDX_UNSUPPORTED: return ENOSYS;
    case PAIMONIDX_CANCELLED: return ECANCELED;
    default: return EIO;
    }
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema) {
    struct source *source = stream->private_data;
    clear_error(source);
    pidx_call call = pidx_begin(source->handle, NULL, &source->error);
    pidx_output(&call, schema, sizeof *schema);
    if (call.status == PAIMONIDX_OK) goStreamSchema(&call, schema);
    return to_errno(source->status = call.status);
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *batch) {
    struct source *source = stream->private_data;
    clear_error(source);
    return to_errno(source->status = paimonidx_next_batch(stream, batch, &source->error));
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    return ((struct source *)stream->private_data)->error.message;
}

static void release_stream(struct ArrowArrayStream *stream) {
    struct source *source = stream->private_data;
    pidx_call call = pidx_begin(source->handle, NULL, NULL);
    if (call.status == PAIMONIDX_OK) goCloseStream(&call);
    clear_error(source);
    pidx_unreference(source);
    stream->release = NULL;
}

bool pidx_open_stream(struct ArrowArrayStream *stream, uintptr_t handle) {
    struct source *source = pidx_allocate(sizeof *source);
    if (!source) return false;
    *source = (struct source){.handle = (void *)handle};
    *stream = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, source};
    return true;
}

/* Returns NULL unless the stream is ours and open. */
static struct source *source_of(struct ArrowArrayStream *stream) {
    return stream && stream->release == release_stream ? stream->private_data : NULL;
}

paimonidx_status paimonidx_next_batch(struct ArrowArrayStream *stream, struct ArrowArray *batch,
                                      paimonidx_error *error) {
    struct source *source = source_of(stream);
    pidx_call call = pidx_begin(source ? source->handle : NULL, NULL, error);
    pidx_output(&call, batch, sizeof *batch);
    if (call.status == PAIMONIDX_OK) goNextBatch(&call, batch);
    return call.status;
}

paimonidx_status paimonidx_set_batch_size(struct ArrowArrayStream *stream, int64_t rows, paimonidx_error *error) {
    struct source *source = source_of(stream);
    pidx_call call = pidx_begin(source ? source->handle : NULL, NULL, error);
    if (call.status == PAIMONIDX_OK) goSetBatchSize(&call, rows);
    return call.status;
}

static paimonidx_status input_status(struct ArrowArrayStream *stream, int code, const char **message) {
    if (code == 0) return PAIMONIDX_OK;
    *message = stream->get_last_error ? stream->get_last_error(stream) : NULL;
    if (!*message) *message = strerror(code);
    struct source *source = source_of(stream);
    return source ? source->status : PAIMONIDX_INVALID_INPUT;
}

paimonidx_status pidx_input_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema, const char **message) {
    return input_status(stream, stream->get_schema(stream, schema), message);
}

paimonidx_status pidx_input_next(struct ArrowArrayStream *stream, struct ArrowArray *array, const char **message) {
    return input_status(stream, stream->get_next(stream, array), message);
}
