#include "job/url.h"

#include "base/text.h"
#include "connectors/registry.h"
#include "job/expand.h"

#define ESCAPING_HINT                                                                              \
    "If the password has unusual characters, percent-encode them or give it as ${NAME}"

typedef struct {
    char *text;
    char *shape; // the text with each reference blanked out, in which to look for delimiters
    const char *directory;
    Endpoint *endpoint;
} Parser;

static char *shape_of(const char *text) {
    char *shape = g_strdup(text);
    for (size_t at = 0; shape[at]; at++) {
        size_t length = at && text[at - 1] == '$' ? 0 : expand_reference_length(text + at);
        memset(shape + at, '_', length);
    }
    return shape;
}

// The first of these delimiters from `start` on, or else `end`.
static size_t find(const Parser *parser, size_t start, size_t end, const char *delimiters) {
    return MIN(start + strcspn(parser->shape + start, delimiters), end);
}

static char *part(const Parser *parser, size_t start, size_t end, Error **err) {
    g_autofree char *raw = g_strndup(parser->text + start, end - start);
    return expand(raw, (Expansion){parser->directory, true}, err);
}

static bool fail_scheme(const char *scheme, Error **err) {
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    for (const Connector *const *connector = connectors; *connector; connector++) {
        for (const char *const *name = (*connector)->schemes; *name; name++)
            g_ptr_array_add(known, (char *)*name);
    }
    g_ptr_array_add(known, NULL);
    g_autofree char *list = g_strjoinv("://, ", (char **)known->pdata);
    const char *closest = scheme ? text_closest(scheme, (const char *const *)known->pdata) : NULL;
    if (scheme)
        error_set(err, ERROR_CONFIG, "the scheme %s:// is unknown", scheme);
    else
        error_set(err, ERROR_CONFIG, "this is not a URL");
    return closest ? HINT(err, "Did you mean %s://?", closest)
                   : HINT(err, "Start it with one of: %s://", list);
}

static bool parse_scheme(Parser *parser, size_t *rest, Error **err) {
    Endpoint *endpoint = parser->endpoint;
    size_t length = strspn(parser->shape, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+");
    if (length == 0 || !g_str_has_prefix(parser->shape + length, "://"))
        return fail_scheme(NULL, err);
    endpoint->scheme = g_ascii_strdown(parser->text, (gssize)length);
    endpoint->connector = connector_for_scheme(endpoint->scheme);
    if (!endpoint->connector)
        return fail_scheme(endpoint->scheme, err);
    endpoint->settings = g_malloc0(endpoint->connector->settings_size);
    *rest = length + strlen("://");
    return true;
}

// The login ends at the last @ before the options, since people leave @, / and ? in passwords.
static bool parse_login(Parser *parser, size_t *rest, Error **err) {
    size_t end = *rest;
    for (size_t at = *rest; parser->shape[at]; at++) {
        const char *here = parser->shape + at;
        if (*here == '?' && here[1 + strspn(here + 1, G_CSET_a_2_z G_CSET_A_2_Z "_-")] == '=')
            break;
        if (*here == '@')
            end = at + 1;
    }
    if (end == *rest)
        return true;
    Endpoint *endpoint = parser->endpoint;
    size_t start = *rest, colon = find(parser, start, end - 1, ":");
    *rest = end;
    if (!(endpoint->user = part(parser, start, colon, err)))
        return false;
    if (colon < end - 1)
        return (endpoint->password = part(parser, colon + 1, end - 1, err));
    char *joined = parser->text[start] == '$' ? strchr(endpoint->user, ':') : NULL;
    if (joined) { // one reference holds both
        endpoint->password = g_strdup(joined + 1);
        *joined = 0;
    }
    return true;
}

static bool parse_host(const char *text, Host *host, Error **err) {
    const char *bracket = *text == '[' ? strchr(text, ']') : NULL;
    const char *end = bracket ? bracket + 1 : text + strcspn(text, ":");
    host->name = bracket ? g_strndup(text + 1, (size_t)(bracket - text - 1))
                         : g_strndup(text, (size_t)(end - text));
    guint64 port = 0;
    if (!g_regex_match_simple("^[\\w.:%-]+$", host->name, 0, 0))
        error_set(err, ERROR_CONFIG, "the URL's host is missing or misspelt");
    else if (*end &&
             (*end != ':' || !g_ascii_string_to_unsigned(end + 1, 10, 1, 65535, &port, NULL)))
        error_set(err, ERROR_CONFIG, "the URL's port is not a number from 1 to 65535");
    else
        return host->port = (int)port, true;
    return HINT(err, "Write scheme://user:password@host:port/database. " ESCAPING_HINT);
}

static bool parse_hosts(Parser *parser, size_t start, size_t end, Error **err) {
    Endpoint *endpoint = parser->endpoint;
    g_autofree char *list = part(parser, start, end, err);
    if (!list)
        return false;
    g_auto(GStrv) items = g_strsplit(*list ? list : " ", ",", -1);
    endpoint->hosts = g_new0(Host, g_strv_length(items));
    for (char **item = items; *item; item++) {
        if (!parse_host(*item, &endpoint->hosts[endpoint->host_count++], err))
            return false;
    }
    return true;
}

static bool parse_option(Parser *parser, size_t start, size_t end, Error **err) {
    const Option *options = parser->endpoint->connector->url_options;
    size_t equals = find(parser, start, end, "=");
    g_autofree char *name = g_strndup(parser->text + start, equals - start);
    const Option *option = option_find(options, name);
    g_autofree char *value = equals < end ? part(parser, equals + 1, end, err) : g_strdup("true");
    if (!value)
        return false;
    if (option ? option_set(option, parser->endpoint->settings, value, err)
               : option_fail_unknown((const Option *[]){options, NULL}, name, err))
        return true;
    if (equals < end && !strchr(parser->shape + start, '@'))
        return false;
    error_set(err, ERROR_CONFIG, "the URL has an unknown option, or a wrong value for one");
    return HINT(err, "Write each as name=value. " ESCAPING_HINT);
}

static char *display_of(const Endpoint *endpoint) {
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s://%s%s", endpoint->scheme, endpoint->user ? endpoint->user : "",
                    endpoint->user ? "@" : "");
    for (size_t i = 0; i < endpoint->host_count; i++) {
        const Host *host = &endpoint->hosts[i];
        g_string_append(text, i ? "," : "");
        g_string_append_printf(text, strchr(host->name, ':') ? "[%s]" : "%s", host->name);
        if (host->port)
            g_string_append_printf(text, ":%d", host->port);
    }
    if (endpoint->database)
        g_string_append_printf(text, "/%s", endpoint->database);
    return g_string_free(text, false);
}

