# shellcheck shell=bash
# Finds or installs what the tests and the linter need, and puts it on PATH.
# Source it from the repository's root.

# Not under $HOME: PostgreSQL refuses to run as root, and no other user can enter /root.
tools=${TOCSIN_TOOLS:-/var/tmp/tocsin-tools-$(id -u)}
postgres_version=18
lint_version=2.12.2

mkdir -p "$tools"
if [ -L "$tools" ] || [ ! -O "$tools" ]; then
  echo "$tools is not a folder of yours: set TOCSIN_TOOLS to one that is" >&2
  exit 1
fi
chmod 755 "$tools"
PATH=$tools/servers/bin:$tools/lint/bin:$tools/promtool/bin:$PATH:/usr/sbin

have() { command -v "$1" >/dev/null; }

# from_conda FOLDER PACKAGE... fails where there is no micromamba.
from_conda() {
  local prefix=$tools/$1 verb=create
  shift
  have micromamba || return 1
  [ ! -d "$prefix/conda-meta" ] || verb=install
  echo "Installing $* from conda-forge into $prefix" >&2
  (umask 022 && micromamba "$verb" --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2) && hash -r
}

# from_debian PACKAGE... does nothing when given nothing.
from_debian() {
  [ $# -gt 0 ] || return 0
  if ! have apt-get; then
    echo "There is no apt-get here. Install what Debian calls: $*" >&2
    return 1
  fi
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  [ "$(id -u)" = 0 ] || apt=(sudo "${apt[@]}")
  echo "Installing Debian's packages: $*" >&2
  "${apt[@]}" update >&2 || echo "Some package lists could not be updated; trying with the rest." >&2
  "${apt[@]}" install --yes --no-install-recommends "$@" >/dev/null && hash -r
}

# from_npm FOLDER installs what the folder's lock file pins.
from_npm() {
  have npm || from_debian nodejs npm
  [ "$1/node_modules/.package-lock.json" -nt "$1/package-lock.json" ] ||
    npm ci --prefix "$1" --ignore-scripts --no-audit --no-fund >&2
}

# The major version of the PostgreSQL that the tests would start, or 0.
installed_postgres() {
  local initdb
  initdb=$(command -v initdb || printf '%s\n' /usr/lib/postgresql/*/bin/initdb | sort -V | tail -n 1)
  if [ -x "$initdb" ]; then "$initdb" --version | sed -E 's/^[^0-9]*([0-9]+).*/\1/'; else echo 0; fi
}

# Some tests stop a server of their own, so the programs are needed even when
# the environment names running servers.
need_servers() {
  local conda=() debian=()
  [ "$(installed_postgres)" -ge "$postgres_version" ] || conda+=("postgresql=$postgres_version")
  have rabbitmq-server || conda+=(rabbitmq-server)
  have mailpit || conda+=(mailpit)
  have nginx || conda+=(nginx)
  have redis-server || conda+=(redis-server)
  have mosquitto || conda+=(mosquitto)
  [ ${#conda[@]} = 0 ] || from_conda servers "${conda[@]}" || true

  [ "$(installed_postgres)" -gt 0 ] || debian+=(postgresql)
  have rabbitmq-server || debian+=(rabbitmq-server)
  have pgbouncer || debian+=(pgbouncer)
  have nginx || debian+=(nginx-light)
  have redis-server || debian+=(redis-server)
  have mosquitto || debian+=(mosquitto)
  have prometheus-alertmanager || debian+=(prometheus-alertmanager)
  have mariadbd && have my_print_defaults || debian+=(mariadb-server-core mariadb-client-core)
  have chromium || have chromium-browser || have google-chrome || debian+=(chromium)
  from_debian ${debian[@]+"${debian[@]}"}
}

# promtool is unpacked, since installing Debian's package would start a Prometheus.
need_promtool() {
  have promtool && return
  local unpacked
  unpacked=$(mktemp -d)
  chmod 755 "$unpacked"
  (cd "$unpacked" && { apt-get -qq download prometheus 2>/dev/null || { apt-get -qq update && apt-get -qq download prometheus; }; } && dpkg -x prometheus_*.deb .) >&2 &&
    install -D "$unpacked/usr/bin/promtool" "$tools/promtool/bin/promtool"
  rm -rf "$unpacked"
  hash -r
  have promtool || { echo "Install promtool, which comes with Prometheus." >&2 && return 1; }
}

# The drivers and test runners that the examples use, and a reader of feeds.
# PYTHON, CLASSPATH and JUNIT_CLASSPATH choose others.
need_drivers() {
  local debian=()
  "${PYTHON:-/usr/bin/python3}" -c 'import pika, psycopg, psycopg2' 2>/dev/null ||
    debian+=(python3-pika python3-psycopg python3-psycopg2)
  "${PYTHON:-/usr/bin/python3}" -c 'import feedparser' 2>/dev/null || debian+=(python3-feedparser)
  "${PYTHON:-/usr/bin/python3}" -c 'import celery' 2>/dev/null || debian+=(python3-celery)
  "${PYTHON:-/usr/bin/python3}" -c 'import pytest' 2>/dev/null || debian+=(python3-pytest)
  [ -n "${JUNIT_CLASSPATH:-}" ] || [ -e /usr/share/java/junit-platform-console.jar ] || debian+=(junit5)
  have javac || debian+=(default-jdk-headless)
  if [ -z "${CLASSPATH:-}" ]; then
    [ -e /usr/share/java/postgresql.jar ] || debian+=(libpostgresql-jdbc-java)
    [ -e /usr/share/java/amqp-client.jar ] || debian+=(librabbitmq-client-java)
    [ -e /usr/share/java/HikariCP.jar ] || debian+=(libhikaricp-java)
    [ -e /usr/share/java/slf4j-nop.jar ] || debian+=(libslf4j-java)
  fi
  from_debian ${debian[@]+"${debian[@]}"}
  from_npm examples/languages/node
}

# The OpenID provider that the pages sign in with.
need_provider() { from_npm internal/web/testdata/provider; }

# The race detector links with a C compiler.
need_compiler() { have cc || from_debian gcc libc6-dev; }

# A pinned version, since each release of the linter finds something new.
# conda-forge's build does not know its own version, so its package record tells.
need_linter() {
  compgen -G "$tools/lint/conda-meta/golangci-lint-$lint_version-*" >/dev/null ||
    [[ $(golangci-lint version 2>&1) == *"version $lint_version "* ]] ||
    from_conda lint "golangci-lint=$lint_version" ||
    GOBIN=$tools/lint/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$lint_version"
}

# with_race makes every later go command build alike, with the race detector, so
# that vet, the linter, the tests and the programs that tests build compile each
# package once. Generated and number-crunching dependencies stay without the
# detector: it finds nothing there, and makes SQLite ten times slower. They get no
# intrinsics, or their copy of generic code such as sync.Map, which the linker may
# pick for everyone, would hide its atomics from the detector and raise false alarms.
with_race() {
  need_compiler
  GOFLAGS="$(go env GOFLAGS) -race -gcflags=all=-dwarf=false"
  local tree plain='-dwarf=false -race=false -d=ssa/intrinsics/off'
  for tree in modernc.org github.com/parquet-go github.com/klauspost; do
    GOFLAGS+=" '-gcflags=$tree/...=$plain'"
  done
  # These are huge and barely run, so they are not optimised either.
  for tree in github.com/chromedp/cdproto github.com/andybalholm/brotli; do
    GOFLAGS+=" '-gcflags=$tree/...=$plain -N -l'"
  done
  export GOFLAGS
}
