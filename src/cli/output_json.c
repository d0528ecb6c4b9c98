#include "cli/output.h"

static json_t *count(uint64_t number) {
    return json_integer((json_int_t)MIN(number, INT64_MAX));
}

json_t *findings_json(const Findings *findings) {
    json_t *list = json_array();
    for (size_t i = 0; findings && i < findings->len; i++) {
        const Finding *finding = findings->pdata[i];
        json_array_append_new(
            list, json_pack("{ss so so so}", "level", finding_level_names[finding->level], "table",
                            json_text(finding->table), "message", json_text(finding->message),
                            "fix", json_text(finding->fix)));
    }
    return list;
}

static json_t *planned_table_json(const PlannedTable *table) {
    const Schema *schema = table->verdict.schema;
    json_t *key = json_array();
    for (size_t i = 0; schema && i < schema->key_count; i++)
        json_array_append_new(key, json_text(schema->fields[schema->key[i]].name));
    return json_pack("{so so so so so so so}", "name", json_text(table->source->name), "schema",
                     json_text(table->source->space), "target", json_text(table->target), "rows",
                     count(table->info ? table->info->rows : 0), "bytes",
                     count(table->info ? table->info->bytes : 0), "key", key, "ddl",
                     json_text(table->ddl));
}

json_t *plan_json(const Job *job, const Plan *plan) {
    json_t *tables = json_array();
    for (size_t i = 0; i < plan->tables->len; i++)
        json_array_append_new(tables, planned_table_json(plan->tables->pdata[i]));
    return json_pack("{so sb so so so so so so}", "job", json_text(job->options.name), "ok",
                     !findings_problem(plan->findings, 0), "source",
                     json_text(job->source->display), "source_version",
                     json_text(plan->source_version), "target", json_text(job->target->display),
                     "target_version", json_text(plan->target_version), "tables", tables,
                     "findings", findings_json(plan->findings));
}

json_t *report_tables_json(const Report *report) {
    json_t *tables = json_array();
    for (size_t i = 0; report && i < report->tables->len; i++) {
        const TableReport *table = report_table(report, i);
        json_array_append_new(
            tables,
            json_pack("{so so so ss so so so so so so so}", "name", json_text(table->name),
                      "schema", json_text(table->space), "target", json_text(table->target),
                      "phase", phase_names[table->phase], "rows_copied",
                      count(table->tally.rows_copied), "rows_expected", count(table->rows_expected),
                      "changes", count(table->tally.changes), "unfit", count(table->tally.unfit),
                      "zero_dates", count(table->tally.zero_dates), "generation",
                      count(table->generation), "reason", json_text(table->reason)));
    }
    return tables;
}

json_t *status_json(const Report *report) {
    return json_pack("{so sb so so so so}", "job", json_text(report->job), "running",
                     report->running, "position", json_text(report->position), "lag_seconds",
                     report->lag >= 0 ? json_integer(report->lag) : json_null(), "waiting",
                     json_text(report->running ? report->waiting : NULL), "tables",
                     report_tables_json(report));
}
