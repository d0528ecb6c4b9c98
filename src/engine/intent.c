#include "engine/intent.h"

#include "base/text.h"

// The fields of the state that an intent reads stay as they are while the table is claimed.
typedef struct {
    Target *target;
    const TableState *state;
    const char *shadow;
    char *kept_id;
} Act;

static bool is(const TableFacts *facts, const char *id) {
    return facts->id && g_strcmp0(facts->id, id) == 0;
}

static bool keep_old_table(Act *act, const TableFacts *old, Error **err) {
    Target *target = act->target;
    const TableState *state = act->state;
    g_auto(TableFacts) kept = {0};
    if (!target->ops->inspect(target, state->keep_as, &kept, err))
        return false;
    if (is(&kept, state->target_id)) { // it was renamed just before a crash
        act->kept_id = g_strdup(kept.id);
        return true;
    }
    if (!is(old, state->target_id) || (!old->has_rows && !kept.id))
        return true;
    if (kept.id && !is(&kept, state->kept_id)) {
        error_set(err, ERROR_FAILED,
                  "the earlier copy cannot be kept as %s, which is not the job's; it is in %s",
                  state->keep_as, act->shadow);
        return HINT(err, "Rename one of them, or set `keep: 0`");
    }
    act->kept_id = g_strdup(old->id);
    return (!kept.id || target->ops->drop(target, state->keep_as, err)) &&
           target->ops->rename(target, act->shadow, state->keep_as, err);
}

static bool swap(Act *act, Error **err) {
    Target *target = act->target;
    const TableState *state = act->state;
    g_auto(TableFacts) live = {0};
    g_auto(TableFacts) shadow = {0};
    if (!target->ops->inspect(target, state->target, &live, err) ||
        !target->ops->inspect(target, act->shadow, &shadow, err))
        return false;
    const TableFacts *old = &shadow;
    if (!is(&live, state->shadow_id)) {
        if (!is(&shadow, state->shadow_id))
            return FAIL(err, ERROR_SCHEMA, "its new copy, %s, is gone", act->shadow);
        if (!live.id)
            return target->ops->rename(target, act->shadow, state->target, err);
        if (!is(&live, state->target_id))
            return FAIL(err, ERROR_SCHEMA, "someone else has replaced the target table");
        if (!target->ops->exchange(target, state->target, act->shadow, err))
            return false;
        old = &live;
    }
    return (!state->keep_as || keep_old_table(act, old, err)) &&
           target->ops->drop(target, act->shadow, err);
}

static bool check_live(const Act *act, Error **err) {
    g_auto(TableFacts) live = {0};
    return act->target->ops->inspect(act->target, act->state->target, &live, err) &&
           (is(&live, act->state->target_id) ||
            FAIL(err, ERROR_SCHEMA, "someone else has replaced the target table"));
}

// What the new generation has not overwritten is gone from the source.
static bool merge(Act *act, Error **err) {
    Target *target = act->target;
    const TableState *state = act->state;
    g_auto(TableFacts) shadow = {0};
    if (!check_live(act, err) || !target->ops->inspect(target, act->shadow, &shadow, err))
        return false;
    if (!is(&shadow, state->shadow_id))
        return true; // it is dropped last
    return target->ops->merge(target, state->target, act->shadow, err) &&
           target->ops->sweep(target, state->target, version_of(state->generation, 0) - 1, err) &&
           target->ops->drop(target, act->shadow, err);
}

// The user's table may feed views, and is never emptied outright.
static bool empty(Act *act, Error **err) {
    Target *target = act->target;
    const TableState *state = act->state;
    return check_live(act, err) &&
           (state->made ? target->ops->truncate(target, state->target, err)
                        : target->ops->sweep(target, state->target,
                                             version_of(state->generation, state->counter), err));
}

static bool discard(Act *act, Error **err) {
    return act->target->ops->drop(act->target, act->shadow, err);
}

static void complete(Run *run, Table *table, const char *kept_id) {
    RUN_LOCKED(run);
    TableState *state = table->state;
    if (state->intent == INTENT_SWAP)
        text_replace(&state->target_id, state->shadow_id);
    if (kept_id)
        text_replace(&state->kept_id, kept_id);
    g_clear_pointer(&state->shadow_id, g_free);
    state->intent = INTENT_NONE;
    state->dirty = true;
    run_want_save(run, SAVE_PROGRESS);
    if (state->phase == PHASE_DRAINING)
        run_published(run, table);
    g_cond_broadcast(&run->changed);
}

bool intent_carry_out(Links *links, Table *table, Error **err) {
    static bool (*const acts[INTENTS])(Act *, Error **) = {[INTENT_SWAP] = swap,
                                                           [INTENT_MERGE] = merge,
                                                           [INTENT_TRUNCATE] = empty,
                                                           [INTENT_DISCARD] = discard};
    g_autofree char *shadow = state_shadow_name(links->run->state, table->state->target);
    Act act = {links_target(links, err), table->state, shadow, NULL};
    bool done = act.target && acts[table->state->intent](&act, err);
    if (done)
        complete(links->run, table, act.kept_id);
    g_free(act.kept_id);
    return done;
}

void intent_fail(Run *run, Table *table, const Error *error) {
    Intent intent = table->state->intent;
    table->state->intent = INTENT_NONE;
    table->state->dirty = true;
    // Whatever is under the shadow's name stays there until the next rebuild.
    g_clear_pointer(&table->state->shadow_id, g_free);
    if (intent == INTENT_DISCARD)
        g_warning("%s: its unfinished copy stays in the target: %s", table->state->source.name,
                  error->message);
    else
        run_table_failed(run, table, table->epoch, error);
}
