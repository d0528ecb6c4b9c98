// What a DDL statement, as its user typed it, does to tables.
#pragma once

#include "model/source.h"

typedef struct {
    NoticeKind kind;
    GPtrArray *tables; // of TableName; one without a name stands for a whole schema
    bool unknown;      // it may change whatever table LogMiner says that it is about
} Ddl;

// A name without a schema is taken to be `owner`'s.
Ddl ddl_parse(Bytes sql, const char *owner);
void ddl_clear(Ddl *ddl);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Ddl, ddl_clear)
