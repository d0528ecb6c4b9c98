#include "connectors/clickhouse/decode.h"

#include "base/json_string.h"
#include "model/value.h"

#include <arpa/inet.h>

// Reads one column, or one part of a composite, front to back.
typedef struct Part Part;
struct Part {
    const ChType *type;
    Type model;
    Cursor nulls, values;
    uint64_t elements; // those of an Array or a Map that have been read
    Part *parts;
    Batch *scalar; // holds one element on its way into JSON
    Buffer key;
};

struct ChDecoder {
    Part *columns;
    size_t count;
};

// NOLINTNEXTLINE(misc-no-recursion): CH_DEEPEST bounds it
static void part_init(Part *part, const ChBlock *block, const ChType *type,
                      const ChExtent *extent) {
    *part = (Part){
        type, ch_type_in_model(type), ch_block_span(block, extent->nulls, extent->values),
        ch_block_span(block, extent->values, extent->end), .parts = g_new(Part, type->part_count)};
    for (size_t i = 0; i < type->part_count; i++) {
        part_init(&part->parts[i], block, &type->parts[i], &extent->parts[i]);
        if (!ch_type_is_composite(&type->parts[i]))
            part->parts[i].scalar = batch_of_type(part->parts[i].model);
    }
}

// NOLINTNEXTLINE(misc-no-recursion)
static void part_clear(Part *part) {
    for (size_t i = 0; i < part->type->part_count; i++)
        part_clear(&part->parts[i]);
    g_free(part->parts);
    g_clear_pointer(&part->scalar, batch_free);
    buffer_clear(&part->key);
}

static bool is_type_of(const Field *field, const ChType *type) {
    Type model = ch_type_in_model(type);
    if (type->base == CH_STRING && !field->dialect) // the text of a type that we do not decode
        return field->type.width == 0;
    return type_equal(model, field->type) &&
           (model.kind != TYPE_ARRAY || type_equal(ch_type_in_model(type->parts), field->element));
}

ChDecoder *ch_decoder_new(const ChBlock *block, const Schema *schema, Error **err) {
    if (block->columns->len != schema->field_count) {
        error_set(err, ERROR_RETRY, "the reply has other columns than were asked for");
        return NULL;
    }
    g_autoptr(ChDecoder) decoder = g_new(ChDecoder, 1);
    *decoder = (ChDecoder){g_new(Part, schema->field_count), 0};
    for (size_t i = 0; i < schema->field_count; i++) {
        const ChBlockColumn *column = ch_block_column(block, i);
        if (!is_type_of(&schema->fields[i], &column->type)) {
            error_set(err, ERROR_SCHEMA, "the type of column %s has changed",
                      schema->fields[i].name);
            return NULL;
        }
        part_init(&decoder->columns[decoder->count++], block, &column->type, &column->extent);
    }
    return g_steal_pointer(&decoder);
}

void ch_decoder_free(ChDecoder *decoder) {
    for (size_t i = 0; i < decoder->count; i++)
        part_clear(&decoder->columns[i]);
    g_free(decoder->columns);
    g_free(decoder);
}

static void take_strings(Part *part, Column *column, size_t first, size_t count) {
    Cursor in = part->values;
    size_t width = part->type->width;
    for (size_t row = first; row < first + count; row++) {
        Bytes value = width ? cursor_take(&in, width) : ch_wire_string(&in);
        if (column->cells[row])
            value.size = 0;
        if (G_LIKELY(cursor_left(&in) >= BUFFER_SLACK)) {
            column_set_with_slack(column, row, value);
        } else {
            buffer_append(&column->bytes, value.data, value.size);
            column_end_value(column, row);
        }
    }
    part->values = in;
}

static bool take_labels(Part *part, Column *column, size_t first, size_t count) {
    size_t width = part->type->width;
    for (size_t row = first; row < first + count; row++) {
        int number = (int)sign_extend(cursor_le(&part->values, width), width);
        const char *label = column->cells[row]
                                ? ""
                                : g_hash_table_lookup(part->type->numbers, GINT_TO_POINTER(number));
        if (!label)
            return false;
        buffer_put_text(&column->bytes, label);
        column_end_value(column, row);
    }
    return true;
}

// An IPv4 is a little-endian number; an IPv6 is in network order.
static void take_addresses(Part *part, Column *column, size_t first, size_t count) {
    for (size_t row = first; row < first + count; row++) {
        char text[INET6_ADDRSTRLEN];
        if (part->type->width == sizeof(uint32_t))
            inet_ntop(AF_INET, &(uint32_t){htonl((uint32_t)cursor_le(&part->values, 4))}, text,
                      sizeof text);
        else
            inet_ntop(AF_INET6, cursor_take(&part->values, part->type->width).data, text,
                      sizeof text);
        buffer_put_text(&column->bytes, column->cells[row] ? "" : text);
        column_end_value(column, row);
    }
}

