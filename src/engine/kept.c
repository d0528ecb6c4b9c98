#include "engine/kept.h"

#include "base/text.h"

// The state lists dated copies as "STAMP=ID", newest first, between blanks.
#define STAMP_FORMAT "%Y%m%d_%H%M%S"
#define STAMP_SIZE strlen("20240501_090000")

static char *dated_name(const TableState *state, const char *stamp) {
    return g_strdup_printf("%s_old_%.*s", state->target, (int)STAMP_SIZE, stamp);
}

static bool is_free(Run *run, Target *target, const char *name, const char *own_id, bool *vacant,
                    Error **err) {
    g_auto(TableFacts) facts = {0};
    if (!target->ops->inspect(target, name, &facts, err))
        return false;
    RUN_LOCKED(run);
    *vacant = !g_hash_table_contains(run->tables_by_target, name) &&
              (!facts.id || g_strcmp0(facts.id, own_id) == 0);
    return true;
}

// Runs in quick succession take the next free second, so that the names stay in order.
static bool choose_dated_name(Run *run, Target *target, const TableState *state, char **name,
                              Error **err) {
    bool vacant = false;
    for (gint64 time = g_get_real_time() / SECONDS; !vacant; time++) {
        g_autoptr(GDateTime) moment = g_date_time_new_from_unix_utc(time);
        g_autofree char *stamp = g_date_time_format(moment, STAMP_FORMAT);
        if (state->dated && strncmp(stamp, state->dated, STAMP_SIZE) <= 0)
            continue;
        g_free(*name);
        *name = dated_name(state, stamp);
        if (!is_free(run, target, *name, NULL, &vacant, err))
            return false;
    }
    return true;
}

// TABLE_old, unless that is a table in its own right.
bool kept_choose_name(Run *run, Target *target, const Table *table, char **name, Error **err) {
    const TableState *state = table->state;
    if (table_keep(&table->entry->options) > 1)
        return choose_dated_name(run, target, state, name, err);
    static const char *const suffixes[] = {"_old", "_old_tailrace"};
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
        g_autofree char *candidate = g_strconcat(state->target, suffixes[i], NULL);
        bool vacant;
        if (!is_free(run, target, candidate, state->kept_id, &vacant, err))
            return false;
        if (!vacant)
            continue;
        if (i > 0)
            g_message("%s: %s_old is a table in its own right, so the earlier copy is kept as %s",
                      state->source.name, state->target, candidate);
        *name = g_steal_pointer(&candidate);
        return true;
    }
    error_set(err, ERROR_CONFIG, "the earlier copy cannot be kept: %s_old is not the job's",
              state->target);
    return HINT(err, "Rename that table, or set `keep: 0`");
}

// One that someone has renamed or replaced is no longer the job's.
static bool drop_surplus(Target *target, const TableState *state, Error **err) {
    g_auto(GStrv) copies = g_strsplit(state->dated ? state->dated : "", " ", -1);
    for (size_t i = state->keep - 1; i < g_strv_length(copies); i++) {
        g_autofree char *name = dated_name(state, copies[i]);
        const char *id = strchr(copies[i], '=');
        g_auto(TableFacts) facts = {0};
        if (!target->ops->inspect(target, name, &facts, err) ||
            (id && table_is(&facts, id + 1) && !target->ops->drop(target, name, err)))
            return false;
    }
    return true;
}

static bool rename_to_keep(Target *target, const TableState *state, const char *from,
                           const char *id, bool *kept, Error **err) {
    g_auto(TableFacts) earlier = {0};
    g_auto(TableFacts) old = {0};
    if (!target->ops->inspect(target, state->keep_as, &earlier, err) ||
        !target->ops->inspect(target, from, &old, err))
        return false;
    *kept = table_is(&earlier, id); // it was renamed just before a crash
    if (*kept || !table_is(&old, id) || (!old.has_rows && !earlier.id))
        return true;
    if (earlier.id && !table_is(&earlier, state->kept_id)) {
        error_set(err, ERROR_FAILED,
                  "the earlier copy cannot be kept as %s, which is not the job's; it is in %s",
                  state->keep_as, from);
        return HINT(err, "Rename one of them, or set `keep: 0`");
    }
    *kept = true;
    return (!earlier.id || target->ops->drop(target, state->keep_as, err)) &&
           target->ops->rename(target, from, state->keep_as, err);
}

bool kept_install(Target *target, const TableState *state, const char *from, const char *id,
                  bool *kept, Error **err) {
    return rename_to_keep(target, state, from, id, kept, err) &&
           (!*kept || state->keep <= 1 || drop_surplus(target, state, err));
}

void kept_record(TableState *state, const char *id) {
    if (state->keep <= 1) {
        text_replace(&state->kept_id, id);
        return;
    }
    g_auto(GStrv) copies = g_strsplit(state->dated ? state->dated : "", " ", -1);
    GString *list = g_string_new(strchr(state->keep_as, 0) - STAMP_SIZE);
    g_string_append_printf(list, "=%s", id);
    for (size_t i = 0; copies[i] && i < state->keep - 1; i++)
        g_string_append_printf(list, " %s", copies[i]);
    g_free(state->dated);
    state->dated = g_string_free(list, false);
}
