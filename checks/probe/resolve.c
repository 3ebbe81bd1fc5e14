/* Name lookup needs the image's NSS modules, which only a dynamically linked program can load. */
#include "calls.h"
#include "commands.h"

#include <netdb.h>

void resolve_host(const char *name)
{
    struct addrinfo *addresses;
    call_begins("getaddrinfo");
    int status =
        call_returns(getaddrinfo(name, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &addresses));
    if (status) {
        report_text("failure", 0, gai_strerror(status)); /* Not the command's: it is asked again later. */
        return;
    }
    char text[NI_MAXHOST];
    for (const struct addrinfo *address = addresses; address; address = address->ai_next)
        if (!getnameinfo(address->ai_addr, address->ai_addrlen, text, sizeof text, NULL, 0, NI_NUMERICHOST))
            report_text("address", 0, text);
    freeaddrinfo(addresses);
}
