#include "mspd/transport/transport.h"

#include "mspd/transport/tcp.h"
#include "mspd/transport/udp.h"

struct endpoints {
	struct endpoint remote, local;
};

static bool parse(const char *flag, const char *text, struct endpoint *out, struct error *error)
{
	struct error cause;

	return endpoint_parse(text, out, &cause) ||
	       FAIL(error, "%s %s: %s", flag, text, cause.text);
}

static bool parse_options(const struct transport_options *options, struct endpoints *out,
			  struct error *error)
{
	const char *flag = options->udp ? "--udp" : "--tcp";
	const char *remote = options->udp ? options->udp : options->tcp;

	if (!remote || (options->udp && options->tcp))
		return FAIL(error, "give one of --udp and --tcp");
	if (options->bind && !options->udp)
		return FAIL(error, "--bind goes with --udp");
	if (!parse(flag, remote, &out->remote, error))
		return false;
	if (options->tcp && !*out->remote.host)
		return FAIL(error, "--tcp %s: expected HOST:PORT", remote);
	if (*out->remote.host && out->remote.port == 0)
		return FAIL(error, "%s %s: the port must be 1 to 65535", flag, remote);
	return !options->bind || parse("--bind", options->bind, &out->local, error);
}

bool transport_check(const struct transport_options *options, struct error *error)
{
	struct endpoints endpoints;

	return parse_options(options, &endpoints, error);
}

struct transport *transport_open(struct event_base *base, const struct transport_options *options,
				 const struct transport_events *events, struct error *error)
{
	struct endpoints endpoints;

	if (!parse_options(options, &endpoints, error))
		return NULL;
	if (options->tcp)
		return tcp_open(base, &endpoints.remote, events, error);
	return udp_open(base, &endpoints.remote, options->bind ? &endpoints.local : NULL, events,
			error);
}

void transport_send(struct transport *transport, const uint8_t *bytes, size_t length)
{
	transport->methods->send(transport, bytes, length);
}

void transport_close(struct transport *transport)
{
	transport->methods->close(transport);
}
