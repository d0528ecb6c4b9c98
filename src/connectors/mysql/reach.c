// Whether a write in statement format can change tables that it does not name: through a trigger,
// a view, a stored function or a cascade.
#include "connectors/mysql/source.h"

#define GRANTED_TO_US                                                                              \
    "privilege_type IN ('TRIGGER', 'EXECUTE') AND "                                                \
    "grantee = CONCAT('''', REPLACE(CURRENT_USER(), '@', '''@'''), '''')"

// The catalog hides triggers and functions from a login without these two privileges.
#define SEES_EVERYTHING                                                                            \
    "(SELECT COUNT(DISTINCT privilege_type) = 2 FROM (SELECT privilege_type FROM "                 \
    "information_schema.user_privileges WHERE " GRANTED_TO_US " UNION ALL SELECT privilege_type "  \
    "FROM information_schema.schema_privileges WHERE " GRANTED_TO_US                               \
    " AND DATABASE() LIKE table_schema) granted)"

// Each finds a way onward from one table: a query's start, and its columns for the table's name.
static const char *const ways[][3] = {
    {"triggers WHERE", "event_object_schema", "event_object_table"},
    {"tables WHERE table_type = 'VIEW' AND", "table_schema", "table_name"},
    {"key_column_usage WHERE", "referenced_table_schema", "referenced_table_name"},
};

static void put_function_test(Buffer *sql, const GPtrArray *calls) {
    buffer_put_text(sql, "EXISTS (SELECT 1 FROM information_schema.routines WHERE routine_type = "
                         "'FUNCTION' AND routine_schema <> 'sys' AND routine_name IN (''");
    for (size_t i = 0; i < calls->len; i++) {
        g_autofree char *name = g_utf8_make_valid(calls->pdata[i], -1);
        buffer_put_text(sql, ", ");
        sql_put_catalog_name(sql, name);
    }
    buffer_put_text(sql, "))");
}

static void put_table_tests(Buffer *sql, const MyConnection *connection, const TableName *table) {
    // Where cascades are not logged, no table under one is followed.
    for (size_t i = 0; i < G_N_ELEMENTS(ways) - !connection->logs_cascades; i++) {
        buffer_printf(sql, " OR EXISTS (SELECT 1 FROM information_schema.%s %s = ", ways[i][0],
                      ways[i][1]);
        sql_put_catalog_name(sql, table->space);
        buffer_printf(sql, " AND %s = ", ways[i][2]);
        sql_put_catalog_name(sql, table->name);
        buffer_put_byte(sql, ')');
    }
}

bool my_write_reaches_further(MyConnection *connection, const Statement *write, bool *further,
                              Error **err) {
    g_auto(Buffer) sql = {0};
    buffer_put_text(&sql, "SELECT " SEES_EVERYTHING ", ");
    put_function_test(&sql, write->calls);
    const char *home = connection->database, *abroad = NULL;
    bool at_home = false;
    for (size_t i = 0; i < write->tables->len; i++) {
        const TableName *table = write->tables->pdata[i];
        put_table_tests(&sql, connection, table);
        if (strcmp(table->space, "mysql") == 0) // it can have no triggers
            continue;
        if (!home || strcmp(table->space, home) == 0)
            at_home = true;
        else
            abroad = table->space;
    }
    g_auto(GStrv) answer = my_query_row(connection, buffer_string(&sql), err);
    if (!answer)
        return false;
    bool blind = strcmp(answer[0], "1") != 0;
    *further = strcmp(answer[1], "0") != 0 || (blind && at_home);
    // Checksum and heartbeat tools write so, to their own databases. Rebuilding everything for each
    // of those statements would stall the job for as long as they run.
    if (blind && abroad && !*further && !connection->warned_of_triggers) {
        connection->warned_of_triggers = true;
        g_warning("a session writes to the database %s in statement format. If a trigger there "
                  "changes the job's tables, that is seen only with the TRIGGER privilege",
                  abroad);
    }
    return true;
}
