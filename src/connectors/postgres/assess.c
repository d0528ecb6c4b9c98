// Checks before a run: the login, and whether each table can take its source's rows.
#include "connectors/postgres/target.h"
#include "model/own_table.h"

bool pg_check(Target *target, Findings *findings, Error **err) {
    PgConnection *connection = (PgConnection *)target;
    const char *user = PQuser(connection->handle), *schema = connection->schema;
    g_autoptr(PGresult) result =
        pg_query(connection, err,
                 "SELECT pg_is_in_recovery(), rolsuper OR rolcreatedb, has_schema_privilege(%q, "
                 "'CREATE') FROM pg_roles WHERE rolname = current_user",
                 schema ? schema : "pg_catalog");
    if (!result)
        return false;
    g_autofree char *fix =
        schema ? pg_sql(connection, "GRANT CREATE ON SCHEMA %n TO %n;", schema, user)
               : pg_sql(connection, "CREATE DATABASE %n OWNER %n;", connection->database, user);
    if (pg_flag(result, 0, 0))
        finding_set_fix(findings_add(findings, FINDING_PROBLEM,
                                     "the target is a standby, and cannot be written"),
                        "Connect to its primary");
    else if (!pg_flag(result, 0, schema ? 2 : 1))
        finding_set_fix(findings_add(findings, FINDING_PROBLEM,
                                     "the target's login may not create %s",
                                     schema ? "tables" : "the missing database"),
                        "%s", fix);
    else if (!schema)
        findings_add(findings, FINDING_NOTE, "the target database %s will be created",
                     connection->database);
    return true;
}

static bool can_convert(const Field *field, PgType type) {
    g_auto(PgConverter) converter;
    return pg_converter_init(&converter, field, type);
}

// The server's own parser says whether the text is a type, and nothing more.
static bool assess_chosen_type(PgConnection *connection, const Field *field, Findings *findings,
                               Error **err) {
    g_autoptr(PGresult) type = pg_query(
        connection, err, "SELECT oid, typcategory = 'A' FROM pg_type WHERE oid = %q::regtype",
        field->target_type);
    if (!type && (*err)->kind == ERROR_RETRY)
        return false;
    error_clear(err);
    if (!type ||
        !can_convert(field, (PgType){(unsigned)g_ascii_strtoull(PQgetvalue(type, 0, 0), NULL, 10),
                                     -1, pg_flag(type, 0, 1)}))
        finding_set_fix(findings_add(findings, FINDING_PROBLEM,
                                     "column %s (%s) cannot be written as %s", field->name,
                                     field->source_type, field->target_type),
                        "Choose another type in `types`; bytea holds any value");
    return true;
}

static bool assess_new_column(PgConnection *connection, const Field *field, Findings *findings,
                              Error **err) {
    if (strlen(field->name) > PG_LONGEST_NAME)
        finding_set_fix(findings_add(findings, FINDING_PROBLEM,
                                     "the name of column %s is over PostgreSQL's limit of %d bytes",
                                     field->name, PG_LONGEST_NAME),
                        "Leave it out with `exclude_columns`, or rename it in a `query`");
    if (!field->target_type && type_has_date(field->type) && field->type.scale > PG_FINEST_SCALE)
        finding_set_fix(
            findings_add(findings, FINDING_NOTE, "%s can hold only microseconds here", field->name),
            "If it has finer times, choose text with `types`, or set `unfit: clamp`");
    return !field->target_type || assess_chosen_type(connection, field, findings, err);
}

static void assess_own_column(const PgLayout *layout, size_t index, Findings *findings) {
    const Field *field = &layout->schema->fields[index];
    const PgColumn *column = layout->of_field[index];
    g_autofree char *usual = pg_type_for_field(field);
    OwnColumn own = {0};
    if (column)
        own = (OwnColumn){column->name, column->type_text, can_convert(field, column->type),
                          column->folds && schema_in_key(layout->schema, index)};
    if (own_column_assess(field, column ? &own : NULL, usual, findings) && column &&
        field->nullable && !column->nullable)
        findings_add(findings, FINDING_NOTE,
                     "the target's column %s is NOT NULL, so a NULL will stop the table",
                     column->name);
}

static void assess_own_table(const PgConnection *connection, const PgLayout *layout, bool adapts,
                             bool for_changes, Findings *findings) {
    for (size_t i = 0; i < layout->count && !adapts; i++) {
        if (layout->columns[i].required && layout->columns[i].field < 0)
            own_column_needs_value(layout->columns[i].name, findings);
    }
    if (for_changes && !layout->has_key_index)
        own_table_lacks_key(findings);
    g_autofree char *grant = pg_sql(connection, PG_GRANT_SKIPPING, PQuser(connection->handle));
    if (for_changes && layout->has_foreign_keys && !connection->may_skip_triggers)
        finding_set_fix(findings_add(findings, FINDING_PROBLEM,
                                     "the target table has foreign keys, which changes that are "
                                     "applied as sets would break"),
                        "%s", grant);
}

bool pg_assess(Target *target, const Destination *destination, bool for_changes, Findings *findings,
               Error **err) {
    PgConnection *connection = (PgConnection *)target;
    const Schema *schema = destination->schema;
    if (strlen(destination->name) > PG_LONGEST_NAME)
        finding_set_fix(findings_add(findings, FINDING_PROBLEM,
                                     "its name is over PostgreSQL's limit of %d bytes",
                                     PG_LONGEST_NAME),
                        "Give it a shorter one with `as`");
    g_auto(PgLayout) layout = {0};
    if (!destination->made && !pg_layout_load(connection, destination->name, schema, &layout, err))
        return false;
    for (size_t i = 0; i < schema->field_count; i++) {
        if (!destination->made && (layout.of_field[i] || !destination->adapts))
            assess_own_column(&layout, i, findings);
        else if (!assess_new_column(connection, &schema->fields[i], findings, err))
            return false;
    }
    if (!destination->made)
        assess_own_table(connection, &layout, destination->adapts, for_changes, findings);
    return true;
}
