// The URL's options, and the connect string that Oracle's client gets for a URL.
#pragma once

#include "model/connector.h"

enum { MINE_ANYWHERE, MINE_IN_ROOT, MINE_IN_PDB };

typedef struct {
    char *pdb, *sid;
    bool ssl;
    char *wallet, *tns_admin;
    int64_t connect_timeout, poll_interval;
    int mine_in;
} OraSettings;

extern const Option ora_url_options[];

char *ora_connect_string(const Endpoint *endpoint, Error **err);
