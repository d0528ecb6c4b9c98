// The definitions of the tables that the job makes.
#include "connectors/mysql/target/target.h"

#include <mysqld_error.h>

#define ID_PREFIX "Tailrace table "
#define ID_DIGITS 16
#define MAKER_PREFIX ", made by job "
#define COMMENT_CHARACTERS 1024

// InnoDB's and the server's limits, less a margin. A character takes up to four bytes.
#define INDEX_BYTES 3000
#define INDEX_COLUMNS 16
#define SECONDARY_INDEXES 63
#define ROW_BYTES 48000
#define IN_PAGE_BYTES 3000 // for the columns that are too short ever to be stored off the page
#define SHORT_BYTES 255
#define LONGEST_VARCHAR_BYTES 16000
#define PREFIX_LENGTH 100
#define FIXED_BYTES 32 // any number or time

// The most characters or bytes of a value that is stored as a string; 0 for no bound, -1 otherwise.
static int64_t string_length(const Field *field) {
    Type type = field->type;
    if (type.kind == TYPE_UUID)
        return strlen("00000000-0000-0000-0000-000000000000");
    if (type.kind == TYPE_INET || type.kind == TYPE_INTERVAL)
        return 60;
    if ((type_is_integer(type) && type.width > 16) ||
        (type.kind == TYPE_DECIMAL && (type.precision > 65 || type.scale > 30)))
        return 80;
    if (type.width || type.kind == TYPE_NUMERIC)
        return -1;
    return type.kind == TYPE_JSON ? 0 : field->length;
}

static int64_t unit_of(const Field *field) {
    return field->type.kind == TYPE_BYTES ? 1 : 4;
}

// Key columns that do not fit an index together share what the others leave of it.
static int64_t key_length(const Schema *schema, const Field *field) {
    int64_t share = INDEX_BYTES / (int64_t)MAX(schema->key_count, 1), left = INDEX_BYTES, large = 0,
            all = 0;
    for (size_t i = 0; i < schema->key_count; i++) {
        const Field *part = &schema->fields[schema->key[i]];
        int64_t length = string_length(part);
        int64_t bytes = length < 0 ? FIXED_BYTES : length ? length * unit_of(part) : INT32_MAX;
        all += bytes;
        large += bytes > share;
        left -= bytes > share ? 0 : bytes;
    }
    int64_t length = string_length(field);
    bool fits = length && (all <= 3072 || length * unit_of(field) <= share);
    return fits ? length : MIN(length ? length : INT32_MAX, left / MAX(large, 1) / unit_of(field));
}

// The length of its VARCHAR or VARBINARY; 0 once the row has no room for one; else -1.
static int64_t varying_length(const Schema *schema, size_t field) {
    if (string_length(&schema->fields[field]) < 0)
        return -1;
    if (schema_in_key(schema, field))
        return key_length(schema, &schema->fields[field]);
    int64_t row = 0, page = 0;
    for (size_t i = 0;; i++) {
        int64_t length = MAX(string_length(&schema->fields[i]), 0);
        int64_t bytes = length * unit_of(&schema->fields[i]);
        int64_t in_page = bytes <= SHORT_BYTES ? bytes : 0;
        bool fits = bytes <= LONGEST_VARCHAR_BYTES && row + bytes <= ROW_BYTES &&
                    page + in_page <= IN_PAGE_BYTES;
        if (i == field)
            return fits ? length : 0;
        row += fits ? bytes : 0;
        page += fits ? in_page : 0;
    }
}

