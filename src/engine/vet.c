#include "engine/vet.h"

#include "base/text.h"
#include "engine/increment.h"

static Finding *add_problem_at_entry(const Candidate *candidate, Findings *findings,
                                     const char *option, const char *column, const char *problem) {
    const char *place = candidate->entry->place;
    return findings_add(findings, FINDING_PROBLEM, "%s%s`%s` names the column %s, %s",
                        place ? place : "", place ? ": " : "", option, column, problem);
}

// A pattern or a default speaks for many tables, of which only some may have the column.
static int find_column(const Candidate *candidate, const char *option, const char *name,
                       bool required, Findings *findings) {
    const Schema *source = candidate->info->schema;
    int index = schema_find(source, name);
    if (index >= 0 || !required)
        return index;
    g_autofree const char **names = g_new0(const char *, source->field_count + 1);
    for (size_t i = 0; i < source->field_count; i++)
        names[i] = source->fields[i].name;
    const char *closest = text_closest(name, names);
    g_autofree char *all = g_strjoinv(", ", (char **)names);
    Finding *finding =
        add_problem_at_entry(candidate, findings, option, name, "which the table lacks");
    if (closest)
        finding_set_fix(finding, "Did you mean '%s'?", closest);
    else
        finding_set_fix(finding, "Its columns are: %s", all);
    return -1;
}

typedef struct {
    bool taken, in_key;
    const char *type;
    size_t index; // in the new schema
} Choice;

static void choose_columns(const Candidate *candidate, Choice *choices, Findings *findings) {
    const TableOptions *options = &candidate->entry->options;
    int index;
    for (size_t i = 0; i < candidate->info->schema->field_count; i++)
        choices[i].taken = !options->columns;
    for (char **name = options->columns; name && *name; name++) {
        if ((index = find_column(candidate, "columns", *name, true, findings)) >= 0)
            choices[index].taken = true;
    }
    for (char **name = options->exclude_columns; name && *name; name++) {
        bool required =
            candidate->entry->pattern->is_name && !candidate->entry->inherits_exclusions;
        if ((index = find_column(candidate, "exclude_columns", *name, required, findings)) >= 0)
            choices[index].taken = false;
    }
    for (char **pair = options->types; pair && *pair; pair += 2) {
        bool required = candidate->entry->pattern->is_name && !candidate->entry->inherits_types;
        if ((index = find_column(candidate, "types", pair[0], required, findings)) >= 0)
            choices[index].type = pair[1];
    }
}

// Indexes into the source's columns.
static GArray *choose_key(const Candidate *candidate, Choice *choices, Findings *findings) {
    const Schema *source = candidate->info->schema;
    char **named = candidate->entry->options.key;
    GArray *key = g_array_new(false, false, sizeof(size_t));
    for (size_t i = 0; named ? named[i] != NULL : i < source->key_count; i++) {
        int index =
            named ? find_column(candidate, "key", named[i], true, findings) : (int)source->key[i];
        if (index < 0 || choices[index].in_key)
            continue;
        choices[index].in_key = true;
        g_array_append_vals(key, &(size_t){(size_t)index}, 1);
        if (!choices[index].taken)
            finding_set_fix(
                findings_add(findings, FINDING_PROBLEM,
                             "the key column %s is left out, so rows could not be told apart",
                             source->fields[index].name),
                "Take that column too, or name another `key`");
    }
    return key;
}

static bool key_is_enforced(const TableInfo *info, const Choice *choices) {
    for (size_t i = 0; i < info->unique_keys->len; i++) {
        bool covered = true;
        for (char **name = info->unique_keys->pdata[i]; *name; name++)
            covered &= choices[schema_find(info->schema, *name)].in_key;
        if (covered)
            return true;
    }
    return false;
}

static void add_fields(Schema *schema, const Schema *source, Choice *choices, Findings *findings) {
    for (size_t i = 0; i < source->field_count; i++) {
        if (!choices[i].taken)
            continue;
        Field field = source->fields[i];
        field.nullable &= !choices[i].in_key;
        field.target_type = (char *)choices[i].type;
        choices[i].index = schema->field_count;
        schema_add_field(schema, &field);
        if (field.type.kind == TYPE_UNKNOWN)
            finding_set_fix(
                findings_add(findings, FINDING_PROBLEM,
                             "column %s has the type %s, which this version cannot read",
                             field.name, field.source_type),
                "Leave it out with `exclude_columns`");
    }
    if (schema->field_count == 0)
        findings_add(findings, FINDING_PROBLEM, "every column is left out");
}

