// Moves rows between the target's tables, each time in one transaction.
#include "connectors/mysql/target/target.h"

static bool begin_on(MyTarget *session, const MyLayout *layout, Error **err) {
    return myt_hold(session, "table", layout->table, err) && myt_begin(&session->base, err);
}

static bool end_on(MyTarget *session, const MyLayout *layout, Error **err) {
    return myt_end(&session->base, err) && myt_release(session, "table", layout->table, err);
}

static bool delete_keys(MyTarget *session, const MyLayout *layout, const char *from, Error **err) {
    g_autofree char *same = myt_for_key(layout, "held.? = given.?", " AND ");
    return myt_run(session, err, "DELETE held FROM %n AS held JOIN %n AS given ON %s",
                   layout->table, from, same);
}

static bool insert(MyTarget *session, const MyLayout *layout, const char *from, const char *ending,
                   Error **err) {
    g_autofree char *names = myt_for_fields(layout, "?", ", ");
    g_autofree char *sql = myt_sql("INSERT INTO %n (%s) SELECT %s FROM %n AS given %s",
                                   layout->table, names, names, from, ending);
    return myt_write_rows(session, sql, err);
}

bool myt_unpark(Target *target, const Destination *destination, const char *parked, Error **err) {
    MyTarget *session = (MyTarget *)target;
    g_auto(MyLayout) layout = {0};
    return myt_layout_load_whole(session, destination->name, destination->schema, &layout, err) &&
           begin_on(session, &layout, err) && delete_keys(session, &layout, parked, err) &&
           insert(session, &layout, parked, "WHERE NOT " MYT_DELETED_COLUMN, err) &&
           end_on(session, &layout, err);
}

// The bounds are as value_put_text spells them. The source counts a zero date among its NULLs.
static char *span_condition(const MyLayout *layout, const Span *span) {
    const char *name = layout->of_field[span->field]->name;
    bool dated = type_has_date(layout->schema->fields[span->field].type);
    const char *bound = dated ? " AND %n %s %q" : " AND %n %s %s";
    g_autofree char *missing =
        myt_sql(dated ? "NULLIF(MONTH(%n) * DAYOFMONTH(%n), 0)" : "%n", name, name);
    g_autofree char *above = myt_sql(span->above ? bound : "", name, ">", span->above);
    g_autofree char *from = myt_sql(span->from ? bound : "", name, ">=", span->from);
    return myt_sql("%s IS NULL OR %s%s%s", missing, span->only_nulls ? "FALSE" : "TRUE", above,
                   from);
}

// Where rows give way by their key, the span does not count.
bool myt_has_span(Target *target, const char *name, const Pouring *pouring, bool *found,
                  Error **err) {
    MyTarget *session = (MyTarget *)target;
    g_auto(MyLayout) layout = {0};
    if (!myt_layout_load_whole(session, name, pouring->schema, &layout, err) ||
        layout.has_key_index)
        return !*err;
    g_autofree char *condition = span_condition(&layout, pouring->span);
    return myt_finds(session, found, err, "SELECT 1 FROM %n WHERE %s LIMIT 1", name, condition);
}

static bool make_way(MyTarget *session, const MyLayout *layout, const char *from,
                     const Pouring *pouring, Error **err) {
    if (pouring->kind == POUR_OVER_ALL)
        return myt_run(session, err, "DELETE FROM %n", layout->table);
    if (pouring->kind == POUR_BY_KEY || layout->has_key_index)
        return delete_keys(session, layout, from, err);
    g_autofree char *condition = span_condition(layout, pouring->span);
    return myt_run(session, err, "DELETE FROM %n WHERE %s", layout->table, condition);
}

// An append empties the other table as it commits, so doing it again adds nothing.
static bool add_rows(MyTarget *session, const MyLayout *layout, const char *from,
                     const Pouring *pouring, Error **err) {
    if (pouring->kind == POUR_BESIDE)
        return insert(session, layout, from, "", err) &&
               myt_run(session, err, "DELETE FROM %n", from);
    if (pouring->kind == POUR_OVER_ALL || !myt_can_upsert(layout))
        return make_way(session, layout, from, pouring, err) &&
               insert(session, layout, from, "", err);
    g_autofree char *changes = myt_for_fields(layout, "? = given.?", ", ");
    g_autofree char *ending = g_strconcat("ON DUPLICATE KEY UPDATE ", changes, NULL);
    return insert(session, layout, from, ending, err);
}

bool myt_pour(Target *target, const char *name, const char *from, const Pouring *pouring,
              Error **err) {
    MyTarget *session = (MyTarget *)target;
    g_auto(MyLayout) layout = {0};
    return myt_layout_load_whole(session, name, pouring->schema, &layout, err) &&
           begin_on(session, &layout, err) && add_rows(session, &layout, from, pouring, err) &&
           end_on(session, &layout, err);
}
