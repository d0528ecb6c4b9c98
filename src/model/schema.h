// Types and table schemas, as every connector sees them.
#pragma once

#include "base/json.h"

typedef enum {
    TYPE_INT, // of 1, 2, 4, 8, 16 or 32 bytes
    TYPE_UINT,
    TYPE_BOOL, // one byte, 0 or 1
    TYPE_FLOAT,
    TYPE_DECIMAL, // a two's complement integer, scaled by 10^scale
    // A decimal of any size, as plain text without spare zeros: "-0.15". Its precision and scale
    // hold ordinary values.
    TYPE_NUMERIC,
    TYPE_DATE,      // int32 days from 1970-01-01
    TYPE_DATETIME,  // a wall-clock reading: ticks of 10^-scale seconds from 1970-01-01
    TYPE_TIMESTAMP, // an instant: the same ticks, in UTC
    TYPE_DURATION,  // the same ticks, signed
    TYPE_INTERVAL,  // ISO 8601 text, with a sign on each field: "P-3Y-6M"
    TYPE_UUID,      // 16 bytes in the order of its text
    TYPE_TEXT,      // UTF-8
    TYPE_LABEL,     // text from a short list
    TYPE_JSON,      // UTF-8
    // JSON text: a list of the field's `element`, each written as value_put_json does.
    TYPE_ARRAY,
    TYPE_INET, // an IPv4 or IPv6 address as text
    TYPE_BYTES,
    TYPE_UNKNOWN, // the source cannot read it, so no job selects it
    TYPE_KINDS,
} TypeKind;

typedef struct {
    TypeKind kind;
    uint8_t width; // bytes of one value; 0 when they vary
    uint8_t precision, scale;
    // Its text, or the strings in its JSON, may be any bytes. A target that needs UTF-8 must check.
    bool unchecked;
} Type;

Type type_decimal(unsigned precision, unsigned scale);
// For a kind that counts ticks. It is wide enough for the years -9999 to 9999.
Type type_moment(TypeKind kind, unsigned scale);

static inline bool type_equal(Type a, Type b) {
    return a.kind == b.kind && a.width == b.width && a.precision == b.precision &&
           a.scale == b.scale && a.unchecked == b.unchecked;
}

static inline bool type_is_integer(Type type) {
    return type.kind == TYPE_INT || type.kind == TYPE_UINT;
}

static inline bool type_has_date(Type type) {
    return type.kind == TYPE_DATE || type.kind == TYPE_DATETIME || type.kind == TYPE_TIMESTAMP;
}

typedef struct {
    unsigned id; // the source connector's number for the column, from 0
    char *name;
    Type type;
    bool nullable;
    char *source_type; // in the source's own words
    char *target_type; // the job's choice, in the target's own words; or NULL
    Type element;      // of a TYPE_ARRAY, whose elements may be null
    // The connector that would take `source_type` as it is for a target column; or NULL. Interned.
    const char *dialect;
    uint32_t length; // the most characters of a text, or bytes; 0 when unknown
    char *comment;   // or NULL
} Field;

typedef struct {
    char *space; // the database or schema that holds the table
    char *name;
} TableName;

// Built by one thread, then immutable and shared by reference count.
typedef struct {
    TableName table;
    Field *fields;
    size_t field_count;
    size_t *key; // indexes into `fields`
    size_t key_count;
    // False when two rows may hold one key for a moment, as under a key that only the job declares.
    bool key_enforced;
    // The key is checked only at a statement's end, so an update may take a key that another row
    // is about to leave.
    bool keys_cross;
    GPtrArray *indexes; // each a GArray of indexes into `fields`; the key may be among them
    char *comment;      // or NULL
    char *query;        // the user's SQL, whose result stands in for the table; or NULL
    char *filter; // a condition, in the source's SQL, that each row of a range must meet; or NULL
    // Whatever else the source needs to read and decode the table. Saved, but opaque to others.
    json_t *native;
} Schema;

Schema *schema_new(const TableName *table);
Schema *schema_ref(const Schema *schema);
void schema_unref(Schema *schema);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Schema, schema_unref)

// The same table, with no fields yet.
Schema *schema_new_like(const Schema *schema);

// Copies the field. Returns the copy, which is valid until the next is added.
Field *schema_add_field(Schema *schema, const Field *field);
void schema_add_key(Schema *schema, size_t field);
// Parts come in order, and place 1 begins an index. It ends before a part whose field is -1.
void schema_add_index_part(Schema *schema, size_t place, int field);
// A source's comment, as a schema holds it: valid UTF-8, and NULL for none.
char *comment_new(const char *text);
// By name in any letter case, the exact spelling first; or -1.
int schema_find(const Schema *schema, const char *name);
bool schema_in_key(const Schema *schema, size_t field);
// But for their filters, indexes and comments.
bool schema_equal(const Schema *a, const Schema *b);

json_t *schema_to_json(const Schema *schema);
// NULL when the JSON is not a schema.
Schema *schema_from_json(const json_t *json);

// The name that a target gets for one from a source which writes unquoted names in capitals.
char *name_from_capitals(const char *name);

TableName *table_name_new(const char *space, const char *name);
void table_name_free(TableName *name);
// For GLib's containers.
unsigned table_name_hash(const void *name);
int table_name_equal(const void *a, const void *b);
