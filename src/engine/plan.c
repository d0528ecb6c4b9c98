#include "engine/plan.h"

#include "base/spool.h"
#include "base/text.h"

typedef struct {
    const PlanRequest *request;
    Source *source;
    Target *target;
    Plan *plan;
    GPtrArray *tables, *views; // the source's
    GHashTable *planned;       // by TableName
} Planner;

static void planned_table_free(void *data) {
    PlannedTable *table = data;
    table_name_free(table->source);
    table_info_free(table->info);
    table_facts_clear(&table->facts);
    table_facts_clear(&table->shadow_facts);
    g_clear_pointer(&table->verdict.schema, schema_unref);
    g_free(table->target);
    g_free(table->ddl);
    g_free(table);
}

void plan_free(Plan *plan) {
    g_ptr_array_unref(plan->tables);
    g_ptr_array_unref(plan->findings);
    g_free(plan->source_version);
    g_free(plan->target_version);
    g_free(plan);
}

const TableEntry *plan_select(const Job *job, const char *default_space, const TableName *table,
                              bool is_view) {
    if (default_space && strcmp(default_space, table->space) != 0)
        return NULL;
    const TableEntry *entry = job_select(job, table, is_view);
    return entry && entry->options.query ? NULL : entry; // the query has taken its name
}

TableInfo *plan_describe_query(Source *source, const TableName *name, const TableEntry *entry,
                               Error **err) {
    TableInfo *info = source->ops->describe_query(source, name, entry->options.query, err);
    if (info) {
        error_set(&info->log_obstacle, ERROR_CONFIG, "it is a query, which has no log");
        error_set_hint(&info->log_obstacle,
                       "Load it with `tailrace copy`, and leave it out here with --exclude");
        return info;
    }
    if ((*err)->kind == ERROR_SCHEMA || (*err)->kind == ERROR_FAILED)
        (*err)->kind = ERROR_CONFIG;
    error_add_context(err, "%s: the query of %s", entry->place, name->name);
    return NULL;
}

static const TableState *record_of(const Planner *planner, const TableName *name) {
    return g_hash_table_lookup(planner->request->state->tables, name);
}

static bool matches_any(const Pattern *pattern, const GPtrArray *names) {
    for (size_t i = 0; i < names->len; i++) {
        if (pattern_matches(pattern, names->pdata[i]))
            return true;
    }
    return false;
}

static void report_unmatched(const Planner *planner, const Pattern *pattern, const char *place) {
    Finding *finding = findings_add(
        planner->plan->findings, pattern->is_name ? FINDING_PROBLEM : FINDING_WARNING, "%s%s%s %s",
        place ? place : "", place ? ": " : "",
        pattern->is_name ? "the source has no table" : "no table matches", pattern->text);
    g_auto(GStrv) names = g_new0(char *, planner->tables->len + 1);
    for (size_t i = 0; i < planner->tables->len; i++) {
        const TableName *table = planner->tables->pdata[i];
        names[i] = pattern_names_space(pattern) ? g_strconcat(table->space, ".", table->name, NULL)
                                                : g_strdup(table->name);
    }
    const char *closest = text_closest(pattern->text, (const char *const *)names);
    if (closest)
        finding_set_fix(finding, "Did you mean '%s'?", closest);
    else
        finding_set_fix(finding, "Check the spelling, and that the login may SELECT from it");
}

// Also pins each name to its own letter case where the source has just that.
static void check_entries(const Planner *planner, const GPtrArray *remembered) {
    const Job *job = planner->request->job;
    for (size_t i = 0; i < job->entries->len; i++) {
        const TableEntry *entry = job->entries->pdata[i];
        Pattern *pattern = entry->pattern;
        pattern->exact = pattern->is_name;
        if (entry->options.query || (pattern->is_name && matches_any(pattern, planner->tables)))
            continue;
        pattern->exact = false;
        if (!matches_any(pattern, planner->tables) && !matches_any(pattern, remembered) &&
            !(pattern->is_name && (matches_any(pattern, planner->views) ||
                                   job_narrows_out(job, &(TableName){"", pattern->text}))))
            report_unmatched(planner, pattern, entry->place);
    }
}

static void add_table(Planner *planner, const TableName *name, const TableEntry *entry) {
    PlannedTable *table = g_new0(PlannedTable, 1);
    table->source = table_name_new(name->space, name->name);
    table->entry = entry;
    table->target = job_target_name(planner->request->job, entry, name);
    g_ptr_array_add(planner->plan->tables, table);
    g_hash_table_add(planner->planned, table->source);
}

static void add_tables(Planner *planner, const GPtrArray *names, bool are_views) {
    for (size_t i = 0; i < names->len; i++) {
        const TableName *name = names->pdata[i];
        const TableEntry *entry =
            plan_select(planner->request->job, planner->source->default_space, name, are_views);
        if (entry && !g_hash_table_contains(planner->planned, name))
            add_table(planner, name, entry);
    }
}

