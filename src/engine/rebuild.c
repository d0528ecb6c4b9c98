#include "engine/rebuild.h"

#include "base/text.h"
#include "engine/increment.h"
#include "engine/intent.h"
#include "engine/kept.h"

typedef struct {
    Links *links;
    Table *table;
    BeginKind kind;
    char *start;
    TableInfo *info;
    TableFacts live, created, clone;
    Verdict verdict;
    uint32_t generation;
    bool in_shadow;
    char *keep_as;
    Increment increment;
    PourKind pour_kind;
} Rebuild;

static void rebuild_clear(Rebuild *rebuild) {
    table_info_free(rebuild->info);
    table_facts_clear(&rebuild->live);
    table_facts_clear(&rebuild->created);
    table_facts_clear(&rebuild->clone);
    increment_clear(&rebuild->increment);
    g_clear_pointer(&rebuild->verdict.schema, schema_unref);
    g_free(rebuild->start);
    g_free(rebuild->keep_as);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Rebuild, rebuild_clear)

// Leaves `*info` NULL when the source has no such table.
static bool describe(Links *links, const Table *table, TableInfo **info, Error **err) {
    Source *source = links_source(links, err);
    if (source && table->entry->options.query)
        return (*info = plan_describe_query(source, &table->state->source, table->entry, err));
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_ptr_array_add(names, &table->state->source);
    g_autoptr(GPtrArray) infos = g_ptr_array_new_with_free_func((GDestroyNotify)table_info_free);
    if (!source || !source->ops->describe(source, names, infos, err))
        return false;
    const TableInfo *found = infos->pdata[0];
    if (found && (!found->is_view || table->entry->pattern->is_name))
        *info = g_steal_pointer(&infos->pdata[0]);
    return true;
}

static Table *table_written_to(Run *run, const char *target_name) {
    RUN_LOCKED(run);
    return g_hash_table_lookup(run->tables_by_target, target_name);
}

static bool check_findings(const Findings *findings, Error **err) {
    const Finding *problem = findings_problem(findings, 0);
    if (!problem)
        return true;
    error_set(err, ERROR_CONFIG, "%s", problem->message);
    return problem->fix && HINT(err, "%s", problem->fix);
}

static bool vet(Rebuild *rebuild, Target *target, Error **err) {
    Run *run = rebuild->links->run;
    const TableState *state = rebuild->table->state;
    if (table_written_to(run, state->target) != rebuild->table) {
        error_set(err, ERROR_CONFIG, "another table of the job is written to %s", state->target);
        return HINT(err, "Give them different names with `as`");
    }
    Purpose purpose = !run->options->follow          ? PURPOSE_COPY
                      : rebuild->kind == BEGIN_EMPTY ? PURPOSE_FOLLOW
                                                     : PURPOSE_SYNC;
    Candidate candidate = {purpose,       rebuild->table->entry, rebuild->info,
                           state->target, &rebuild->live,        run->state,
                           state};
    g_autoptr(GPtrArray) findings = findings_new();
    return target->ops->inspect(target, state->target, &rebuild->live, err) &&
           vet_table(&candidate, target, findings, &rebuild->verdict, err) &&
           check_findings(findings, err);
}

// A sync's first copy loads in place, given versions. `copy` never shows a half-loaded table.
static bool needs_shadow(const Rebuild *rebuild) {
    if (rebuild->kind == BEGIN_EMPTY)
        return false;
    if (!rebuild->links->run->options->follow || rebuild->links->run->takes_rows)
        return true;
    const TableState *state = rebuild->table->state;
    bool untouched = !rebuild->live.has_rows && g_strcmp0(rebuild->live.id, state->target_id) != 0;
    return rebuild->live.id && (rebuild->verdict.made || !untouched);
}

// Above any version in the table, whoever wrote it.
static bool choose_generation(Rebuild *rebuild, Target *target, Error **err) {
    const TableState *state = rebuild->table->state;
    uint64_t highest = 0;
    if (rebuild->live.has_rows && target->ops->max_version &&
        !target->ops->max_version(target, state->target, &highest, err))
        return false;
    rebuild->generation = MAX((uint32_t)(highest >> VERSION_COUNTER_BITS), state->generation) + 1;
    if (rebuild->generation <= VERSION_MAX_GENERATION)
        return true;
    // A swap leaves no old version behind. Among equal versions, the later row wins.
    rebuild->generation = rebuild->verdict.pours ? VERSION_MAX_GENERATION : 1;
    if (rebuild->verdict.pours ? highest <= version_of(VERSION_MAX_GENERATION, 0)
                               : rebuild->in_shadow && (rebuild->verdict.made ||
                                                        !rebuild->links->run->options->follow))
        return true;
    error_set(err, ERROR_FAILED, "the target table holds versions too high to be overwritten");
    return HINT(err, "Empty it, or let the job create it");
}

