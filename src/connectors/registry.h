// Every connector in this build.
#pragma once

#include "model/connector.h"

extern const Connector *const connectors[]; // ends with NULL

const Connector *connector_for_scheme(const char *scheme);
