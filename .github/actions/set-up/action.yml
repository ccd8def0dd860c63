name: Set up
description: Installs what `cargo xtask test` and `cargo xtask package --verify` cannot install themselves
runs:
  using: composite
  steps:
    - uses: actions/setup-dotnet@v4
      with:
        dotnet-version: 8.0.x
    - if: runner.os == 'Linux'
      uses: mamba-org/setup-micromamba@v2
      with:
        init-shell: none
    - if: runner.os == 'Linux'
      shell: bash
      run: |
        sudo apt-get update
        sudo apt-get install --yes --no-install-recommends \
          gcc-aarch64-linux-gnu libc6-dev-arm64-cross libenet-dev libnats-dev libglm-dev qemu-user \
          gcc-mingw-w64-x86-64-win32 wine wine64
    - if: runner.os == 'macOS'
      shell: bash
      run: |
        brew install cnats enet glm nats-server pkgconf
        # On Apple's own processors, the compiler does not look there by itself.
        echo "CPLUS_INCLUDE_PATH=$(brew --prefix)/include" >> "$GITHUB_ENV"