static void add_queries(Planner *planner) {
    const Job *job = planner->request->job;
    const char *space = planner->source->default_space;
    for (size_t i = 0; i < job->entries->len; i++) {
        const TableEntry *entry = job->entries->pdata[i];
        TableName name = {(char *)(space ? space : "query"), entry->pattern->text};
        if (entry->options.query && !job_narrows_out(job, &name))
            add_table(planner, &name, entry);
    }
}

static void check_selection(const Planner *planner) {
    const Job *job = planner->request->job;
    Plan *plan = planner->plan;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autoptr(GHashTable) by_target = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < plan->tables->len; i++) {
        PlannedTable *table = plan->tables->pdata[i];
        const TableName *other = g_hash_table_lookup(by_target, table->target);
        if (other)
            finding_set_fix(findings_add(plan->findings, FINDING_PROBLEM,
                                         "%s.%s and %s.%s would both be written to %s",
                                         other->space, other->name, table->source->space,
                                         table->source->name, table->target),
                            "Give them different names with `as`, such as \"{schema}_{table}\"");
        g_hash_table_insert(by_target, table->target, table->source);
        g_ptr_array_add(names, table->source);
    }
    for (size_t i = 0; i < job->only->len; i++) {
        const Pattern *pattern = job->only->pdata[i];
        if (!matches_any(pattern, names))
            findings_add(plan->findings, FINDING_PROBLEM,
                         "--table %s matches none of the job's tables", pattern->text);
    }
    if (names->len == 0 && !findings_problem(plan->findings, 0))
        finding_set_fix(
            findings_add(plan->findings, FINDING_PROBLEM, "the job selects no table"),
            "Check the database in the source's URL, the patterns, and the login's grants");
}

// A sync also keeps the tables that are gone from the source: the log may hold their last changes.
static bool select_tables(Planner *planner, Error **err) {
    if (!job_check_patterns(planner->request->job, err) ||
        !planner->source->ops->list(planner->source, planner->tables, planner->views, err))
        return false;
    g_autoptr(GPtrArray) records = state_tables(planner->request->state);
    g_autoptr(GPtrArray) remembered = g_ptr_array_new();
    for (size_t i = 0; i < records->len && planner->request->purpose != PURPOSE_COPY; i++) {
        TableState *record = records->pdata[i];
        if (record->target_id && planner->request->state->checkpoint.restart)
            g_ptr_array_add(remembered, &record->source);
    }
    check_entries(planner, remembered);
    add_tables(planner, planner->tables, false);
    add_tables(planner, planner->views, true);
    add_tables(planner, remembered, false);
    add_queries(planner);
    check_selection(planner);
    return true;
}

static bool is_intact(const PlannedTable *table, const TableState *record) {
    g_autofree char *options = vet_options_digest(&table->entry->options);
    if (strcmp(record->target, table->target) != 0 || g_strcmp0(record->options, options) != 0)
        return false;
    if (record->intent == INTENT_SWAP)
        return true; // either table may be under either name
    if (record->shadow_id && record->intent == INTENT_NONE)
        return g_strcmp0(record->shadow_id, table->shadow_facts.id) == 0;
    return table->facts.id && g_strcmp0(record->target_id, table->facts.id) == 0;
}

static bool survey_target(const Planner *planner, Error **err) {
    GPtrArray *tables = planner->plan->tables;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < tables->len; i++) {
        PlannedTable *table = tables->pdata[i];
        g_ptr_array_add(names, g_strdup(table->target));
        g_ptr_array_add(names, state_shadow_name(planner->request->state, table->target));
    }
    g_autofree TableFacts *facts = g_new0(TableFacts, names->len);
    if (!planner->target->ops->survey(planner->target, (const char *const *)names->pdata,
                                      names->len, facts, err))
        return false;
    for (size_t i = 0; i < tables->len; i++) {
        PlannedTable *table = tables->pdata[i];
        const TableState *record = record_of(planner, table->source);
        table->facts = facts[2 * i];
        table->shadow_facts = facts[2 * i + 1];
        table->intact = record && is_intact(table, record);
        table->continues = table->intact && planner->request->purpose != PURPOSE_COPY &&
                           table_state_follows(record);
    }
    return true;
}

// Once a sync is under way, a table that only a pattern brings in cannot keep the others from
// starting. It is set aside when its turn comes.
static void soften_problems(const Planner *planner, const PlannedTable *table, unsigned first) {
    bool under_way =
        planner->request->purpose != PURPOSE_COPY && planner->request->state->checkpoint.restart;
    const TableState *record = record_of(planner, table->source);
    g_autofree char *options = vet_options_digest(&table->entry->options);
    bool is_new_request =
        record ? g_strcmp0(record->options, options) != 0 : table->entry->pattern->is_name;
    for (Finding *finding; under_way && !is_new_request &&
                           (finding = findings_problem(planner->plan->findings, first));)
        finding->level = FINDING_WARNING;
}

