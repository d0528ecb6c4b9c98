#include "connectors/mysql/statement.h"

typedef struct {
    Lexer lexer;
    const char *database;
    Statement *statement;
    bool lost; // a name was expected and could not be read
} Parser;

static bool accept(Parser *parser, const char *words) {
    return lexer_accept(&parser->lexer, words);
}

static void skip_any(Parser *parser, const char *const *words) {
    while (lexer_is_any(&parser->lexer, words))
        lexer_next(&parser->lexer);
}

static void add_table(Parser *parser, const char *space, const char *name) {
    // A client with another character set spells the name in bytes that we cannot match.
    if (!space || !g_utf8_validate(space, -1, NULL) || (name && !g_utf8_validate(name, -1, NULL))) {
        parser->lost = true;
        return;
    }
    if (!parser->statement->tables)
        parser->statement->tables = g_ptr_array_new_with_free_func((GDestroyNotify)table_name_free);
    g_ptr_array_add(parser->statement->tables, table_name_new(space, name));
}

static void take_table(Parser *parser) {
    g_autofree char *first = lexer_take_name(&parser->lexer);
    bool qualified = accept(parser, ".");
    g_autofree char *second = qualified ? lexer_take_name(&parser->lexer) : NULL;
    if (!(qualified ? second : first))
        parser->lost = true;
    else if (qualified)
        add_table(parser, first ? first : parser->database, second);
    else
        add_table(parser, parser->database, first);
}

static void skip_condition(Parser *parser) {
    (void)(accept(parser, "IF EXISTS") || accept(parser, "IF NOT EXISTS"));
}

static void take_tables(Parser *parser) {
    skip_condition(parser);
    do {
        take_table(parser);
    } while (accept(parser, ","));
}

static StatementKind take_database(Parser *parser) {
    skip_condition(parser);
    g_autofree char *name = lexer_take_name(&parser->lexer);
    add_table(parser, name, NULL);
    return STATEMENT_ALTER;
}

static StatementKind take_indexed_table(Parser *parser) {
    lexer_seek(&parser->lexer, "ON");
    take_table(parser);
    return STATEMENT_ALTER;
}

// Objects that hold no rows of a table, and the words that can only start one of them.
static StatementKind other_object(const Parser *parser) {
    return lexer_is_any(&parser->lexer,
                        WORDS("AGGREGATE", "ALGORITHM", "DATABASE", "DEFINER", "EVENT", "FUNCTION",
                              "INSTANCE", "JSON", "LIBRARY", "LOGFILE", "PACKAGE", "PROCEDURE",
                              "RESOURCE", "ROLE", "SCHEMA", "SEQUENCE", "SERVER", "SPATIAL", "SQL",
                              "TABLESPACE", "TEMPORARY", "TRIGGER", "UNDO", "USER", "VIEW"))
               ? STATEMENT_HARMLESS
               : STATEMENT_UNKNOWN;
}

static StatementKind parse_create(Parser *parser) {
    bool replaces = accept(parser, "OR REPLACE");
    if (accept(parser, "TABLE")) {
        skip_condition(parser);
        take_table(parser);
        return replaces ? STATEMENT_ALTER : STATEMENT_CREATE;
    }
    if (replaces && (accept(parser, "DATABASE") || accept(parser, "SCHEMA")))
        return take_database(parser);
    // An index that is not unique can be no table's key, and changes no row.
    if (lexer_is_any(&parser->lexer, WORDS("INDEX", "FULLTEXT", "VECTOR")))
        return STATEMENT_HARMLESS;
    return accept(parser, "UNIQUE") ? take_indexed_table(parser) : other_object(parser);
}

static StatementKind parse_alter(Parser *parser) {
    skip_any(parser, WORDS("ONLINE", "OFFLINE", "IGNORE"));
    if (!accept(parser, "TABLE"))
        return other_object(parser);
    skip_condition(parser);
    take_table(parser);
    // A second table comes in by RENAME, or by exchanging or converting a partition.
    for (Lexer *lexer = &parser->lexer; lexer->kind != TOKEN_END;) {
        if (accept(parser, "RENAME")) {
            skip_any(parser, WORDS("TO", "AS", "="));
            if (!lexer_is_any(lexer, WORDS("COLUMN", "INDEX", "KEY")))
                take_table(parser);
        } else if (accept(parser, "TABLE")) {
            take_table(parser);
        } else {
            lexer_next(lexer);
        }
    }
    return STATEMENT_ALTER;
}

