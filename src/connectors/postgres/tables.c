// Creating, inspecting and swapping tables.
#include "connectors/postgres/target.h"

// DDL that waits behind a long query would hold up every reader behind it.
#define PATIENT "SET LOCAL lock_timeout = '2s'"

// What a swap would leave with the old table. Grants that each new table gets anyway do not count.
#define PINNED                                                                                     \
    "c.relkind <> 'r' OR c.relrowsecurity OR c.relhassubclass OR c.relispartition "                \
    "OR EXISTS (SELECT FROM pg_depend WHERE refclassid = 'pg_class'::regclass AND refobjid = "     \
    "c.oid AND classid::regclass::text IN ('pg_rewrite', 'pg_trigger', 'pg_publication_rel', "     \
    "'pg_proc')) "                                                                                 \
    "OR EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attacl IS NOT NULL) "          \
    "OR EXISTS (SELECT FROM pg_constraint WHERE contype = 'f' AND c.oid IN (conrelid, "            \
    "confrelid)) "                                                                                 \
    "OR EXISTS (SELECT grantee, privilege_type FROM aclexplode(c.relacl) WHERE grantee <> "        \
    "c.relowner EXCEPT SELECT grantee, privilege_type FROM pg_default_acl, aclexplode(defaclacl) " \
    "WHERE defaclobjtype = 'r' AND defaclrole = current_user::text::regrole AND defaclnamespace "  \
    "IN (0, c.relnamespace))"
#define ADORNED                                                                                    \
    "EXISTS (SELECT FROM pg_index JOIN pg_class i ON i.oid = indexrelid WHERE indrelid = c.oid "   \
    "AND NOT indisprimary AND i.relname !~ '^tailrace_[0-9]+_[0-9]+$') OR c.relchecks > 0 "        \
    "OR EXISTS (SELECT FROM pg_attrdef WHERE adrelid = c.oid)"

enum { NAME, ID, COMMENT, IS_PINNED, IS_ADORNED, HAS_ROWS };

bool pg_begin_on(PgConnection *connection, const char *table, Error **err) {
    return pg_run(connection, err, "BEGIN; " PG_TABLE_LOCK, table);
}

static bool read_facts(PgConnection *connection, const char *const *names, size_t count,
                       TableFacts *facts, Error **err) {
    g_autoptr(GString) list = g_string_new("NULL");
    for (size_t i = 0; i < count; i++) {
        g_autofree char *name = pg_sql(connection, ", %q", names[i]);
        g_string_append(list, name);
        table_facts_clear(&facts[i]);
        facts[i] = (TableFacts){0};
    }
    if (!connection->schema)
        return true;
    // query_to_xml runs a query for each row, which spares a round trip for each table.
    g_autoptr(PGresult) result =
        pg_query(connection, err,
                 "SELECT c.relname, c.oid, obj_description(c.oid, 'pg_class'), " PINNED ", " ADORNED
                 ", CASE WHEN c.relkind IN ('r', 'p') AND has_table_privilege(c.oid, 'SELECT') "
                 "THEN query_to_xml('SELECT 1 FROM ' || c.oid::regclass || ' LIMIT 1', false, "
                 "true, '')::text <> '' ELSE true END "
                 "FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE n.nspname = "
                 "%q AND c.relname IN (%s)",
                 connection->schema, list->str);
    g_autoptr(GHashTable) row_of = g_hash_table_new(g_str_hash, g_str_equal);
    for (int row = 0; result && row < PQntuples(result); row++)
        g_hash_table_insert(row_of, PQgetvalue(result, row, NAME), GINT_TO_POINTER(row + 1));
    for (size_t i = 0; i < count; i++) {
        int row = GPOINTER_TO_INT(g_hash_table_lookup(row_of, names[i])) - 1;
        if (row < 0)
            continue;

        facts[i] = (TableFacts){g_strdup(PQgetvalue(result, row, ID)),
                                pg_maker_in_comment(PQgetvalue(result, row, COMMENT)),
                                pg_flag(result, row, HAS_ROWS), pg_flag(result, row, IS_PINNED),
                                pg_flag(result, row, IS_ADORNED)};
    }
    return result != NULL;
}

bool pg_survey(Target *target, const char *const *names, size_t count, TableFacts *facts,
               Error **err) {
    return read_facts((PgConnection *)target, names, count, facts, err);
}

bool pg_inspect(Target *target, const char *name, TableFacts *facts, Error **err) {
    PgConnection *connection = (PgConnection *)target;
    if (strlen(name) > PG_LONGEST_NAME) {
        error_set(err, ERROR_CONFIG, "the name %s is over PostgreSQL's limit of %d bytes", name,
                  PG_LONGEST_NAME);
        return HINT(err, "Give the table a shorter one with `as`");
    }
    return pg_run(connection, err, PG_TABLE_LOCK, name) &&
           read_facts(connection, &name, 1, facts, err);
}

static void put_column(GString *sql, const char *name, const char *type, const char *rest) {
    g_autofree char *line = pg_sql(NULL, "%s\n    %n %s%s",
                                   g_str_has_suffix(sql->str, "(") ? "" : ",", name, type, rest);
    g_string_append(sql, line);
}

static GString *start_ddl(const PgConnection *connection, const char *name) {
    g_autofree char *head = pg_sql(connection, "CREATE TABLE %t (", name);
    return g_string_new(head);
}

