#!/bin/sh
# The SDK takes one executable as its CLI. This one hands over to supervisor.py.
exec "$AGENT_NOTEBOOK_PYTHON" -I -S "${0%/*}/supervisor.py" "$@"