static bool accept_table_word(Parser *parser) {
    return accept(parser, "TABLE") || accept(parser, "TABLES");
}

static StatementKind parse_drop(Parser *parser) {
    if (accept_table_word(parser)) {
        take_tables(parser);
        return STATEMENT_ALTER;
    }
    if (accept(parser, "DATABASE") || accept(parser, "SCHEMA"))
        return take_database(parser);
    return accept(parser, "INDEX") ? take_indexed_table(parser) : other_object(parser);
}

static StatementKind parse_rename(Parser *parser) {
    if (!accept_table_word(parser))
        return other_object(parser);
    skip_condition(parser);
    do {
        take_table(parser);
        lexer_seek(&parser->lexer, "TO");
        take_table(parser);
    } while (accept(parser, ","));
    return STATEMENT_ALTER;
}

static StatementKind parse_repair(Parser *parser) {
    if (!accept_table_word(parser))
        return other_object(parser);
    take_tables(parser);
    return STATEMENT_ALTER;
}

static StatementKind parse_truncate(Parser *parser) {
    accept(parser, "TABLE");
    take_table(parser);
    return STATEMENT_TRUNCATE;
}

static void collect_calls(Statement *statement, Lexer lexer) {
    statement->calls = g_ptr_array_new_with_free_func(g_free);
    while (lexer.kind != TOKEN_END) {
        g_autofree char *name = lexer_take_name(&lexer);
        if (!name)
            lexer_next(&lexer);
        else if (lexer_is(&lexer, "(") &&
                 !g_ptr_array_find_with_equal_func(statement->calls, name, g_str_equal, NULL))
            g_ptr_array_add(statement->calls, g_steal_pointer(&name));
    }
}

static StatementKind parse_insert(Parser *parser) {
    skip_any(parser, WORDS("LOW_PRIORITY", "DELAYED", "HIGH_PRIORITY", "IGNORE", "INTO"));
    take_table(parser);
    return STATEMENT_WRITE;
}

static StatementKind parse_load(Parser *parser) {
    lexer_seek(&parser->lexer, "INTO TABLE");
    take_table(parser);
    return STATEMENT_WRITE;
}

// Any table that an UPDATE or a DELETE joins may be written. Every name before SET or WHERE is
// taken for one: aliases and keywords do no harm, since they match no table.
static StatementKind parse_joined_write(Parser *parser) {
    Lexer *lexer = &parser->lexer;
    for (int depth = 0; lexer->kind != TOKEN_END;) {
        if (depth == 0 && lexer_is_any(lexer, WORDS("SET", "WHERE")))
            break;
        if (lexer->kind != TOKEN_WORD && lexer->kind != TOKEN_NAME) {
            depth += lexer_is(lexer, "(") - lexer_is(lexer, ")");
            lexer_next(lexer);
            continue;
        }
        Lexer before_name = *lexer;
        lexer_next(lexer);
        if (!accept(parser, ". *")) {
            *lexer = before_name;
            take_table(parser);
        }
    }
    return STATEMENT_WRITE;
}

static void take_id(Parser *parser) {
    g_auto(Buffer) id = {0};
    for (Lexer *lexer = &parser->lexer; lexer->kind != TOKEN_END && !accept(parser, "ONE PHASE");
         lexer_next(lexer))
        lexer_put_value(lexer, &id);
    g_autofree char *valid = g_utf8_make_valid(buffer_string(&id), -1);
    parser->statement->id = g_utf8_casefold(valid, -1);
}

