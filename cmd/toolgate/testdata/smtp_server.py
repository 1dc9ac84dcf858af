"""Runs aiosmtpd on loopback with a password, and prints its port and then a line for each message."""

import asyncio
import ssl
import sys

from aiosmtpd.smtp import SMTP, AuthResult

certificate, security, method = sys.argv[1:]


class Handler:
    async def handle_DATA(self, server, session, envelope):
        encrypted = server.transport.get_extra_info("ssl_object") is not None
        print(f"ehlo={session.host_name} tls={encrypted} auth={session.auth_data} to={envelope.rcpt_tos[0]}", flush=True)
        return "250 OK"


def authenticate(server, session, envelope, mechanism, given):
    right = (given.login, given.password) == (b"gate", b"p@ss word")
    return AuthResult(success=right, handled=False, auth_data=mechanism)


async def main():
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificate)
    starttls = security == "starttls"

    def connection():
        return SMTP(
            Handler(),
            hostname="mail.test",
            tls_context=context if starttls else None,
            require_starttls=starttls,
            authenticator=authenticate,
            auth_required=True,
            auth_require_tls=starttls,
            auth_exclude_mechanism={"PLAIN", "LOGIN"} - {method},
        )

    loop = asyncio.get_running_loop()
    server = await loop.create_server(connection, "127.0.0.1", 0, ssl=context if security == "tls" else None)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


asyncio.run(main())