// The user's rows could not be told from the job's once they shared a span.
static bool check_span_is_free(const Rebuild *rebuild, Target *target, Error **err) {
    const Schema *schema = rebuild->verdict.schema;
    Span span = rebuild->increment.span;
    g_autofree char *from = increment_look_back(schema, &rebuild->table->entry->options, &span);
    span.from = from;
    bool found = false;
    if (!target->ops->has_span(target, rebuild->table->state->target,
                               &(Pouring){POUR_OVER_SPAN, schema, &span}, &found, err) ||
        !found)
        return !*err;
    error_set(err, ERROR_CONFIG,
              "the target table holds rows whose %s is NULL or among those to be copied, and the "
              "job would delete them to avoid doubles",
              schema->fields[span.field].name);
    return HINT(err,
                "Set `start_after` to the table's highest value, or use `upsert` with a `key`");
}

static PourKind choose_pour_kind(const Rebuild *rebuild) {
    const TableOptions *options = &rebuild->table->entry->options;
    Strategy strategy = table_strategy(options);
    if (rebuild->links->run->options->follow || !strategy_accumulates(strategy))
        return POUR_OVER_ALL;
    if (strategy == STRATEGY_UPSERT && rebuild->verdict.schema->key_count)
        return POUR_BY_KEY;
    return table_is_incremental(options) ? POUR_OVER_SPAN : POUR_BESIDE;
}

// The last run's cursor counts only while its rows are there, and are going to stay.
static bool choose_rows(Rebuild *rebuild, Target *target, Error **err) {
    const TableState *state = rebuild->table->state;
    const TableOptions *options = &rebuild->table->entry->options;
    Schema *schema = rebuild->verdict.schema;
    Source *source = rebuild->links->source;
    rebuild->pour_kind = choose_pour_kind(rebuild);
    if (rebuild->links->run->options->follow || !table_is_incremental(options))
        return true;
    bool goes_on = rebuild->pour_kind != POUR_OVER_ALL &&
                   table_is(&rebuild->live, state->target_id) && rebuild->live.has_rows;
    const char *saved = goes_on ? state->cursor : NULL;
    bool by_span = rebuild->pour_kind == POUR_OVER_SPAN;
    if (!increment_choose(source, schema, options, saved, by_span, &rebuild->increment, err))
        return false;
    if (saved || !by_span || !rebuild->live.has_rows)
        return true;
    return increment_narrow(source, schema, &rebuild->increment.span, err) &&
           (!rebuild->verdict.borrowed || check_span_is_free(rebuild, target, err));
}

// Where the live table stays, a copy of it is what gets kept.
static bool prepare_keeping(Rebuild *rebuild, Target *target, Error **err) {
    Run *run = rebuild->links->run;
    const TableState *state = rebuild->table->state;
    if (run->options->follow || !rebuild->live.id ||
        table_keep(&rebuild->table->entry->options) == 0)
        return true;
    if (!kept_choose_name(run, target, rebuild->table, &rebuild->keep_as, err))
        return false;
    g_autofree char *name = state_clone_name(run->state, state->target);
    return !rebuild->verdict.pours ||
           (target->ops->drop(target, name, err) &&
            target->ops->create(target, &(Destination){.name = name}, state->target, NULL, err) &&
            target->ops->pour(target, name, state->target, &(Pouring){POUR_OVER_ALL, NULL, NULL},
                              err) &&
            target->ops->inspect(target, name, &rebuild->clone, err));
}

static bool is_unsealed(const Rebuild *rebuild) {
    bool defined_by_user = rebuild->table->entry->options.create && !rebuild->verdict.pours;
    return rebuild->links->run->takes_rows && rebuild->in_shadow && !defined_by_user;
}

static bool parks_changes(const Rebuild *rebuild) {
    const Run *run = rebuild->links->run;
    return run->takes_rows && run->options->follow && rebuild->in_shadow;
}

static bool create_parking(const Rebuild *rebuild, Target *target, Error **err) {
    const State *job = rebuild->links->run->state;
    g_autofree char *shadow = state_shadow_name(job, rebuild->table->state->target);
    g_autofree char *name = state_parking_name(job, rebuild->table->state->target);
    return !parks_changes(rebuild) ||
           (target->ops->drop(target, name, err) &&
            target->ops->create(target,
                                &(Destination){name, rebuild->verdict.schema, .parks = shadow},
                                shadow, NULL, err));
}

