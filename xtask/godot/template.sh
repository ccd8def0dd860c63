#!/usr/bin/env bash
# template.sh DIR: unpacks Debian's export template for Linux, and writes DIR/template.
set -euo pipefail
. "$(dirname "$0")/debian.sh"
mkdir -p "$1" && cd "$1"
unpack godot-template-release patchelf
# A game looks for its data beside its own program, so it cannot be started through a loader.
lib=$PWD/root/usr/lib/x86_64-linux-gnu
loader=$lib/ld-linux-x86-64.so.2
patchelf() { "$loader" --library-path "$lib" root/usr/bin/patchelf "$@"; }
patchelf --set-interpreter "$loader" --force-rpath --set-rpath "$lib:$lib/pulseaudio" \
    --output template root/usr/bin/godot-template-release
# This library would look for its private part in the system's folders.
patchelf --remove-rpath "$lib/libpulse.so.0"
./template --headless --version
