// A target table's definition, and the parts of statements that put a schema's rows into it.
#pragma once

#include "connectors/mysql/table.h"
#include "connectors/mysql/target/session.h"

// In a table of parked changes, after the schema's own.
#define MYT_DELETED_COLUMN "_tailrace_deleted"

typedef struct {
    char *name;
    char *type_text;  // "varchar(20)"
    char *definition; // the same with its collation
    MyKind kind;
    Type type;
    unsigned size;     // as in MyColumn
    uint64_t length;   // as in Field
    GPtrArray *labels; // as in MyColumn
    bool nullable, generated;
    bool required; // an insert must give it a value
    bool folds;    // distinct text can be equal in it
    int field;     // or -1
} MyTargetColumn;

typedef struct {
    char *table;
    const Schema *schema; // borrowed; or NULL
    MyTargetColumn *columns;
    size_t count;
    MyTargetColumn **of_field; // each NULL where the table has no such column
    bool has_key_index;        // a unique one on just the schema's key
    bool has_other_unique;
} MyLayout;

bool myt_collation_folds(const char *collation);
// Fills in the members that follow from a type.
void myt_column_read_type(MyTargetColumn *column, const char *type);

// ERROR_SCHEMA when there is no such table.
bool myt_layout_load(MyTarget *session, const char *table, const Schema *schema, MyLayout *layout,
                     Error **err);
// The same, and when a field has no column.
bool myt_layout_load_whole(MyTarget *session, const char *table, const Schema *schema,
                           MyLayout *layout, Error **err);
void myt_layout_clear(MyLayout *layout);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MyLayout, myt_layout_clear)

// `pattern` once for each field, with ? for its column's name. Without a schema, every stored
// column counts as a field.
char *myt_for_fields(const MyLayout *layout, const char *pattern, const char *separator);
char *myt_for_key(const MyLayout *layout, const char *pattern, const char *separator);

// With a second unique index, ON DUPLICATE KEY UPDATE could change a row of another key.
static inline bool myt_can_upsert(const MyLayout *layout) {
    return layout->has_key_index && !layout->has_other_unique;
}
