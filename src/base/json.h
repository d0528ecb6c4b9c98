// Shorthands over Jansson. Row data never passes through it.
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

// NULL when the member is missing or null.
static inline const char *json_get_text(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static inline int64_t json_get_number(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

static inline bool json_get_flag(const json_t *object, const char *key) {
    return json_is_true(json_object_get(object, key));
}

// Null for NULL. A server's message may hold any bytes, which JSON cannot.
static inline json_t *json_text(const char *text) {
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    return valid ? json_string(valid) : json_null();
}
