// Database URLs: scheme://user:password@host:port,host2/database?option=value
//
// The URL is taken apart before ${...} is expanded, so a secret may hold any character. No error
// repeats a part that could be a password.
#pragma once

#include "model/connector.h"

// `directory` is where ${file:...} starts from, or NULL.
Endpoint *url_parse(const char *text, const char *directory, Error **err);
void endpoint_free(Endpoint *endpoint);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Endpoint, endpoint_free)
