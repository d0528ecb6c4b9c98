#include "engine/watch.h"

typedef struct {
    Table *table;
    unsigned epoch; // while it lasts, a live table keeps its id
} Watched;

void watch_live_tables(Links *links) {
    Run *run = links->run;
    g_autoptr(GArray) watched = g_array_new(false, false, sizeof(Watched));
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_mutex_lock(&run->mutex);
    for (size_t i = 0; i < run->tables->len; i++) {
        Table *table = run->tables->pdata[i];
        if (table->state->phase == PHASE_LIVE) {
            g_array_append_vals(watched, &(Watched){table, table->epoch}, 1);
            g_ptr_array_add(names, table->state->target);
        }
    }
    g_mutex_unlock(&run->mutex);

    g_autofree TableFacts *facts = g_new0(TableFacts, names->len);
    g_autoptr(Error) error = NULL;
    Target *target = links_target(links, &error);
    if (!target || !target->ops->survey(target, (const char *const *)names->pdata, names->len,
                                        facts, &error)) {
        links_recover(links, &error);
        return;
    }
    RUN_LOCKED(run);
    for (size_t i = 0; i < watched->len; i++) {
        const Watched *item = &g_array_index(watched, Watched, i);
        if (item->table->epoch == item->epoch &&
            g_strcmp0(facts[i].id, item->table->state->target_id) != 0)
            run_rebuild(run, item->table, "someone has dropped or replaced its target table");
        table_facts_clear(&facts[i]);
    }
}
