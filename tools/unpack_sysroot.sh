#!/bin/sh
# Unpacks Debian packages of another architecture, and all that they depend on, into a folder.
# The lists of packages are kept in that folder too, so the system's own apt is left as it was.
#
#   unpack_sysroot.sh ARCHITECTURE FOLDER PACKAGE...
set -eu

architecture=$1
sysroot=$(realpath --canonicalize-missing "$2")
shift 2

state=$sysroot/.apt
[ "$(cat "$state/unpacked" 2>/dev/null)" != "$*" ] || exit 0

private_apt() {
  apt-get -qq -o APT::Architecture="$architecture" -o APT::Architectures="$architecture" \
    -o Dir::State::Lists="$state/lists" -o Dir::State::Status="$state/status" \
    -o Dir::Cache="$state/cache" -o Debug::NoLocking=true "$@"
}

echo "Unpacking for $architecture: $*"
mkdir -p "$state/lists/partial" "$state/cache/archives/partial"
: >"$state/status"
# A source that has nothing to do with these packages may be out of reach.
private_apt update || true
private_apt install --download-only --no-install-recommends "$@"
for archive in "$state"/cache/archives/*.deb; do
  dpkg-deb --extract "$archive" "$sysroot"
  rm "$archive"
done

# An absolute link would lead to the host's own files.
find "$sysroot" -type l -lname '/*' | while read -r link; do
  ln --symbolic --force --no-dereference --relative "$sysroot$(readlink "$link")" "$link"
done
echo "$*" >"$state/unpacked"
