#!/usr/bin/env bash
# template.sh DIR: unpacks Debian's export template for Linux, and writes DIR/template.
set -euo pipefail
. "$(dirname "$0")/debian.sh"
mkdir -p "$1" && cd "$1"
unpack godot-template-release patchelf
# A game looks for its data beside its own program, so it cannot be started through a loader.
lib=$PWD/root/usr/lib/x86_64-linux-gnu
loader=$lib/ld-linux-x86-64.so.2
"$loader" --library-path "$lib" root/usr/bin/patchelf --output template \
    --set-interpreter "$loader" --force-rpath --set-rpath "$lib:$lib/pulseaudio" root/usr/bin/godot-template-release
./template --headless --version
