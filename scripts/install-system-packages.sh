#!/usr/bin/env bash
# install-system-packages.sh PACKAGE...
# Installs those of the Debian packages whose work nothing on this machine does yet.
set -euo pipefail

is_present() {
  case $1 in
    default-jdk-headless) command -v javac ;;
    libzstd-dev) [ -f "$(cc -print-file-name=libzstd.a)" ] ;;
    krb5-admin-server) PATH=$PATH:/usr/sbin command -v kadmin.local ;;
    krb5-kdc) PATH=$PATH:/usr/sbin command -v krb5kdc ;;
    krb5-user) command -v kinit ;;
    libpostgresql-jdbc-java) [ -f /usr/share/java/postgresql.jar ] ;;
    libxerial-sqlite-jdbc-java) [ -f /usr/share/java/sqlite-jdbc.jar ] ;;
    postgresql) command -v initdb || compgen -G '/usr/lib/postgresql/*/bin/initdb' ;;
    librocksdb-dev) [ -f "$(cc -print-file-name=librocksdb.so)" ] ;;
    *) command -v "$1" ;;
  esac >/dev/null
}

missing=() as_root=()
for package; do is_present "$package" || missing+=("$package"); done
[ ${#missing[@]} -gt 0 ] || exit 0
command -v apt-get >/dev/null || { echo "Please install: ${missing[*]}" >&2; exit 1; }
echo "Installing ${missing[*]}"
[ "$(id -u)" = 0 ] || as_root=(sudo)
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
  apt-get install -qq -y --no-install-recommends "${missing[@]}"
