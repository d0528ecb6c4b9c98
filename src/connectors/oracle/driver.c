#include "connectors/oracle/driver.h"

#include "base/lock.h"
#include "connectors/oracle/errors.h"

#include <dlfcn.h>

#define LIBRARY "libodpic.so." G_STRINGIFY(DPI_MAJOR_VERSION)

Odpi odpi;

static bool find_functions(Error **err) {
    static const struct {
        const char *name;
        void *slot;
    } functions[] = {
#define ODPI_ENTRY(name) {"dpi" #name, &odpi.name},
        ODPI_FUNCTIONS(ODPI_ENTRY)
#undef ODPI_ENTRY
    };
    void *library = dlopen(LIBRARY, RTLD_NOW);
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
        if (library && (*(void **)functions[i].slot = dlsym(library, functions[i].name)))
            continue;
        error_set(err, ERROR_CONFIG, "Oracle needs the ODPI-C library: %s", dlerror());
        return HINT(err,
                    "Install ODPI-C %d (libodpic%d in Debian's contrib) and Oracle Instant Client",
                    DPI_MAJOR_VERSION, DPI_MAJOR_VERSION);
    }
    return true;
}

static bool create_context(const char *settings_folder, Error **err) {
    dpiContextCreateParams parameters = {.defaultDriverName = "tailrace : " TAILRACE_VERSION,
                                         .defaultEncoding = "UTF-8",
                                         .oracleClientConfigDir = settings_folder};
    dpiErrorInfo error;
    if (odpi.Context_createWithParams(DPI_MAJOR_VERSION, DPI_MINOR_VERSION, &parameters,
                                      &odpi.context, &error) == DPI_SUCCESS)
        return true;
    odpi.context = NULL;
    error_set(err, ERROR_CONFIG, "Oracle's client library cannot be loaded: %.*s",
              (int)error.messageLength, error.message);
    return HINT(err, "Install Oracle Instant Client (Basic or Basic Light), and add its folder to "
                     "LD_LIBRARY_PATH or to ldconfig");
}

bool odpi_load(const char *settings_folder, Error **err) {
    static GMutex mutex;
    LOCKED(&mutex);
    return odpi.context || (find_functions(err) && create_context(settings_folder, err));
}

bool odpi_fail(Error **err) {
    dpiErrorInfo error;
    odpi.Context_getError(odpi.context, &error);
    g_autofree char *message = g_strndup(error.message, error.messageLength);
    return ora_fail(message, err);
}
