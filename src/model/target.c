#include "model/target.h"

char *destination_definition(const Destination *destination, const char *quoted_name) {
    GString *sql = g_string_new(destination->definition);
    g_string_replace(sql, "{table}", quoted_name, 0);
    return g_string_free(sql, false);
}