static bool vet(const Planner *planner, PlannedTable *table, Error **err) {
    Candidate candidate = {
        .purpose = table->continues ? PURPOSE_FOLLOW : planner->request->purpose,
        .entry = table->entry,
        .info = table->info,
        .target_name = table->target,
        .facts = &table->facts,
        .state = planner->request->state,
        .record = record_of(planner, table->source),
    };
    unsigned first = planner->plan->findings->len;
    if (!vet_table(&candidate, planner->target, planner->plan->findings, &table->verdict, err))
        return false;
    soften_problems(planner, table, first);
    if (planner->request->explains && table->verdict.schema && table->verdict.made)
        table->ddl =
            planner->target->ops->ddl(planner->target,
                                      &(Destination){.name = table->target,
                                                     .schema = table->verdict.schema,
                                                     .unfit = table->entry->options.unfit,
                                                     .definition = table->entry->options.create},
                                      NULL);
    return true;
}

static bool vet_tables(const Planner *planner, Error **err) {
    g_autoptr(GPtrArray) wanted = g_ptr_array_new();
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (size_t i = 0; i < planner->plan->tables->len; i++) {
        PlannedTable *table = planner->plan->tables->pdata[i];
        if (table->continues && !planner->request->explains)
            continue;
        g_ptr_array_add(wanted, table);
        if (!table->entry->options.query)
            g_ptr_array_add(names, table->source);
    }
    g_autoptr(GPtrArray) infos = g_ptr_array_new_with_free_func((GDestroyNotify)table_info_free);
    if (names->len && !planner->source->ops->describe(planner->source, names, infos, err))
        return false;
    for (size_t i = 0, described = 0; i < wanted->len; i++) {
        PlannedTable *table = wanted->pdata[i];
        if (!table->entry->options.query)
            table->info = g_steal_pointer(infos->pdata + described++);
        else if (!(table->info =
                       plan_describe_query(planner->source, table->source, table->entry, err)))
            return false;
        if (table->info && !vet(planner, table, err))
            return false;
    }
    return true;
}

static void check_kinship(const Planner *planner) {
    const char *identity = planner->request->state->source_identity;
    Plan *plan = planner->plan;
    plan->kinship =
        identity ? planner->source->ops->recognise(planner->source, identity) : KIN_SAME;
    if (plan->kinship == KIN_STRANGER)
        finding_set_fix(
            findings_add(plan->findings, FINDING_PROBLEM,
                         "the state of the job %s belongs to another source server or database",
                         planner->request->job->options.name),
            "Use another job name, or run `tailrace reset` to start afresh from this source");
}

static bool check_following(const Planner *planner, Error **err) {
    g_autoptr(Error) failure = NULL;
    Findings *findings = planner->plan->findings;
    if (!planner->source->ops->log_open) {
        error_set(err, ERROR_CONFIG, "%s has no log of changes, so it cannot be synced",
                  planner->request->job->source->connector->name);
        return HINT(err, "Use `tailrace copy`; with a `cursor`, each run takes only what is new");
    }
    if (!spool_check_folder(&failure))
        finding_set_fix(findings_add(findings, FINDING_PROBLEM, "%s", failure->message), "%s",
                        failure->hint);
    return planner->source->ops->check_log(planner->source, findings, err);
}

Plan *plan_make(const PlanRequest *request, Source *source, Target *target, Error **err) {
    g_autoptr(Plan) plan = g_new(Plan, 1);
    *plan = (Plan){g_ptr_array_new_with_free_func(planned_table_free), findings_new(),
                   g_strdup(source->version), g_strdup(target->version), KIN_SAME};
    g_autoptr(GPtrArray) tables = g_ptr_array_new_with_free_func((GDestroyNotify)table_name_free);
    g_autoptr(GPtrArray) views = g_ptr_array_new_with_free_func((GDestroyNotify)table_name_free);
    g_autoptr(GHashTable) planned = g_hash_table_new(table_name_hash, table_name_equal);
    Planner planner = {request, source, target, plan, tables, views, planned};
    check_kinship(&planner);
    bool made = (request->purpose == PURPOSE_COPY || check_following(&planner, err)) &&
                target->ops->check(target, plan->findings, err) && select_tables(&planner, err) &&
                survey_target(&planner, err) && vet_tables(&planner, err);
    return made ? g_steal_pointer(&plan) : NULL;
}

Plan *plan_job(Job *job, Purpose purpose, Stop *stop, Error **err) {
    g_autoptr(Source) source = job->source->connector->source->open(job->source, stop, err);
    g_autoptr(Target) target =
        source ? job->target->connector->target->open(job->target, stop, err) : NULL;
    g_autoptr(State) state = target ? state_load(target, job->options.name, err) : NULL;
    return state ? plan_make(&(PlanRequest){job, purpose, state, true}, source, target, err) : NULL;
}