static char *fixed_type(Type type) {
    static const char *const integers[] = {
        [1] = "tinyint", [2] = "smallint", [4] = "int", [8] = "bigint"};
    static const char *const plain[TYPE_KINDS] = {
        [TYPE_BOOL] = "tinyint(1)", [TYPE_NUMERIC] = "decimal(65,30)", [TYPE_DATE] = "date"};
    if (type_is_integer(type) && type.width > 8)
        return g_strdup("decimal(39,0)");
    if (type_is_integer(type))
        return g_strconcat(integers[type.width], type.kind == TYPE_UINT ? " unsigned" : "", NULL);
    if (type.kind == TYPE_FLOAT)
        return g_strdup(type.width == sizeof(float) ? "float" : "double");
    if (type.kind == TYPE_DECIMAL)
        return g_strdup_printf("decimal(%d,%d)", type.precision, type.scale);
    if (plain[type.kind])
        return g_strdup(plain[type.kind]);
    return g_strdup_printf("%s(%d)", type.kind == TYPE_DURATION ? "time" : "datetime",
                           MIN(type.scale, 6));
}

// A key's collation tells all distinct texts apart, even by trailing blanks.
char *myt_column_type(const MyTarget *session, const Schema *schema, size_t field) {
    const Field *source = &schema->fields[field];
    int64_t length = varying_length(schema, field);
    bool binary = source->type.kind == TYPE_BYTES;
    if (source->target_type || length < 0)
        return source->target_type ? g_strdup(source->target_type) : fixed_type(source->type);
    if (!length)
        return g_strdup(binary ? "longblob" : "longtext");
    const char *collation = binary || !schema_in_key(schema, field) ? ""
                            : session->connection->mariadb          ? " COLLATE utf8mb4_nopad_bin"
                                                                    : " COLLATE utf8mb4_0900_bin";
    return g_strdup_printf("%s(%d)%s", binary ? "varbinary" : "varchar", (int)length, collation);
}

// The catalog holds only three-byte UTF-8.
static char *storable_comment(const char *text) {
    GString *comment = g_string_new(NULL);
    for (size_t i = 0; *text && i < COMMENT_CHARACTERS; i++, text = g_utf8_next_char(text)) {
        gunichar letter = g_utf8_get_char(text);
        g_string_append_unichar(comment, letter > 0xFFFF ? 0xFFFD : letter);
    }
    return g_string_free(comment, false);
}

static char *table_comment(const char *text, const char *maker) {
    g_autofree char *own = storable_comment(text ? text : "");
    return g_strdup_printf("%s%s" ID_PREFIX "%08x%08x%s%s", own, *own ? "\n" : "", g_random_int(),
                           g_random_int(), maker ? MAKER_PREFIX : "", maker ? maker : "");
}

void myt_read_comment(const char *comment, TableFacts *facts) {
    const char *mark = g_strrstr(comment, ID_PREFIX), *id = mark ? mark + strlen(ID_PREFIX) : "";
    if (strspn(id, "0123456789abcdef") != ID_DIGITS)
        return;
    facts->id = g_strndup(id, ID_DIGITS);
    if (g_str_has_prefix(id + ID_DIGITS, MAKER_PREFIX))
        facts->maker = g_strdup(id + ID_DIGITS + strlen(MAKER_PREFIX));
}

// A column cannot be freed for `unfit: null` later, since DDL would commit half a round.
static bool takes_null(const Destination *destination, size_t field) {
    return destination->schema->fields[field].nullable ||
           (destination->unfit == UNFIT_NULL && !schema_in_key(destination->schema, field));
}

static char *column_ddl(const Destination *destination, size_t index, const char *type) {
    const Field *field = &destination->schema->fields[index];
    g_autofree char *comment = storable_comment(field->comment ? field->comment : "");
    return myt_sql(*comment ? "%n %s %s COMMENT %q" : "%n %s %s", field->name, type,
                   takes_null(destination, index) ? "NULL" : "NOT NULL", comment);
}

