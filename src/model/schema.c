#include "model/schema.h"

#include "base/text.h"

// These names are part of the saved state's format.
static const char *const kind_names[TYPE_KINDS] = {
    [TYPE_INT] = "int",           [TYPE_UINT] = "uint",           [TYPE_FLOAT] = "float",
    [TYPE_DECIMAL] = "decimal",   [TYPE_NUMERIC] = "numeric",     [TYPE_DATE] = "date",
    [TYPE_DATETIME] = "datetime", [TYPE_TIMESTAMP] = "timestamp", [TYPE_DURATION] = "duration",
    [TYPE_INTERVAL] = "interval", [TYPE_UUID] = "uuid",           [TYPE_TEXT] = "text",
    [TYPE_LABEL] = "label",       [TYPE_JSON] = "json",           [TYPE_BYTES] = "bytes",
    [TYPE_BOOL] = "bool",         [TYPE_ARRAY] = "array",         [TYPE_INET] = "inet",
    [TYPE_UNKNOWN] = "unknown",
};

Type type_decimal(unsigned precision, unsigned scale) {
    uint8_t width = precision <= 9 ? 4 : precision <= 18 ? 8 : precision <= 38 ? 16 : 32;
    return (Type){TYPE_DECIMAL, width, (uint8_t)precision, (uint8_t)scale};
}

Type type_moment(TypeKind kind, unsigned scale) {
    return (Type){kind, scale <= 7 ? sizeof(int64_t) : sizeof(__int128), 0, (uint8_t)scale};
}

Schema *schema_new(const TableName *table) {
    Schema *schema = g_atomic_rc_box_new0(Schema);
    schema->table = (TableName){g_strdup(table->space), g_strdup(table->name)};
    schema->indexes = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    return schema;
}

Schema *schema_new_like(const Schema *schema) {
    Schema *like = schema_new(&schema->table);
    like->keys_cross = schema->keys_cross;
    like->comment = g_strdup(schema->comment);
    like->query = g_strdup(schema->query);
    like->filter = g_strdup(schema->filter);
    like->native = json_incref(schema->native);
    return like;
}

Schema *schema_ref(const Schema *schema) {
    return g_atomic_rc_box_acquire((Schema *)schema);
}

static void schema_clear(void *data) {
    Schema *schema = data;
    for (size_t i = 0; i < schema->field_count; i++) {
        g_free(schema->fields[i].name);
        g_free(schema->fields[i].source_type);
        g_free(schema->fields[i].target_type);
        g_free(schema->fields[i].comment);
    }
    g_free(schema->fields);
    g_free(schema->key);
    g_ptr_array_unref(schema->indexes);
    g_free(schema->comment);
    g_free(schema->table.space);
    g_free(schema->table.name);
    g_free(schema->query);
    g_free(schema->filter);
    json_decref(schema->native);
}

void schema_unref(Schema *schema) {
    g_atomic_rc_box_release_full(schema, schema_clear);
}

Field *schema_add_field(Schema *schema, const Field *field) {
    schema->fields = g_renew(Field, schema->fields, schema->field_count + 1);
    Field *copy = &schema->fields[schema->field_count++];
    *copy = *field;
    copy->name = g_strdup(field->name);
    copy->source_type = g_strdup(field->source_type);
    copy->target_type = g_strdup(field->target_type);
    copy->comment = comment_new(field->comment);
    return copy;
}

void schema_add_key(Schema *schema, size_t field) {
    schema->key = g_renew(size_t, schema->key, schema->key_count + 1);
    schema->key[schema->key_count++] = field;
}

void schema_add_index_part(Schema *schema, size_t place, int field) {
    if (place == 1 || !schema->indexes->len)
        g_ptr_array_add(schema->indexes, g_array_new(false, false, sizeof(size_t)));
    GArray *index = schema->indexes->pdata[schema->indexes->len - 1];
    if (field >= 0 && index->len + 1 == place)
        g_array_append_vals(index, &(size_t){(size_t)field}, 1);
}

char *comment_new(const char *text) {
    return text && *text ? g_utf8_make_valid(text, -1) : NULL;
}

int schema_find(const Schema *schema, const char *name) {
    int found = -1;
    for (size_t i = 0; i < schema->field_count; i++) {
        if (strcmp(schema->fields[i].name, name) == 0)
            return (int)i;
        if (found < 0 && text_same_word(schema->fields[i].name, name))
            found = (int)i;
    }
    return found;
}

bool schema_in_key(const Schema *schema, size_t field) {
    for (size_t i = 0; i < schema->key_count; i++) {
        if (schema->key[i] == field)
            return true;
    }
    return false;
}

static json_t *essence(const Schema *schema) {
    json_t *json = schema_to_json(schema), *field;
    size_t index;
    json_object_del(json, "filter");
    json_object_del(json, "indexes");
    json_object_del(json, "comment");
    json_array_foreach(json_object_get(json, "fields"), index, field) {
        json_object_del(field, "comment");
    }
    return json;
}

bool schema_equal(const Schema *a, const Schema *b) {
    g_autoptr(json_t) left = essence(a);
    g_autoptr(json_t) right = essence(b);
    return json_equal(left, right);
}

static json_t *type_to_json(Type type) {
    return json_pack("{ss si si si so*}", "kind", kind_names[type.kind], "width", type.width,
                     "precision", type.precision, "scale", type.scale, "unchecked",
                     type.unchecked ? json_true() : NULL);
}

