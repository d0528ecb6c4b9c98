// The source of a build that found no ODPI-C.
#include "model/source.h"

static Source *refuse(G_GNUC_UNUSED const Endpoint *endpoint, G_GNUC_UNUSED Stop *stop,
                      Error **err) {
    error_set(err, ERROR_CONFIG, "this tailrace was built without ODPI-C, which Oracle needs");
    error_set_hint(err, "Install ODPI-C (odpic-dev in Debian's contrib) and Oracle Instant Client, "
                        "then run `make clean all`");
    return NULL;
}

const SourceOps ora_source_ops = {.open = refuse};
