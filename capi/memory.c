/*
 * Reference-counted buffers for everything that the library hands out.
 *
 * Faulting in fresh 4 KiB pages costs more than decoding into them, so all but
 * small buffers are runs of blocks in regions of huge pages, taken first fit.
 * A huge page with no block in use is idle; past a limit, it goes back to the
 * system at once.
 *
 * The gain over arrow-go's mallocator, on 4 million rows of 5 columns and 2 cores
 * (medians of go test ./capi -run '^$' -bench Allocators -count 3):
 *
 *                                this    mallocator
 *   scan, every batch held       92 ms     184 ms
 *   scan, streamed               71 ms     140 ms
 *   indexed lookup of one row   106 us     112 us
 *
 * And mallocator frees only from Go, while an exported array must be safe to
 * release at exit and in a forked child, where Go cannot run.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "bridge.h"

enum {
    BLOCK = 4 << 10,
    PAGE = 2 << 20,
    REGION = 64 << 20,
    BLOCKS_PER_PAGE = PAGE / BLOCK,
    BLOCKS = REGION / BLOCK,
    PAGES = REGION / PAGE,
    MAX_SMALL = 16 << 10,    /* up to here, malloc */
    MAX_POOLED = REGION / 2, /* past here, a mapping of its own */
    MAX_IDLE_PAGES = 32,
};

