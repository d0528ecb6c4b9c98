#include "base/file.h"

#include <errno.h>
#include <stdio.h>

bool read_small_file(const char *path, size_t limit, Buffer *contents, Error **err) {
    FILE *file = fopen(path, "rbe");
    if (!file)
        return FAIL(err, ERROR_CONFIG, "cannot read %s: %s", path, g_strerror(errno));
    contents->size = fread(buffer_reserve(contents, limit + 1), 1, limit + 1, file);
    int code = ferror(file) ? errno : 0;
    fclose(file);
    if (code)
        return FAIL(err, ERROR_CONFIG, "cannot read %s: %s", path, g_strerror(code));
    return contents->size <= limit ||
           FAIL(err, ERROR_CONFIG, "%s is larger than the limit of %zu KB", path, limit / KIB);
}
