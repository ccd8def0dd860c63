#!/usr/bin/env bash
# get.sh DIR [PACKAGE...]: unpacks Debian's Godot 4, which has no C#, and writes DIR/godot.
# To draw under Xvfb, add the packages libgl1 and libglx-mesa0.
set -euo pipefail
. "$(dirname "$0")/debian.sh"
mkdir -p "$1" && cd "$1"
unpack godot "${@:2}"
lib=$PWD/root/usr/lib/x86_64-linux-gnu
printf '#!/bin/sh\nexec %s --library-path %s %s "$@"\n' \
    "$lib/ld-linux-x86-64.so.2" "$lib:$lib/pulseaudio" "$PWD/root/usr/bin/godot" >godot
chmod +x godot
./godot --headless --version
