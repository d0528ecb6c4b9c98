// Asks the server what each code of a character set means, once for each process.
#include "base/lock.h"
#include "connectors/mysql/source.h"

// The codes to ask about: for each of their bytes, its least and greatest value.
typedef struct {
    const char *charsets; // NULL for all
    uint8_t ranges[5][2];
} CodeShape;

static const CodeShape shapes[] = {
    {NULL, {{0x00, 0xff}}},
    {" big5 cp932 eucjpms euckr gb18030 gb2312 gbk sjis ujis ", {{0x80, 0xff}, {0x40, 0xff}}},
    {" eucjpms ujis ", {{0x8f, 0x8f}, {0xa1, 0xfe}, {0xa1, 0xfe}}},
    {" gb18030 ", {{0x81, 0x84}, {0x30, 0x39}, {0x81, 0xfe}, {0x30, 0x39}}},
};

static void put_codes(Buffer *sql, const CodeShape *shape) {
    buffer_put_text(sql, "SELECT UNHEX(CONCAT(''");
    for (int i = 0; shape->ranges[i][1]; i++)
        buffer_printf(sql, ", b%d.h", i);
    buffer_put_text(sql, ")) AS code FROM ");
    for (int i = 0; shape->ranges[i][1]; i++) {
        buffer_printf(sql, "%s(SELECT '%02x' AS h", i ? ", " : "", shape->ranges[i][0]);
        for (int byte = shape->ranges[i][0] + 1; byte <= shape->ranges[i][1]; byte++)
            buffer_printf(sql, " UNION ALL SELECT '%02x'", byte);
        buffer_printf(sql, ") b%d", i);
    }
}

static bool learn_shape(MyConnection *connection, Charset *charset, const char *name,
                        const CodeShape *shape, Error **err) {
    g_auto(Buffer) text = {0};
    buffer_put_text(&text, "CONVERT(code USING ");
    sql_put_name(&text, name);
    buffer_put_byte(&text, ')');
    const char *as_text = buffer_string(&text);
    g_auto(Buffer) sql = {0};
    buffer_printf(&sql, "SELECT code, CONVERT(%s USING utf8mb4) FROM (", as_text);
    put_codes(&sql, shape);
    buffer_printf(&sql, ") codes WHERE CHAR_LENGTH(%s) = 1 AND HEX(%s) = HEX(code)", as_text,
                  as_text);
    g_autoptr(MYSQL_RES) result = my_query(connection, buffer_string(&sql), err);
    for (MYSQL_ROW row; result && (row = mysql_fetch_row(result));) {
        Bytes code = {(const uint8_t *)row[0], mysql_fetch_lengths(result)[0]};
        gunichar character = mysql_fetch_lengths(result)[1] ? g_utf8_get_char(row[1]) : '?';
        // A lone first byte of a longer code may pass for a character without a meaning.
        if (code.size > 1 || character != '?' || code.data[0] < 0x80)
            charset_add(charset, code, character);
    }
    return result != NULL;
}

static Charset *learn(MyConnection *connection, const char *name, Error **err) {
    g_autoptr(Charset) charset = charset_new(name);
    g_autofree char *entry = g_strdup_printf(" %s ", name);
    for (size_t i = 0; i < G_N_ELEMENTS(shapes) && charset->form <= CHARSET_GB18030; i++) {
        if ((!shapes[i].charsets || strstr(shapes[i].charsets, entry)) &&
            !learn_shape(connection, charset, name, &shapes[i], err))
            return NULL;
    }
    return g_steal_pointer(&charset);
}

static const Charset *charset_named(MyConnection *connection, const char *name, Error **err) {
    static GMutex mutex;
    static GHashTable *known;
    LOCKED(&mutex);
    if (!known)
        known = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree char *key = g_strconcat(connection->base.version, " ", name, NULL);
    Charset *charset = g_hash_table_lookup(known, key);
    if (!charset && (charset = learn(connection, name, err)))
        g_hash_table_insert(known, g_steal_pointer(&key), charset);
    return charset;
}

MyTable *my_table_open(MyConnection *connection, const Schema *schema, Error **err) {
    g_autoptr(MyTable) table = my_table_new(schema);
    for (size_t i = 0; i < table->count; i++) {
        MyColumn *column = &table->columns[i];
        if (column->field >= 0 && !charset_is_verbatim(column->charset_name) &&
            !(column->charset = charset_named(connection, column->charset_name, err)))
            return NULL;
    }
    return g_steal_pointer(&table);
}