static void add_indexes(Schema *schema, const Schema *source, const Choice *choices) {
    for (size_t i = 0; i < source->indexes->len; i++) {
        const GArray *whole = source->indexes->pdata[i];

        for (size_t part = 0; part < whole->len; part++) {
            const Choice *choice = &choices[g_array_index(whole, size_t, part)];
            schema_add_index_part(schema, part + 1, choice->taken ? (int)choice->index : -1);
        }
    }
}

static bool remark_counts(const Candidate *candidate, const Remark *remark, const Choice *choices) {
    const Choice *choice = remark->field < 0 ? NULL : &choices[remark->field];
    if (choice && !choice->taken)
        return false;
    return remark->topic == REMARK_ON_LOG ? candidate->purpose != PURPOSE_COPY
                                          : !choice || !choice->type;
}

// Columns that share a remark make one finding.
static void add_remarks(const Candidate *candidate, const Choice *choices, Findings *findings) {
    const GArray *remarks = candidate->info->remarks;
    g_autoptr(GHashTable) made = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = remarks ? remarks->len : 0; i-- > 0;) {
        const Remark *remark = &g_array_index(remarks, Remark, i);
        if (!remark_counts(candidate, remark, choices))
            continue;
        Finding *finding = g_hash_table_lookup(made, remark->message);
        const char *separator = finding ? ", " : ": ";
        if (!finding) {
            finding = findings_add(findings, remark->level, "%s", remark->message);
            g_hash_table_insert(made, remark->message, finding);
        }
        text_replace(&finding->fix, remark->fix);
        if (remark->field >= 0) {
            g_autofree char *rest = finding->message;
            finding->message = g_strconcat(candidate->info->schema->fields[remark->field].name,
                                           separator, rest, NULL);
        }
    }
}

static Schema *shape(const Candidate *candidate, Findings *findings) {
    const Schema *source = candidate->info->schema;
    g_autofree Choice *choices = g_new0(Choice, source->field_count);
    choose_columns(candidate, choices, findings);
    g_autoptr(GArray) key = choose_key(candidate, choices, findings);
    Schema *schema = schema_new_like(source);
    add_fields(schema, source, choices, findings);
    add_indexes(schema, source, choices);
    add_remarks(candidate, choices, findings);
    for (size_t i = 0; i < key->len; i++)
        schema_add_key(schema, choices[g_array_index(key, size_t, i)].index);
    schema->key_enforced = candidate->entry->options.key ? key_is_enforced(candidate->info, choices)
                                                         : source->key_enforced;
    if (candidate->entry->options.key && key->len && !schema->key_enforced && !schema->query)
        finding_set_fix(
            findings_add(findings, FINDING_WARNING,
                         "no unique index backs the `key`; rows that share it become one"),
            "Check that it is unique, and that an index leads with it");
    return schema;
}

static void check_for_log(const Candidate *candidate, const Schema *schema, Findings *findings) {
    const Error *obstacle = candidate->info->log_obstacle;
    if (obstacle)
        finding_set_fix(
            findings_add(findings, FINDING_PROBLEM, "it cannot be synced: %s", obstacle->message),
            "%s", obstacle->hint);
    else if (schema->key_count == 0 && !candidate->entry->options.key)
        finding_set_fix(
            findings_add(findings, FINDING_PROBLEM,
                         "it cannot be synced: it has no primary key, and no unique "
                         "index on NOT NULL columns"),
            "Add one, or name the columns that identify a row in `key`; or leave it out "
            "with `exclude`, and load it with `tailrace copy`");
}

static void check_strategy(const Candidate *candidate, const Schema *schema, Findings *findings) {
    const TableOptions *options = &candidate->entry->options;
    bool incremental = table_is_incremental(options);
    if (candidate->purpose != PURPOSE_COPY &&
        (incremental || strategy_accumulates(options->strategy)))
        findings_add(
            findings, FINDING_WARNING,
            "`sync` mirrors the whole table; a cursor, `upsert` and `append` are for `copy`");
    else if (incremental)
        increment_vet(schema, options, findings);
    else if (options->strategy == STRATEGY_UPSERT && schema->key_count == 0)
        finding_set_fix(
            findings_add(findings, FINDING_PROBLEM,
                         "`upsert` needs a key or a cursor, and it has neither"),
            "Name the columns that identify a row in `key`, or choose another `strategy`");
}

