#include "connectors/mysql/gtid.h"

#include "model/value.h"

// For MariaDB, `gtid` alone.
typedef struct {
    Gtid gtid;
    uint64_t last; // the run goes from gtid.number to here
} Run;

struct GtidSet {
    bool mariadb;
    GArray *runs; // in order, and not touching
};

static Run *run_at(const GtidSet *set, size_t index) {
    return &g_array_index(set->runs, Run, index);
}

static int compare_origins(const Gtid *a, const Gtid *b) {
    if (a->domain != b->domain)
        return a->domain < b->domain ? -1 : 1;
    return memcmp(&a->origin, &b->origin, sizeof a->origin);
}

// The first run that is not wholly, with a gap, before the id.
static size_t locate(const GtidSet *set, const Gtid *gtid) {
    size_t low = 0, high = set->runs->len;
    while (low < high) {
        size_t middle = (low + high) / 2;
        const Run *run = run_at(set, middle);
        int order = compare_origins(&run->gtid, gtid);
        if (order < 0 || (order == 0 && !set->mariadb && run->last + 1 < gtid->number))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool joins(const GtidSet *set, size_t index, const Run *run) {
    return index < set->runs->len && compare_origins(&run_at(set, index)->gtid, &run->gtid) == 0 &&
           (set->mariadb || run_at(set, index)->gtid.number <= run->last + 1);
}

static void add_run(GtidSet *set, Run run) {
    size_t first = locate(set, &run.gtid), end = first;
    for (; joins(set, end, &run); end++) {
        if (set->mariadb)
            continue;
        run.gtid.number = MIN(run.gtid.number, run_at(set, end)->gtid.number);
        run.last = MAX(run.last, run_at(set, end)->last);
    }
    if (end == first)
        g_array_insert_val(set->runs, first, run);
    else
        *run_at(set, first) = run;
    if (end > first + 1)
        g_array_remove_range(set->runs, first + 1, end - first - 1);
}

void gtid_set_add(GtidSet *set, const Gtid *gtid) {
    add_run(set, (Run){*gtid, gtid->number});
}

bool gtid_set_covers(const GtidSet *set, const GtidSet *other) {
    for (size_t i = 0; i < other->runs->len; i++) {
        const Run *wanted = run_at(other, i);
        size_t index = locate(set, &wanted->gtid);
        if (!joins(set, index, wanted) || run_at(set, index)->last < wanted->last ||
            (!set->mariadb && run_at(set, index)->gtid.number > wanted->gtid.number))
            return false;
    }
    return true;
}

// Returns how many numbers the dashes separate, or 0 when it is something else.
static size_t parse_numbers(const char *text, uint64_t max, uint64_t numbers[3]) {
    g_auto(GStrv) parts = g_strsplit(text, "-", 3);
    size_t count = 0;
    for (; parts[count]; count++) {
        if (!g_ascii_string_to_unsigned(parts[count], 10, 0, max, &numbers[count], NULL))
            return 0;
    }
    return count;
}

// "0-1-42"
static bool parse_mariadb(GtidSet *set, const char *text) {
    uint64_t numbers[3];
    if (parse_numbers(text, UINT64_MAX, numbers) != 3 || (numbers[0] | numbers[1]) > UINT32_MAX)
        return false;
    gtid_set_add(set, &(Gtid){.domain = (uint32_t)numbers[0],
                              .server = (uint32_t)numbers[1],
                              .number = numbers[2]});
    return true;
}

// "uuid:1-5:8:tag:1-2"
static bool parse_mysql(GtidSet *set, const char *text) {
    g_auto(GStrv) parts = g_strsplit(text, ":", -1);
    Gtid gtid = {0};
    if (!parts[1] || !value_parse_uuid(parts[0], gtid.origin.uuid))
        return false;
    for (char **part = parts + 1; *part; part++) {
        uint64_t numbers[3];
        size_t count = parse_numbers(*part, INT64_MAX, numbers);
        if (count == 1 || (count == 2 && numbers[0] <= numbers[1])) {
            gtid.number = numbers[0];
            add_run(set, (Run){gtid, numbers[count - 1]});
        } else if (g_regex_match_simple("^[a-z_][a-z0-9_]{0,31}$", *part, 0, 0)) {
            memset(gtid.origin.tag, 0, GTID_TAG_SIZE);
            g_strlcpy(gtid.origin.tag, *part, GTID_TAG_SIZE);
        } else {
            return false;
        }
    }
    return true;
}

GtidSet *gtid_set_parse(const char *text, bool mariadb) {
    g_autoptr(GtidSet) set = g_new(GtidSet, 1);
    *set = (GtidSet){mariadb, g_array_new(false, false, sizeof(Run))};
    g_autofree char *lower = g_ascii_strdown(text, -1);
    g_auto(GStrv) items = g_strsplit(lower, ",", -1);
    for (char **item = items; *item; item++) {
        if (*g_strstrip(*item) && !(mariadb ? parse_mariadb(set, *item) : parse_mysql(set, *item)))
            return NULL;
    }
    return g_steal_pointer(&set);
}

void gtid_set_free(GtidSet *set) {
    g_array_unref(set->runs);
    g_free(set);
}

// How many runs from `first` on share its origin.
static size_t runs_of_origin(const GtidSet *set, size_t first) {
    size_t end = first + 1;
    while (end < set->runs->len &&
           compare_origins(&run_at(set, first)->gtid, &run_at(set, end)->gtid) == 0)
        end++;
    return end - first;
}

void gtid_set_put_text(const GtidSet *set, Buffer *out) {
    for (size_t i = 0; i < set->runs->len;) {
        const Gtid *gtid = &run_at(set, i)->gtid;
        buffer_put_text(out, i ? "," : "");
        if (set->mariadb) {
            buffer_printf(out, "%u-%u-%" G_GUINT64_FORMAT, gtid->domain, gtid->server,
                          gtid->number);
            i++;
            continue;
        }
        value_put_uuid(out, gtid->origin.uuid);
        buffer_printf(out, "%s%s", *gtid->origin.tag ? ":" : "", gtid->origin.tag);
        for (size_t end = i + runs_of_origin(set, i); i < end; i++) {
            const Run *run = run_at(set, i);
            buffer_printf(out, ":%" G_GUINT64_FORMAT, run->gtid.number);
            if (run->last != run->gtid.number)
                buffer_printf(out, "-%" G_GUINT64_FORMAT, run->last);
        }
    }
}

void gtid_set_put_binary(const GtidSet *set, Buffer *out) {
    uint64_t origins = 0;
    bool tagged = false;
    for (size_t i = 0; i < set->runs->len; i += runs_of_origin(set, i), origins++)
        tagged |= *run_at(set, i)->gtid.origin.tag != 0;
    // The format with tags shows itself by a 1 at each end of the count.
    buffer_put_le(out, tagged ? UINT64_C(1) << 56 | origins << 8 | 1 : origins, 8);
    for (size_t i = 0; i < set->runs->len;) {
        const GtidOrigin *origin = &run_at(set, i)->gtid.origin;
        buffer_append(out, origin->uuid, sizeof origin->uuid);
        if (tagged) {
            buffer_put_byte(out, (uint8_t)(strlen(origin->tag) << 1));
            buffer_put_text(out, origin->tag);
        }
        size_t count = runs_of_origin(set, i);
        buffer_put_le(out, count, 8);
        for (; count; count--, i++) {
            buffer_put_le(out, run_at(set, i)->gtid.number, 8);
            buffer_put_le(out, run_at(set, i)->last + 1, 8);
        }
    }
}
