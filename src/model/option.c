#include "model/option.h"

#include "base/text.h"

typedef struct {
    const char *suffix;
    int64_t factor;
} Unit;

static const Unit plain_units[] = {{"", 1}, {0}};
static const Unit duration_units[] = {{"ms", 1},      {"s", 1000},     {"m", 60000}, {"min", 60000},
                                      {"h", 3600000}, {"d", 86400000}, {0}};
static const Unit size_units[] = {
    {"kb", 1 << 10}, {"kib", 1 << 10}, {"k", 1 << 10},   {"mb", 1 << 20}, {"mib", 1 << 20},
    {"m", 1 << 20},  {"gb", 1 << 30},  {"gib", 1 << 30}, {"g", 1 << 30},  {0}};

static bool same_name(const char *a, const char *b) {
    g_autofree char *left = g_strdelimit(g_strdup(a), "-", '_');
    g_autofree char *right = g_strdelimit(g_strdup(b), "-", '_');
    return g_ascii_strcasecmp(left, right) == 0;
}

const Option *option_find(const Option *table, const char *name) {
    for (; table->name; table++) {
        if (same_name(table->name, name))
            return table;
    }
    return NULL;
}

static bool hint_among(const char *typed, const char *const *known, Error **err) {
    const char *closest = text_closest(typed, known);
    if (closest)
        return HINT(err, "Did you mean '%s'?", closest);
    g_autofree char *list = g_strjoinv(", ", (char **)known);
    return HINT(err, "Use one of: %s", list);
}

bool option_fail_unknown(const Option *const *tables, const char *name, Error **err) {
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (; *tables; tables++) {
        for (const Option *option = *tables; option->name; option++)
            g_ptr_array_add(names, (char *)option->name);
    }
    g_ptr_array_add(names, NULL);
    error_set(err, ERROR_CONFIG, "unknown option '%s'", name);
    return hint_among(name, (const char *const *)names->pdata, err);
}

static bool parse_choice(const Option *option, const char *const *choices, const char *text,
                         int *out, Error **err) {
    for (int i = 0; choices[i]; i++) {
        if (same_name(choices[i], text)) {
            *out = i;
            return true;
        }
    }
    error_set(err, ERROR_CONFIG, "%s cannot be '%s'", option->name, text);
    return hint_among(text, choices, err);
}

static bool parse_flag(const Option *option, const char *text, bool *out, Error **err) {
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1", NULL};
    int index = 0;
    if (!parse_choice(option, words, text, &index, err))
        return false;
    *out = index % 2;
    return true;
}

// NaN when the text is not a number with one of the units.
static double read_quantity(const char *text, const Unit *units) {
    g_auto(GStrv) groups = g_strsplit(text, "_", -1);
    g_autofree char *joined = g_strjoinv("", groups);
    char *suffix = joined;
    double number = g_ascii_isdigit(*joined) ? g_ascii_strtod(joined, &suffix) : __builtin_nan("");
    g_strstrip(suffix);
    for (; units->suffix; units++) {
        if (g_ascii_strcasecmp(units->suffix, suffix) == 0)
            return number * (double)units->factor;
    }
    return number == 0 && !*suffix ? 0 : __builtin_nan("");
}

static bool parse_quantity(const Option *option, const char *text, int64_t *out, Error **err) {
    const Unit *units = option->kind == OPTION_DURATION ? duration_units
                        : option->kind == OPTION_SIZE   ? size_units
                                                        : plain_units;
    double value = read_quantity(text, units);
    if (value >= (double)option->min && value <= (double)option->max &&
        (units != plain_units || value == (double)(int64_t)value)) {
        *out = (int64_t)value;
        return true;
    }
    error_set(err, ERROR_CONFIG, "%s cannot be '%s'", option->name, text);
    if (option->kind == OPTION_DURATION) {
        g_autofree char *longest = text_duration((double)option->max / 1000);
        return HINT(err, "Write a time with its unit, such as 250ms, 5s or 2m, up to %s", longest);
    }
    if (option->kind == OPTION_SIZE)
        return HINT(err, "Write a size with its unit, from %ldMB to %ldGB",
                    (long)(option->min >> 20), (long)(option->max >> 30));
    return HINT(err, "Write a whole number from %ld to %ld", (long)option->min, (long)option->max);
}

static void append_item(char ***list, const char *text) {
    size_t count = *list ? g_strv_length(*list) : 0;
    *list = g_renew(char *, *list, count + 2);
    (*list)[count] = g_strdup(text);
    (*list)[count + 1] = NULL;
}

bool option_set(const Option *option, void *settings, const char *text, Error **err) {
    void *slot = G_STRUCT_MEMBER_P(settings, option->offset);
    switch (option->kind) {
    case OPTION_TEXT:
        text_replace(slot, text);
        return true;
    case OPTION_FLAG:
        return parse_flag(option, text, slot, err);
    case OPTION_CHOICE:
        return parse_choice(option, option->choices, text, slot, err);
    case OPTION_LIST:
    case OPTION_MAP:
        append_item(slot, text);
        return true;
    default:
        return parse_quantity(option, text, slot, err);
    }
}

void options_duplicate(const Option *table, void *settings) {
    for (; table->name; table++) {
        void **slot = G_STRUCT_MEMBER_P(settings, table->offset);
        if (table->kind == OPTION_TEXT)
            *slot = g_strdup(*slot);
        else if (table->kind == OPTION_LIST || table->kind == OPTION_MAP)
            *slot = g_strdupv(*slot);
    }
}

void option_clear(const Option *option, void *settings) {
    void *slot = G_STRUCT_MEMBER_P(settings, option->offset);
    if (option->kind == OPTION_TEXT)
        g_clear_pointer((char **)slot, g_free);
    else if (option->kind == OPTION_LIST || option->kind == OPTION_MAP)
        g_clear_pointer((char ***)slot, g_strfreev);
}

void options_clear(const Option *table, void *settings) {
    for (; table->name; table++)
        option_clear(table, settings);
}
