// Sorts Oracle's errors by what can be done about them.
#pragma once

#include "base/error.h"

// An error's `code` is the ORA- number that matters, from anywhere in the stack.
enum {
    ORA_NO_SUCH_COLUMN = 904,
    ORA_NO_SUCH_TABLE = 942,
    ORA_NOT_ALLOWED = 1031,
    ORA_LOGMINER_NOT_STARTED = 1306,
    ORA_NO_LOGMINER_SESSION = 1307,
    ORA_DEFINITION_CHANGED = 1466,
    ORA_PLSQL_FAULT = 6550,
    ORA_NOT_IN_A_PDB = 65040,
};

// `message` is the whole stack, as ODPI-C gives it.
bool ora_fail(const char *message, Error **err);

// The login lacks a grant. Oracle also says that what it may not see does not exist.
bool ora_is_denial(const Error *error);
// The snapshot can no longer be read; a newer one can.
bool ora_spoils_snapshot(const Error *error);
// The pass is void; one with a new list of logs and a new LogMiner session may succeed.
bool ora_spoils_pass(const Error *error);
