#include "connectors/mysql/row_layout.h"

#include "connectors/mysql/packed.h"

#define MOST_COLUMNS 4096

// CHAR, ENUM and SET share a type. The real one hides in the metadata, with two bits of the size.
static Stored describe_string(Cursor *metadata) {
    uint8_t real = cursor_byte(metadata), size = cursor_byte(metadata);
    if (real == WIRE_ENUM || real == WIRE_SET)
        return (Stored){.wire = real, .kind = real == WIRE_ENUM ? MY_ENUM : MY_SET, .size = size};
    return (Stored){WIRE_STRING, MY_STRING, (real & 0x30) == 0x30 ? 1 : 2, .has_length = true};
}

static Stored describe(WireType wire, Cursor *metadata) {
    static const Stored plain[WIRE_TIME2 + 1] = {
        [WIRE_TINY] = {.kind = MY_INT, .size = 1},
        [WIRE_SHORT] = {.kind = MY_INT, .size = 2},
        [WIRE_INT24] = {.kind = MY_INT, .size = 3},
        [WIRE_LONG] = {.kind = MY_INT, .size = 4},
        [WIRE_LONGLONG] = {.kind = MY_INT, .size = 8},
        [WIRE_YEAR] = {.kind = MY_YEAR, .size = 1},
        [WIRE_DATE] = {.kind = MY_DATE, .size = 3},
        [WIRE_TIME] = {.kind = MY_TIME, .size = 3},
        [WIRE_TIME2] = {.kind = MY_TIME, .size = 3},
        [WIRE_TIMESTAMP] = {.kind = MY_TIMESTAMP, .size = 4},
        [WIRE_TIMESTAMP2] = {.kind = MY_TIMESTAMP, .size = 4},
        [WIRE_DATETIME] = {.kind = MY_DATETIME, .size = 8},
        [WIRE_DATETIME2] = {.kind = MY_DATETIME, .size = 5},
    };
    Stored stored = wire < G_N_ELEMENTS(plain) ? plain[wire] : (Stored){0};
    stored.wire = wire;
    switch (wire) {
    case WIRE_FLOAT:
    case WIRE_DOUBLE:
        return (Stored){.wire = wire, .kind = MY_FLOAT, .size = cursor_byte(metadata)};
    case WIRE_TIMESTAMP2:
    case WIRE_DATETIME2:
    case WIRE_TIME2:
        stored.scale = cursor_byte(metadata);
        stored.size += fraction_size(stored.scale);
        return stored;
    case WIRE_DECIMAL:
        stored.precision = cursor_byte(metadata);
        stored.scale = cursor_byte(metadata);
        if (stored.scale <= stored.precision) {
            stored.kind = MY_DECIMAL;
            stored.size = (uint8_t)packed_decimal_size(stored.precision, stored.scale);
        }
        return stored;
    case WIRE_BIT:
        stored.kind = MY_BIT;
        stored.size = cursor_byte(metadata) > 0; // the bits that do not fill a byte
        stored.size += cursor_byte(metadata);
        return stored;
    case WIRE_VARCHAR:
    case WIRE_VARCHAR_COMPRESSED:
        return (Stored){wire, MY_STRING, cursor_le(metadata, 2) > 255 ? 2 : 1, .has_length = true};
    case WIRE_BLOB:
    case WIRE_BLOB_COMPRESSED:
    case WIRE_GEOMETRY:
    case WIRE_VECTOR:
    case WIRE_JSON:
        return (Stored){wire, wire == WIRE_JSON ? MY_JSON : MY_STRING, cursor_byte(metadata),
                        .has_length = true};
    case WIRE_STRING:
        return describe_string(metadata);
    default:
        return stored;
    }
}

// MariaDB's own format for fractions, from before 10.1, is logged as the type without them. Only
// the catalog tells its size.
static void allow_for_old_fractions(Stored *stored, unsigned scale) {
    static const uint8_t datetime_sizes[] = {8, 6, 6, 7, 7, 7, 8},
                         time_sizes[] = {3, 4, 4, 5, 5, 5, 6};
    if (stored->wire == WIRE_DATETIME)
        stored->size = datetime_sizes[scale];
    else if (stored->wire == WIRE_TIME)
        stored->size = time_sizes[scale];
    else if (stored->wire == WIRE_TIMESTAMP)
        stored->size += fraction_size(scale);
    else
        return;
    stored->scale = (uint8_t)scale;
}

static bool stores(const Stored *stored, const MyColumn *column) {
    if (column->kind == MY_UUID || column->kind == MY_INET)
        return stored->wire == WIRE_STRING;
    bool sized = column->kind == MY_INT || column->kind == MY_FLOAT;
    return stored->kind == column->kind && (!sized || stored->size == column->size) &&
           stored->precision == column->type.precision && stored->scale == column->type.scale;
}

static Quick quick_for(const Stored *stored) {
    const MyColumn *source = stored->source;
    if ((stored->kind == MY_INT || stored->kind == MY_FLOAT) && stored->size != 3)
        return QUICK_NUMBER;
    if (stored->kind == MY_DECIMAL && stored->precision <= 18)
        return QUICK_DECIMAL;
    if (stored->wire == WIRE_DATE || stored->wire == WIRE_DATETIME2)
        return stored->wire == WIRE_DATE ? QUICK_DATE : QUICK_DATETIME;
    bool plain =
        stored->wire == WIRE_VARCHAR || stored->wire == WIRE_STRING || stored->wire == WIRE_BLOB;
    if (plain && !source->size && stored->size <= 2)
        return stored->size == 1 ? QUICK_SHORT_TEXT : QUICK_LONG_TEXT;
    return QUICK_NONE;
}

bool row_layout_adopt(RowLayout *layout, const MyTable *table, Bytes map, Error **err) {
    Cursor in = cursor_over(map);
    Bytes types = cursor_packed_bytes(&in);
    Cursor metadata = cursor_over(cursor_packed_bytes(&in));
    bool may_have_more = json_get_flag(table->schema->native, "has_hidden_columns");
    layout->map.size = 0;
    if (types.size != table->count &&
        !(may_have_more && types.size > table->count && types.size <= MOST_COLUMNS))
        return FAIL(err, ERROR_SCHEMA, "the log has %zu columns where the catalog showed %zu",
                    types.size, table->count);
    layout->stored = g_renew(Stored, layout->stored, types.size);
    layout->count = types.size;
    layout->json_count = 0;
    for (size_t i = 0; i < types.size; i++) {
        Stored *stored = &layout->stored[i];
        *stored = describe(types.data[i], &metadata);
        layout->json_count += stored->kind == MY_JSON;
        if (i < table->count && table->columns[i].kind == stored->kind)
            allow_for_old_fractions(stored, table->columns[i].type.scale);
        if (i < table->count && table->columns[i].field >= 0)
            stored->source = &table->columns[i];
        if (stored->kind == MY_UNKNOWN || metadata.overrun ||
            (stored->source && !stores(stored, stored->source)))
            return FAIL(err, ERROR_SCHEMA,
                        "the log has another type for column %s than the catalog",
                        i < table->count ? table->columns[i].name : "(hidden)");
        stored->field = stored->source ? stored->source->field : -1;
        stored->quick = stored->source ? quick_for(stored) : QUICK_NONE;
    }
    buffer_append(&layout->map, map.data, map.size);
    return true;
}

void row_layout_clear(RowLayout *layout) {
    buffer_clear(&layout->map);
    g_free(layout->stored);
}
