#include "connectors/oracle/address.h"
#include "model/source.h"

// From source.c, or from unbuilt.c.
extern const SourceOps ora_source_ops;

const Connector oracle_connector = {
    .name = "Oracle",
    .schemes = (const char *const[]){"oracle", NULL},
    .url_options = ora_url_options,
    .settings_size = sizeof(OraSettings),
    .needs_space = true,
    .has_aliases = true,
    .capital_names = true,
    .source = &ora_source_ops,
};
