// ODPI-C, which is loaded only when a job needs it. It in turn loads Oracle's client library.
#pragma once

#include "base/error.h"

#include <dpi.h>

// clang-format off
#define ODPI_FUNCTIONS(X) \
    X(Context_createWithParams) X(Context_getError) X(Context_initCommonCreateParams) \
    X(Context_initConnCreateParams) X(Conn_create) X(Conn_release) X(Conn_breakExecution) \
    X(Conn_setCallTimeout) X(Conn_getServerVersion) X(Conn_prepareStmt) X(Conn_newVar) \
    X(Stmt_bindValueByPos) X(Stmt_execute) X(Stmt_getQueryInfo) X(Stmt_setFetchArraySize) \
    X(Stmt_define) X(Stmt_fetchRows) X(Stmt_release) X(Var_release)
// clang-format on

typedef struct {
    dpiContext *context;
#define ODPI_MEMBER(name) __typeof__(dpi##name) *(name);
    ODPI_FUNCTIONS(ODPI_MEMBER)
#undef ODPI_MEMBER
} Odpi;

extern Odpi odpi;

// Thread-safe. The first success fixes the folder of the client's settings, which may be NULL.
bool odpi_load(const char *settings_folder, Error **err);
// Fails with the error of this thread's last call.
bool odpi_fail(Error **err);
