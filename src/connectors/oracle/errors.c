#include "connectors/oracle/errors.h"

#include <stdlib.h>
#include <string.h>

#define CODES(...) ((const int[]){__VA_ARGS__, 0})
#define INTERNAL_ERROR 600

static const struct {
    const int *codes;
    ErrorKind kind;
    const char *hint;
} classes[] = {
    // The connection is lost, or the server is down, starting or full.
    {CODES(18, 20, 28, 31, 257, 603, 1012, 1013, 1033, 1034, 1089, 1090, 1092, 1109, 2396, 2399,
           3113, 3114, 3135, 3136, 3156, 4031, 4068, 12153, 12170, 12500, 12516, 12518, 12519,
           12520, 12528, 12537, 12543, 12547, 12570, 12571, 25408),
     ERROR_RETRY, NULL},
    {CODES(12541, 12545), ERROR_RETRY, "Check the host and the port"},
    {CODES(16331), ERROR_RETRY, "Open that pluggable database, or mine with the URL's mine_in=pdb"},
    {CODES(12505, 12514), ERROR_RETRY, "Check the service's name; `lsnrctl services` lists them"},
    {CODES(12154), ERROR_CONFIG,
     "Write host:port/service, or name the folder of tnsnames.ora with the URL's tns_admin"},
    {CODES(1017), ERROR_LOCKOUT, "Check the user and the password, whose letter case counts"},
    {CODES(28000), ERROR_LOCKOUT, "Have it unlocked with ALTER USER ... ACCOUNT UNLOCK"},
    {CODES(28001), ERROR_LOCKOUT, "Give the user a new password"},
    {CODES(1045), ERROR_CONFIG, "GRANT CREATE SESSION to the user"},
    {CODES(28759, 28860, 29002, 29003, 29024), ERROR_CONFIG,
     "Name a wallet that trusts the server's certificate with the URL's wallet"},
    {CODES(ORA_NO_SUCH_TABLE, ORA_NOT_ALLOWED, ORA_PLSQL_FAULT), ERROR_CONFIG,
     "`tailrace plan` prints the grants that the user lacks"},
    {CODES(65011), ERROR_CONFIG, "Check the URL's pdb"},
    {CODES(1325, 1347), ERROR_CONFIG, "ALTER DATABASE ADD SUPPLEMENTAL LOG DATA;"},
    {CODES(1286, 1287), ERROR_FAILED,
     "That log is of another database or incarnation. Run `tailrace reset` if the database was "
     "restored"},
    {CODES(308, 1284, 1285, 1291), ERROR_FAILED,
     "Restore the archived log. If it is gone for good, run RMAN's CROSSCHECK ARCHIVELOG ALL, and "
     "the job copies its tables again"},
    {CODES(1555), ERROR_FAILED, "Raise undo_retention, or give the table a primary key"},
};

static bool is_among(int code, const int *codes) {
    while (*codes && *codes != code)
        codes++;
    return *codes != 0;
}

// ORA-00604 and ORA-06512 only say where another error arose.
static int cause_in(const char *message) {
    int first = 0;
    for (const char *at = message; (at = strstr(at, "ORA-")); at++) {
        int code = (int)strtol(at + strlen("ORA-"), NULL, 10);
        if (!is_among(code, CODES(604, 6512)))
            return code;
        first = first ? first : code;
    }
    return first;
}

static char *on_one_line(const char *message) {
    g_auto(GStrv) lines = g_strsplit(message, "\n", -1);
    GString *text = g_string_new(NULL);
    for (char **line = lines; *line; line++) {
        if (*g_strstrip(*line) && !g_str_has_prefix(*line, "ORA-06512") &&
            !g_str_has_prefix(*line, "Help:"))
            g_string_append_printf(text, "%s%s", text->len ? "; " : "", *line);
    }
    return g_string_free(text, false);
}

bool ora_fail(const char *message, Error **err) {
    g_autofree char *text = on_one_line(message);
    bool disconnected = g_str_has_prefix(text, "DPI-1010") || g_str_has_prefix(text, "DPI-1067") ||
                        g_str_has_prefix(text, "DPI-1080");
    error_set(err, disconnected ? ERROR_RETRY : ERROR_FAILED, "Oracle: %s", text);
    (*err)->code = cause_in(message);
    for (size_t i = 0; i < G_N_ELEMENTS(classes) && !disconnected; i++) {
        if (!is_among((*err)->code, classes[i].codes))
            continue;
        (*err)->kind = classes[i].kind;
        return classes[i].hint && HINT(err, "%s", classes[i].hint);
    }
    return false;
}

bool ora_is_denial(const Error *error) {
    return is_among(error->code, CODES(ORA_NO_SUCH_TABLE, ORA_NOT_ALLOWED, ORA_PLSQL_FAULT, 41900));
}

bool ora_spoils_snapshot(const Error *error) {
    return is_among(error->code, CODES(1410, ORA_DEFINITION_CHANGED, 1555, 8103, 8180, 8181));
}

bool ora_spoils_pass(const Error *error) {
    if (error->code == INTERNAL_ERROR)
        return strstr(error->message, "krvrdGetUID") || strstr(error->message, "krvrdccs");
    return is_among(error->code,
                    CODES(308, 310, 334, 1001, 1013, 1284, 1285, 1289, 1291, 1292,
                          ORA_LOGMINER_NOT_STARTED, 1327, 1333, 1343, 1368, 1371, 4030, 4036));
}
