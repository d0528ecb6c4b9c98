#include "model/source.h"

const char *const comparison_signs[] = {">", ">=", "<=", "IS NULL", "IS NULL", "IS NOT NULL"};

TableInfo *table_info_new(const TableName *name, json_t *native) {
    TableInfo *info = g_new0(TableInfo, 1);
    info->schema = schema_new(name);
    info->schema->native = native;
    info->unique_keys = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    return info;
}

static void remark_clear(void *remark) {
    g_free(((Remark *)remark)->message);
    g_free(((Remark *)remark)->fix);
}

void table_info_remark(TableInfo *info, const Remark *remark) {
    if (!info->remarks) {
        info->remarks = g_array_new(false, false, sizeof(Remark));
        g_array_set_clear_func(info->remarks, remark_clear);
    }
    Remark copy = *remark;
    copy.message = g_strdup(remark->message);
    copy.fix = g_strdup(remark->fix);
    g_array_append_val(info->remarks, copy);
}

void table_info_free(TableInfo *info) {
    if (!info)
        return;
    schema_unref(info->schema);
    g_ptr_array_unref(info->unique_keys);
    error_free(info->log_obstacle);
    g_clear_pointer(&info->remarks, g_array_unref);
    g_free(info);
}