// As many leading columns as fit, the long ones by a prefix. NULL where the key does as well.
static char *index_columns(const Schema *schema, const GArray *index) {
    const size_t *fields = (const size_t *)index->data;
    g_autoptr(GString) names = g_string_new(NULL);
    int64_t bytes = 0;
    bool leads_key = true;
    for (size_t i = 0; i < MIN(index->len, INDEX_COLUMNS); i++) {
        const Field *field = &schema->fields[fields[i]];
        int64_t length = varying_length(schema, fields[i]);
        bool by_prefix = !length || length * unit_of(field) > INDEX_BYTES;
        bytes += length < 0 ? FIXED_BYTES : (by_prefix ? PREFIX_LENGTH : length) * unit_of(field);
        if (field->target_type || bytes > INDEX_BYTES)
            break;
        leads_key &= i < schema->key_count && schema->key[i] == fields[i];
        g_autofree char *name = myt_sql("%s%n%s", i ? ", " : "", field->name,
                                        by_prefix ? "(" G_STRINGIFY(PREFIX_LENGTH) ")" : "");
        g_string_append(names, name);
    }
    return leads_key ? NULL : g_strdup(names->str);
}

// None is unique: a table that is being caught up, or that keeps deleted rows, may repeat a value.
static void put_indexes(GString *sql, const Schema *schema, const char *lead) {
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < schema->indexes->len && g_hash_table_size(seen) < SECONDARY_INDEXES;
         i++) {
        char *columns = index_columns(schema, schema->indexes->pdata[i]);
        if (columns && g_hash_table_add(seen, columns))
            g_string_append_printf(sql, "%sKEY " MYT_INDEX_PREFIX "%u (%s)", lead,
                                   g_hash_table_size(seen), columns);
    }
}

static void append_take(GString *sql, const char *lead, char *text) {
    g_string_append(g_string_append(sql, lead), text);
    g_free(text);
}

static char *end_ddl_take(GString *sql, const char *comment) {
    append_take(sql, "\n) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARSET = utf8mb4",
                myt_sql(*comment ? " COMMENT = %q" : "", comment));
    return g_string_free(sql, false);
}

// InnoDB stores rows in the key's order, so the key is there from the start.
static char *own_ddl(const MyTarget *session, const Destination *destination, const char *comment) {
    const Schema *schema = destination->schema;
    GString *sql = g_string_new(NULL);
    append_take(sql, "CREATE TABLE ", myt_sql("%n (", destination->name));
    for (size_t i = 0; i < schema->field_count; i++) {
        g_autofree char *type = myt_column_type(session, schema, i);
        append_take(sql, i ? ",\n    " : "\n    ", column_ddl(destination, i, type));
    }
    for (size_t i = 0; i < schema->key_count; i++)
        append_take(sql, i ? ", " : ",\n    PRIMARY KEY (",
                    myt_sql("%n%s", schema->fields[schema->key[i]].name,
                            i + 1 == schema->key_count ? ")" : ""));
    if (!destination->unsealed)
        put_indexes(sql, schema, ",\n    ");
    return end_ddl_take(sql, comment);
}

char *myt_ddl(Target *target, const Destination *destination, G_GNUC_UNUSED const char *maker) {
    g_autofree char *name = myt_sql("%n", destination->name);
    const char *comment = destination->schema->comment;
    return destination->definition
               ? destination_definition(destination, name)
               : own_ddl((MyTarget *)target, destination, comment ? comment : "");
}

// Only the columns that get rows, with the model's types, so that what fits here fits there.
static char *staging_ddl(const Destination *destination, const MyLayout *model) {
    const Schema *schema = destination->schema;
    GString *sql = g_string_new(NULL);
    append_take(sql, "CREATE TABLE ", myt_sql("%n (", destination->name));
    for (size_t i = 0, added = 0; i < model->count; i++) {
        const MyTargetColumn *column = &model->columns[i];
        if (schema ? column->field < 0 : column->generated)
            continue;
        bool in_key = schema && schema_in_key(schema, (size_t)column->field);
        bool nullable = !in_key && (column->nullable || destination->parks);
        append_take(
            sql, added++ ? ", " : "",
            myt_sql("%n %s %s", column->name, column->definition, nullable ? "NULL" : "NOT NULL"));
    }
    if (destination->parks)
        g_string_append(sql, ", " MYT_DELETED_COLUMN " tinyint NOT NULL");
    if (schema && schema->key_count) {
        append_take(sql, ", PRIMARY KEY (", myt_for_key(model, "?", ", "));
        g_string_append_c(sql, ')');
    }
    g_autofree char *comment = table_comment(NULL, NULL);
    return end_ddl_take(sql, comment);
}

