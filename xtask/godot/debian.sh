# shellcheck shell=bash
# Sourced. `forky ARGS` is apt-get on Debian's forky suite, with all its state in the current folder,
# so that the system's own packages stay as they are.
forky() {
    local mirror signed='[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]'
    mirror=$(awk '/^URIs/ { print $2; exit }' /etc/apt/sources.list.d/debian.sources)
    mkdir -p lists/partial archives/partial
    : >status
    printf '%s %s %s forky main\n' deb "$signed" "$mirror" deb-src "$signed" "$mirror" >list
    apt-get -qq -o "Dir::Etc::SourceList=$PWD/list" -o Dir::Etc::SourceParts=/dev/null \
        -o "Dir::State::Lists=$PWD/lists" -o "Dir::State::status=$PWD/status" -o "Dir::Cache=$PWD" "$@"
}

# `unpack PACKAGE...` puts them and all that they need under ./root.
unpack() {
    forky update
    forky install -y -d --no-install-recommends "$@"
    local package
    for package in archives/*.deb; do dpkg -x "$package" root; done
    rm -rf archives lists ./*.bin
}