static const struct {
    const char *start;
    StatementKind (*parse)(Parser *parser);
    StatementKind kind; // without a parser
    bool has_id;
} forms[] = {
    {"BEGIN", .kind = STATEMENT_BEGIN},
    {"COMMIT", .kind = STATEMENT_COMMIT},
    {"ROLLBACK TO", .kind = STATEMENT_ROLLBACK_TO, .has_id = true},
    {"ROLLBACK", .kind = STATEMENT_ROLLBACK},
    {"SAVEPOINT", .kind = STATEMENT_SAVEPOINT, .has_id = true},
    {"XA START", .kind = STATEMENT_XA_START, .has_id = true},
    {"XA COMMIT", .kind = STATEMENT_XA_COMMIT, .has_id = true},
    {"XA ROLLBACK", .kind = STATEMENT_XA_ROLLBACK, .has_id = true},
    {"CREATE", .parse = parse_create},
    {"ALTER", .parse = parse_alter},
    {"DROP", .parse = parse_drop},
    {"RENAME", .parse = parse_rename},
    {"REPAIR", .parse = parse_repair},
    {"TRUNCATE", .parse = parse_truncate},
    {"INSERT", .parse = parse_insert},
    {"REPLACE", .parse = parse_insert},
    {"LOAD", .parse = parse_load},
    {"UPDATE", .parse = parse_joined_write},
    {"DELETE", .parse = parse_joined_write},
    {"XA END", .kind = STATEMENT_HARMLESS},
    {"RELEASE", .kind = STATEMENT_HARMLESS},
    {"ANALYZE", .kind = STATEMENT_HARMLESS},
    {"OPTIMIZE", .kind = STATEMENT_HARMLESS},
    {"FLUSH", .kind = STATEMENT_HARMLESS},
    {"GRANT", .kind = STATEMENT_HARMLESS},
    {"REVOKE", .kind = STATEMENT_HARMLESS},
    {"SET PASSWORD", .kind = STATEMENT_HARMLESS},
    {"SET DEFAULT ROLE", .kind = STATEMENT_HARMLESS},
    {"INSTALL", .kind = STATEMENT_HARMLESS},
    {"UNINSTALL", .kind = STATEMENT_HARMLESS},
};

Statement statement_parse(Bytes sql, const char *database, uint64_t sql_mode) {
    Statement statement = {STATEMENT_UNKNOWN};
    Parser parser = {sql_lexer(sql, sql_mode), database, &statement, false};
    if (parser.lexer.kind == TOKEN_END)
        statement.kind = STATEMENT_HARMLESS; // only a comment
    if (accept(&parser, "SET STATEMENT"))
        lexer_seek(&parser.lexer, "FOR");
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        if (!accept(&parser, forms[i].start))
            continue;
        statement.kind = forms[i].parse ? forms[i].parse(&parser) : forms[i].kind;
        if (forms[i].has_id)
            take_id(&parser);
        break;
    }
    if (parser.lost || (statement.kind == STATEMENT_WRITE && !statement.tables))
        statement.kind = STATEMENT_UNKNOWN;
    if (statement.kind == STATEMENT_WRITE)
        collect_calls(&statement, parser.lexer);
    return statement;
}

void statement_clear(Statement *statement) {
    g_free(statement->id);
    g_clear_pointer(&statement->tables, g_ptr_array_unref);
    g_clear_pointer(&statement->calls, g_ptr_array_unref);
}

char *statement_find_cascade(Bytes create_table) {
    static const char *const actions[] = {"ON DELETE CASCADE", "ON DELETE SET NULL",
                                          "ON UPDATE CASCADE", "ON UPDATE SET NULL"};
    g_autofree char *constraint = NULL;
    for (Lexer lexer = sql_lexer(create_table, 0); lexer.kind != TOKEN_END; lexer_next(&lexer)) {
        if (lexer_accept(&lexer, "CONSTRAINT")) {
            g_free(constraint);
            constraint = lexer_take_name(&lexer);
        }
        for (size_t i = 0; i < G_N_ELEMENTS(actions) && constraint; i++) {
            if (lexer_accept(&lexer, actions[i]))
                return g_strdup_printf("%s (%s)", constraint, actions[i]);
        }
    }
    return NULL;
}
