#include "connectors/clickhouse/compose.h"

#include "base/json_string.h"
#include "model/parse.h"

// One for each part of the type. Native keeps each part's values together.
struct ChComposer {
    const ChType *type;
    ChComposer **parts;
    uint64_t count;
    Buffer nulls, values; // the values of an Array or a Map are its offsets
    Buffer word, key;
    Batch *scalar; // holds the one value on its way to the converter
    ChConverter converter;
};

// NOLINTBEGIN(misc-no-recursion): CH_DEEPEST bounds each walk

ChComposer *ch_composer_new(const ChType *type, const ChServer *server) {
    ChComposer *composer = g_new0(ChComposer, 1);
    composer->type = type;
    composer->parts = g_new(ChComposer *, type->part_count);
    for (size_t i = 0; i < type->part_count; i++)
        composer->parts[i] = ch_composer_new(&type->parts[i], server);
    if (!ch_type_is_composite(type)) {
        composer->scalar = batch_of_type(ch_type_in_model(type));
        ch_converter_init(&composer->converter, ch_type_in_model(type), type, server);
    }
    return composer;
}

void ch_composer_free(ChComposer *composer) {
    for (size_t i = 0; i < composer->type->part_count; i++)
        ch_composer_free(composer->parts[i]);
    g_free(composer->parts);
    buffer_clear(&composer->nulls);
    buffer_clear(&composer->values);
    buffer_clear(&composer->word);
    buffer_clear(&composer->key);
    g_clear_pointer(&composer->scalar, batch_free);
    ch_converter_clear(&composer->converter);
    g_free(composer);
}

void ch_composer_reset(ChComposer *composer) {
    composer->count = composer->nulls.size = 0;
    buffer_reset(&composer->values, CH_USUAL_BLOCK);
    for (size_t i = 0; i < composer->type->part_count; i++)
        ch_composer_reset(composer->parts[i]);
}

void ch_composer_put(Buffer *out, const ChComposer *composer) {
    buffer_append(out, composer->nulls.data, composer->nulls.size);
    buffer_append(out, composer->values.data, composer->values.size);
    for (size_t i = 0; i < composer->type->part_count; i++)
        ch_composer_put(out, composer->parts[i]);
}

static void count_value(ChComposer *composer, bool is_null) {
    composer->count++;
    if (composer->type->nullable)
        buffer_put_byte(&composer->nulls, is_null);
    if (composer->type->base == CH_ARRAY || composer->type->base == CH_MAP)
        buffer_put_le(&composer->values, composer->parts[0]->count, sizeof(uint64_t));
}

void ch_composer_add_empty(ChComposer *composer) {
    for (size_t i = 0; composer->type->base == CH_TUPLE && i < composer->type->part_count; i++)
        ch_composer_add_empty(composer->parts[i]);
    if (composer->scalar)
        ch_put_empty(&composer->values, composer->type);
    count_value(composer, true);
}

static void skip_space(Cursor *in) {
    while (cursor_accept(in, ' ') || cursor_accept(in, '\n') || cursor_accept(in, '\t') ||
           cursor_accept(in, '\r')) {
    }
}

static bool accept_mark(Cursor *in, char mark) {
    skip_space(in);
    return cursor_accept(in, mark);
}

static Bytes take_bare(Cursor *in) {
    return cursor_until(in, ",]}\"[{ \n\t\r");
}

static bool take_string(Cursor *in, Buffer *text) {
    text->size = 0;
    buffer_reserve(text, 0);
    skip_space(in);
    return json_string_take(in, text);
}

static bool accept_null(Cursor *in) {
    Cursor ahead = *in;
    bool found = cursor_accept(&ahead, 'n') && bytes_equal(take_bare(&ahead), bytes_of("ull"));
    if (found)
        *in = ahead;
    return found;
}

static Fit add_text(ChComposer *composer, Bytes text) {
    Column *column = composer->scalar->columns;
    column->bytes.size = 0;
    if (!column_parse(column, 0, composer->scalar->schema->fields->type, text))
        return FIT_NONE;
    return ch_put_value(&composer->values, &composer->converter, column, 0);
}

static Fit add_scalar(ChComposer *composer, Cursor *in) {
    Bytes bare = take_bare(in);
    if (bare.size)
        return add_text(composer, bare);
    return take_string(in, &composer->word) ? add_text(composer, buffer_bytes(&composer->word))
                                            : FIT_NONE;
}

static Fit add_value(ChComposer *composer, Cursor *in);

// A key is a string, which holds a scalar's text or a composite's JSON.
static Fit add_entry(ChComposer *map, Cursor *in) {
    ChComposer *keys = map->parts[0];
    if (!take_string(in, &map->key) || !accept_mark(in, ':'))
        return FIT_NONE;
    Bytes text = buffer_bytes(&map->key);
    Fit key = keys->scalar ? add_text(keys, text) : ch_composer_add(keys, text);
    if (keys->scalar)
        count_value(keys, false);
    Fit value = add_value(map->parts[1], in);
    return MAX(key, value);
}

static Fit add_member(ChComposer *tuple, Cursor *in) {
    if (!take_string(in, &tuple->key) || !accept_mark(in, ':'))
        return FIT_NONE;
    for (size_t i = 0; i < tuple->type->part_count; i++) {
        const char *name = tuple->type->parts[i].member;
        if (name && bytes_equal(bytes_of(name), buffer_bytes(&tuple->key)))
            return add_value(tuple->parts[i], in);
    }
    return FIT_NONE;
}

static Fit add_item(ChComposer *composer, Cursor *in, bool in_object, size_t index) {
    const ChType *type = composer->type;
    if (type->base != CH_TUPLE)
        return in_object ? add_entry(composer, in) : add_value(composer->parts[0], in);
    if (in_object)
        return add_member(composer, in);
    return index < type->part_count ? add_value(composer->parts[index], in) : FIT_NONE;
}

static bool has_each_member_once(const ChComposer *tuple) {
    for (size_t i = 0; i < tuple->type->part_count; i++) {
        if (tuple->parts[i]->count != tuple->count + 1)
            return false;
    }
    return true;
}

static Fit add_items(ChComposer *composer, Cursor *in) {
    ChBase base = composer->type->base;
    bool object = base != CH_ARRAY && cursor_accept(in, '{');
    if (!object && (base == CH_MAP || !cursor_accept(in, '[')))
        return FIT_NONE;
    Fit worst = FIT_EXACT;
    for (size_t i = 0; worst != FIT_NONE && !accept_mark(in, object ? '}' : ']'); i++) {
        Fit fit = i == 0 || accept_mark(in, ',') ? add_item(composer, in, object, i) : FIT_NONE;
        worst = MAX(worst, fit);
    }
    return base != CH_TUPLE || has_each_member_once(composer) ? worst : FIT_NONE;
}

static Fit add_value(ChComposer *composer, Cursor *in) {
    skip_space(in);
    if (accept_null(in)) {
        ch_composer_add_empty(composer);
        return composer->type->nullable ? FIT_EXACT : FIT_NONE;
    }
    Fit fit = composer->scalar ? add_scalar(composer, in) : add_items(composer, in);
    count_value(composer, false);
    return fit;
}

Fit ch_composer_add(ChComposer *composer, Bytes json) {
    Cursor in = cursor_over(json);
    Fit fit = add_value(composer, &in);
    skip_space(&in);
    return in.overrun || cursor_left(&in) ? FIT_NONE : fit;
}

// NOLINTEND(misc-no-recursion)
