#include "connectors/oracle/routes.h"

#include "connectors/oracle/table.h"

#define MOST_ROUTES 100000
// Tables get new schemas as they are rebuilt, and with them new object ids.
#define OBJECTS_LIFETIME (1 * SECONDS)

typedef struct {
    Route route;
    char *owner, *table; // as the row had them
} Entry;

struct Routes {
    LogSink *sink;
    Unwanted *unwanted;
    void *context;
    GHashTable *entries; // by object id
    GHashTable *objects; // the Schema for each object id
    GPtrArray *schemas;
    gint64 listed_at;
};

static void entry_free(void *data) {
    Entry *entry = data;
    g_free(entry->route.name.space);
    g_free(entry->route.name.name);
    g_free(entry->owner);
    g_free(entry->table);
    g_free(entry);
}

Routes *routes_new(LogSink *sink, Unwanted *unwanted, void *context) {
    Routes routes = {sink,
                     unwanted,
                     context,
                     g_hash_table_new_full(NULL, NULL, NULL, entry_free),
                     g_hash_table_new(NULL, NULL),
                     g_ptr_array_new_with_free_func((GDestroyNotify)schema_unref),
                     0};
    return g_memdup2(&routes, sizeof routes);
}

void routes_free(Routes *routes) {
    g_hash_table_unref(routes->entries);
    g_hash_table_unref(routes->objects);
    g_ptr_array_unref(routes->schemas);
    g_free(routes);
}

static const Schema *schema_with_object(Routes *routes, uint32_t object) {
    gint64 now = g_get_monotonic_time();
    if (!routes->listed_at || now - routes->listed_at > OBJECTS_LIFETIME) {
        routes->listed_at = now;
        g_hash_table_remove_all(routes->objects);
        g_ptr_array_set_size(routes->schemas, 0);
        routes->sink->schemas(routes->sink, routes->schemas);
        for (size_t i = 0; i < routes->schemas->len; i++) {
            Schema *schema = routes->schemas->pdata[i];
            const json_t *objects = json_object_get(schema->native, "objects");
            for (size_t j = 0; j < json_array_size(objects); j++)
                g_hash_table_insert(
                    routes->objects,
                    GSIZE_TO_POINTER(json_integer_value(json_array_get(objects, j))), schema);
        }
    }
    return g_hash_table_lookup(routes->objects, GUINT_TO_POINTER(object));
}

static Route resolve(Routes *routes, TableName name, uint32_t object) {
    LogSink *sink = routes->sink;
    bool named = *name.space && *name.name && !ora_is_internal_table(name.name);
    void *table = named ? sink->find_table(sink, &name) : NULL;
    const Schema *former = table ? NULL : schema_with_object(routes, object);
    if (former) {
        name = former->table;
        table = sink->find_table(sink, &name);
    } else if (!table && *name.space && *name.name) {
        routes->unwanted(routes->context, &name);
    }
    return (Route){table, {g_strdup(name.space), g_strdup(name.name)}, former != NULL};
}

const Route *routes_find(Routes *routes, const MinedRow *row) {
    Entry *entry = g_hash_table_lookup(routes->entries, GUINT_TO_POINTER(row->object));
    if (entry && bytes_equal(bytes_of(entry->table), row->table) &&
        bytes_equal(bytes_of(entry->owner), row->owner))
        return &entry->route;
    if (g_hash_table_size(routes->entries) >= MOST_ROUTES)
        g_hash_table_remove_all(routes->entries);
    entry = g_new(Entry, 1);
    entry->owner = bytes_to_string(row->owner);
    entry->table = bytes_to_string(row->table);
    entry->route = resolve(routes, (TableName){entry->owner, entry->table}, row->object);
    g_hash_table_insert(routes->entries, GUINT_TO_POINTER(row->object), entry);
    return &entry->route;
}
