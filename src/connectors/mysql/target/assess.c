// Checks before a run: the server, and whether each table can take its source's rows.
#include "connectors/mysql/target/convert.h"
#include "connectors/mysql/target/target.h"
#include "model/own_table.h"

#define FINEST_SCALE 6
#define TYPE_PATTERN "^[a-z]+ ?(\\([0-9, ]+\\))?( [a-z0-9_]+)*$"

bool myt_check(Target *target, Findings *findings, Error **err) {
    MyTarget *session = (MyTarget *)target;
    bool read_only, logs_statements;
    if (!myt_finds(session, &read_only, err, "SELECT 1 FROM DUAL WHERE @@read_only") ||
        !myt_finds(session, &logs_statements, err,
                   "SELECT 1 FROM DUAL WHERE @@log_bin AND @@binlog_format = 'STATEMENT'"))
        return false;
    if (read_only)
        finding_set_fix(findings_add(findings, FINDING_PROBLEM, "the target is read-only"),
                        "Connect to its primary");
    if (logs_statements)
        finding_set_fix(
            findings_add(findings, FINDING_PROBLEM,
                         "the target logs statements, so it refuses writes under READ COMMITTED"),
            "SET GLOBAL binlog_format = 'MIXED';");
    if (!session->has_database)
        findings_add(findings, FINDING_NOTE, "the target database %s will be created",
                     session->database);
    if (!session->loads_locally)
        finding_set_fix(findings_add(findings, FINDING_NOTE,
                                     "the target has LOAD DATA LOCAL off, so copies are slower"),
                        "SET GLOBAL local_infile = ON;");
    return true;
}

static bool can_convert(const Field *field, const MyTargetColumn *column) {
    g_auto(MyConverter) converter;
    return myt_converter_init(&converter, field, column);
}

// As a number, '007' is '7'.
static bool merges_values(const Field *field, const MyTargetColumn *column) {
    return !field->type.width && field->type.kind != TYPE_NUMERIC && column->kind != MY_ENUM &&
           (column->folds || column->kind != MY_STRING);
}

static void assess_chosen_type(const Field *field, bool in_key, Findings *findings) {
    g_autofree char *type = g_ascii_strdown(field->target_type, -1);
    MyTargetColumn column = {.type_text = type};
    if (g_regex_match_simple(TYPE_PATTERN, type, G_REGEX_DOLLAR_ENDONLY, 0))
        myt_column_read_type(&column, type);
    g_clear_pointer(&column.labels, g_ptr_array_unref);
    column.folds = column.type.kind == TYPE_TEXT && myt_collation_folds(type);
    if (!can_convert(field, &column))
        finding_set_fix(findings_add(findings, FINDING_PROBLEM,
                                     "column %s (%s) cannot be written as %s", field->name,
                                     field->source_type, field->target_type),
                        "Choose another type in `types`, spelled as SHOW CREATE TABLE does; "
                        "longblob holds any value");
    else if (in_key && merges_values(field, &column))
        finding_set_fix(
            findings_add(findings, FINDING_PROBLEM,
                         "as %s, the key column %s takes different texts for equal",
                         field->target_type, field->name),
            "Choose a varchar with COLLATE utf8mb4_0900_bin, or on MariaDB utf8mb4_nopad_bin");
}

static void assess_new_column(const Schema *schema, size_t index, Findings *findings) {
    const Field *field = &schema->fields[index];
    if (g_utf8_strlen(field->name, -1) > MYT_LONGEST_NAME)
        finding_set_fix(findings_add(findings, FINDING_PROBLEM,
                                     "the name of column %s is over MySQL's limit of %d characters",
                                     field->name, MYT_LONGEST_NAME),
                        "Leave it out with `exclude_columns`, or rename it in a `query`");
    if (field->target_type)
        assess_chosen_type(field, schema_in_key(schema, index), findings);
    else if (type_has_date(field->type) && field->type.scale > FINEST_SCALE)
        finding_set_fix(
            findings_add(findings, FINDING_NOTE, "%s can hold only microseconds here", field->name),
            "If it has finer times, choose varchar(30) with `types`, or set `unfit: clamp`");
}

static void assess_own_column(const MyTarget *session, const MyLayout *layout, size_t index,
                              Findings *findings) {
    const Field *field = &layout->schema->fields[index];
    const MyTargetColumn *column = layout->of_field[index];
    g_autofree char *usual = myt_column_type(session, layout->schema, index);
    OwnColumn own = {0};
    if (column)
        own = (OwnColumn){column->name, column->type_text, can_convert(field, column),
                          merges_values(field, column) && schema_in_key(layout->schema, index)};
    own_column_assess(field, column ? &own : NULL, usual, findings);
}

static bool assess_own_table(MyTarget *session, const MyLayout *layout, bool adapts,
                             bool for_changes, Findings *findings, Error **err) {
    for (size_t i = 0; i < layout->count && !adapts; i++) {
        if (layout->columns[i].required && layout->columns[i].field < 0)
            own_column_needs_value(layout->columns[i].name, findings);
    }
    if (for_changes && !layout->has_key_index)
        own_table_lacks_key(findings);
    bool transactional;
    if (!myt_finds(
            session, &transactional, err,
            "SELECT 1 FROM information_schema.tables JOIN information_schema.engines USING "
            "(engine) WHERE table_schema = DATABASE() AND table_name = %q AND transactions = 'YES'",
            layout->table))
        return false;
    g_autofree char *fix = myt_sql("ALTER TABLE %n ENGINE = InnoDB;", layout->table);
    if (!transactional)
        finding_set_fix(findings_add(findings, FINDING_PROBLEM,
                                     "the target is not a table with transactions, so a failure "
                                     "could leave it half written"),
                        "%s", fix);
    return true;
}

bool myt_assess(Target *target, const Destination *destination, bool for_changes,
                Findings *findings, Error **err) {
    MyTarget *session = (MyTarget *)target;
    const Schema *schema = destination->schema;
    if (g_utf8_strlen(destination->name, -1) > MYT_LONGEST_NAME)
        finding_set_fix(findings_add(findings, FINDING_PROBLEM,
                                     "its name is over MySQL's limit of %d characters",
                                     MYT_LONGEST_NAME),
                        "Give it a shorter one with `as`");
    g_auto(MyLayout) layout = {0};
    if (!destination->made && !myt_layout_load(session, destination->name, schema, &layout, err))
        return false;
    for (size_t i = 0; i < schema->field_count; i++) {
        if (!destination->made && (layout.of_field[i] || !destination->adapts))
            assess_own_column(session, &layout, i, findings);
        else
            assess_new_column(schema, i, findings);
    }
    return destination->made ||
           assess_own_table(session, &layout, destination->adapts, for_changes, findings, err);
}
