# Builds Ambit with cargo, for FetchContent and add_subdirectory. It defines the targets that the
# prebuilt SDK does: ambit::ambit (shared) and ambit::static.
cmake_minimum_required(VERSION 3.21)
project(ambit LANGUAGES C)

set(AMBIT_RUST_TARGET "" CACHE STRING "The Rust target to build Ambit for; empty for that of the C compiler")
find_program(AMBIT_CARGO cargo
  HINTS "$ENV{CARGO_HOME}/bin" "$ENV{HOME}/.cargo/bin" "$ENV{USERPROFILE}/.cargo/bin"
  NO_CMAKE_FIND_ROOT_PATH)
if(NOT AMBIT_CARGO)
  message(FATAL_ERROR "Building Ambit from source needs Rust 1.93 or later, and cargo was not "
    "found. Install Rust, or use the prebuilt SDK with find_package(ambit).")
endif()
get_filename_component(cargo_folder "${AMBIT_CARGO}" DIRECTORY)
find_program(AMBIT_RUSTC rustc HINTS "${cargo_folder}" NO_CMAKE_FIND_ROOT_PATH REQUIRED)

execute_process(COMMAND "${AMBIT_RUSTC}" --print host-tuple
  OUTPUT_VARIABLE host OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
set(target "${AMBIT_RUST_TARGET}")
if(NOT target)
  include("${PROJECT_SOURCE_DIR}/packaging/rust-target.cmake")
  ambit_rust_target(target "${host}")
endif()
execute_process(COMMAND "${AMBIT_RUSTC}" --print target-libdir --target "${target}"
  OUTPUT_VARIABLE standard_library OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT AMBIT_RUST_TARGET AND NOT IS_DIRECTORY "${standard_library}")
  message(FATAL_ERROR "This build needs the Rust target ${target}, which your Rust lacks. Run "
    "`rustup target add ${target}`, or set AMBIT_RUST_TARGET to another.")
endif()

set(folder "${PROJECT_BINARY_DIR}/cargo")
set(options --target-dir "${folder}")
if(AMBIT_RUST_TARGET OR NOT target STREQUAL host)
  string(APPEND folder "/${target}")
  list(APPEND options --target "${target}")
  if(NOT MSVC)
    list(APPEND options --config "target.${target}.linker='${CMAKE_C_COMPILER}'")
  endif()
endif()
string(APPEND folder "/release")

set(shared_name "${CMAKE_SHARED_LIBRARY_PREFIX}ambit${CMAKE_SHARED_LIBRARY_SUFFIX}")
set(static "${folder}/${CMAKE_STATIC_LIBRARY_PREFIX}ambit${CMAKE_STATIC_LIBRARY_SUFFIX}")
set(import "")
if(WIN32)
  set(shared_name ambit.dll)
  set(import "${folder}/libambit.dll.a")
  if(MSVC)
    set(import "${folder}/ambit.dll.lib")
  endif()
  set(system_libraries kernel32 ntdll userenv ws2_32 dbghelp)
else()
  set(system_libraries -pthread m ${CMAKE_DL_LIBS})
endif()
set(loader_name "${shared_name}")
if(APPLE)
  set(loader_name "@rpath/${shared_name}")
endif()

# Cargo knows what is out of date, so it runs on every build. Ambit is optimised even in the host's
# debug builds, where an unoptimised one would be too slow to play with.
add_custom_target(ambit_cargo
  COMMAND "${AMBIT_CARGO}" build --quiet --release --locked --package ambit ${options}
  BYPRODUCTS "${folder}/${shared_name}" "${static}" ${import}
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  COMMENT "Building Ambit with cargo"
  USES_TERMINAL VERBATIM)

add_library(ambit::ambit SHARED IMPORTED GLOBAL)
set_target_properties(ambit::ambit PROPERTIES
  IMPORTED_LOCATION "${folder}/${shared_name}"
  IMPORTED_IMPLIB "${import}"
  IMPORTED_SONAME "${loader_name}")

add_library(ambit::static STATIC IMPORTED GLOBAL)
set_target_properties(ambit::static PROPERTIES
  IMPORTED_LOCATION "${static}"
  INTERFACE_LINK_LIBRARIES "${system_libraries}")

foreach(library ambit::ambit ambit::static)
  target_include_directories(${library} INTERFACE "${PROJECT_SOURCE_DIR}/include")
  add_dependencies(${library} ambit_cargo)
endforeach()
