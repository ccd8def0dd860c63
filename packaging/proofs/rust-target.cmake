# Checks which Rust target a source build picks for the compilers that this machine lacks.
# Run it with `cmake -P`.
cmake_minimum_required(VERSION 3.21)
include("${CMAKE_CURRENT_LIST_DIR}/../rust-target.cmake")

# The arguments after the first two are variables, each followed by its value.
function(expect host wanted)
  while(ARGN)
    list(POP_FRONT ARGN name value)
    set(${name} "${value}")
  endwhile()
  ambit_rust_target(found "${host}")
  if(NOT found STREQUAL wanted)
    message(FATAL_ERROR "expected ${wanted}, not ${found}")
  endif()
endfunction()

set(msvc x86_64-pc-windows-msvc)
set(cpu CMAKE_C_COMPILER_ARCHITECTURE_ID)
expect(${msvc} ${msvc} MSVC 1 ${cpu} x64)
expect(${msvc} i686-pc-windows-msvc MSVC 1 ${cpu} X86)
expect(${msvc} aarch64-pc-windows-msvc MSVC 1 ${cpu} ARM64)
expect(${msvc} x86_64-pc-windows-gnu MINGW 1)
expect(${msvc} i686-pc-windows-gnu MINGW 1 CMAKE_SIZEOF_VOID_P 4)
expect(x86_64-pc-windows-gnu ${msvc} MSVC 1 ${cpu} x64)
expect(aarch64-apple-darwin aarch64-apple-darwin APPLE 1)
expect(aarch64-apple-darwin x86_64-apple-darwin APPLE 1 CMAKE_OSX_ARCHITECTURES x86_64)
expect(x86_64-apple-darwin aarch64-apple-darwin APPLE 1 CMAKE_OSX_ARCHITECTURES arm64)
expect(x86_64-unknown-linux-musl x86_64-unknown-linux-musl)
