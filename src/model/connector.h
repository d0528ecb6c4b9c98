// A connector is one descriptor. The engine knows databases through nothing else.
#pragma once

#include "model/option.h"

typedef struct SourceOps SourceOps;
typedef struct TargetOps TargetOps;

typedef struct {
    const char *name; // for people: "ClickHouse"
    const char *const *schemes;
    const Option *url_options;
    size_t settings_size; // of the struct that `url_options` describes; zero is each default
    bool needs_space;     // a pattern must name the schema too
    bool has_aliases;     // a URL with neither a port nor a database names the database in its host
    bool capital_names;   // unquoted names are in capitals, which a target gets in lower case
    const SourceOps *source; // NULL when it cannot play that part
    const TargetOps *target;
} Connector;

typedef struct {
    char *name;
    int port; // 0 for the default
} Host;

// A parsed URL.
typedef struct {
    const Connector *connector;
    char *scheme;
    char *user, *password; // or NULL
    Host *hosts;
    size_t host_count;
    char *database; // or NULL
    void *settings;
    char *display; // without secrets: the only form that may be printed
} Endpoint;

static inline bool endpoint_is_alias(const Endpoint *endpoint) {
    return endpoint->connector->has_aliases && !endpoint->database && endpoint->host_count == 1 &&
           !endpoint->hosts[0].port;
}