// ClickHouse does not check its own dates, and the model's calendar ends at the year 9999.
static bool take_times(Part *part, Column *column, size_t first, size_t count) {
    size_t width = part->type->width;
    bool is_signed = part->type->base == CH_DATE32 || part->type->base == CH_DATETIME64;
    __int128 per_day = part->model.kind == TYPE_DATE
                           ? 1
                           : (__int128)SECONDS_PER_DAY * powers_of_ten[part->model.scale];
    __int128 earliest = calendar_days(-9999, 1, 1) * per_day;
    __int128 end = calendar_days(10000, 1, 1) * per_day;
    for (size_t row = first; row < first + count; row++) {
        uint64_t stored = cursor_le(&part->values, width);
        __int128 ticks = is_signed ? sign_extend(stored, width) : (int64_t)stored;
        if (column->cells[row])
            ticks = 0;
        if (ticks < earliest || ticks >= end)
            return false;
        if (column->width == sizeof ticks)
            memcpy(column_slot(column, row), &ticks, sizeof ticks);
        else
            column_set_number(column, row, (uint64_t)ticks);
    }
    return true;
}

// A UUID is two little-endian halves.
static void take_fixed(Part *part, Column *column, size_t first, size_t count) {
    Bytes values = cursor_take(&part->values, count * column->width);
    uint8_t *slots = column_slot(column, first);
    if (part->type->base != CH_UUID)
        memcpy(slots, values.data, values.size);
    for (size_t i = 0; part->type->base == CH_UUID && i < values.size; i++)
        slots[i] = values.data[i ^ 7];
    for (size_t row = first; part->type->nullable && row < first + count; row++) {
        if (column->cells[row])
            memset(column_slot(column, row), 0, column->width);
    }
}

// The cells are already marked. False for a value that its own type does not have.
static bool take_scalars(Part *part, Column *column, size_t first, size_t count) {
    if (part->type->base == CH_ENUM)
        return take_labels(part, column, first, count);
    if (type_has_date(part->model))
        return take_times(part, column, first, count);
    if (part->type->base == CH_IP)
        take_addresses(part, column, first, count);
    else if (column->width == 0)
        take_strings(part, column, first, count);
    else
        take_fixed(part, column, first, count);
    return true;
}

static bool take_null(Part *part) {
    return part->type->nullable && cursor_byte(&part->nulls);
}

// NOLINTBEGIN(misc-no-recursion)

static bool put_items(Buffer *out, Part *part, bool hidden);

// What lies under a NULL is `hidden`: it is passed over, and may be anything.
static bool put_json(Buffer *out, Part *part, bool hidden) {
    size_t start = out->size;
    bool is_null = take_null(part) || hidden;
    if (part->scalar) {
        Column *column = part->scalar->columns;
        column->bytes.size = 0;
        column->cells[0] = is_null ? CELL_NULL : CELL_VALUE;
        if (!take_scalars(part, column, 0, 1))
            return false;
        value_put_json(out, column, 0, part->model);
    } else if (!put_items(out, part, is_null)) {
        return false;
    }
    if (is_null) {
        out->size = start;
        buffer_put_text(out, "null");
    }
    return true;
}

static bool put_key(Buffer *out, Part *map, bool hidden) {
    map->key.size = 0;
    if (!put_json(&map->key, map->parts, hidden))
        return false;
    if (map->key.data[0] == '"')
        buffer_append(out, map->key.data, map->key.size);
    else
        json_string_put(out, buffer_bytes(&map->key));
    buffer_put_byte(out, ':');
    return true;
}

static bool put_items(Buffer *out, Part *part, bool hidden) {
    const ChType *type = part->type;
    bool object = type->base == CH_MAP || type->parts->member;
    uint64_t count = type->part_count;
    if (type->base != CH_TUPLE) {
        count = cursor_le(&part->values, sizeof(uint64_t)) - part->elements;
        part->elements += count;
    }
    buffer_put_byte(out, object ? '{' : '[');
    for (uint64_t i = 0; i < count; i++) {
        Part *item = &part->parts[type->base == CH_TUPLE ? i : type->part_count - 1];
        if (i)
            buffer_put_byte(out, ',');
        if (item->type->member) {
            json_string_put(out, bytes_of(item->type->member));
            buffer_put_byte(out, ':');
        }
        if ((type->base == CH_MAP && !put_key(out, part, hidden)) || !put_json(out, item, hidden))
            return false;
    }
    buffer_put_byte(out, object ? '}' : ']');
    return true;
}

// NOLINTEND(misc-no-recursion)

static bool take_column(Part *part, Column *column, size_t first, size_t count) {
    for (size_t row = first; part->type->nullable && row < first + count; row++)
        column_mark(column, row, take_null(part) ? CELL_NULL : CELL_VALUE);
    if (!ch_type_is_composite(part->type))
        return take_scalars(part, column, first, count);
    for (size_t row = first; row < first + count; row++) {
        if (!put_items(&column->bytes, part, column->cells[row]))
            return false;
        if (column->cells[row])
            column->bytes.size = column_offsets(column)[row];
        column_end_value(column, row);
    }
    return true;
}

bool ch_decode(ChDecoder *decoder, size_t count, Batch *batch, Error **err) {
    size_t first = batch->rows;
    batch_grow(batch, first + count);
    memset(batch->ops + first, OP_READ, count);
    batch->rows += count;
    for (size_t i = 0; i < decoder->count; i++) {
        if (take_column(&decoder->columns[i], &batch->columns[i], first, count))
            continue;
        error_set(err, ERROR_FAILED, "column %s holds a value that its type %s does not have",
                  batch->schema->fields[i].name, decoder->columns[i].type->name);
        return HINT(err, "Correct the value, or leave the column out with `exclude_columns`");
    }
    return true;
}
