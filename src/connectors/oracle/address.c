#include "connectors/oracle/address.h"

#define DEFAULT_PORT 1521
#define DEFAULT_TLS_PORT 2484
#define DEFAULT_CONNECT_SECONDS 10

#define AT(member) .offset = offsetof(OraSettings, member)
const Option ora_url_options[] = {
    {"pdb", OPTION_TEXT, AT(pdb), "The pluggable database, when the service is the root's"},
    {"sid", OPTION_TEXT, AT(sid), "The instance, in place of a service"},
    {"ssl", OPTION_FLAG, AT(ssl), "Connect by TCPS, and check the server's name"},
    {"wallet", OPTION_TEXT, AT(wallet), "The folder of a wallet for TCPS. It implies ssl"},
    {"tns_admin", OPTION_TEXT, AT(tns_admin), "The folder of tnsnames.ora and sqlnet.ora"},
    {"connect_timeout", OPTION_NUMBER, AT(connect_timeout), "Seconds. Default: 10", .min = 1,
     .max = 3600},
    {"poll_interval", OPTION_DURATION, AT(poll_interval),
     "The pause between two readings of the newest redo. Default: 250ms", .min = 1, .max = 3600000},
    {"mine_in", OPTION_CHOICE, AT(mine_in),
     "Where LogMiner runs. Default: the root, if the login may switch to it",
     (const char *const[]){"auto", "root", "pdb", NULL}},
    {0},
};

// A descriptor has quotes but no escapes.
static bool put_value(GString *out, const char *key, const char *value, Error **err) {
    if (!*value || strpbrk(value, "\"\r\n"))
        return FAIL(err, ERROR_CONFIG,
                    "Oracle's %s must not be empty, or hold a quote or a line break", key);
    bool plain = !value[strspn(value, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-/:$")];
    g_string_append_printf(out, plain ? "(%s=%s)" : "(%s=\"%s\")", key, value);
    return true;
}

static bool put_addresses(GString *out, const Endpoint *endpoint, bool tls, Error **err) {
    for (size_t i = 0; i < endpoint->host_count; i++) {
        const Host *host = &endpoint->hosts[i];
        g_string_append_printf(out, "(ADDRESS=(PROTOCOL=%s)", tls ? "TCPS" : "TCP");
        if (!put_value(out, "HOST", host->name, err))
            return false;
        g_string_append_printf(out, "(PORT=%d))",
                               host->port ? host->port
                               : tls      ? DEFAULT_TLS_PORT
                                          : DEFAULT_PORT);
    }
    return true;
}

static bool check(const Endpoint *endpoint, const OraSettings *settings, Error **err) {
    if (!endpoint->database == !settings->sid) {
        error_set(err, ERROR_CONFIG, "the Oracle URL must name a service or a SID, and not both");
        return HINT(err, "Write oracle://user:password@host:1521/service, or "
                         "oracle://user:password@ALIAS for a name from tnsnames.ora");
    }
    return !settings->wallet || g_file_test(settings->wallet, G_FILE_TEST_IS_DIR) ||
           FAIL(err, ERROR_CONFIG, "the wallet %s is not a folder", settings->wallet);
}

// EXPIRE_TIME keeps a load balancer from dropping the connection while a query thinks.
char *ora_connect_string(const Endpoint *endpoint, Error **err) {
    const OraSettings *settings = endpoint->settings;
    bool tls = settings->ssl || settings->wallet;
    if (endpoint_is_alias(endpoint) && !settings->sid) {
        if (!tls)
            return g_strdup(endpoint->hosts[0].name);
        error_set(err, ERROR_CONFIG, "`ssl` and `wallet` cannot be added to the alias %s",
                  endpoint->hosts[0].name);
        error_set_hint(err, "Set them in tnsnames.ora, or give a host and a service in the URL");
        return NULL;
    }
    g_autoptr(GString) out = g_string_new(NULL);
    int seconds =
        settings->connect_timeout ? (int)settings->connect_timeout : DEFAULT_CONNECT_SECONDS;
    g_string_printf(out,
                    "(DESCRIPTION=(CONNECT_TIMEOUT=%d)(ENABLE=BROKEN)(EXPIRE_TIME=1)(SDU=2097152)",
                    seconds);
    if (!check(endpoint, settings, err) || !put_addresses(out, endpoint, tls, err))
        return NULL;
    g_string_append(out, "(CONNECT_DATA=");
    if (!(settings->sid ? put_value(out, "SID", settings->sid, err)
                        : put_value(out, "SERVICE_NAME", endpoint->database, err)))
        return NULL;
    g_string_append(out, tls ? ")(SECURITY=(SSL_SERVER_DN_MATCH=TRUE)" : "");
    if (settings->wallet && !put_value(out, "MY_WALLET_DIRECTORY", settings->wallet, err))
        return NULL;
    return g_strconcat(out->str, "))", NULL);
}
