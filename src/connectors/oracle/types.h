// Oracle's column types, and the model's type for each.
#pragma once

#include "model/schema.h"

typedef enum {
    ORA_NUMBER,
    ORA_BINARY_FLOAT,
    ORA_BINARY_DOUBLE,
    ORA_DATE,
    ORA_TIMESTAMP,
    ORA_ZONED,
    ORA_LOCAL, // TIMESTAMP WITH LOCAL TIME ZONE
    ORA_YEARS, // INTERVAL YEAR TO MONTH
    ORA_DAYS,  // INTERVAL DAY TO SECOND
    ORA_TEXT,
    ORA_NTEXT,
    ORA_RAW,
    // The stored form of those from here on says nothing to us.
    ORA_ROWID,
    ORA_CLOB,
    ORA_BLOB,
    ORA_XML,
    ORA_LONG,
    ORA_LONG_RAW,
    ORA_BOOLEAN,
    ORA_JSON,
    ORA_OTHER,
} OraKind;

#define ORA_UNSTATED INT32_MIN

// As ALL_TAB_COLS has it.
typedef struct {
    const char *name;     // "TIMESTAMP(6) WITH TIME ZONE"
    int precision, scale; // or ORA_UNSTATED
    int length;           // in characters for text, else in bytes
} OraType;

OraKind ora_kind_of(const char *type_name);
Type ora_model_type(const OraType *type);
// "NUMBER(10,2)"
char *ora_type_text(const OraType *type);

static inline bool ora_is_lob(OraKind kind) {
    return kind == ORA_CLOB || kind == ORA_BLOB || kind == ORA_XML;
}
