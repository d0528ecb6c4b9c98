// Checks before a run: the server, and whether each table can take its source's rows.
#include "connectors/clickhouse/convert.h"
#include "connectors/clickhouse/layout.h"
#include "connectors/clickhouse/target.h"

#define CHECKS_GRANTS_SINCE 2501

static bool check_grant(ChSession *session, const char *grant, Findings *findings, Error **err) {
    g_autofree char *check = g_strconcat("CHECK GRANT ", grant, NULL);
    g_auto(ChRows) granted = {0};
    g_auto(ChRows) user = {0};
    if (!ch_query(session, check, NULL, &granted, err))
        return false;
    if (*ch_rows_get(&granted, 0, 0))
        return true;
    if (!ch_query(session, "SELECT currentUser()", NULL, &user, err))
        return false;
    g_autofree char *fix = ch_sql(session, "GRANT %s TO %n;", grant, ch_rows_get(&user, 0, 0));
    finding_set_fix(findings_add(findings, FINDING_PROBLEM, "the target's login lacks privileges"),
                    "%s", fix);
    return true;
}

static bool check_grants(ChSession *session, Findings *findings, Error **err) {
    g_autofree char *grant =
        ch_sql(session,
               "%sSELECT, INSERT, ALTER MODIFY COLUMN, CREATE TABLE, DROP TABLE, TRUNCATE ON %n.*",
               *session->database_engine ? "" : "CREATE DATABASE, ", session->database);
    return check_grant(session, grant, findings, err) &&
           check_grant(session, "TABLE ENGINE ON ReplacingMergeTree", findings, err);
}

bool ch_check(Target *target, Findings *findings, Error **err) {
    ChSession *session = (ChSession *)target;
    if (session->release < CH_OLDEST_RELEASE)
        findings_add(findings, FINDING_PROBLEM, "%s is too old: 24.2 or later is needed",
                     target->version);
    const char *engine = session->database_engine;
    if (!*engine) {
        findings_add(findings, FINDING_NOTE, "the target database %s will be created",
                     session->database);
    } else if (!g_strv_contains((const char *[]){"Atomic", "Replicated", "Shared", NULL}, engine)) {
        Finding *finding = findings_add(
            findings, FINDING_PROBLEM,
            "the target database %s has the engine %s, which cannot swap tables atomically",
            session->database, engine);
        finding_set_fix(finding, "Name another database in the target's URL; it will be created");
    }
    return session->release < CHECKS_GRANTS_SINCE || check_grants(session, findings, err);
}

static bool can_convert(const ChSession *session, const Field *field, const ChType *type) {
    g_auto(ChConverter) converter;
    return ch_converter_init(&converter, field->type, type, &session->server);
}

static void assess_new_column(const ChSession *session, const Schema *schema, size_t index,
                              Findings *findings) {
    const Field *field = &schema->fields[index];
    g_auto(ChType) type = ch_type_for_field(field);
    if (schema->key_count && (g_ascii_strcasecmp(field->name, CH_SIGN_COLUMN) == 0 ||
                              g_ascii_strcasecmp(field->name, CH_VERSION_COLUMN) == 0)) {
        finding_set_fix(findings_add(findings, FINDING_PROBLEM,
                                     "column %s has the name of one that the target table needs",
                                     field->name),
                        "Leave it out with `exclude_columns`");
    } else if (!can_convert(session, field, &type) ||
               (type.nullable && schema_in_key(schema, index))) {
        finding_set_fix(findings_add(findings, FINDING_PROBLEM,
                                     "column %s (%s) cannot be written as %s", field->name,
                                     field->source_type, field->target_type),
                        "Choose another type in `types`; String holds any value");
    }
}

// One note for all the table's columns whose type is narrower than the source's.
static void note_narrow_dates(const ChSession *session, const Schema *schema, Findings *findings) {
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < schema->field_count; i++) {
        const Field *field = &schema->fields[i];
        bool narrow = (field->type.kind == TYPE_DATE && !session->server.wide_date32) ||
                      (field->type.kind == TYPE_DATETIME && !session->server.wide_datetime64);
        if (narrow && !field->target_type && !field->dialect)
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", field->name);
    }
    if (names->len)
        finding_set_fix(findings_add(findings, FINDING_NOTE,
                                     "%s can hold only the years 1900 to 2299 on this server",
                                     names->str),
                        "If there are other dates, choose a type with `types`, or set `unfit`");
}

