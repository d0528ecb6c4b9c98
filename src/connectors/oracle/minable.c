// Whether LogMiner can show a table's changes.
#include "connectors/oracle/survey.h"
#include "connectors/oracle/syntax.h"

#define LONGEST_MINED_NAME 30

static void remark(TableInfo *info, int field, FindingLevel level, const char *message,
                   const char *fix) {
    table_info_remark(info, &(Remark){field, REMARK_ON_LOG, level, (char *)message, (char *)fix});
}

static char *alter_table(const TableInfo *info, const char *clause) {
    g_auto(Buffer) sql = {0};
    buffer_put_text(&sql, "ALTER TABLE ");
    ora_put_table(&sql, &info->schema->table);
    buffer_printf(&sql, " %s;", clause);
    return g_strdup(buffer_string(&sql));
}

// One such column makes LogMiner pass over the whole table, whether the job takes it or not.
static bool judge_whole(TableInfo *info, const OraColumn *column, const Field *field) {
    const char *advice = "Leave the table out with `exclude`, and load it with `tailrace copy`";
    if (column->name.size > LONGEST_MINED_NAME)
        error_set(&info->log_obstacle, ERROR_CONFIG,
                  "LogMiner ignores it, because the name of its column %s is longer than %d bytes",
                  column->name.data, LONGEST_MINED_NAME);
    else if (column->kind == ORA_BOOLEAN || column->kind == ORA_JSON ||
             g_str_has_prefix(field->source_type, "VECTOR") ||
             strcmp(field->source_type, "BFILE") == 0)
        error_set(&info->log_obstacle, ERROR_CONFIG,
                  "LogMiner cannot decode a table with a %s column, as %s is", field->source_type,
                  column->name.data);
    return !info->log_obstacle || HINT(&info->log_obstacle, "%s", advice);
}

static void judge_column(TableInfo *info, const OraColumn *column) {
    if (column->kind == ORA_LONG || column->kind == ORA_LONG_RAW)
        remark(info, column->field, FINDING_PROBLEM, "a LONG column can be copied but not synced",
               "Leave it out with `exclude_columns`, or make it a LOB");
    else if (ora_is_lob(column->kind) || column->extended || !column->stored)
        remark(info, column->field, FINDING_NOTE,
               "not in the redo of an update, so each updated row is read again from the source",
               NULL);
}

static void judge_logging(const Survey *survey, const json_t *facts) {
    TableInfo *info = survey->info;
    if (survey->logs_all_columns || json_get_flag(facts, "logs_all_columns"))
        return;
    g_autofree char *fix = alter_table(info, "ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS");
    if (survey->logs_key || json_get_flag(facts, "logs_keys"))
        remark(info, -1, FINDING_WARNING,
               "supplemental logging covers only its key, so each updated row is read again from "
               "the source",
               fix);
    else
        remark(
            info, -1, FINDING_PROBLEM,
            "it has no supplemental logging, so the redo does not say which row an update changes",
            fix);
}

static void judge_storage(const Survey *survey, const json_t *facts) {
    TableInfo *info = survey->info;
    const char *doubt = "Check that a change arrives before you rely on it";
    if (survey->has_identity)
        remark(info, -1, FINDING_WARNING,
               "Oracle's manual says that LogMiner ignores tables with an identity column, though "
               "others report that they work",
               doubt);
    if (survey->is_index_organized)
        remark(info, -1, FINDING_WARNING,
               "it is index-organized, and reports differ on whether LogMiner shows such tables",
               doubt);
    g_autofree char *fix = alter_table(info, "LOGGING");
    if (survey->skips_redo && !json_get_flag(facts, "forces_logging"))
        remark(info, -1, FINDING_WARNING,
               "it is NOLOGGING, so a direct-path load leaves no redo and would be missed", fix);
}

static const char *obstacle_of(const Survey *survey) {
    if (survey->info->is_view)
        return "it is a view, and has no redo";
    if (survey->is_external)
        return "it is an external table, and has no redo";
    if (survey->has_nested_table)
        return "LogMiner ignores it, because it has a nested table";
    return strlen(survey->info->schema->table.name) > LONGEST_MINED_NAME
               ? "LogMiner ignores it, because its name is longer than 30 bytes"
               : NULL;
}

void ora_judge_mining(const Survey *survey, const json_t *facts) {
    TableInfo *info = survey->info;
    const Schema *schema = info->schema;
    if (obstacle_of(survey)) {
        error_set(&info->log_obstacle, ERROR_CONFIG, "%s", obstacle_of(survey));
        error_set_hint(&info->log_obstacle,
                       "Leave it out with `exclude`, and load it with `tailrace copy`");
        return;
    }
    g_autoptr(OraTable) table = ora_table_new(schema);
    for (size_t i = 0; i < schema->field_count; i++) {
        if (!judge_whole(info, ora_field_column(table, i), &schema->fields[i]))
            return;
        judge_column(info, ora_field_column(table, i));
    }
    judge_logging(survey, facts);
    judge_storage(survey, facts);
}
