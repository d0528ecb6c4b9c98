// A PostgreSQL table's definition, and the statements that put a schema's rows into it.
#pragma once

#include "connectors/postgres/connection.h"
#include "connectors/postgres/convert.h"

// In a table of parked changes, after the schema's own.
#define PG_VERSION_COLUMN "_tailrace_version"
#define PG_DELETED_COLUMN "_tailrace_deleted"

typedef struct {
    char *name, *type_text;
    char *bare_type; // without domains or a length, to which a cast would cut values silently
    PgType type;
    bool nullable;
    bool generated;
    bool required; // an insert must give it a value
    bool folds;    // distinct text can be equal in it
    int field;     // or -1
} PgColumn;

typedef struct {
    char *table;
    const Schema *schema; // borrowed; or NULL
    PgColumn *columns;
    size_t count;
    PgColumn **of_field; // each NULL where the table has no such column
    bool has_key_index;  // a unique one on just the schema's key
    bool has_foreign_keys, is_referenced;
    const char *only; // "ONLY ", which spares the tables that inherit; "" for a partitioned one
} PgLayout;

// ERROR_SCHEMA when there is no such table.
bool pg_layout_load(PgConnection *connection, const char *table, const Schema *schema,
                    PgLayout *layout, Error **err);
// The same, and when a field has no column.
bool pg_layout_load_whole(PgConnection *connection, const char *table, const Schema *schema,
                          PgLayout *layout, Error **err);
// Has each field's column take NULL only if that of the other table does.
bool pg_layout_take_nullability(PgConnection *connection, PgLayout *layout, const char *other,
                                Error **err);
void pg_layout_clear(PgLayout *layout);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PgLayout, pg_layout_clear)

typedef enum { ALL_FIELDS, KEY_FIELDS, OTHER_FIELDS, NOT_FIELDS } FieldChoice;

// `pattern` once for each chosen field, with ? for its column's name.
char *pg_for_fields(const PgLayout *layout, FieldChoice choice, const char *pattern,
                    const char *separator);

// `rows` is a table or a subquery whose columns have the same names.
char *pg_insert_sql(const PgConnection *connection, const PgLayout *layout, const char *rows);
// Needs the key's index. Columns that the schema lacks keep their values.
char *pg_upsert_sql(const PgConnection *connection, const PgLayout *layout, const char *rows);
char *pg_delete_sql(const PgConnection *connection, const PgLayout *layout, const char *rows);
// An update of the rows that exist, which first deletes them all, so unique values can change
// places.
char *pg_reinsert_sql(const PgConnection *connection, const PgLayout *layout, const char *rows);
// Until the transaction ends. The source has enforced the foreign keys, and changes come in no
// order.
bool pg_suspend_foreign_keys(PgConnection *connection, const PgLayout *layout, Error **err);
