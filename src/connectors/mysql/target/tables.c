// Inspecting, swapping and dropping tables.
#include "connectors/mysql/target/target.h"

// The server numbers tables only for those with PROCESS, so the job's carry an id in their comment.
// The user's are never renamed, and have this one.
#define USERS_TABLE "own"

#define LISTED " = DATABASE() AND table_name IN (%s)"

typedef enum { PINS, ADORNS } Effect;

// Each gives tables' names. Views and grants go by name, so they outlast a swap.
static const struct {
    const char *sql;
    Effect effect;
} attachments[] = {
    {"SELECT event_object_table FROM information_schema.triggers WHERE event_object_schema = "
     "DATABASE() AND event_object_table IN (%s)",
     PINS},
    {"SELECT table_name FROM information_schema.referential_constraints WHERE "
     "constraint_schema" LISTED,
     PINS},
    {"SELECT referenced_table_name FROM information_schema.referential_constraints WHERE "
     "unique_constraint_schema = DATABASE() AND referenced_table_name IN (%s)",
     PINS},
    {"SELECT table_name FROM information_schema.statistics WHERE table_schema" LISTED
     " AND index_name <> 'PRIMARY' AND index_name NOT REGEXP '^" MYT_INDEX_PREFIX "[0-9]+$'",
     ADORNS},
    {"SELECT table_name FROM information_schema.table_constraints WHERE table_schema" LISTED
     " AND constraint_type = 'CHECK'",
     ADORNS},
};

static char *stored_name(const MyTarget *session, const char *name) {
    return session->connection->folds_names ? g_utf8_strdown(name, -1) : g_strdup(name);
}

static bool read_attachments(MyTarget *session, const char *list, GHashTable *by_name,
                             Error **err) {
    for (size_t i = 0; i < G_N_ELEMENTS(attachments); i++) {
        g_autoptr(MYSQL_RES) result = myt_query(session, err, attachments[i].sql, list);
        if (!result)
            return false;
        for (MYSQL_ROW row; (row = mysql_fetch_row(result));) {
            TableFacts *facts = g_hash_table_lookup(by_name, row[0]);
            if (facts)
                *(attachments[i].effect == PINS ? &facts->pinned : &facts->adorned) = true;
        }
    }
    return true;
}

bool myt_survey(Target *target, const char *const *names, size_t count, TableFacts *facts,
                Error **err) {
    MyTarget *session = (MyTarget *)target;
    g_autoptr(GString) list = g_string_new(NULL);
    g_autoptr(GHashTable) by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < count; i++) {
        g_autofree char *name = myt_sql("%s%q", i ? ", " : "", names[i]);
        g_string_append(list, name);
        g_hash_table_insert(by_name, stored_name(session, names[i]), &facts[i]);
        table_facts_clear(&facts[i]);
        facts[i] = (TableFacts){0};
    }
    if (!session->has_database || !count)
        return true;
    g_autoptr(MYSQL_RES) result =
        myt_query(session, err,
                  "SELECT table_name, table_comment, table_type <> 'BASE TABLE' OR INSTR(COALESCE("
                  "create_options, ''), 'partitioned') > 0 FROM information_schema.tables WHERE "
                  "table_schema" LISTED,
                  list->str);
    bool any_made = false;
    for (MYSQL_ROW row; result && (row = mysql_fetch_row(result));) {
        TableFacts *found = g_hash_table_lookup(by_name, row[0]);
        if (!found)
            continue;
        myt_read_comment(row[1] ? row[1] : "", found);
        any_made |= found->maker != NULL;
        found->pinned = *row[2] == '1';
        found->id = found->id ? found->id : g_strdup(USERS_TABLE);
        if (!myt_finds(session, &found->has_rows, err, "SELECT 1 FROM %n LIMIT 1", row[0]))
            return false;
    }
    return result && (!any_made || read_attachments(session, list->str, by_name, err));
}

bool myt_inspect(Target *target, const char *name, TableFacts *facts, Error **err) {
    MyTarget *session = (MyTarget *)target;
    if (g_utf8_strlen(name, -1) > MYT_LONGEST_NAME) {
        error_set(err, ERROR_CONFIG, "the name %s is over MySQL's limit of %d characters", name,
                  MYT_LONGEST_NAME);
        return HINT(err, "Give the table a shorter one with `as`");
    }
    return myt_hold(session, "table", name, err) && myt_release(session, "table", name, err) &&
           myt_survey(target, &name, 1, facts, err);
}

bool myt_run_on_take(MyTarget *session, const char *table, char *sql, Error **err) {
    g_autofree char *statement = sql;
    return myt_hold(session, "table", table, err) && myt_run(session, err, "%s", statement) &&
           myt_release(session, "table", table, err);
}

bool myt_columns(Target *target, const char *name, GPtrArray *names, Error **err) {
    g_auto(MyLayout) layout = {0};
    if (!myt_layout_load((MyTarget *)target, name, NULL, &layout, err))
        return false;
    for (size_t i = 0; i < layout.count; i++) {
        if (!layout.columns[i].generated)
            g_ptr_array_add(names, g_strdup(layout.columns[i].name));
    }
    return true;
}

bool myt_execute(Target *target, const char *sql, Error **err) {
    MyTarget *session = (MyTarget *)target;
    return myt_run(session, err,
                   "SET foreign_key_checks = @@global.foreign_key_checks, lock_wait_timeout = "
                   "DEFAULT, sql_mode = DEFAULT") &&
           myt_run(session, err, "%s", sql) && myt_settle(session, err);
}

bool myt_drop(Target *target, const char *name, Error **err) {
    return myt_run_on_take((MyTarget *)target, name, myt_sql("DROP TABLE IF EXISTS %n", name), err);
}

bool myt_rename(Target *target, const char *from, const char *to, Error **err) {
    return myt_run_on_take((MyTarget *)target, to, myt_sql("RENAME TABLE %n TO %n", from, to), err);
}

bool myt_exchange(Target *target, const char *name, const char *other, Error **err) {
    g_auto(TableFacts) facts = {0};
    if (!myt_survey(target, &name, 1, &facts, err))
        return false;
    if (facts.pinned)
        return FAIL(err, ERROR_SCHEMA, "something has come to depend on the target table");
    g_autofree char *aside = g_strconcat("_tailrace_swap_", facts.id, NULL);
    return myt_run_on_take((MyTarget *)target, name,
                           myt_sql("RENAME TABLE %n TO %n, %n TO %n, %n TO %n", name, aside, other,
                                   name, aside, other),
                           err);
}

// TRUNCATE would be quicker, but fails the readers that hold an older snapshot.
bool myt_truncate(Target *target, const char *name, Error **err) {
    return myt_run_on_take((MyTarget *)target, name, myt_sql("DELETE FROM %n", name), err);
}