static void assess_own_column(const ChSession *session, const ChLayout *layout,
                              const Schema *schema, size_t index, Findings *findings) {
    const Field *field = &schema->fields[index];
    const ChColumn *column = ch_layout_field(layout, index);
    if (!column) {
        finding_set_fix(findings_add(findings, FINDING_PROBLEM,
                                     "the target table has no stored column %s", field->name),
                        "Add it there, or leave it out with `exclude_columns`");
    } else if (!can_convert(session, field, &column->type)) {
        g_auto(ChType) usual = ch_type_for_field(field);
        finding_set_fix(findings_add(findings, FINDING_PROBLEM,
                                     "the target's column %s is %s, which cannot hold %s",
                                     column->name, column->type.name, field->source_type),
                        "Change its type to %s", usual.name);
    } else if (layout->replacing && schema_in_key(schema, index) && !column->sorted_bare) {
        finding_set_fix(findings_add(findings, FINDING_PROBLEM,
                                     "the target table's ORDER BY lacks the key column %s, so "
                                     "different rows would replace each other",
                                     column->name),
                        "Add the column to its ORDER BY");
    } else if (field->nullable && !column->type.nullable) {
        findings_add(findings, FINDING_NOTE,
                     "the target's column %s is not Nullable, so a NULL will stop the table",
                     column->name);
    }
}

static void assess_own_engine(const ChLayout *layout, const Schema *schema, bool for_changes,
                              Findings *findings) {
    const char *engine_fix = "Give it the columns `_sign UInt8` and `_version UInt64` and the "
                             "engine ReplacingMergeTree(_version, _sign), or let the job create it";
    if (!g_str_has_suffix(layout->engine, "MergeTree")) {
        finding_set_fix(findings_add(findings, FINDING_PROBLEM,
                                     "the target is not a table of the MergeTree family"),
                        "Write into another table with `as`");
    } else if (layout->replacing && schema->key_count == 0) {
        finding_set_fix(findings_add(findings, FINDING_PROBLEM,
                                     "the table has no key, and the target's engine would merge "
                                     "rows that only share its ORDER BY"),
                        "Name the columns that identify a row in `key`");
    } else if (for_changes && !ch_layout_takes_changes(layout)) {
        finding_set_fix(findings_add(findings, FINDING_PROBLEM,
                                     "the target table cannot take updates and deletes"),
                        "%s", engine_fix);
    } else if (for_changes && !layout->sign) {
        finding_set_fix(findings_add(findings, FINDING_WARNING,
                                     "the target's engine has no delete flag, so a delete lands as "
                                     "a row with _op = 'delete' or _sign = 1, which FINAL shows"),
                        "Filter those rows out in your queries");
    }
}

// A change replaces a row only if it sorts to the same place.
static void assess_own_order(const ChLayout *layout, Findings *findings) {
    for (size_t i = 0; i < layout->count; i++) {
        const ChColumn *column = &layout->columns[i];
        if (column->sorts && column->role != ROLE_FIELD &&
            (column->role != ROLE_NONE || column->wanders))
            finding_set_fix(
                findings_add(findings, FINDING_PROBLEM,
                             "the target table's ORDER BY has the column %s, which differs "
                             "between the versions of a row",
                             column->name),
                "Take it out of the ORDER BY");
    }
}

bool ch_assess(Target *target, const Destination *destination, bool for_changes, Findings *findings,
               Error **err) {
    ChSession *session = (ChSession *)target;
    const Schema *schema = destination->schema;
    if (destination->made) {
        for (size_t i = 0; i < schema->field_count; i++)
            assess_new_column(session, schema, i, findings);
        note_narrow_dates(session, schema, findings);
        return true;
    }
    g_auto(ChLayout) layout = {0};
    if (!ch_layout_load(session, destination->name, schema, &layout, err))
        return false;
    assess_own_engine(&layout, schema, for_changes, findings);
    if (for_changes)
        assess_own_order(&layout, findings);
    for (size_t i = 0; i < schema->field_count; i++)
        assess_own_column(session, &layout, schema, i, findings);
    return true;
}
