#include "connectors/mysql/table.h"

#include "connectors/mysql/syntax.h"

static const struct {
    const char *names;
    MyKind kind;
    TypeKind type;
    uint8_t width, size;
} families[] = {
    {" tinyint ", MY_INT, TYPE_INT, 1, 1},
    {" smallint ", MY_INT, TYPE_INT, 2, 2},
    {" mediumint ", MY_INT, TYPE_INT, 4, 3},
    {" int ", MY_INT, TYPE_INT, 4, 4},
    {" bigint ", MY_INT, TYPE_INT, 8, 8},
    {" float ", MY_FLOAT, TYPE_FLOAT, 4, 4},
    {" double ", MY_FLOAT, TYPE_FLOAT, 8, 8},
    {" decimal ", MY_DECIMAL, TYPE_DECIMAL, 0, 0},
    {" date ", MY_DATE, TYPE_DATE, 4, 0},
    {" datetime ", MY_DATETIME, TYPE_DATETIME, 8, 0},
    {" timestamp ", MY_TIMESTAMP, TYPE_TIMESTAMP, 8, 0},
    {" time ", MY_TIME, TYPE_DURATION, 8, 0},
    {" year ", MY_YEAR, TYPE_UINT, 2, 0},
    {" bit ", MY_BIT, TYPE_UINT, 8, 0},
    {" enum ", MY_ENUM, TYPE_LABEL, 0, 0},
    {" set ", MY_SET, TYPE_TEXT, 0, 0},
    {" char varchar tinytext text mediumtext longtext ", MY_STRING, TYPE_TEXT, 0, 0},
    {" binary varbinary tinyblob blob mediumblob longblob vector geometry point linestring polygon "
     "multipoint multilinestring multipolygon geometrycollection geomcollection ",
     MY_STRING, TYPE_BYTES, 0, 0},
    {" json ", MY_JSON, TYPE_JSON, 0, 0},
    {" uuid ", MY_UUID, TYPE_UUID, 16, 16},
    {" inet4 ", MY_INET, TYPE_TEXT, 0, 4},
    {" inet6 ", MY_INET, TYPE_TEXT, 0, 16},
};

// The catalog holds three-byte UTF-8, and shows what that cannot spell as '?' or in hex.
static bool may_be_garbled(Bytes label, const char *charset) {
    static const char *const wider[] = {"utf8mb4", "utf16", "utf16le", "utf32", "gb18030", NULL};
    bool binary = strcmp(charset, "binary") == 0;
    for (size_t i = 0; i < label.size; i++) {
        if (label.data[i] == '?' ? binary || g_strv_contains(wider, charset)
                                 : binary && label.data[i] >= 0x80)
            return true;
    }
    return false;
}

static void free_label(void *label) {
    if (label)
        g_string_free(label, true);
}

static void read_labels(MyColumn *column, Lexer *lexer) {
    column->labels = g_ptr_array_new_with_free_func(free_label);
    g_auto(Buffer) label = {0};
    do {
        bool hex = lexer_accept(lexer, "x");
        label.size = 0;
        lexer_put_value(lexer, &label);
        lexer_next(lexer);
        bool garbled = hex || may_be_garbled(buffer_bytes(&label), column->charset_name);
        g_ptr_array_add(column->labels,
                        garbled ? NULL : g_string_new_len((char *)label.data, (gssize)label.size));
    } while (lexer_accept(lexer, ","));
}

static unsigned take_number(Lexer *lexer) {
    g_autofree char *digits = lexer_take_name(lexer);
    return digits ? (unsigned)g_ascii_strtoull(digits, NULL, 10) : 0;
}

// From "decimal(12,2) unsigned", after the first word.
static void read_arguments(MyColumn *column, Lexer *lexer, bool fixed_binary) {
    unsigned first = 0, second = 0;
    if (lexer_accept(lexer, "(")) {
        if (column->kind == MY_ENUM || column->kind == MY_SET) {
            read_labels(column, lexer);
            return;
        }
        first = take_number(lexer);
        second = lexer_accept(lexer, ",") ? take_number(lexer) : 0;
    }
    if (column->kind == MY_INT && lexer_seek(lexer, "unsigned"))
        column->type.kind = TYPE_UINT;
    else if (column->kind == MY_DECIMAL)
        column->type = type_decimal(first, second);
    else if (column->kind == MY_DATETIME || column->kind == MY_TIMESTAMP || column->kind == MY_TIME)
        column->type.scale = (uint8_t)MIN(first, 6);
    else if (column->kind == MY_YEAR || fixed_binary)
        column->size = first;
}