// Adding to the user's rows is no leave to replace them later.
static Verdict judge_users_table(const Candidate *candidate, Findings *findings) {
    Strategy strategy = candidate->entry->options.strategy;
    bool adds = strategy_accumulates(strategy);
    bool borrowed = candidate->facts->has_rows && (adds || strategy == STRATEGY_UNSTATED);
    if (borrowed && candidate->purpose != PURPOSE_FOLLOW &&
        !(adds && candidate->purpose == PURPOSE_COPY))
        finding_set_fix(
            findings_add(findings, FINDING_PROBLEM,
                         "the target table %s holds rows, and this job did not make it",
                         candidate->target_name),
            "Replace its rows with `strategy: replace` (--strategy replace), %sor write elsewhere "
            "with `as`",
            candidate->purpose == PURPOSE_COPY ? "add to them with `upsert` or `append`, " : "");
    return (Verdict){.borrowed = borrowed};
}

static Verdict judge_ownership(const Candidate *candidate, Findings *findings) {
    const TableFacts *facts = candidate->facts;
    if (!facts->id)
        return (Verdict){.made = true};
    const TableState *record = candidate->record;
    bool known =
        record && (g_strcmp0(record->target_id, facts->id) == 0 ||
                   (record->intent == INTENT_SWAP && g_strcmp0(record->shadow_id, facts->id) == 0));
    if (known && !record->borrowed)
        return (Verdict){.made = record->made};
    g_autofree char *mark = state_maker_mark(candidate->state, candidate->target_name);
    if (g_strcmp0(facts->maker, mark) == 0)
        return (Verdict){.made = true};
    return judge_users_table(candidate, findings);
}

bool vet_table(const Candidate *candidate, Target *target, Findings *findings, Verdict *verdict,
               Error **err) {
    unsigned first = findings->len;
    bool follows = candidate->purpose != PURPOSE_COPY;
    g_autoptr(Schema) schema = shape(candidate, findings);
    if (follows)
        check_for_log(candidate, schema, findings);
    check_strategy(candidate, schema, findings);
    if (g_str_has_prefix(candidate->target_name, "_tailrace_"))
        finding_set_fix(findings_add(findings, FINDING_PROBLEM,
                                     "names that start with _tailrace_ are reserved"),
                        "Choose another with `as`");
    *verdict = judge_ownership(candidate, findings);
    const TableOptions *options = &candidate->entry->options;
    const TableFacts *facts = candidate->facts;
    bool stays = target_takes_rows(target->ops) &&
                 (!verdict->made || facts->pinned || (facts->adorned && !options->create));
    verdict->pours =
        facts->id && (stays || (!follows && table_strategy(options) != STRATEGY_REPLACE));
    verdict->adapts = stays && verdict->made && !options->create &&
                      (follows || !strategy_accumulates(table_strategy(options)));
    Destination destination = {candidate->target_name, schema, options->unfit,
                               verdict->made && !verdict->pours, .adapts = verdict->adapts};
    // What the user's DDL makes is assessed once it exists.
    if (!findings_problem(findings, first) && !options->create &&
        !target->ops->assess(target, &destination, follows, findings, err))
        return false;
    for (unsigned i = first; i < findings->len; i++)
        ((Finding *)findings->pdata[i])->table = g_strdup(schema->table.name);
    if (!findings_problem(findings, first))
        verdict->schema = g_steal_pointer(&schema);
    return true;
}

static bool all_named(const Schema *schema, const GPtrArray *names) {
    size_t found = 0;
    for (size_t i = 0; i < names->len; i++)
        found += schema_find(schema, names->pdata[i]) >= 0;
    return found >= schema->field_count;
}

bool vet_created(Target *target, const char *name, Schema *schema, bool follows, Findings *findings,
                 Error **err) {
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    if (schema->query && !target->ops->columns(target, name, names, err))
        return false;
    for (size_t i = 0, count = all_named(schema, names) ? 0 : names->len;
         count == schema->field_count && i < count; i++)
        text_replace(&schema->fields[i].name, names->pdata[i]);
    return target->ops->assess(target, &(Destination){.name = name, .schema = schema}, follows,
                               findings, err);
}

char *vet_options_digest(const TableOptions *options) {
    char **const lists[] = {options->key, options->columns, options->exclude_columns,
                            options->types};
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        for (char **item = lists[i]; item && *item; item++)
            g_string_append_printf(text, "%zu:%zu:%s", i, strlen(*item), *item);
    }
    const char *const texts[] = {options->query, options->create, options->cursor,
                                 options->start_after};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        if (texts[i])
            g_string_append_printf(text, "t%zu:%zu:%s", i, strlen(texts[i]), texts[i]);
    }
    return text->len ? g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, -1) : NULL;
}

char *vet_manner(const TableOptions *options) {
    return g_strdup_printf("%d %" G_GINT64_FORMAT " %" G_GINT64_FORMAT " %s",
                           table_strategy(options), table_keep(options), options->limit,
                           options->lookback ? options->lookback : "");
}