static bool create(Rebuild *rebuild, Target *target, Error **err) {
    const State *job = rebuild->links->run->state;
    const TableState *state = rebuild->table->state;
    g_autofree char *shadow = state_shadow_name(job, state->target);
    // A run that died may have left one, without having saved that it did.
    if (!intent_drop_leftovers(target, job, state, err) ||
        (rebuild->in_shadow && !target->ops->drop(target, shadow, err)))
        return false;
    if (rebuild->live.id && !rebuild->in_shadow)
        return true;
    g_autofree char *mark = state_maker_mark(job, state->target);
    Destination destination = {rebuild->in_shadow ? shadow : state->target,
                               rebuild->verdict.schema,
                               rebuild->table->entry->options.unfit,
                               .made = rebuild->verdict.made && !rebuild->verdict.pours,
                               .definition = rebuild->table->entry->options.create,
                               .adapts = rebuild->verdict.adapts,
                               .unsealed = is_unsealed(rebuild)};
    return target->ops->create(target, &destination, rebuild->live.id ? state->target : NULL, mark,
                               err) &&
           target->ops->inspect(target, destination.name, &rebuild->created, err);
}

static bool check_created(const Rebuild *rebuild, Target *target, Error **err) {
    Run *run = rebuild->links->run;
    if (!rebuild->table->entry->options.create)
        return true;
    g_mutex_lock(&run->mutex);
    g_autofree char *name = rebuild->verdict.pours ? g_strdup(rebuild->table->state->target)
                                                   : run_destination_name(run, rebuild->table);
    g_mutex_unlock(&run->mutex);
    g_autoptr(GPtrArray) findings = findings_new();
    return vet_created(target, name, rebuild->verdict.schema, run->options->follow, findings,
                       err) &&
           check_findings(findings, err);
}

// A table of the user's must be saved as taken over before it gets its first row. After a crash it
// would otherwise look like one that holds the user's rows.
static bool record_tables(Rebuild *rebuild, Error **err) {
    Run *run = rebuild->links->run;
    TableState *state = rebuild->table->state;
    g_mutex_lock(&run->mutex);
    if (!table_is(&rebuild->live, state->target_id))
        table_state_forget_cursor(state);
    bool created_live = rebuild->created.id && !rebuild->in_shadow;
    text_replace(&state->target_id, created_live ? rebuild->created.id : rebuild->live.id);
    text_replace(&state->shadow_id, rebuild->in_shadow ? rebuild->created.id : NULL);
    text_replace(&state->keep_as, rebuild->keep_as);
    text_replace(&state->clone_id, rebuild->clone.id);
    state->keep = (uint32_t)table_keep(&rebuild->table->entry->options);
    state->parks = parks_changes(rebuild);
    state->unsealed = is_unsealed(rebuild);
    state->pours = rebuild->verdict.pours;
    state->pour_kind = rebuild->pour_kind;
    g_free(state->manner);
    state->manner = vet_manner(&rebuild->table->entry->options);
    increment_clear(&state->increment);
    state->increment = rebuild->increment;
    rebuild->increment = (Increment){0};
    state->made = rebuild->verdict.made;
    state->borrowed = rebuild->verdict.borrowed;
    state->generation = rebuild->generation;
    state->dirty = true;
    run_want_save(run, SAVE_PROGRESS);
    g_mutex_unlock(&run->mutex);
    bool written_at_once = rebuild->kind == BEGIN_LOAD && !rebuild->in_shadow;
    return rebuild->verdict.made || !written_at_once || links_save(rebuild->links, err);
}

static void install(Rebuild *rebuild, unsigned epoch) {
    Run *run = rebuild->links->run;
    Table *table = rebuild->table;
    TableState *state = table->state;
    RUN_LOCKED(run);
    if (table->epoch != epoch)
        return; // the log has changed it meanwhile
    g_clear_pointer(&state->schema, schema_unref);
    state->schema = g_steal_pointer(&rebuild->verdict.schema);
    state->dirty = state->schema_dirty = true;
    state->counter = 0;
    state->resumable = table->was_cut = false;
    state->copied_in = run->state->run;
    state->rows_expected = rebuild->info->rows;
    state->tally = (Tally){0};
    table->bytes_expected = rebuild->info->bytes;
    if (rebuild->kind == BEGIN_EMPTY) {
        table_state_leave(state, PHASE_LIVE, NULL);
    } else if (rebuild->start) {
        table->joins_at = g_steal_pointer(&rebuild->start);
        g_ptr_array_add(run->for_follower, table);
        run_wake_follower(run);
    } else {
        state->phase = PHASE_LOADING;
        table_state_add_piece(state, NULL, NULL);
    }
}

