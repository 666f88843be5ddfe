#include "base/remote/aws.h"

#include "base/os/file.h"
#include "base/os/system.h"
#include "base/paths.h"

#include <errno.h>
#include <stdlib.h>

struct files {
    struct arena *arena;
    struct buf credentials, config;
    bool failed; /* memory ran out */
};

static const char *either(const char *first, const char *second)
{
    return first ? first : second;
}

/* INI files */

static struct str take_line(struct str *text)
{
    const char *end = memchr(text->bytes, '\n', text->len);
    struct str line = end ? str_between(text->bytes, end + 1) : *text;

    *text = str_after(*text, line.len);
    return line;
}

/* Whether a line is [name], or [kind name] if there is a kind. */
static bool is_heading(struct str line, const char *kind, const char *name)
{
    const char *end = memchr(line.bytes, ']', line.len);
    struct str title = end ? str_trim(str_between(line.bytes + 1, end)) : STR("");

    if (*kind && str_starts_with(title, str_of(kind)))
        return str_is(str_trim(str_after(title, strlen(kind))), name);
    return str_is(title, name) && (!*kind || str_is(title, "default"));
}

/* The lines below a heading; NULL bytes if there is none such. */
static struct str find_section(const struct buf *file, const char *kind, const char *name)
{
    struct str text = buf_str(file), section = { 0 };

    if (str_starts_with(text, STR("\xef\xbb\xbf")))
        text = str_after(text, 3);
    while (text.len) {
        struct str line = str_trim(take_line(&text));
        bool heads = str_starts_with(line, STR("["));

        if (heads && section.bytes)
            return str_between(section.bytes, line.bytes);
        if (heads && is_heading(line, kind, name))
            section = text;
    }
    return section;
}

/* A key with no value, such as `s3 =`, is the parent of the indented ones below it. */
static const char *find_value(struct files *files, struct str section, const char *parent,
                              const char *key)
{
    struct str within = STR("");

    while (section.len) {
        struct str line = take_line(&section);
        const char *equals = memchr(line.bytes, '=', line.len);

        if (!equals || strchr("#;", *str_trim(line).bytes))
            continue;

        struct str name = str_trim(str_between(line.bytes, equals));
        struct str value = str_trim(str_between(equals + 1, line.bytes + line.len));

        if (!is_space(*line.bytes))
            within = value.len ? STR("") : name;
        if (value.len && str_is(name, key) && str_is(within, parent)) {
            const char *copy = arena_str(files->arena, value).bytes;

            files->failed |= !copy;
            return copy;
        }
    }
    return NULL;
}

static bool read_file(struct buf *into, const char *override, const char *usual,
                      struct arena *arena, struct error *err)
{
    const char *path = path_expand_home(arena, either(from_environment(override), usual));

    if (!path)
        return error_memory(err);
    return file_read(path, into) || errno == ENOENT || errno == ENOTDIR ||
           error_errno(err, "cannot read %s", path);
}

/* Settings */

/* The parts of a key are never mixed from several places. */
static void find_keys(struct aws_settings *settings, struct files *files, struct str section)
{
    if (settings->key_id || settings->secret)
        return;
    settings->key_id = find_value(files, section, "", "aws_access_key_id");
    settings->secret = find_value(files, section, "", "aws_secret_access_key");
    settings->token = find_value(files, section, "", "aws_session_token");
}

static const char *find_endpoint(struct files *files, struct str profile)
{
    const char *services = find_value(files, profile, "", "services");
    struct str own = services ? find_section(&files->config, "services ", services) : profile;

    return either(find_value(files, own, "s3", "endpoint_url"),
                  find_value(files, profile, "", "endpoint_url"));
}

static bool add_profile(struct aws_settings *settings, struct files *files, struct error *err)
{
    const char *chosen =
        either(from_environment("AWS_PROFILE"), from_environment("AWS_DEFAULT_PROFILE"));
    const char *name = either(chosen, "default");
    struct str secrets = find_section(&files->credentials, "", name);
    struct str profile = find_section(&files->config, "profile ", name);

    if (!secrets.bytes && !profile.bytes && strcmp(name, "default"))
        return error_failed(err, "there is no AWS profile %s", name) ||
               error_hint(err, "AWS_PROFILE names one in ~/.aws/credentials or ~/.aws/config");
    find_keys(settings, files, secrets);
    find_keys(settings, files, profile);
    settings->region = either(settings->region, find_value(files, secrets, "", "region"));
    settings->region = either(settings->region, find_value(files, profile, "", "region"));
    settings->endpoint = either(settings->endpoint, find_endpoint(files, secrets));
    settings->endpoint = either(settings->endpoint, find_endpoint(files, profile));
    settings->certificates =
        either(settings->certificates, find_value(files, profile, "", "ca_bundle"));
    return !files->failed || error_memory(err);
}

bool aws_is_region(const char *text)
{
    return *text && strlen(text) < 32 && str_is_word(str_of(text), "-");
}

static bool has_line_break(const char *text)
{
    return text && strpbrk(text, "\r\n");
}

static bool check_settings(const struct aws_settings *settings, struct error *err)
{
    if (!settings->key_id != !settings->secret)
        return error_failed(err, "the AWS key has no %s", settings->secret ? "id" : "secret") ||
               error_hint(err, "set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
    if (has_line_break(settings->key_id) || has_line_break(settings->token))
        return error_failed(err, "the AWS key has a line break in it");
    if (settings->region && !aws_is_region(settings->region))
        return error_failed(err, "%s is not the name of an AWS region", settings->region);
    if (settings->endpoint && !str_starts_with(str_of(settings->endpoint), STR("http://")) &&
        !str_starts_with(str_of(settings->endpoint), STR("https://")))
        return error_failed(err, "the endpoint of S3 must start with https:// or http://");
    return true;
}

bool aws_settings_read(struct aws_settings *settings, struct arena *arena, struct error *err)
{
    struct files files = { arena };

    *settings = (struct aws_settings){
        from_environment("AWS_ACCESS_KEY_ID"),
        from_environment("AWS_SECRET_ACCESS_KEY"),
        from_environment("AWS_SESSION_TOKEN"),
        either(from_environment("AWS_REGION"), from_environment("AWS_DEFAULT_REGION")),
        either(from_environment("AWS_ENDPOINT_URL_S3"), from_environment("AWS_ENDPOINT_URL")),
        from_environment("AWS_CA_BUNDLE"),
    };

    bool ok = read_file(&files.credentials, "AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials",
                        arena, err) &&
              read_file(&files.config, "AWS_CONFIG_FILE", "~/.aws/config", arena, err) &&
              add_profile(settings, &files, err) && check_settings(settings, err);

    buf_release(&files.credentials);
    buf_release(&files.config);
    return ok;
}
