// A stand-in for the part of Oracle's client library that ODPI-C calls. It forwards each round
// trip to tests/oracle_sim/wire.py, which also converts the values.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    OCI_SUCCESS = 0,
    OCI_SUCCESS_WITH_INFO = 1,
    OCI_NO_DATA = 100,
    OCI_ERROR = -1,
    OCI_CONTINUE = -24200,
};

enum {
    HANDLE_ENVIRONMENT = 1,
    HANDLE_ERROR = 2,
    HANDLE_SERVICE = 3,
    HANDLE_SERVER = 8,
    HANDLE_SESSION = 9,
    DESCRIPTOR_PARAMETER = 53,
};

enum {
    CHARSET_UTF8 = 873,
    STATEMENT_SELECT = 1,
};

typedef struct {
    int32_t code;
    char message[2048];
} OciError;

// A round trip's request or reply: GBytes, with NULL for SQL's NULL. Numbers are decimal text.
typedef GPtrArray Fields;

typedef struct {
    GMutex calling; // held for a whole round trip
    GMutex sending; // lets a break in while a call waits
    int socket;
    gint alive;
    char *descriptor;
    char *release;
    uint32_t version;
    gint cursors;
} Server;

typedef struct {
    char *user;
    char *password;
    bool in_transaction;
} Session;

typedef struct {
    const void *environment;
    Server *server;
    Session *session;
    uint32_t call_timeout;
} Service;

// A timestamp or interval as 32-bit fields, a ROWID's text, or all of a LOB.
typedef struct {
    GBytes *content;
    bool temporary;
} Descriptor;

typedef int32_t (*BindCallback)(void *context, void *bind, uint32_t row, uint32_t index,
                                void **data, uint32_t *length, uint8_t *piece, void **indicator);
typedef int32_t (*DefineCallback)(void *context, void *define, uint32_t row, void **data,
                                  uint32_t **length, uint8_t *piece, void **indicator,
                                  uint16_t **code);

// The caller's arrays for one bind or define.
typedef struct {
    char *name;
    uint16_t type;
    char *data;
    size_t size;
    int16_t *indicators;
    uint32_t *lengths;
    uint16_t *codes;
    void *context;
    BindCallback supply;
    DefineCallback receive;
} Variable;

typedef struct {
    char *name;
    uint16_t type;
    uint16_t bytes;
    uint16_t characters;
    int16_t precision;
    int8_t scale;
    uint8_t charset_form;
    uint8_t nullable;
    Variable define;
} Column;

typedef struct {
    Service *service;
    GBytes *sql;
    uint16_t type;
    int cursor;
    GPtrArray *binds;
    Column *columns;
    uint32_t column_count;
    uint32_t rows_fetched;
    uint64_t row_count;
} Statement;

// A handle is freed with its parent at the latest, which ODPI-C relies on after an error.
void *handle_adopt(const void *parent, void *handle, GDestroyNotify destroy);
void handle_free(void *handle);

// Returns OCI_ERROR.
int oci_fail(OciError *error, int code, const char *text);

// Returns the descriptor that an alias stands for, or any other connect string as it is.
char *address_resolve(const char *connect_string, OciError *error);
// Returns a connected socket, or -1.
int address_connect(const char *descriptor, OciError *error);

Fields *fields_new(const char *verb);
void fields_add_text(Fields *fields, const char *text);
void fields_add_number(Fields *fields, int64_t number);
char *fields_text(const Fields *fields, guint index);
int64_t fields_number(const Fields *fields, guint index);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Fields, g_ptr_array_unref)

// A failed call can still have a reply, such as the rows that came before the error.
int service_call(Service *service, const Fields *request, Fields **reply, OciError *error);
// For a request that has no reply.
void service_tell(Service *service, const Fields *request);

bool type_has_descriptor(uint16_t type);
