/* Name lookup needs the image's NSS modules, which only a dynamically linked program can load. */
#include "calls.h"
#include "commands.h"

#include <netdb.h>

void resolve_host(const char *name)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
    struct addrinfo *addresses;

    call_begins("getaddrinfo");
    int status = call_returns(getaddrinfo(name, NULL, &hints, &addresses));
    if (status) {
        /* The command itself succeeds, so that this worker can be asked again. */
        report_text("failure", 0, gai_strerror(status));
        return;
    }

    for (const struct addrinfo *address = addresses; address; address = address->ai_next) {
        char text[NI_MAXHOST];
        if (!getnameinfo(address->ai_addr, address->ai_addrlen, text, sizeof text, NULL, 0, NI_NUMERICHOST))
            report_text("address", 0, text);
    }
    freeaddrinfo(addresses);
}