struct region {
    struct region *next;
    char *base;
    int run_limit;              /* every free run is shorter; saves searching full regions */
    int resident_pages;         /* how many of resident are set */
    bool resident[PAGES];       /* in use or idle */
    int16_t page_use[PAGES];    /* blocks in use */
    uint64_t used[BLOCKS / 64]; /* a bit for each block */
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* guards regions and idle_pages */
static struct region *regions;
static int idle_pages;
static _Atomic int64_t live_bytes;

static void lock(void) { pthread_mutex_lock(&mutex); }
static void unlock(void) { pthread_mutex_unlock(&mutex); }

/* A forked child may still release its results, so it must not inherit a held lock. */
__attribute__((constructor)) static void register_fork_handlers(void) { pthread_atfork(lock, unlock, unlock); }

static size_t round_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

/* Maps size bytes, a multiple of PAGE, at a huge page's boundary. */
static char *map_pages(size_t size) {
    char *mapped = mmap(NULL, size + PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) return NULL;
    size_t lead = round_up((uintptr_t)mapped, PAGE) - (uintptr_t)mapped;
    if (lead) munmap(mapped, lead);
    munmap(mapped + lead + size, PAGE - lead);
    pidx_prefer_huge_pages(mapped + lead, size);
    return mapped + lead;
}

static struct region *new_region(void) {
    struct region *region = calloc(1, sizeof *region);
    if (region && (region->base = map_pages(REGION))) {
        region->run_limit = BLOCKS;
        return region;
    }
    free(region);
    return NULL;
}

/* Returns the first block at or after from that is in the given state, or BLOCKS. */
static int next_block(const struct region *region, int from, bool used) {
    for (; from < BLOCKS; from = (from / 64 + 1) * 64) {
        uint64_t word = region->used[from / 64];
        uint64_t matches = (used ? word : ~word) >> (from % 64);
        if (matches) return from + __builtin_ctzll(matches);
    }
    return BLOCKS;
}

/* Returns the start of the first free run of count blocks, or -1. */
static int find_run(struct region *region, int count) {
    if (count >= region->run_limit) return -1;
    for (int end = 0; end < BLOCKS;) {
        int start = next_block(region, end, false);
        end = next_block(region, start, true);
        if (end - start >= count) return start;
    }
    region->run_limit = count;
    return -1;
}

static void evict_page(struct region *region, int page) {
    pidx_discard_pages(region->base + (size_t)page * PAGE, PAGE);
    region->resident[page] = false;
    region->resident_pages--;
    idle_pages--;
}

static void change_page_use(struct region *region, int page, int blocks) {
    if (!region->resident[page]) {
        region->resident[page] = true;
        region->resident_pages++;
    } else if (region->page_use[page] == 0) {
        idle_pages--;
    }
    region->page_use[page] += blocks;
    if (region->page_use[page] == 0 && ++idle_pages > MAX_IDLE_PAGES) evict_page(region, page);
}

static void mark_run(struct region *region, int start, int count, bool used) {
    for (int end = start + count; start < end;) {
        int bit = start % 64;
        int width = end - start < 64 - bit ? end - start : 64 - bit;
        region->used[start / 64] ^= UINT64_MAX >> (64 - width) << bit;
        change_page_use(region, start / BLOCKS_PER_PAGE, used ? width : -width);
        start += width;
    }
}

static void unmap_empty_regions(void) {
    for (struct region **link = &regions; *link;) {
        struct region *region = *link;
        if (region->resident_pages > 0) {
            link = &region->next;
            continue;
        }
        *link = region->next;
        munmap(region->base, REGION);
        free(region);
    }
}

static int blocks_for(size_t span) { return (int)(round_up(span, BLOCK) / BLOCK); }

static char *take_run(size_t span, void **origin) {
    char *run = NULL;
    lock();
    for (struct region **link = &regions; !run && (*link || (*link = new_region())); link = &(*link)->next) {
        int start = find_run(*link, blocks_for(span));
        if (start < 0) continue;
        mark_run(*link, start, blocks_for(span), true);
        run = (*link)->base + (size_t)start * BLOCK;
        *origin = *link;
    }
    unlock();
    return run;
}

static void return_run(struct region *region, const char *run, size_t span) {
    lock();
    mark_run(region, (int)((run - region->base) / BLOCK), blocks_for(span), false);
    region->run_limit = BLOCKS;
    if (region->resident_pages == 0) unmap_empty_regions();
    unlock();
}

/* A buffer's span holds its header, and pads it so that consumers may read whole vectors. */
static size_t span_of(size_t size) { return PIDX_ALIGNMENT + round_up(size, PIDX_ALIGNMENT); }

void *pidx_allocate(size_t size) {
    if (size > PTRDIFF_MAX) return NULL;
    size_t span = span_of(size);
    void *origin = NULL;
    char *start;
    if (span <= MAX_SMALL) {
        origin = malloc(span + PIDX_ALIGNMENT); /* several times quicker than aligned_alloc */
        start = (char *)round_up((uintptr_t)origin, PIDX_ALIGNMENT);
    } else if (span <= MAX_POOLED) {
        start = take_run(span, &origin);
    } else {
        origin = start = map_pages(round_up(span, PAGE));
    }
    if (!origin) return NULL;
    char *buffer = start + PIDX_ALIGNMENT;
    *(pidx_header *)start = (pidx_header){.references = 1, .self = (uintptr_t)buffer, .size = size, .origin = origin};
    live_bytes += (int64_t)span;
    return buffer;
}

void pidx_unreference(const void *buffer) {
    if (!buffer) return;
    pidx_header *header = (pidx_header *)((uintptr_t)buffer - PIDX_ALIGNMENT);
    if (__atomic_sub_fetch(&header->references, 1, __ATOMIC_ACQ_REL) > 0) return;
    size_t span = span_of(header->size);
    live_bytes -= (int64_t)span;
    if (span <= MAX_SMALL) {
        free(header->origin);
    } else if (span <= MAX_POOLED) {
        return_run(header->origin, (char *)header, span);
    } else {
        munmap(header->origin, round_up(span, PAGE));
    }
}

void pidx_trim(void) {
    lock();
    for (struct region *region = regions; region; region = region->next) {
        for (int page = 0; page < PAGES; page++) {
            if (region->resident[page] && region->page_use[page] == 0) evict_page(region, page);
        }
    }
    unmap_empty_regions();
    unlock();
}

size_t pidx_idle_bytes(void) {
    lock();
    size_t bytes = (size_t)idle_pages * PAGE;
    unlock();
    return bytes;
}

int64_t paimonidx_live_bytes(void) { return live_bytes; }
