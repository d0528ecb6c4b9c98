// The attributes of handles. One that is not listed fails, so that no caller reads a guess.
#include "oci.h"

#include <stdio.h>
#include <string.h>

enum {
    HANDLE_STATEMENT = 4,
    HANDLE_BIND = 5,
    HANDLE_DEFINE = 6,
    HANDLE_COLUMN = 7,
};

enum {
    ATTRIBUTE_DATA_SIZE = 1,
    ATTRIBUTE_DATA_TYPE = 2,
    ATTRIBUTE_NAME = 4,
    ATTRIBUTE_PRECISION = 5,
    ATTRIBUTE_SCALE = 6,
    ATTRIBUTE_SERVER = 6,
    ATTRIBUTE_NULLABLE = 7,
    ATTRIBUTE_SESSION = 7,
    ATTRIBUTE_TRANSACTION = 8,
    ATTRIBUTE_PREFETCH_ROWS = 11,
    ATTRIBUTE_COLUMN_COUNT = 18,
    ATTRIBUTE_USER = 22,
    ATTRIBUTE_PASSWORD = 23,
    ATTRIBUTE_STATEMENT_TYPE = 24,
    ATTRIBUTE_CHARSET = 31,
    ATTRIBUTE_CHARSET_FORM = 32,
    ATTRIBUTE_MAX_DATA_SIZE = 33,
    ATTRIBUTE_ERROR_OFFSET = 129,
    ATTRIBUTE_SERVER_STATUS = 143,
    ATTRIBUTE_SQL = 144,
    ATTRIBUTE_CACHE_SIZE = 176,
    ATTRIBUTE_ROWS_FETCHED = 197,
    ATTRIBUTE_IS_RETURNING = 218,
    ATTRIBUTE_NATIONAL_CHARSET = 262,
    ATTRIBUTE_CLIENT_IDENTIFIER = 278,
    ATTRIBUTE_CHARACTERS = 286,
    ATTRIBUTE_MODULE = 366,
    ATTRIBUTE_ACTION = 367,
    ATTRIBUTE_DRIVER_NAME = 424,
    ATTRIBUTE_LOB_PREFETCH_LENGTH = 440,
    ATTRIBUTE_ROW_COUNT = 457,
    ATTRIBUTE_IS_RECOVERABLE = 472,
    ATTRIBUTE_IN_TRANSACTION = 484,
    ATTRIBUTE_SQL_ID = 504,
    ATTRIBUTE_CALL_TIMEOUT = 531,
    ATTRIBUTE_IS_JSON = 534,
};

#define OF(handle, attribute) (HANDLE_##handle * 1000 + ATTRIBUTE_##attribute)
#define GIVE(type, given) (*(type *)value = (given), OCI_SUCCESS)

static int unknown(OciError *error, uint32_t type, uint32_t attribute) {
    char text[80];
    snprintf(text, sizeof text, "illegal attribute type %u of handle type %u", attribute, type);
    return oci_fail(error, 24315, text);
}

int OCIAttrGet(const void *handle, uint32_t type, void *value, uint32_t *size, uint32_t attribute,
               OciError *error) {
    const Column *column = handle;
    const Statement *statement = handle;
    switch (type * 1000 + attribute) {
    case OF(ENVIRONMENT, CHARSET):
    case OF(ENVIRONMENT, NATIONAL_CHARSET):
    case OF(SERVER, CHARSET):
        return GIVE(uint16_t, CHARSET_UTF8);
    case OF(ERROR, IS_RECOVERABLE):
    case OF(SERVICE, CACHE_SIZE):
        return GIVE(uint32_t, 0);
    case OF(SERVER, SERVER_STATUS):
        return GIVE(uint32_t, g_atomic_int_get(&((const Server *)handle)->alive));
    case OF(SERVICE, CALL_TIMEOUT):
        return GIVE(uint32_t, ((const Service *)handle)->call_timeout);
    case OF(SESSION, IN_TRANSACTION):
        return GIVE(int, ((const Session *)handle)->in_transaction);
    case OF(STATEMENT, STATEMENT_TYPE):
        return GIVE(uint16_t, statement->type);
    case OF(STATEMENT, ERROR_OFFSET):
        return GIVE(uint16_t, 0);
    case OF(STATEMENT, IS_RETURNING):
    case OF(COLUMN, IS_JSON):
        return GIVE(uint8_t, 0);
    case OF(STATEMENT, COLUMN_COUNT):
        return GIVE(uint32_t, statement->column_count);
    case OF(STATEMENT, ROWS_FETCHED):
        return GIVE(uint32_t, statement->rows_fetched);
    case OF(STATEMENT, ROW_COUNT):
        return GIVE(uint64_t, statement->row_count);
    case OF(STATEMENT, SQL):
        *size = g_bytes_get_size(statement->sql);
        return GIVE(const void *, g_bytes_get_data(statement->sql, NULL));
    case OF(STATEMENT, SQL_ID):
        *size = 0;
        return GIVE(const char *, "");
    case OF(COLUMN, NAME):
        *size = strlen(column->name);
        return GIVE(const char *, column->name);
    case OF(COLUMN, DATA_TYPE):
        return GIVE(uint16_t, column->type);
    case OF(COLUMN, DATA_SIZE):
        return GIVE(uint16_t, column->bytes);
    case OF(COLUMN, CHARACTERS):
        return GIVE(uint16_t, column->characters);
    case OF(COLUMN, PRECISION):
        return GIVE(int16_t, column->precision);
    case OF(COLUMN, SCALE):
        return GIVE(int8_t, column->scale);
    case OF(COLUMN, CHARSET_FORM):
        return GIVE(uint8_t, column->charset_form);
    case OF(COLUMN, NULLABLE):
        return GIVE(uint8_t, column->nullable);
    default:
        return unknown(error, type, attribute);
    }
}

int OCIAttrSet(void *handle, uint32_t type, void *value, uint32_t size, uint32_t attribute,
               OciError *error) {
    Service *service = handle;
    Session *session = handle;
    switch (type * 1000 + attribute) {
    case OF(SERVICE, SERVER):
        service->server = value;
        return OCI_SUCCESS;
    case OF(SERVICE, SESSION):
        service->session = value;
        return OCI_SUCCESS;
    case OF(SERVICE, CALL_TIMEOUT):
        service->call_timeout = *(uint32_t *)value;
        return OCI_SUCCESS;
    case OF(SESSION, USER):
        session->user = g_strndup(value, size);
        return OCI_SUCCESS;
    case OF(SESSION, PASSWORD):
        session->password = g_strndup(value, size);
        return OCI_SUCCESS;
    // These change speed or labels, but no result.
    case OF(SERVICE, CACHE_SIZE):
    case OF(SERVICE, TRANSACTION):
    case OF(SESSION, ACTION):
    case OF(SESSION, CLIENT_IDENTIFIER):
    case OF(SESSION, DRIVER_NAME):
    case OF(SESSION, MODULE):
    case OF(STATEMENT, PREFETCH_ROWS):
    case OF(BIND, CHARSET_FORM):
    case OF(BIND, MAX_DATA_SIZE):
    case OF(DEFINE, CHARSET_FORM):
    case OF(DEFINE, LOB_PREFETCH_LENGTH):
        return OCI_SUCCESS;
    default:
        return unknown(error, type, attribute);
    }
}