MyColumn my_column_parse(const json_t *json) {
    const char *charset = json_get_text(json, "charset"), *type = json_get_text(json, "type");
    MyColumn column = {
        .name = json_get_text(json, "name"),
        .charset_name = charset ? charset : "binary",
        .field = -1,
    };
    Lexer lexer = sql_lexer(bytes_of(type ? type : ""), 0);
    g_autofree char *word = lexer_take_name(&lexer);
    g_autofree char *entry = g_strdup_printf(" %s ", word ? word : "");
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++) {
        if (!strstr(families[i].names, entry))
            continue;
        column.kind = families[i].kind;
        column.type = (Type){.kind = families[i].type, .width = families[i].width};
        column.size = families[i].size;
        read_arguments(&column, &lexer, strcmp(entry, " binary ") == 0);
    }
    return column;
}

void my_column_clear(MyColumn *column) {
    g_clear_pointer(&column->labels, g_ptr_array_unref);
}

MyTable *my_table_new(const Schema *schema) {
    const json_t *columns = json_object_get(schema->native, "columns");
    MyTable *table = g_new(MyTable, 1);
    *table = (MyTable){schema_ref(schema), g_new(MyColumn, json_array_size(columns)),
                       json_array_size(columns)};
    for (size_t i = 0; i < table->count; i++)
        table->columns[i] = my_column_parse(json_array_get(columns, i));
    for (size_t i = 0; i < schema->field_count; i++) {
        g_assert(schema->fields[i].id < table->count);
        table->columns[schema->fields[i].id].field = (int)i;
    }
    return table;
}

void my_table_free(MyTable *table) {
    for (size_t i = 0; i < table->count; i++)
        my_column_clear(&table->columns[i]);
    schema_unref(table->schema);
    g_free(table->columns);
    g_free(table);
}

static void put_ipv4(Buffer *out, const uint8_t *address) {
    buffer_printf(out, "%u.%u.%u.%u", address[0], address[1], address[2], address[3]);
}

// As MariaDB spells it, which unlike inet_ntop shortens even a single group of zeros.
static void put_ipv6(Buffer *out, const uint8_t *address) {
    unsigned groups[8], gap = 0, gap_size = 0;
    for (unsigned i = 0, run = 0; i < 8; i++) {
        groups[i] = address[(size_t)2 * i] << 8 | address[2 * i + 1];
        run = groups[i] ? 0 : run + 1;
        if (run > gap_size) {
            gap_size = run;
            gap = i + 1 - run;
        }
    }
    bool ends_in_ipv4 = gap == 0 && (gap_size == 6 || (gap_size == 5 && groups[5] == 0xffff));
    for (unsigned i = 0; i < (ends_in_ipv4 ? 6 : 8); i++) {
        if (i < gap || i >= gap + gap_size)
            buffer_printf(out, i < 7 ? "%x:" : "%x", groups[i]);
        else if (i == gap)
            buffer_put_text(out, i ? ":" : "::");
    }
    if (ends_in_ipv4)
        put_ipv4(out, address + 12);
}

void my_set_string(const MyColumn *source, Column *column, size_t row, Bytes stored) {
    // The binlog leaves the trailing zeros off a value of fixed size.
    uint8_t padded[UINT8_MAX];
    if (stored.size < source->size && source->size <= sizeof padded) {
        memset(padded, 0, source->size);
        memcpy(padded, stored.data, stored.size);
        stored = (Bytes){padded, source->size};
    }
    if (source->kind == MY_UUID) {
        memcpy(column_slot(column, row), stored.data, column->width);
        return;
    }
    if (source->kind == MY_INET)
        (source->size == 4 ? put_ipv4 : put_ipv6)(&column->bytes, stored.data);
    else if (source->charset && !charset_leaves_alone(source->charset, stored))
        charset_convert(source->charset, stored, &column->bytes);
    else
        buffer_append(&column->bytes, stored.data, stored.size);
    column_end_value(column, row);
}