static char *own_ddl(const PgConnection *connection, const Destination *destination,
                     const char *maker) {
    const Schema *schema = destination->schema;
    GString *sql = start_ddl(connection, destination->name);
    for (size_t i = 0; i < schema->field_count; i++) {
        g_autofree char *type = pg_type_for_field(&schema->fields[i]);
        put_column(sql, schema->fields[i].name, type,
                   schema->fields[i].nullable ? "" : " NOT NULL");
    }
    for (size_t i = 0; i < schema->key_count && !destination->unsealed; i++) {
        g_autofree char *part =
            pg_sql(NULL, "%s%n%s", i ? ", " : ",\n    PRIMARY KEY (",
                   schema->fields[schema->key[i]].name, i + 1 == schema->key_count ? ")" : "");
        g_string_append(sql, part);
    }
    g_autofree char *comments = pg_comments_sql(connection, destination, maker);
    g_string_append_printf(sql, "\n)%s", comments);
    return g_string_free(sql, false);
}

static char *table_ddl(const PgConnection *connection, const Destination *destination,
                       const char *maker) {
    if (!destination->definition)
        return own_ddl(connection, destination, maker);
    g_autofree char *name = pg_sql(connection, "%t", destination->name);
    return destination_definition(destination, name);
}

char *pg_ddl(Target *target, const Destination *destination, const char *maker) {
    PgConnection *connection = (PgConnection *)target;
    g_autofree char *table = table_ddl(connection, destination, maker);
    g_autofree char *indexes =
        destination->definition ? NULL : pg_indexes_sql(connection, destination, NULL);
    return g_strconcat(table, indexes, NULL);
}

// Only the columns that get rows, with the model's types, so that what fits here fits there.
static char *staging_ddl(const PgConnection *connection, const Destination *destination,
                         const PgLayout *model) {
    GString *sql = start_ddl(connection, destination->name);
    for (size_t i = 0; i < model->count; i++) {
        const PgColumn *column = &model->columns[i];
        if (column->field >= 0 || !destination->schema)
            put_column(sql, column->name, column->type_text,
                       column->nullable || destination->parks ? "" : " NOT NULL");
    }
    if (destination->parks) {
        put_column(sql, PG_VERSION_COLUMN, "bigint", "");
        put_column(sql, PG_DELETED_COLUMN, "boolean", "");
    }
    return g_string_free(g_string_append(sql, "\n)"), false);
}

// Neither rewrites the table, nor disturbs a view.
static bool adapt(PgConnection *connection, const char *name, const Schema *schema, Error **err) {
    g_auto(PgLayout) layout = {0};
    bool adapted = pg_layout_load(connection, name, schema, &layout, err);
    for (size_t i = 0; adapted && i < schema->field_count; i++) {
        g_autofree char *type = pg_type_for_field(&schema->fields[i]);
        adapted =
            layout.of_field[i] || pg_run(connection, err, PATIENT "; ALTER TABLE %t ADD %n %s",
                                         name, schema->fields[i].name, type);
    }
    for (size_t i = 0; adapted && i < layout.count; i++) {
        const PgColumn *column = &layout.columns[i];
        bool frees = column->field < 0
                         ? column->required
                         : !column->nullable && schema->fields[column->field].nullable;
        adapted =
            !frees || pg_run(connection, err, PATIENT "; ALTER TABLE %t ALTER %n DROP NOT NULL",
                             name, column->name);
    }
    return adapted;
}

bool pg_create(Target *target, const Destination *destination, const char *model, const char *maker,
               Error **err) {
    PgConnection *connection = (PgConnection *)target;
    g_auto(PgLayout) layout = {0};
    bool staged = model && !destination->made;
    if (staged && destination->adapts && !adapt(connection, model, destination->schema, err))
        return false;
    if (staged && !pg_layout_load_whole(connection, model, destination->schema, &layout, err))
        return false;
    g_autofree char *sql = staged ? staging_ddl(connection, destination, &layout)
                                  : table_ddl(connection, destination, maker);
    bool complete = !destination->unsealed && !destination->definition;
    return pg_begin_on(connection, destination->name, err) && pg_run(connection, err, "%s", sql) &&
           (!complete || pg_add_indexes(connection, destination, err)) && pg_end(target, err);
}

bool pg_columns(Target *target, const char *name, GPtrArray *names, Error **err) {
    g_auto(PgLayout) layout = {0};
    if (!pg_layout_load((PgConnection *)target, name, NULL, &layout, err))
        return false;
    for (size_t i = 0; i < layout.count; i++) {
        if (!layout.columns[i].generated)
            g_ptr_array_add(names, g_strdup(layout.columns[i].name));
    }
    return true;
}

bool pg_execute(Target *target, const char *sql, Error **err) {
    return pg_run((PgConnection *)target, err, "%s", sql);
}

bool pg_drop(Target *target, const char *name, Error **err) {
    return pg_run((PgConnection *)target, err, PG_TABLE_LOCK "; DROP TABLE IF EXISTS %t", name,
                  name);
}

bool pg_rename(Target *target, const char *from, const char *to, Error **err) {
    return pg_run((PgConnection *)target, err,
                  PG_TABLE_LOCK "; " PATIENT "; ALTER TABLE %t RENAME TO %n", to, from, to);
}

bool pg_exchange(Target *target, const char *name, const char *other, Error **err) {
    PgConnection *connection = (PgConnection *)target;
    g_auto(TableFacts) facts = {0};
    if (!pg_begin_on(connection, name, err) ||
        !pg_run(connection, err, PATIENT "; LOCK TABLE %t", name) ||
        !read_facts(connection, &name, 1, &facts, err))
        return false;
    if (facts.pinned)
        return FAIL(err, ERROR_SCHEMA, "something has come to depend on the target table");
    g_autofree char *aside = g_strconcat("_tailrace_swap_", facts.id, NULL);
    return pg_run(connection, err,
                  "ALTER TABLE %t RENAME TO %n; ALTER TABLE %t RENAME TO %n; ALTER TABLE %t RENAME "
                  "TO %n",
                  name, aside, other, name, aside, other) &&
           pg_end(target, err);
}