static json_t *field_to_json(const Field *field) {
    json_t *json = type_to_json(field->type);
    json_t *element = field->type.kind == TYPE_ARRAY ? type_to_json(field->element) : NULL;
    json_object_update_new(
        json,
        json_pack("{si ss sb ss ss* so* ss* so* ss*}", "id", field->id, "name", field->name,
                  "nullable", field->nullable, "source_type", field->source_type, "target_type",
                  field->target_type, "element", element, "dialect", field->dialect, "length",
                  field->length ? json_integer(field->length) : NULL, "comment", field->comment));
    return json;
}

static json_t *numbers_to_json(const size_t *numbers, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_integer((json_int_t)numbers[i]));
    return list;
}

json_t *schema_to_json(const Schema *schema) {
    json_t *fields = json_array(), *indexes = json_array(),
           *key = numbers_to_json(schema->key, schema->key_count);
    for (size_t i = 0; i < schema->field_count; i++)
        json_array_append_new(fields, field_to_json(&schema->fields[i]));
    for (size_t i = 0; i < schema->indexes->len; i++) {
        const GArray *index = schema->indexes->pdata[i];
        if (index->len)
            json_array_append_new(indexes,
                                  numbers_to_json((const size_t *)index->data, index->len));
    }
    return json_pack("{ss ss so so sb so* ss* ss* sO* so ss*}", "space", schema->table.space,
                     "name", schema->table.name, "fields", fields, "key", key, "key_enforced",
                     schema->key_enforced, "keys_cross", schema->keys_cross ? json_true() : NULL,
                     "query", schema->query, "filter", schema->filter, "native", schema->native,
                     "indexes", indexes, "comment", schema->comment);
}

static bool type_from_json(const json_t *json, Type *type) {
    *type = (Type){0, (uint8_t)json_get_number(json, "width"),
                   (uint8_t)json_get_number(json, "precision"),
                   (uint8_t)json_get_number(json, "scale"), json_get_flag(json, "unchecked")};
    while (type->kind < TYPE_KINDS &&
           g_strcmp0(kind_names[type->kind], json_get_text(json, "kind")) != 0)
        type->kind++;
    return type->kind < TYPE_KINDS;
}

static bool add_saved_field(Schema *schema, const json_t *json) {
    Field field = {
        .id = (unsigned)json_get_number(json, "id"),
        .name = (char *)json_get_text(json, "name"),
        .nullable = json_get_flag(json, "nullable"),
        .source_type = (char *)json_get_text(json, "source_type"),
        .target_type = (char *)json_get_text(json, "target_type"),
        .dialect = g_intern_string(json_get_text(json, "dialect")),
        .length = (uint32_t)json_get_number(json, "length"),
        .comment = (char *)json_get_text(json, "comment"),
    };
    return field.name && field.source_type && type_from_json(json, &field.type) &&
           (field.type.kind != TYPE_ARRAY ||
            type_from_json(json_object_get(json, "element"), &field.element)) &&
           schema_add_field(schema, &field);
}

static bool add_saved_index(Schema *schema, const json_t *json) {

    for (size_t i = 0; i < json_array_size(json); i++) {
        size_t field = (size_t)json_integer_value(json_array_get(json, i));
        if (field >= schema->field_count)
            return false;
        schema_add_index_part(schema, i + 1, (int)field);
    }
    return true;
}

Schema *schema_from_json(const json_t *json) {
    TableName table = {(char *)json_get_text(json, "space"), (char *)json_get_text(json, "name")};
    if (!table.space || !table.name)
        return NULL;
    g_autoptr(Schema) schema = schema_new(&table);
    size_t index;
    json_t *item;
    json_array_foreach(json_object_get(json, "fields"), index, item) {
        if (!add_saved_field(schema, item))
            return NULL;
    }
    json_array_foreach(json_object_get(json, "key"), index, item) {
        if ((size_t)json_integer_value(item) >= schema->field_count)
            return NULL;
        schema_add_key(schema, (size_t)json_integer_value(item));
    }
    json_array_foreach(json_object_get(json, "indexes"), index, item) {
        if (!add_saved_index(schema, item))
            return NULL;
    }
    schema->comment = comment_new(json_get_text(json, "comment"));
    schema->key_enforced = json_get_flag(json, "key_enforced");
    schema->keys_cross = json_get_flag(json, "keys_cross");
    schema->query = g_strdup(json_get_text(json, "query"));
    schema->filter = g_strdup(json_get_text(json, "filter"));
    schema->native = json_incref(json_object_get(json, "native"));
    return g_steal_pointer(&schema);
}

char *name_from_capitals(const char *name) {
    g_autoptr(GString) lower = g_string_new(NULL);
    if (!g_utf8_validate(name, -1, NULL))
        return g_strdup(name);
    // Letter by letter, since g_utf8_strdown goes by the locale.
    for (const char *at = name; *at; at = g_utf8_next_char(at)) {
        gunichar letter = g_utf8_get_char(at);
        if (g_unichar_toupper(letter) != letter)
            return g_strdup(name);
        g_string_append_unichar(lower, g_unichar_tolower(letter));
    }
    return g_strdup(lower->str);
}

TableName *table_name_new(const char *space, const char *name) {
    return g_memdup2(&(TableName){g_strdup(space), g_strdup(name)}, sizeof(TableName));
}

void table_name_free(TableName *name) {
    g_free(name->space);
    g_free(name->name);
    g_free(name);
}

unsigned table_name_hash(const void *name) {
    const TableName *table = name;
    return g_str_hash(table->space) * 31 + g_str_hash(table->name);
}

int table_name_equal(const void *a, const void *b) {
    const TableName *left = a, *right = b;
    return strcmp(left->name, right->name) == 0 && strcmp(left->space, right->space) == 0;
}
