#include "base/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define READ_AHEAD (256 * KIB)
// An emptied file up to this size is kept: overwriting its pages is cheaper than getting new ones.
#define REUSED_FILE (80 * MIB)

struct Spool {
    size_t memory_limit;
    int fd; // -1 until the first overflow
    uint64_t file_size;
    Buffer tail; // the bytes after file_size
    Buffer window;
    uint64_t window_offset;
};

Spool *spool_new(size_t memory_limit) {
    Spool *spool = g_new(Spool, 1);
    *spool = (Spool){.memory_limit = memory_limit, .fd = -1};
    return spool;
}

void spool_free(Spool *spool) {
    if (spool->fd >= 0)
        close(spool->fd);
    buffer_clear(&spool->tail);
    buffer_clear(&spool->window);
    g_free(spool);
}

uint64_t spool_size(const Spool *spool) {
    return spool->file_size + spool->tail.size;
}

size_t spool_memory(const Spool *spool) {
    return spool->tail.capacity + spool->window.capacity;
}

// Not /tmp, which is often memory itself.
static const char *spool_directory(void) {
    const char *directory = g_getenv("TMPDIR");
    return directory && *directory ? directory : "/var/tmp";
}

static bool fail_file(Error **err) {
    error_set(err, ERROR_RESTART, "cannot keep pending changes in %s: %s", spool_directory(),
              g_strerror(errno));
    return HINT(err, "Set TMPDIR to a folder that is writable and has room");
}

static bool write_file(Spool *spool, Bytes bytes, Error **err) {
    if (spool->fd < 0) {
        g_autofree char *path = g_build_filename(spool_directory(), "tailrace-XXXXXX", NULL);
        spool->fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
        if (spool->fd < 0)
            return fail_file(err);
        unlink(path);
    }
    for (size_t done = 0; done < bytes.size;) {
        ssize_t written =
            pwrite(spool->fd, bytes.data + done, bytes.size - done, (off_t)spool->file_size);
        if (written < 0)
            return fail_file(err);
        done += (size_t)written;
        spool->file_size += (uint64_t)written;
    }
    return true;
}

bool spool_check_folder(Error **err) {
    g_autoptr(Spool) spool = spool_new(0);
    return write_file(spool, (Bytes){0}, err);
}

static bool write_tail(Spool *spool, Error **err) {
    Bytes tail = buffer_bytes(&spool->tail);
    spool->tail.size = 0;
    return write_file(spool, tail, err);
}

bool spool_append(Spool *spool, Bytes bytes, Error **err) {
    if (G_UNLIKELY(spool->tail.size + bytes.size > spool->memory_limit)) {
        if (!write_tail(spool, err))
            return false;
        if (bytes.size > spool->memory_limit)
            return write_file(spool, bytes, err);
    }
    buffer_append(&spool->tail, bytes.data, bytes.size);
    return true;
}

bool spool_evict(Spool *spool, Error **err) {
    bool written = write_tail(spool, err);
    buffer_clear(&spool->tail);
    buffer_clear(&spool->window);
    return written;
}

void spool_truncate(Spool *spool, uint64_t size) {
    if (size >= spool->file_size) {
        spool->tail.size = size - spool->file_size;
        return;
    }
    if (size == 0 && spool->file_size > REUSED_FILE) {
        close(spool->fd);
        spool->fd = -1;
    }
    spool->file_size = size;
    spool->tail.size = 0;
    if (size == 0)
        buffer_clear(&spool->window);
    spool->window.size = 0;
}

bool spool_patch(Spool *spool, uint64_t offset, Bytes bytes, Error **err) {
    if (offset >= spool->file_size) {
        memcpy(spool->tail.data + (offset - spool->file_size), bytes.data, bytes.size);
        return true;
    }
    spool->window.size = 0;
    return pwrite(spool->fd, bytes.data, bytes.size, (off_t)offset) == (ssize_t)bytes.size ||
           fail_file(err);
}

static bool fill_window(Spool *spool, uint64_t offset, size_t size, Error **err) {
    size_t from_file = MIN(size, spool->file_size - offset);
    buffer_reset(&spool->window, MAX(size, READ_AHEAD) * 2);
    spool->window_offset = offset;
    for (uint8_t *room = buffer_reserve(&spool->window, size); spool->window.size < from_file;) {
        size_t done = spool->window.size;
        ssize_t got = pread(spool->fd, room + done, from_file - done, (off_t)(offset + done));
        if (got <= 0)
            return fail_file(err);
        spool->window.size += (size_t)got;
    }
    buffer_append(&spool->window, spool->tail.data, size - from_file);
    return true;
}

bool spool_read(Spool *spool, uint64_t offset, size_t size, uint64_t read_until, Bytes *out,
                Error **err) {
    g_assert(offset + size <= read_until && read_until <= spool_size(spool));
    if (offset >= spool->file_size) {
        *out = (Bytes){spool->tail.data + (offset - spool->file_size), size};
        return true;
    }
    if (offset < spool->window_offset ||
        offset + size > spool->window_offset + spool->window.size) {
        size_t ahead = MIN(MIN(read_until, spool->file_size) - offset, READ_AHEAD);
        if (!fill_window(spool, offset, MAX(size, ahead), err))
            return false;
    }
    *out = (Bytes){spool->window.data + (offset - spool->window_offset), size};
    return true;
}