static bool parse(Parser *parser, Error **err) {
    Endpoint *endpoint = parser->endpoint;
    size_t start = 0, end = strlen(parser->text);
    if (!parse_scheme(parser, &start, err) || !parse_login(parser, &start, err))
        return false;
    size_t query = find(parser, start, end, "?"), path = find(parser, start, query, "/");
    size_t path_end = query - (query > path + 1 && parser->shape[query - 1] == '/');
    if (!parse_hosts(parser, start, path, err) ||
        (path + 1 < path_end && !(endpoint->database = part(parser, path + 1, path_end, err))))
        return false;
    for (size_t at = query, next; at + 1 < end; at = next) {
        next = find(parser, at + 1, end, "&");
        if (next > at + 1 && !parse_option(parser, at + 1, next, err))
            return false;
    }
    endpoint->display = display_of(endpoint);
    return true;
}

// A reference at the very start holds the URL, or its beginning.
static char *with_leading_reference(const char *text, const char *directory, Error **err) {
    size_t length = expand_reference_length(text);
    g_autofree char *reference = g_strndup(text, length);
    g_autofree char *value = expand(reference, (Expansion){directory, false}, err);
    if (!value)
        return NULL;
    GString *whole = g_string_new(g_strstrip(value));
    g_string_replace(whole, "${", "$${", 0);
    return g_string_free(g_string_append(whole, text + length), false);
}

Endpoint *url_parse(const char *text, const char *directory, Error **err) {
    g_autofree char *trimmed = g_strstrip(g_strdup(text));
    g_autofree char *whole = with_leading_reference(trimmed, directory, err);
    if (!whole)
        return NULL;
    g_autofree char *shape = shape_of(whole);
    g_autoptr(Endpoint) endpoint = g_new0(Endpoint, 1);
    return parse(&(Parser){whole, shape, directory, endpoint}, err) ? g_steal_pointer(&endpoint)
                                                                    : NULL;
}

void endpoint_free(Endpoint *endpoint) {
    if (endpoint->settings)
        options_clear(endpoint->connector->url_options, endpoint->settings);
    for (size_t i = 0; i < endpoint->host_count; i++)
        g_free(endpoint->hosts[i].name);
    g_free(endpoint->hosts);
    g_free(endpoint->settings);
    g_free(endpoint->scheme);
    g_free(endpoint->user);
    g_free(endpoint->password);
    g_free(endpoint->database);
    g_free(endpoint->display);
    g_free(endpoint);
}