static bool note_missing(Run *run, Table *table, unsigned epoch, Error **err) {
    if (!run->options->follow)
        return FAIL(err, ERROR_FAILED, "the source no longer has it");
    RUN_LOCKED(run);
    if (table->epoch != epoch)
        return true;
    if (table->state->target_id)
        g_message("%s is gone from the source; its rows stay in the target",
                  table->state->source.name);
    run_leave(run, table, PHASE_DROPPED, NULL);
    return true;
}

// The position comes before the schema: DDL in between is then in the log, and begins this again.
bool rebuild_begin(Links *links, Table *table, unsigned epoch, BeginKind kind, Error **err) {
    Run *run = links->run;
    g_auto(Rebuild) rebuild = {links, table, kind, .start = NULL};
    if (run->options->follow && kind == BEGIN_LOAD && !(rebuild.start = links_log_end(links, err)))
        return false;
    if (!describe(links, table, &rebuild.info, err))
        return false;
    if (!rebuild.info)
        return note_missing(run, table, epoch, err);
    Target *target = links_target(links, err);
    if (!target || !vet(&rebuild, target, err))
        return false;
    rebuild.in_shadow = needs_shadow(&rebuild);
    if (run->options->schema_only)
        return rebuild.live.id || create(&rebuild, target, err);
    // The check may rename the fields, so it comes as soon as the user's DDL has a table.
    bool exists = rebuild.verdict.pours;
    if ((exists && !check_created(&rebuild, target, err)) ||
        !choose_generation(&rebuild, target, err) || !choose_rows(&rebuild, target, err) ||
        !create(&rebuild, target, err) || !prepare_keeping(&rebuild, target, err) ||
        !record_tables(&rebuild, err) || (!exists && !check_created(&rebuild, target, err)) ||
        !create_parking(&rebuild, target, err))
        return false;
    install(&rebuild, epoch);
    return true;
}

// Without the log, only the catalog can tell that DDL came between two ranges.
static bool check_unchanged(Links *links, const Table *table, Error **err) {
    g_autoptr(TableInfo) info = NULL;
    if (!describe(links, table, &info, err))
        return false;
    return (info && json_equal(info->schema->native, table->state->schema->native)) ||
           FAIL(err, ERROR_SCHEMA, "its columns changed while it was being copied");
}

// The ranges are saved as done first: a sealed table would refuse one that a later run read again.
static bool seal(Links *links, const Table *table, Error **err) {
    if (!table->state->unsealed)
        return true;
    if (table->state->resumable && !links_save(links, err))
        return false;
    g_autofree char *shadow = state_shadow_name(links->run->state, table->state->target);
    Target *target = links_target(links, err);
    Destination destination = {shadow, table->state->schema,
                               .made = table->state->made && !table->state->pours};
    return target && target->ops->seal(target, &destination, err);
}

bool rebuild_finish(Links *links, Table *table, unsigned epoch, Error **err) {
    Run *run = links->run;
    bool follow = run->options->follow;
    if (!seal(links, table, err))
        return false;
    g_autofree char *end = follow ? links_log_end(links, err) : NULL;
    if (follow ? !end : table->was_cut && !check_unchanged(links, table, err))
        return false;
    RUN_LOCKED(run);
    TableState *state = table->state;
    if (table->epoch != epoch)
        return true;
    uint64_t fewest = follow ? 0 : (uint64_t)table->entry->options.min_rows;
    if (state->tally.rows_copied < fewest)
        return FAIL(err, ERROR_FAILED,
                    "the copy brought %" G_GUINT64_FORMAT
                    " rows and `min_rows` is %" G_GUINT64_FORMAT
                    ", so the target is left as it was",
                    state->tally.rows_copied, fewest);
    state->phase = PHASE_DRAINING;
    state->end = g_steal_pointer(&end);
    state->dirty = true;
    run_want_save(run, SAVE_PROGRESS);
    if (follow) {
        g_ptr_array_add(run->for_follower, table);
        run_wake_follower(run);
    } else {
        state->intent = state->pours ? INTENT_POUR : INTENT_SWAP;
    }
    return true;
}
