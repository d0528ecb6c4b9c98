#include "connectors/registry.h"

extern const Connector clickhouse_connector, mysql_connector, oracle_connector, postgres_connector;

const Connector *const connectors[] = {&clickhouse_connector, &mysql_connector, &oracle_connector,
                                       &postgres_connector, NULL};

const Connector *connector_for_scheme(const char *scheme) {
    for (const Connector *const *connector = connectors; *connector; connector++) {
        if (g_strv_contains((*connector)->schemes, scheme))
            return *connector;
    }
    return NULL;
}
