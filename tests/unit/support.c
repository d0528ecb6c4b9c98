#include "support.h"

#include "base/text.h"
#include "model/value.h"
#include "model/wide.h"

#define MOST_TESTS 64
#define DAMAGED_COPIES 400

static const char op_marks[] = "=+<>-";
static struct CMUnitTest tests[MOST_TESTS];
static size_t test_count;
static GPtrArray *kept;

void test_register(const char *name, CMUnitTestFunction function) {
    g_assert(test_count < MOST_TESTS);
    tests[test_count++] = (struct CMUnitTest){.name = name, .test_func = function};
}

int main(void) {
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    kept = g_ptr_array_new_with_free_func(g_free);
    int failed = _cmocka_run_group_tests("unit", tests, test_count, NULL, NULL);
    g_ptr_array_unref(kept);
    return failed != 0;
}

void *keep(void *allocated) {
    g_ptr_array_add(kept, allocated);
    return allocated;
}

Bytes unhex(const char *digits) {
    uint8_t *data = keep(g_malloc0(strlen(digits) / 2 + BUFFER_SLACK));
    size_t size = 0;
    for (; *digits; digits++) {
        if (*digits != ' ')
            data[size++] = text_hex_byte(digits++);
    }
    return (Bytes){data, size};
}

const char *drain(Buffer *buffer) {
    char *text = keep(g_strdup(buffer_string(buffer)));
    buffer_clear(buffer);
    return text;
}

const char *hex(Bytes bytes) {
    Buffer out = {0};
    text_put_hex(&out, bytes);
    return drain(&out);
}

const Bytes *captured(const char *file) {
    g_autofree char *text = NULL;
    assert_true(g_file_get_contents(format("%s/%s", DATA_FOLDER, file), &text, NULL, NULL));
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    Bytes *messages = keep(g_new0(Bytes, g_strv_length(lines) + 1));
    for (size_t i = 0; lines[i]; i++)
        messages[i] = unhex(lines[i]);
    return messages;
}

char **shared_lines(const char *file) {
    char *text;
    if (!g_file_get_contents(format("%s/%s", SHARED_FOLDER, file), &text, NULL, NULL)) {
        print_message("%s/%s is absent\n", SHARED_FOLDER, file);
        skip();
    }
    char **lines = keep(g_strsplit(keep(text), "\n", -1));
    for (char **line = lines; *line; line++)
        keep(*line);
    return lines;
}

const char *batch_text(const Batch *batch) {
    Buffer out = {0};
    for (size_t row = 0; row < batch->rows; row++) {
        buffer_printf(&out, "%s%c", row ? "; " : "", op_marks[batch->ops[row]]);
        for (size_t i = 0; i < batch->schema->field_count; i++) {
            const Column *column = &batch->columns[i];
            Type type = batch->schema->fields[i].type;
            buffer_put_text(&out, i ? "|" : "");
            if (column->cells[row] & (CELL_NULL | CELL_ABSENT))
                buffer_put_text(&out, column->cells[row] == CELL_NULL ? "NULL" : "?");
            else if (type.kind == TYPE_BYTES)
                text_put_hex(&out, column_value(column, row));
            else
                value_put_text(&out, column, row, type);
        }
    }
    return drain(&out);
}

static Moment moment_of(const char *text) {
    unsigned parts[7] = {0};
    g_auto(GStrv) words = g_strsplit_set(text, "- :.", G_N_ELEMENTS(parts));
    for (size_t i = 0; words[i]; i++)
        parts[i] = (unsigned)g_ascii_strtoull(words[i], NULL, 10);
    return (Moment){(int)parts[0], parts[1], parts[2], parts[3], parts[4], parts[5], parts[6]};
}

static void set_cell(Column *column, size_t row, Type type, const char *text) {
    if (strcmp(text, "NULL") == 0 || strcmp(text, "?") == 0) {
        column_set_empty(column, row, *text == '?' ? CELL_ABSENT : CELL_NULL);
    } else if (type_has_date(type)) {
        Moment moment = moment_of(text);
        column_set_moment(column, row, type, &moment);
    } else if (type.kind == TYPE_FLOAT) {
        double full = g_ascii_strtod(text, NULL);
        memcpy(column_slot(column, row), type.width == 4 ? (void *)&(float){(float)full} : &full,
               type.width);
    } else if (type.width) {
        Wide value;
        assert_int_equal(wide_parse(bytes_of(text), type.scale, &value), WIDE_EXACT);
        memcpy(column_slot(column, row), &value, type.width);
    } else {
        buffer_put_text(&column->bytes, text);
        column_end_value(column, row);
    }
}

void batch_add_text(Batch *batch, const char *rows) {
    g_auto(GStrv) lines = g_strsplit(rows, "; ", -1);
    for (char **line = lines; *line; line++) {
        size_t row = batch_add_row(batch, (Op)(strchr(op_marks, **line) - op_marks));
        g_auto(GStrv) cells = g_strsplit(*line + 1, "|", -1);
        assert_int_equal(g_strv_length(cells), batch->schema->field_count);
        for (size_t i = 0; cells[i]; i++)
            set_cell(&batch->columns[i], row, batch->schema->fields[i].type, cells[i]);
    }
}

Schema *keyed_schema(Type value_type) {
    Schema *schema = schema_new(&(TableName){"shop", "t"});
    schema_add_field(schema, &(Field){0, "id", {TYPE_INT, 4}, false, "int"});
    schema_add_field(schema, &(Field){1, "v", value_type, true, "any"});
    schema_add_key(schema, 0);
    schema->key_enforced = true;
    return schema;
}

void assert_error(Error **err, ErrorKind kind, const char *part) {
    if (!*err) {
        fail_msg("no error where '%s' was due", part);
        return;
    }
    const char *text = keep(error_text(*err));
    assert_contains(text, part);
    assert_int_equal((*err)->kind, kind);
    error_clear(err);
}

size_t assert_survives_damage(Bytes valid, Accepts *accepts, const void *context) {
    static const uint8_t edges[] = {0, 1, 0x7f, 0x80, 0xfb, 0xfc, 0xfe, 0xff};
    assert_true(accepts(context, valid));
    size_t cuts_accepted = 0, refused = 0;
    for (size_t size = 0; size < valid.size; size++) {
        g_autofree uint8_t *cut = g_memdup2(valid.data, size);
        ++*(accepts(context, (Bytes){cut, size}) ? &cuts_accepted : &refused);
    }
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (unsigned i = 0; i < DAMAGED_COPIES; i++) {
        g_autofree uint8_t *copy = g_memdup2(valid.data, valid.size);
        for (unsigned flips = 0; flips <= i % 3; flips++) {
            uint32_t dice = g_rand_int(random);
            uint8_t *byte = &copy[g_rand_int_range(random, 0, (int)valid.size)];
            *byte = dice & 8 ? edges[dice & 7] : *byte ^ 1 << (dice & 7);
        }
        refused += !accepts(context, (Bytes){copy, valid.size});
    }
    assert_true(refused > 0);
    return cuts_accepted;
}
