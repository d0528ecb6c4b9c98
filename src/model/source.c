#include "model/source.h"

void table_info_free(TableInfo *info) {
    if (!info)
        return;
    schema_unref(info->schema);
    g_ptr_array_unref(info->unique_keys);
    error_free(info->log_obstacle);
    g_free(info);
}
