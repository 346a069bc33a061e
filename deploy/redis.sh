#!/bin/sh
# Starts a Redis that keeps what it confirms. Settings go in on standard input, so that no process
# list shows the password. redis-cli reads the same variable.
exec redis-server "$@" - <<END
appendonly yes
appendfsync always
save ""
auto-aof-rewrite-min-size 1gb
maxmemory ${REDIS_MAXMEMORY:-2gb}
maxmemory-policy noeviction
requirepass "${REDISCLI_AUTH:?}"
END
