"""The compose file's health check, since the image has no curl. It fails unless the service is ready."""

import sys
from http.client import HTTPConnection

# Not urllib, which would go through a proxy that Docker has put in the environment.
connection = HTTPConnection("127.0.0.1", int(sys.argv[1]))
connection.request("GET", "/readyz")
reply = connection.getresponse()
print(reply.read().decode(), end="")
sys.exit(reply.status != 200)
