#include "connectors/oracle/ddl.h"

#include "base/lexer.h"

typedef struct {
    Lexer lexer;
    const char *owner;
    Ddl *ddl;
} Parser;

static bool accept(Parser *parser, const char *words) {
    return lexer_accept(&parser->lexer, words);
}

static bool has_any(const Parser *parser, const char *const *words) {
    Lexer ahead = parser->lexer;
    while (ahead.kind != TOKEN_END && !lexer_is_any(&ahead, words))
        lexer_next(&ahead);
    return ahead.kind != TOKEN_END;
}

static char *take_name(Parser *parser) {
    bool quoted = parser->lexer.kind == TOKEN_NAME;
    g_autofree char *name = lexer_take_name(&parser->lexer);
    if (!name || !g_utf8_validate(name, -1, NULL))
        return NULL;
    return quoted ? g_steal_pointer(&name) : g_utf8_strup(name, -1);
}

static void add_table(Parser *parser, const char *space, const char *name) {
    if (space && *space)
        g_ptr_array_add(parser->ddl->tables, table_name_new(space, name));
    else
        parser->ddl->unknown = true;
}

// A later name in the statement is in the schema of this one.
static void take_table(Parser *parser) {
    (void)(accept(parser, "IF EXISTS") || accept(parser, "IF NOT EXISTS"));
    g_autofree char *first = take_name(parser);
    bool qualified = accept(parser, ".");
    g_autofree char *second = qualified ? take_name(parser) : NULL;
    const char *name = qualified ? second : first;
    add_table(parser, !name ? NULL : qualified ? first : parser->owner, name);
    if (parser->ddl->tables->len == 1)
        parser->owner = ((TableName *)parser->ddl->tables->pdata[0])->space;
}

static void take_table_after(Parser *parser, const char *words) {
    Parser ahead = *parser;
    if (lexer_seek(&ahead.lexer, words))
        take_table(&ahead);
}

static bool accept_harmless_clause(Parser *parser) {
    if (accept(parser, "ADD CONSTRAINT"))
        return !has_any(parser, WORDS("PRIMARY", "UNIQUE", "NULL", ",")) ||
               (has_any(parser, WORDS("FOREIGN")) && !has_any(parser, WORDS("PRIMARY", "UNIQUE")));
    return accept(parser, "ADD FOREIGN KEY") || accept(parser, "ENABLE ALL TRIGGERS") ||
           accept(parser, "DISABLE ALL TRIGGERS") ||
           lexer_is_any(&parser->lexer,
                        WORDS("ALLOCATE", "CACHE", "COMPRESS", "DEALLOCATE", "INITRANS", "INMEMORY",
                              "LOGGING", "MONITORING", "NOCACHE", "NOCOMPRESS", "NOLOGGING",
                              "NOPARALLEL", "PARALLEL", "PCTFREE", "READ", "STORAGE"));
}

// One statement can hold several clauses.
static bool has_further_change(const Parser *parser) {
    return has_any(parser, WORDS("ADD", "DISABLE", "DROP", "INCLUDING", "MODIFY", "MOVEMENT",
                                 "ONLINE", "RENAME", "UNUSED"));
}

// NOTICE_CREATED changes nothing, but has a table that was set aside looked at again.
static NoticeKind parse_alter(Parser *parser) {
    take_table(parser);
    take_table_after(parser, "RENAME TO");
    take_table_after(parser, "WITH TABLE");
    NoticeKind kind = NOTICE_CHANGED;
    if (accept(parser, "MOVE") || accept(parser, "SHRINK") || accept(parser, "ADD PARTITION"))
        kind = NOTICE_MOVED;
    else if (accept(parser, "ADD SUPPLEMENTAL LOG") || accept_harmless_clause(parser))
        kind = NOTICE_CREATED;
    return has_further_change(parser) ? NOTICE_CHANGED : kind;
}

// CASCADE also empties the tables that refer to it, and a cluster holds several.
static NoticeKind parse_truncate(Parser *parser) {
    bool cluster = !accept(parser, "TABLE") && accept(parser, "CLUSTER");
    take_table(parser);
    if (!cluster && !has_any(parser, WORDS("CASCADE")))
        return NOTICE_TRUNCATED;
    add_table(parser, parser->owner, NULL);
    return NOTICE_CHANGED;
}

// A table that the login could not see is found once it may.
static NoticeKind parse_grant(Parser *parser) {
    if (has_any(parser, WORDS("SELECT", "READ", "ALL")) && !has_any(parser, WORDS("DIRECTORY")))
        take_table_after(parser, "ON");
    parser->ddl->unknown = false;
    return NOTICE_CREATED;
}

static bool is_harmless(Parser *parser) {
    if (!accept(parser, "CREATE") && !accept(parser, "ALTER") && !accept(parser, "DROP"))
        return lexer_is_any(&parser->lexer, WORDS("ANALYZE", "ASSOCIATE", "AUDIT", "COMMENT",
                                                  "DISASSOCIATE", "NOAUDIT", "PURGE", "REVOKE"));
    return accept(parser, "MATERIALIZED VIEW LOG") ||
           lexer_is_any(&parser->lexer,
                        WORDS("BITMAP", "DATABASE", "DIRECTORY", "EDITIONABLE", "FORCE", "FUNCTION",
                              "GLOBAL", "INDEX", "OR", "PACKAGE", "PRIVATE", "PROCEDURE", "PUBLIC",
                              "ROLE", "SEQUENCE", "SYNONYM", "TRIGGER", "TYPE", "UNIQUE", "USER",
                              "VIEW"));
}

static NoticeKind parse(Parser *parser) {
    if (accept(parser, "ALTER TABLE"))
        return parse_alter(parser);
    if (accept(parser, "TRUNCATE"))
        return parse_truncate(parser);
    if (accept(parser, "GRANT"))
        return parse_grant(parser);
    if (accept(parser, "CREATE TABLE")) {
        take_table(parser);
        return NOTICE_CREATED;
    }
    if (accept(parser, "DROP USER")) {
        accept(parser, "IF EXISTS");
        g_autofree char *user = take_name(parser);
        add_table(parser, user, NULL);
    } else if (accept(parser, "RENAME")) {
        take_table(parser);
        take_table_after(parser, "TO");
    } else if (accept(parser, "DROP TABLE") || accept(parser, "FLASHBACK TABLE")) {
        take_table(parser);
        take_table_after(parser, "RENAME TO");
    } else {
        parser->ddl->unknown = !is_harmless(parser);
    }
    return NOTICE_CHANGED;
}

Ddl ddl_parse(Bytes sql, const char *owner) {
    Ddl ddl = {.tables = g_ptr_array_new_with_free_func((GDestroyNotify)table_name_free)};
    ddl.kind = parse(&(Parser){lexer_start(sql, (Dialect){0}), owner, &ddl});
    return ddl;
}

void ddl_clear(Ddl *ddl) {
    g_ptr_array_unref(ddl->tables);
}