static bool is_outgrown(const MyTargetColumn *column, const Schema *schema, size_t field) {
    int64_t length = varying_length(schema, field);
    return !schema->fields[field].target_type && column->kind == MY_STRING && length >= 0 &&
           (length ? (uint64_t)length > column->length
                   : g_str_has_prefix(column->type_text, "var"));
}

static bool adapt(MyTarget *session, const char *name, const Destination *destination,
                  Error **err) {
    const Schema *schema = destination->schema;
    g_auto(MyLayout) layout = {0};
    g_autoptr(GString) changes = g_string_new(NULL);
    if (!myt_layout_load(session, name, schema, &layout, err))
        return false;
    for (size_t i = 0; i < schema->field_count; i++) {
        const MyTargetColumn *column = layout.of_field[i];
        g_autofree char *type = myt_column_type(session, schema, i);
        if (!column) // the rows that are there until the pour need a value
            append_take(changes, ", ADD ", myt_sql("%n %s NULL", schema->fields[i].name, type));
        else if (is_outgrown(column, schema, i))
            append_take(
                changes, ", MODIFY ",
                myt_sql("%n %s %s", column->name, type,
                        column->nullable || takes_null(destination, i) ? "NULL" : "NOT NULL"));
        else if (!column->nullable && takes_null(destination, i))
            append_take(changes, ", MODIFY ", column_ddl(destination, i, column->definition));
    }
    for (size_t i = 0; i < layout.count; i++) {
        const MyTargetColumn *column = &layout.columns[i];
        if (column->field < 0 && column->required)
            append_take(changes, ", MODIFY ",
                        myt_sql("%n %s NULL", column->name, column->definition));
    }
    return !changes->len ||
           myt_run_on_take(session, name, myt_sql("ALTER TABLE %n%s", name, changes->str + 1), err);
}

// The user's comment stays, with the table's id after it.
static bool create_by_definition(MyTarget *session, const Destination *destination,
                                 const char *maker, Error **err) {
    const char *name = destination->name;
    if (!myt_run_on_take(session, name, myt_ddl(&session->base, destination, NULL), err))
        return false;
    g_autofree char *sql = myt_sql("SELECT table_comment FROM information_schema.tables WHERE "
                                   "table_schema = DATABASE() AND table_name = %q",
                                   name);
    g_auto(GStrv) row = my_query_row(session->connection, sql, err);
    g_autofree char *comment = row ? table_comment(row[0], maker) : NULL;
    return row && myt_run_on_take(session, name,
                                  myt_sql("ALTER TABLE %n COMMENT = %q", name, comment), err);
}

bool myt_create(Target *target, const Destination *destination, const char *model,
                const char *maker, Error **err) {
    MyTarget *session = (MyTarget *)target;
    if (model && !destination->made) {
        g_auto(MyLayout) layout = {0};
        return (!destination->adapts || adapt(session, model, destination, err)) &&
               myt_layout_load_whole(session, model, destination->schema, &layout, err) &&
               myt_run_on_take(session, destination->name, staging_ddl(destination, &layout), err);
    }
    if (destination->definition)
        return create_by_definition(session, destination, maker, err);
    g_autofree char *comment = table_comment(destination->schema->comment, maker);
    return myt_run_on_take(session, destination->name, own_ddl(session, destination, comment), err);
}

// One statement builds them all, so where one exists, all do.
bool myt_seal(Target *target, const Destination *destination, Error **err) {
    MyTarget *session = (MyTarget *)target;
    g_autoptr(GString) changes = g_string_new(NULL);
    put_indexes(changes, destination->schema, ", ADD ");
    if (!destination->made || !changes->len ||
        myt_run(session, err, "ALTER TABLE %n%s", destination->name, changes->str + 1) ||
        (*err)->code != ER_DUP_KEYNAME)
        return !*err;
    error_clear(err);
    return true;
}
