#include "engine/intent.h"

#include "base/text.h"
#include "engine/kept.h"

// The fields of the state that an intent reads stay as they are while the table is claimed.
typedef struct {
    Target *target;
    const State *job;
    const TableState *state;
    const char *shadow;
    bool defined_by_user;
    char *kept_id;
} Act;

static bool keep(Act *act, const char *from, const char *id, Error **err) {
    bool kept = false;
    if (act->state->keep_as && id && !kept_install(act->target, act->state, from, id, &kept, err))
        return false;
    act->kept_id = kept ? g_strdup(id) : NULL;
    return true;
}

static bool unpark(const Act *act, Error **err) {
    g_autofree char *parked = state_parking_name(act->job, act->state->target);
    return !act->state->parks ||
           act->target->ops->unpark(act->target, &(Destination){act->shadow, act->state->schema},
                                    parked, err);
}

static bool drop_parking(Target *target, const State *job, const TableState *table, Error **err) {
    g_autofree char *parked = state_parking_name(job, table->target);
    return !table->parks || target->ops->drop(target, parked, err);
}

static bool swap(Act *act, Error **err) {
    Target *target = act->target;
    const TableState *state = act->state;
    g_auto(TableFacts) live = {0};
    g_auto(TableFacts) shadow = {0};
    if (!target->ops->inspect(target, state->target, &live, err) ||
        !target->ops->inspect(target, act->shadow, &shadow, err))
        return false;
    if (!table_is(&live, state->shadow_id)) {
        if (!table_is(&shadow, state->shadow_id))
            return FAIL(err, ERROR_SCHEMA, "its new copy, %s, is gone", act->shadow);
        if (!unpark(act, err))
            return false;
        if (!live.id)
            return target->ops->rename(target, act->shadow, state->target, err);
        if (!table_is(&live, state->target_id))
            return FAIL(err, ERROR_SCHEMA, "someone else has replaced the target table");
        if (live.adorned && !act->defined_by_user)
            return FAIL(err, ERROR_SCHEMA, "the target table has gained an index or a constraint");
        if (!target->ops->exchange(target, state->target, act->shadow, err))
            return false;
    }
    return keep(act, act->shadow, state->target_id, err) &&
           target->ops->drop(target, act->shadow, err);
}

static bool check_live(const Act *act, Error **err) {
    g_auto(TableFacts) live = {0};
    return act->target->ops->inspect(act->target, act->state->target, &live, err) &&
           (table_is(&live, act->state->target_id) ||
            FAIL(err, ERROR_SCHEMA, "someone else has replaced the target table"));
}

// What the new generation has not overwritten is gone from the source.
static bool merge(Act *act, Error **err) {
    Target *target = act->target;
    const TableState *state = act->state;
    g_auto(TableFacts) shadow = {0};
    if (!check_live(act, err) || !target->ops->inspect(target, act->shadow, &shadow, err))
        return false;
    if (!table_is(&shadow, state->shadow_id))
        return true; // it is dropped last
    return target->ops->merge(target, state->target, act->shadow, err) &&
           target->ops->sweep(target, state->target, version_of(state->generation, 0) - 1, err) &&
           target->ops->drop(target, act->shadow, err);
}

static bool pour(Act *act, Error **err) {
    Target *target = act->target;
    const TableState *state = act->state;
    g_auto(TableFacts) shadow = {0};
    g_autofree char *clone = state_clone_name(act->job, state->target);
    Pouring pouring = {state->pour_kind, state->schema, &state->increment.span};
    return check_live(act, err) && target->ops->inspect(target, act->shadow, &shadow, err) &&
           (!table_is(&shadow, state->shadow_id) ||
            (unpark(act, err) &&
             target->ops->pour(target, state->target, act->shadow, &pouring, err))) &&
           target->ops->drop(target, act->shadow, err) && keep(act, clone, state->clone_id, err) &&
           (!state->clone_id || target->ops->drop(target, clone, err));
}

// The user's table may feed views, and is never emptied outright.
static bool empty(Act *act, Error **err) {
    Target *target = act->target;
    const TableState *state = act->state;
    return check_live(act, err) &&
           (state->made || !target->ops->sweep
                ? target->ops->truncate(target, state->target, err)
                : target->ops->sweep(target, state->target,
                                     version_of(state->generation, state->counter), err));
}

bool intent_drop_leftovers(Target *target, const State *job, const TableState *table, Error **err) {
    g_autofree char *shadow = state_shadow_name(job, table->target),
                    *clone = state_clone_name(job, table->target);
    return drop_parking(target, job, table, err) &&
           (!table->shadow_id || target->ops->drop(target, shadow, err)) &&
           (!table->clone_id || target->ops->drop(target, clone, err));
}

static bool discard(Act *act, Error **err) {
    return intent_drop_leftovers(act->target, act->job, act->state, err);
}

static void complete(Run *run, Table *table, const char *kept_id) {
    RUN_LOCKED(run);
    TableState *state = table->state;
    if (state->intent == INTENT_SWAP)
        text_replace(&state->target_id, state->shadow_id);
    if (kept_id)
        kept_record(state, kept_id);
    if (state->intent == INTENT_SWAP || state->intent == INTENT_POUR)
        text_replace(&state->cursor, state->increment.end);
    g_clear_pointer(&state->clone_id, g_free);
    state->parks = false;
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
                                                           [INTENT_DISCARD] = discard,
                                                           [INTENT_POUR] = pour};
    g_autofree char *shadow = state_shadow_name(links->run->state, table->state->target);
    Act act = {links_target(links, err), links->run->state, table->state, shadow,
               table->entry->options.create != NULL};
    bool done = act.target && acts[table->state->intent](&act, err) &&
                drop_parking(act.target, act.job, act.state, err);
    if (done)
        complete(links->run, table, act.kept_id);
    g_free(act.kept_id);
    return done;
}

void intent_fail(Run *run, Table *table, const Error *error) {
    Intent intent = table->state->intent;
    table->state->intent = INTENT_NONE;
    table->state->dirty = true;
    // Whatever is under the shadow's name stays there until the next rebuild, unless a transaction
    // has kept it as it was.
    if (intent != INTENT_POUR || !run->takes_rows)
        g_clear_pointer(&table->state->shadow_id, g_free);
    if (intent == INTENT_DISCARD)
        g_warning("%s: its unfinished copy stays in the target: %s", table->state->source.name,
                  error->message);
    else
        run_table_failed(run, table, table->epoch, error);
}
